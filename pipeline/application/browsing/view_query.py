"""Evaluates a view: the filters and the sort order in the URL. `frontend/embedded_query.js` does the same offline."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.application.browsing.live_publication import LivePublication
from pipeline.application.browsing.search_terms import compile_search_terms, match_texts
from pipeline.errors import UsageError
from pipeline.publish.report.answers import UNIT_SCALES, to_magnitude
from pipeline.publish.report.index import FindingIndex
from pipeline.publish.report.profiles import FACET_VALUES

type View = Mapping[str, Sequence[str]]  # the URL's parameters
type Mask = NDArray[np.bool_]

_DECIMAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_TOLERANCE = 1e-9  # of the conversion between units


def get_parameter(view: View, key: str) -> str:
    return next(iter(view.get(key, ())), "")


def split_answer(question_type: str, text: str) -> list[str]:
    return text.split("|") if question_type == "list" else [text]


def match_cells(publication: LivePublication, view: View) -> Mask:
    """Return a mask of subjects by questions. Filters on an answer or on metadata select whole subjects."""
    index = publication.index
    matches: Mask = index.match_profiles({key: view[key] for key in FACET_VALUES if key in view})[index.profile_codes]
    if "question" in view:
        matches &= np.array([question["id"] in view["question"] for question in index.questions], np.bool_)
    for key, values in view.items():
        if key == "subject" or key.startswith("meta."):
            column = index.subjects if key == "subject" else index.attributes.get(key[5:], [None] * len(index.subjects))
            matches &= np.array([value in values for value in column], np.bool_)[:, None]
    for column_index in range(len(index.questions)):
        if (answer_matches := _match_answers(index, column_index, view)) is not None:
            matches &= np.append(answer_matches, False)[index.answer_codes[:, [column_index]]]
    for pattern in compile_search_terms(get_parameter(view, "q")):
        matches &= _search_cells(publication, pattern, get_parameter(view, "in"))
    return matches


def sort_rows(index: FindingIndex, matches: Mask, view: View) -> list[int]:
    """Return the rows that have a match, in the view's order. Rows without a sort value come last."""
    rows: list[int] = np.flatnonzero(matches.any(axis=1)).tolist()
    if not (sort := get_parameter(view, "sort")):
        return rows
    get_key = _build_sort_key(index, sort.removeprefix("-"))
    keys = {row: key for row in rows if (key := get_key(row)) is not None}
    return sorted(keys, key=keys.__getitem__, reverse=sort.startswith("-")) + [row for row in rows if row not in keys]


def _build_sort_key(index: FindingIndex, name: str) -> Callable[[int], Any]:
    if name == "score":
        return index.scores.__getitem__
    if name.startswith("meta.") and (values := index.attributes.get(name[5:])):
        return lambda row: (
            (text := values[row]) and ((0, float(text)) if _DECIMAL.fullmatch(text) else (1, text.lower()))
        )
    if not name.startswith("answer.") or (column := index.column_indexes.get(name[7:])) is None:
        return int
    answers, codes = index.answers[column], index.answer_codes[:, column].tolist()

    def get_answer_key(row: int) -> tuple[Any, ...] | None:
        if (code := codes[row]) < 0:
            return None
        magnitude = answers.magnitudes[code]
        return (1, answers.texts[code].lower()) if magnitude is None else (0, answers.base_units[code], magnitude)

    return get_answer_key


def _match_answers(index: FindingIndex, column: int, view: View) -> Mask | None:
    """Return a mask that is indexed by answer code, or None if the view does not filter by this question's answer."""
    question, answers = index.questions[column], index.answers[column]
    values = set(view.get(f"is.{question['id']}", ()))
    low, high, unit = (get_parameter(view, f"{key}.{question['id']}") for key in ("min", "max", "unit"))
    if not (values or low or high):
        return None
    matches = np.ones(len(answers.texts), np.bool_)
    if values:
        matches[:] = [not values.isdisjoint(split_answer(question["type"], text)) for text in answers.texts]
    if low or high:
        base_unit, factor = UNIT_SCALES.get(unit, (unit, 1))
        magnitudes = np.array(answers.magnitudes, np.float64)
        if low:
            matches &= magnitudes >= _parse_bound(question["type"], low) * factor - _TOLERANCE
        if high:
            matches &= magnitudes <= _parse_bound(question["type"], high) * factor + _TOLERANCE
        if unit:
            matches &= np.array([other == base_unit for other in answers.base_units], np.bool_)
    return matches


def _parse_bound(question_type: str, text: str) -> float:
    try:
        return to_magnitude(date.fromisoformat(text)) if question_type == "date" else float(text)
    except ValueError:
        expected = "a date such as 2030-12-31" if question_type == "date" else "a number"
        raise UsageError(f"The range filter has the bound {text!r}. Give {expected}.") from None


def _search_cells(publication: LivePublication, pattern: str, scope: str) -> Mask:
    """Without a `scope`, the wording of questions is not searched, and a question's id must match as a whole."""
    index = publication.index
    matches = np.zeros(index.shape, np.bool_)
    if scope == "questions":
        matches |= match_texts(pattern, [f"{entry['id']}\n{entry['question']}" for entry in index.questions])
    elif not scope:
        matches |= match_texts(f"^(?:{pattern})$", [entry["id"] for entry in index.questions])
    if scope in ("", "subjects"):
        matches |= match_texts(pattern, index.subjects)[:, None]
    if scope in ("", "quotes"):
        matches |= publication.match_quotes(pattern)
    if scope in ("", "answers"):
        text_matches = match_texts(pattern, [text for answers in index.answers for text in answers.texts])
        offsets = np.cumsum([0, *(len(answers.texts) for answers in index.answers)])[:-1]
        matches |= (index.answer_codes >= 0) & np.append(text_matches, False)[index.answer_codes + offsets]
    return matches
