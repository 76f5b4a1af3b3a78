"""One question's answers across subjects, counted and put in bars."""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.publish.report.answers import AnswerDictionary
from pipeline.publish.report.text import truncate_text

MAX_BARS = 10
MAX_UNITS = 4
MAX_DISTINCT_LISTS = 2000
MAX_BAR_LABEL_LENGTH = 200


@dataclass(frozen=True, slots=True, kw_only=True)
class Bar:
    label: str
    firm: int  # supported, or given by a reviewer
    reserved: int  # partial or unchecked

    @property
    def total(self) -> int:
        return self.firm + self.reserved


@dataclass(frozen=True, slots=True)
class Chart:
    caption: str
    bars: list[Bar]


type _Counts = list[int]  # reserved, firm


def build_charts(question_type: str, answers: AnswerDictionary, counts: NDArray[np.intp]) -> list[Chart]:
    """Put every answer, or item of a list, in one bar. Each unit has its own chart.

    `counts` has the number of reserved and of firm findings for each answer code.
    """
    typed: dict[str, dict[Any, _Counts]] = {}  # by unit and value
    text_counts: dict[str, _Counts] = {}
    totals = counts.sum(axis=1)
    codes = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
    limit = {"number": len(codes), "date": len(codes), "list": MAX_DISTINCT_LISTS}.get(question_type, MAX_BARS + 1)
    other_counts = [counts[codes[limit:]].sum(axis=0).tolist()]
    for code, added in zip(codes[:limit].tolist(), counts[codes[:limit]].tolist(), strict=True):
        text, number, day = answers.texts[code], answers.numbers[code], answers.dates[code]
        if question_type == "number" and number is not None:
            _add_counts(typed.setdefault(answers.units[code] or "", {}), number, added)
        elif question_type == "date" and day:
            _add_counts(typed.setdefault("", {}), day.isoformat(), added)
        else:
            for item in text.split("|") if question_type == "list" else (text,):
                _add_counts(text_counts, item, added)

    units = sorted(typed, key=lambda unit: -sum(map(sum, typed[unit].values())))
    build_chart = _build_date_chart if question_type == "date" else _build_number_chart
    charts = [build_chart(typed[unit], unit) for unit in units[:MAX_UNITS]]
    texts = sorted(text_counts.items(), key=lambda item: (-sum(item[1]), item[0]))
    shown = texts if len(texts) <= MAX_BARS else [item for item in texts[: MAX_BARS - 1] if sum(item[1]) > 1]
    other_counts += [pair for _, pair in texts[len(shown) :]]
    other_counts += [pair for unit in units[MAX_UNITS:] for pair in typed[unit].values()]
    bars = [_build_bar(truncate_text(text, MAX_BAR_LABEL_LENGTH), [pair]) for text, pair in shown]
    noun, caption = ("items", "Items, by how many name them") if question_type == "list" else ("answers", "")
    if any(map(any, other_counts)):
        bars.append(_build_bar(f"Other {noun}" if bars or charts else f"Various {noun}", other_counts))
    if bars:
        charts.append(Chart("Other answers" if charts else caption, bars))
    return charts


def _add_counts(counts_by_value: dict[Any, _Counts], value: object, added: _Counts) -> None:
    reserved, firm = counts_by_value.get(value, (0, 0))
    counts_by_value[value] = [reserved + added[0], firm + added[1]]


def _build_number_chart(values: Mapping[float, list[int]], unit: str) -> Chart:
    low, high = min(values), max(values)
    if len(values) <= MAX_BARS:
        return Chart(
            "", [_build_bar(f"{format_number(value)} {unit}".strip(), [values[value]]) for value in sorted(values)]
        )

    smallest = min((value for value in values if value > 0), default=0)
    if low >= 0 and high >= 1000 * smallest:  # amounts of money, say: equal steps would put nearly all in one bar
        positive = {value: counts for value, counts in values.items() if value}
        bars = [_build_bar("0", [values[0]])] if 0 in values else []
        bars += _build_binned_bars(
            positive, lambda value: math.floor(math.log10(value)), lambda n: _format_range(10**n, 10 ** (n + 1))
        )
    else:
        scale = 10.0 ** math.floor(math.log10((high - low) / MAX_BARS))
        step = next(scale * factor for factor in (1, 2, 5, 10, 20) if (high - low) / (scale * factor) < MAX_BARS)
        bars = _build_binned_bars(
            values, lambda v: math.floor(round(v / step, 9)), lambda n: _format_range(n * step, (n + 1) * step)
        )

    median = sum(_find_middle_values(values)) / 2
    caption = f"from {format_number(low)} to {format_number(high)}, median {format_number(median)}"
    return Chart(f"In {unit}: {caption}" if unit else caption.capitalize(), bars)


def _build_date_chart(values: Mapping[str, list[int]], _unit: str) -> Chart:
    if len(values) <= MAX_BARS:
        return Chart("", [_build_bar(day, [values[day]]) for day in sorted(values)])

    def get_month_index(day: str) -> int:
        return 12 * int(day[:4]) + int(day[5:7]) - 1

    def format_label(index: int) -> str:
        year, months = divmod(index * step, 12)
        if step < 12:
            return f"{year}-{months + 1:02}" if step == 1 else f"{year} Q{months // 3 + 1}"
        return str(year) if step == 12 else f"{year} to {year + step // 12 - 1}"

    first, last = min(values), max(values)
    # Decades at the most, or one contract that runs to 9999 would put all the others in one bar.
    step = next(
        (step for step in (1, 3, 12, 60) if get_month_index(last) // step - get_month_index(first) // step < 12), 120
    )
    bars = _build_binned_bars(values, lambda day: get_month_index(day) // step, format_label)
    return Chart(f"From {first} to {last}, median {_find_middle_values(values)[0]}", bars)


def _find_middle_values(values: Mapping[Any, list[int]]) -> tuple[Any, Any]:
    ordered = sorted(values)
    cumulative_counts = list(accumulate(sum(values[value]) for value in ordered))
    total = cumulative_counts[-1]
    return ordered[bisect_left(cumulative_counts, (total + 1) // 2)], ordered[
        bisect_left(cumulative_counts, total // 2 + 1)
    ]


def _build_binned_bars(
    values: Mapping[Any, list[int]], get_bin_index: Callable[[Any], int], format_label: Callable[[int], str]
) -> list[Bar]:
    """Empty bins are kept, so that the bars have the shape of the answers, unless an outlier makes them too many."""
    bins: dict[int, list[list[int]]] = {}
    for value, counts in values.items():
        bins.setdefault(get_bin_index(value), []).append(counts)
    all_indexes = range(min(bins), max(bins) + 1)
    shown = all_indexes if len(all_indexes) <= 2 * MAX_BARS else sorted(bins)
    return [_build_bar(format_label(index), bins.get(index, [])) for index in shown]


def _build_bar(label: str, counts: list[list[int]]) -> Bar:
    return Bar(label=label, firm=sum(count[1] for count in counts), reserved=sum(count[0] for count in counts))


def _format_range(start: float, end: float) -> str:
    return f"{format_number(start)} to under {format_number(end)}"


def format_number(value: float) -> str:
    return f"{value:,.15g}"
