"""Formats users' text and figures for the reports."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from itertools import accumulate
from os.path import commonprefix

from pipeline.domain.printing import replace_control_characters
from pipeline.publish.states import STATES

MAX_NAMES_CHARACTERS = 200
MAX_LABEL_LENGTH = 66

_MARKDOWN = re.compile(r"[\\`*\[\]<>|~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|^[#=+-]|#$|(?<=:)/(?=/)|(?<=\bwww)\.")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")


def escape_markdown(text: str) -> str:
    """Return one line with no markup or autolink. Escapes are minimal, since mail clients show the source."""
    line = replace_control_characters(" ".join(text.split()))
    return _LIST_NUMBER.sub(r"\1\\\2", _MARKDOWN.sub(r"\\\g<0>", line))


def format_count(number: int, noun: str = "") -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}" if noun else f"{number:,}"


def truncate_text(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else text[:max_length].rstrip() + "…"


def format_names(first: Sequence[str], total: int) -> str:
    """Join `first`, the first of `total` names; name at most three if the list is incomplete or too long."""
    if total == len(first) and (total == 1 or sum(map(len, first)) <= MAX_NAMES_CHARACTERS):
        return ", ".join(first)
    fitting = sum(length <= MAX_NAMES_CHARACTERS / 2 for length in accumulate(map(len, first[:3])))
    few = first[: fitting or 1]
    return f"{', '.join(few)} and {total - len(few):,} more"


def describe_state(status: str, answer: str | None) -> str:
    label = STATES[status].label.lower()
    return label if answer is None else f"{answer} ({label})"


def format_share(fraction: float) -> str:
    """Never rounds to all or to none."""
    if 0 < fraction < 0.001:
        return "under 0.1%"
    if 0.999 < fraction < 1:
        return "over 99.9%"
    return f"{fraction:.1%}".replace(".0%", "%")


def format_dollars(amount: float) -> str:
    return "under $0.01" if 0 < amount < 0.005 else f"${amount:,.2f}"


def format_timestamp(iso: str) -> str:
    return datetime.fromisoformat(iso).strftime("%Y-%m-%d %H:%M %Z")


def abbreviate_names(names: Sequence[str]) -> dict[str, str]:
    """Return a distinct abbreviation for each of `names` that is longer than `MAX_LABEL_LENGTH`."""
    names_by_label: dict[str, list[str]] = {}
    for name in names:
        if len(name) > MAX_LABEL_LENGTH:
            names_by_label.setdefault(f"{name[:30]}…{name[-35:]}", []).append(name)
    labels = {}
    label_counts: Counter[str] = Counter()
    for shared_label, group in names_by_label.items():
        start = max(0, len(commonprefix(group)) - 8)  # noqa: RUF071
        for name in group:
            label = shared_label if len(group) == 1 else f"{name[:18]}…{name[start : start + 26]}…{name[-14:]}"
            label_counts[label] += 1
            labels[name] = label if label_counts[label] == 1 else f"{label} ({label_counts[label]})"
    return labels
