"""The exporter of report.html and report.md."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pipeline.domain.manifest import Manifest
from pipeline.domain.rows import SubjectRows, SummaryRows
from pipeline.publish.exporter import ExportContext, Partition
from pipeline.publish.report.details import build_subject_details
from pipeline.publish.report.index import FindingIndex
from pipeline.publish.report.markdown import render_markdown
from pipeline.publish.report.overview import build_overview, build_question_summaries, build_setup
from pipeline.publish.report.page import PAGE_END, render_data_element, render_page_start
from pipeline.publish.report.profiles import rank_profile
from pipeline.publish.report.shortlist import Shortlist
from pipeline.publish.report.table_reader import TableReader
from pipeline.publish.report.text import format_count
from pipeline.publish.states import get_correction_evidence, select_standing_claims
from pipeline.storage.paths import is_url

# A browser holds the whole page in memory. Subjects past these sizes are left to the tables and to `serve`.
MAX_DETAIL_BYTES = 64_000_000
MAX_INDEX_BYTES = 24_000_000
MAX_MARKDOWN_SUBJECTS = 40
MAX_OVERVIEW_SUBJECTS = 12

_INDEX_BYTES_PER_FINDING = 8


class ReportExporter:
    def __init__(self, context: ExportContext) -> None:
        self._context = context
        self._link_base = context.header["link_base"]
        self._shortlist = Shortlist(self._link_base)
        self._detail_paths: list[Path] = []
        self._detail_bytes = 0
        self._detailed_subject_count = 0

    def add_partition(self, partition: Partition) -> None:
        self._shortlist.add_partition(partition)
        if self._detail_bytes < MAX_DETAIL_BYTES:
            path = partition.get_fragment("report-details", lambda: self._render_details(partition))
            self._detail_paths.append(path)
            self._detail_bytes += path.stat().st_size
            self._detailed_subject_count += len(partition.subject_names)

    def finish(self, manifest: Manifest, summaries: Sequence[SummaryRows]) -> None:
        directory = self._context.directory
        index = FindingIndex(TableReader(manifest, directory.joinpath))
        setup, question_summaries = build_setup(index), build_question_summaries(index)
        overview = build_overview(index, subject_limit=MAX_MARKDOWN_SUBJECTS)
        run_directory_url = self._get_run_directory_url()
        values = {"setup": setup, "overview": overview, "summaries": question_summaries}
        markdown = render_markdown(index, values | {"shortlist": self._shortlist.get_sections()}, run_directory_url)
        (directory / "report.md").write_bytes(markdown)

        row_count = _count_embeddable_rows(index)
        notice = self._describe_truncation(row_count, len(index.subjects))
        elements = {
            "setup": setup | {"run_directory_url": run_directory_url, "truncation_notice": notice},
            "overview": overview | {"subjects": overview["subjects"][:MAX_OVERVIEW_SUBJECTS]},
            "question-summaries": question_summaries,
            "index": _build_embedded_index(index, row_count),
        }
        with (directory / "report.html").open("wb") as page:
            page.write(render_page_start(setup["title"], is_served=False))
            page.writelines(render_data_element(f'id="{name}"', value) for name, value in elements.items())
            for path in self._detail_paths:
                with path.open("rb") as fragment:
                    shutil.copyfileobj(fragment, page, 1 << 20)
            page.write(PAGE_END)

    def _render_details(self, partition: Partition) -> bytes:
        details = (build_subject_details(_drop_withdrawn_claims(rows), self._link_base) for rows in partition.subjects)
        return b"".join(render_data_element("data-details", subject_details) for subject_details in details)

    def _get_run_directory_url(self) -> str | None:
        """Return the `file:` URL that the run will have once it is published; None in object storage."""
        if is_url(self._context.output):
            return None
        return Path(self._context.output, "runs", self._context.header["run_id"]).absolute().as_uri() + "/"

    def _describe_truncation(self, row_count: int, subject_count: int) -> str | None:
        if min(row_count, self._detailed_subject_count) == subject_count:
            return None
        return (
            f"This file holds the answers of {'all' if row_count == subject_count else 'the first'} "
            f"{format_count(row_count, 'subject')}, and holds and searches the quotes of the first "
            f"{min(row_count, self._detailed_subject_count):,}. The rest is in the tables, and in citebatch serve."
        )


def _drop_withdrawn_claims(rows: SubjectRows) -> SubjectRows:
    """The report is passed on, so it omits retracted and overruled claims. `serve` shows them to reviewers."""
    evidence = select_standing_claims(rows)[1] + get_correction_evidence(rows)
    claim_ids = {row["claim_id"] for row in evidence}
    return {**rows, "claims": [row for row in rows["claims"] if row["claim_id"] in claim_ids], "evidence": evidence}


def _count_embeddable_rows(index: FindingIndex) -> int:
    text_length = sum(sum(map(len, answers.texts)) for answers in index.answers)
    size = text_length + _INDEX_BYTES_PER_FINDING * index.profile_codes.size
    return len(index.subjects) * MAX_INDEX_BYTES // max(size, MAX_INDEX_BYTES)


def _build_embedded_index(index: FindingIndex, row_count: int) -> dict[str, Any]:
    # Answer codes follow the order of first occurrence, so the first rows use a prefix of each dictionary.
    code_counts = (index.answer_codes[:row_count].max(axis=0, initial=-1) + 1).tolist()
    return {
        "subject_names": index.subjects[:row_count],
        "labels": index.labels,
        "scores": index.scores[:row_count],
        "attributes": {name: values[:row_count] for name, values in index.attributes.items()},
        "previous": {index.subjects[row]: states for row, states in index.previous_states.items() if row < row_count},
        "profiles": [asdict(profile) | {"rank": rank_profile(profile)} for profile in index.profiles],
        "profile_codes": index.profile_codes[:row_count],
        "answer_codes": index.answer_codes[:row_count],
        "answers": [
            {"texts": answers.texts[:code_count]}
            | {
                name: getattr(answers, name)[: code_count if question["type"] in ("number", "date") else 0]
                for name in ("units", "base_units", "magnitudes")
            }
            for question, answers, code_count in zip(index.questions, index.answers, code_counts, strict=True)
        ],
    }
