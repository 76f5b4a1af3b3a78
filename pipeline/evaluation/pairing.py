"""Pairs each published finding with its label, its labelled quotes and those it cites, a subject at a time."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from pipeline.domain.published_tables import TableOpener
from pipeline.evaluation.reference import Key, Reference

_FINDING = ["finding_id", "subject", "question_id", "status", "answer", "review"]


class Pair(NamedTuple):
    finding: dict[str, Any]
    key: Key  # of its label, as typed
    expected_quotes: list[str]
    cited: list[str]


class Pairing:
    def __init__(self, tables: TableOpener, reference: Reference, job_question_ids: Iterable[str]) -> None:
        self._tables = tables
        self._reference = reference
        subjects: set[str] = set()
        question_ids: set[str] = set()
        for row in tables("findings").iterate_rows(["subject", "question_id"]):
            subjects.add(row["subject"])
            question_ids.add(row["question_id"])
        self._subjects = _Names(subjects)
        self._questions = _Names(question_ids.intersection(job_question_ids))
        self._typed_subjects: dict[str | None, list[str]] = defaultdict(list)
        for typed in reference.answers:
            self._typed_subjects[self._subjects[typed]].append(typed)
        self._loose_quotes = {
            published: quotes
            for key, quotes in reference.quotes.items()
            if (published := self._resolve_key(key)) != key
        }

    def pairs(self) -> Iterator[Pair]:
        # Both tables are written a subject at a time, in the same order.
        cited = self._iterate_cited_quotes()
        citing_subject, quotes = next(cited, (None, {}))
        for subject, findings in groupby(self._tables("findings").iterate_rows(_FINDING), itemgetter("subject")):
            keys, own = self._get_label_keys(subject), quotes if subject == citing_subject else {}
            if subject == citing_subject:
                citing_subject, quotes = next(cited, (None, {}))
            for finding in findings:
                if key := keys.get(finding["question_id"]):
                    published = subject, finding["question_id"]
                    expected_quotes = self._reference.quotes.get(published) or self._loose_quotes.get(published, [])
                    yield Pair(finding, key, expected_quotes, own.get(finding["finding_id"], []))

    def unmatched(self) -> Iterator[Key]:
        """The labels that are for no finding, in order."""
        for typed, answers in sorted(self._reference.answers.items()):
            subject = self._subjects[typed]
            matched = self._get_label_keys(subject).values() if subject else ()
            yield from sorted({(typed, question_id) for question_id in answers}.difference(matched))

    def _get_label_keys(self, subject: str) -> dict[str, Key]:
        """By question. Of several labels for a finding, the one that is spelled as published counts."""
        keys: dict[str, Key] = {}
        for typed in self._typed_subjects.get(subject, ()):
            for typed_id in self._reference.answers[typed]:
                if (question_id := self._questions[typed_id]) and keys.get(question_id) != (subject, question_id):
                    keys[question_id] = typed, typed_id
        return keys

    def _resolve_key(self, key: Key) -> tuple[str | None, str | None]:
        return self._subjects[key[0]], self._questions[key[1]]

    def _iterate_cited_quotes(self) -> Iterator[tuple[str, dict[str, list[str]]]]:
        """For each subject that has any, its quotes by finding."""
        if not self._reference.quotes:
            return
        rows = self._tables("evidence").iterate_rows(["subject", "finding_id", "quote", "start"])
        for subject, of_subject in groupby(filter(itemgetter("finding_id"), rows), itemgetter("subject")):
            quotes = defaultdict(list)
            for row in sorted(of_subject, key=itemgetter("start")):
                quotes[row["finding_id"]].append(row["quote"])
            yield subject, quotes


class _Names(dict[str, str | None]):
    """The published name that a typed one means. Where a.txt and A.txt both are, each has to be typed exactly."""

    def __init__(self, published: Iterable[str]) -> None:
        super().__init__((name, name) for name in published)
        self._by_normalized_name: dict[str, str | None] = {}
        for name in self:
            normalized = _normalize_name(name)
            self._by_normalized_name[normalized] = None if normalized in self._by_normalized_name else name

    def __missing__(self, typed: str) -> str | None:
        return self.setdefault(typed, self._by_normalized_name.get(_normalize_name(typed)))


def _normalize_name(name: str) -> str:
    """Without what sets a typed name apart from the file's own: letter case, composed accents, a leading ./"""
    return unicodedata.normalize("NFC", name).casefold().removeprefix("./")
