"""A publication's findings as matrices of subjects by questions, on which every count and filter is computed."""

from collections import Counter
from collections.abc import Mapping
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.domain.reviews import EXPECT_CHANGED
from pipeline.domain.rows import SubjectRows, SubjectScoreRow
from pipeline.publish.report.answers import ANSWER_COLUMNS, AnswerDictionary, encode_answers
from pipeline.publish.report.profiles import FACET_VALUES, FacetFilter, Profile, build_profile
from pipeline.publish.report.table_reader import TableReader, encode_column, find_first_rows
from pipeline.publish.report.text import abbreviate_names, describe_state

_PROFILE_COLUMNS = ("status", "review", "outcome", "severity", "basis", "change", "meets")
_PREVIOUS_COLUMNS = ("previous_status", "previous_answer")
_EVIDENCE_FLAGS = ("ocr", "layout_uncertain")


class FindingIndex:
    """`profile_codes` and `answer_codes` have a row for each subject and a column for each question."""

    def __init__(self, tables: TableReader) -> None:
        self.tables = tables
        self.manifest = tables.manifest
        self.questions = self.manifest["questions"]
        self.column_indexes = {question["id"]: column for column, question in enumerate(self.questions)}
        self.shape = (self.manifest["subjects"], len(self.questions))
        findings = tables.read_columns(
            "findings",
            ["subject", "reason_codes", *_PROFILE_COLUMNS, *ANSWER_COLUMNS],
            encoded=["subject", *_PROFILE_COLUMNS[:-1]],
        ).combine_chunks()
        cells = np.arange(findings.num_rows).reshape(self.shape)
        self.subjects: list[str] = findings["subject"].take(cells[:, :1].ravel()).cast(pa.string()).to_pylist()
        self.row_indexes = {subject: row for row, subject in enumerate(self.subjects)}

        self.answers: list[AnswerDictionary] = []
        self.answer_codes = np.empty(self.shape, np.int32)
        for column in range(len(self.questions)):
            self.answer_codes[:, column], dictionary = encode_answers(
                findings.select(ANSWER_COLUMNS).take(cells[:, column])
            )
            self.answers.append(dictionary)

        self.profiles: list[Profile] = []
        self._codes_by_profile: dict[Profile, int] = {}
        self.profile_codes = self._encode_profiles(findings).reshape(self.shape)

        attribute_columns = self.manifest["attribute_columns"]
        scores = tables.read_columns("subjects", ["score", "max_severity", *attribute_columns.values()]).to_pydict()
        self.scores: list[float | None] = scores["score"] or [None] * len(self.subjects)
        self.max_severities: list[str | None] = scores["max_severity"] or [None] * len(self.subjects)
        self.attributes: dict[str, list[str | None]] = {name: scores[key] for name, key in attribute_columns.items()}

    @cached_property
    def labels(self) -> dict[str, str]:
        """The abbreviation of each subject name that is too long for a grid cell."""
        return abbreviate_names(self.subjects)

    def match_profiles(self, facet_filter: FacetFilter) -> NDArray[np.bool_]:
        """Return a mask that is indexed by profile code."""
        return np.array([profile.matches(facet_filter) for profile in self.profiles], np.bool_)

    def count_profiles(self, codes: NDArray[np.int32]) -> NDArray[np.intp]:
        return np.bincount(codes.ravel(), minlength=len(self.profiles))

    def count_facet(self, facet: str, profile_counts: NDArray[np.intp]) -> dict[str, int]:
        """Return the number of findings that have each value of `facet`, in the order of `FACET_VALUES`."""
        counts: Counter[str] = Counter()
        for profile, count in zip(self.profiles, profile_counts.tolist(), strict=True):
            for value in profile.get_values(facet) if count else ():
                counts[value] += count
        return {value: counts[value] for value in FACET_VALUES[facet] if value in counts}

    def get_answer(self, row: int, column: int) -> str | None:
        code = self.answer_codes.item(row, column)
        return self.answers[column].texts[code] if code >= 0 else None

    def get_profile(self, row: int, column: int) -> Profile:
        return self.profiles[self.profile_codes.item(row, column)]

    def get_subject_entry(self, row: int) -> dict[str, Any]:
        name = self.subjects[row]
        return {
            "name": name,
            "label": self.labels.get(name),
            "score": self.scores[row],
            "max_severity": self.max_severities[row],
            "outcomes": Counter(self.profiles[code].outcome for code in self.profile_codes[row].tolist()),
            "attributes": {key: [values[row]] for key, values in self.attributes.items() if values[row]},
        }

    @cached_property
    def previous_states(self) -> dict[int, dict[str, str]]:
        """The description of what each changed finding was, by row and question id."""
        states: dict[int, dict[str, str]] = {}
        if self.manifest["changes"]["changed"]:
            cells = np.flatnonzero(self.match_profiles({"flag": ["changed"]})[self.profile_codes])
            previous = self.tables.read_columns("findings", _PREVIOUS_COLUMNS).take(cells).to_pydict()
            for cell, status, answer in zip(cells.tolist(), *previous.values(), strict=True):
                row, column = divmod(cell, len(self.questions))
                if status:  # a format 1 table has none
                    states.setdefault(row, {})[self.questions[column]["id"]] = describe_state(status, answer)
        return states

    def locate_cells(self, table: pa.Table) -> NDArray[np.intp]:
        """Return the flat cell index of each row's `subject` and `question_id`."""
        positions = []
        for name, indexes in (("subject", self.row_indexes), ("question_id", self.column_indexes)):
            codes, values = encode_column(table[name])
            positions.append(np.array([indexes.get(value, 0) for value in values], np.intp)[codes])
        return positions[0] * len(self.questions) + positions[1]

    def update_subject(self, rows: SubjectRows, score: SubjectScoreRow) -> None:
        """Replace one subject's cells with newer rows. Their change marks stay as they were published."""
        if (row := self.row_indexes.get(rows["subject"])) is None:
            return
        for finding, profile in zip(rows["findings"], self.build_profiles(rows), strict=True):
            if (column := self.column_indexes.get(finding["question_id"])) is None:
                continue
            self.profile_codes[row, column] = self._get_profile_code(profile)
            if (answer := finding["answer"]) is None:
                self.answer_codes[row, column] = -1
            elif answer != self.get_answer(row, column):
                day = date.fromisoformat(finding["answer_date"]) if finding["answer_date"] else None
                number, unit = finding["answer_number"], finding["answer_unit"]
                self.answer_codes[row, column] = self.answers[column].add_answer(answer, number, unit, day)
        self.scores[row], self.max_severities[row] = score["score"], score["max_severity"]

    def build_profiles(self, rows: SubjectRows) -> list[Profile]:
        row = self.row_indexes.get(rows["subject"])
        evidence: list[Any] = rows["evidence"]
        flagged = {flag: {quote["finding_id"] for quote in evidence if quote[flag]} for flag in _EVIDENCE_FLAGS}
        profiles = []
        for finding in rows["findings"]:
            column = self.column_indexes.get(finding["question_id"])
            published_flags = ("new",) if row is None or column is None else self.get_profile(row, column).flag
            change = next((flag for flag in published_flags if flag in ("changed", "new")), None)
            flags = {flag: finding["finding_id"] in finding_ids for flag, finding_ids in flagged.items()}
            expect_changed = EXPECT_CHANGED in finding["reason_codes"]
            profiles.append(build_profile({**finding, "change": change}, expect_changed=expect_changed, **flags))
        return profiles

    def _get_profile_code(self, profile: Profile) -> int:
        if profile not in self._codes_by_profile:
            self._codes_by_profile[profile] = len(self.profiles)
            self.profiles.append(profile)
        return self._codes_by_profile[profile]

    def _encode_profiles(self, findings: pa.Table) -> NDArray[np.int32]:
        """Call `build_profile` once for each distinct combination of its inputs."""
        flags = self._read_flags(findings)
        keys = (self.answer_codes.ravel() >= 0).astype(np.int64)
        for mask in flags.values():
            keys = keys * 2 + mask
        for name in _PROFILE_COLUMNS:
            codes, values = encode_column(findings[name])
            keys = keys * (len(values) + 1) + codes + 1
        key_codes, distinct_keys = encode_column(pa.array(keys))
        first_rows = find_first_rows(key_codes, len(distinct_keys))
        examples = findings.select([*_PROFILE_COLUMNS, "answer"]).take(first_rows).to_pylist()
        profiles = [
            build_profile(finding, **{name: bool(mask[row]) for name, mask in flags.items()})
            for finding, row in zip(examples, first_rows, strict=True)
        ]
        return np.array(list(map(self._get_profile_code, profiles)), np.int32)[key_codes]

    def _read_flags(self, findings: pa.Table) -> Mapping[str, NDArray[np.bool_]]:
        flags = {name: np.zeros(findings.num_rows, np.bool_) for name in (*_EVIDENCE_FLAGS, EXPECT_CHANGED)}
        reason_codes = findings["reason_codes"]
        is_expect_changed = pc.equal(pc.list_flatten(reason_codes), EXPECT_CHANGED)
        flags[EXPECT_CHANGED][pc.list_parent_indices(reason_codes).filter(is_expect_changed).to_numpy()] = True
        evidence = self.tables.read_columns("evidence", _EVIDENCE_FLAGS)
        for name in _EVIDENCE_FLAGS:
            if pc.any(evidence[name]).as_py():
                # A summary's rows are included: each repeats a quote of the finding at the same cell.
                keys = self.tables.read_columns(
                    "evidence", ["subject", "question_id"], encoded=["subject", "question_id"]
                )
                flags[name][self.locate_cells(keys.filter(evidence[name]))] = True
        return flags
