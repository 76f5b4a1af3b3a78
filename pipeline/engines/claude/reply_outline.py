"""Splits a reply into segments at its headings, and finds the labelled lines of each, as models really write them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pipeline.domain.values import reports_only_silence
from pipeline.engines.claude.reply_text import ReplyText, normalize_text

MARKUP_CHARACTERS = " \t\r*_`"
BULLET = re.compile(r"^(?:[-*•>]|\d{1,3}[.)])\s+")

# The regex engine finds a line break far faster than the start of a line.
_MARKER = re.compile(
    r"""\n[ \t]*(?:
        (?:(?:[-*•]|\d{1,3}[.)])[ \t]+|\#{1,6}[ \t]*)?[*_]{0,3}(?:final[ ]|short[ ])?
            (?P<label>answer|missing|basis|row|not[ ]stated)(?:(?<=row)[ ]\d+|(?<=missing)[ ](?:info\w*|details?))?
            [*_]{0,3}[ \t]*[:：](?P<value>.*)
      | (?:[*_]{0,2}\#{1,6}|(?=<question[ ]id=))(?P<heading>.+)
      | (?:\*\*|__)(?P<bold>.+?)(?:\*\*|__)[ \t\r:]*$
    )""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_HEADING_LABELS = ("answer", "missing", "not stated")
_QUESTION_TAG = re.compile(r'<question id="([^"]+)"')
_HEADING_PREFIX = re.compile(r"^(?:\d+[.)]\s+)?(?:question(?: id)?\b[\s:=]*|id\b[\s:=]+)?")
_QUESTION_NUMBER = re.compile(r"^(?:question |q)\d+\s*[:.)–—-]\s+")
_HEADING_SUFFIX = re.compile(r":| [-–—(]|\. ")
_ID_SEPARATOR = re.compile(r"[,;|]")
_ID_LIKE = re.compile(r"\S*[\d_]\S*")
_ID_REMARK = re.compile(r" ?\(([^()]{3,})\)| [-–—] (.+)$")
_BOLD_DEPTH = 7  # deeper than any Markdown heading
_LINE = re.compile(r"\s*\n(.*)")


class LabelledLine(NamedTuple):
    start: int
    end: int
    label: str  # "answer", "missing", "basis" or "row"
    value: str


@dataclass(slots=True)
class Segment:
    """The text under one heading, or under a `Not stated:` line."""

    question_id: str | None
    start: int
    end: int = 0
    heading: str = ""
    depth: int = 0  # of the heading: 2 for "##"
    lines: list[LabelledLine] = field(default_factory=list)
    not_stated_ids: Sequence[str] | None = None  # None unless a `Not stated:` line opens the segment
    has_answer: bool = False


def split_reply(reply: ReplyText, question_ids: Sequence[str]) -> list[Segment]:
    """The first segment is the text before any heading."""
    ids = {question_id.casefold(): question_id for question_id in question_ids}
    # With one question, a reply without a heading is unambiguous.
    segment = Segment(question_ids[0] if len(question_ids) == 1 else None, 0)
    segments = [segment]
    for marker in _MARKER.finditer("\n" + reply.text):
        label, value, heading, bold = marker.groups()
        start, line = marker.start(), marker[0][1:]
        end, label = start + len(line), (label or "").casefold()
        if start < segment.start or (label != "row" and reply.is_quoted(start, line)):
            continue
        question_id = None if label else _find_question_id(heading or bold, ids)
        if not label and question_id is None and (name := normalize_text(heading or bold)) in _HEADING_LABELS:
            label, value = name, ""
        if label == "not stated":
            next_segment = _parse_not_stated_line(reply, start, end, value, ids)
        elif label:
            segment.lines.append(LabelledLine(start, end, label, value.strip(MARKUP_CHARACTERS)))
            segment.has_answer |= label == "answer"
            continue
        else:
            depth = line.split()[0].count("#") or _BOLD_DEPTH
            next_segment = Segment(question_id, end, heading=heading or bold, depth=depth)
            awaits_answer = not segment.has_answer and segment.not_stated_ids is None and len(segments) > 1
            if question_id is None and len(question_ids) == len(segments) == 1 and not segment.has_answer:
                continue  # the model's own title for the only question
            if question_id is None and (bold or awaits_answer) and not (heading and line.lstrip()[:3] == "## "):
                continue  # emphasis, or a subheading
            if awaits_answer and reply.is_in_sources(line):
                if reply.is_repeated(line):
                    continue  # copied from a source: the model's own heading is elsewhere
                next_segment.question_id = None  # it may be either, so neither question gets what follows
        if next_segment:
            segment.end, segment = start, next_segment
            segments.append(segment)
    segment.end = len(reply.text)
    return segments


def _parse_not_stated_line(
    reply: ReplyText, start: int, end: int, value: str, ids: Mapping[str, str]
) -> Segment | None:
    """Return None unless the line is the model's own, and lists nothing but question ids."""
    if reply.is_in_sources(reply.text[start:end]):
        return None
    value = value.strip(MARKUP_CHARACTERS)
    if value.casefold().rstrip(".") in ("none", "(none)", "n/a", "-", "–", "—") and value.casefold() not in ids:
        return Segment(None, end, not_stated_ids=())
    if (listed_ids := _parse_ids(value, ids)) is None:
        return None
    is_closed = bool(value) and not value.endswith((",", ";"))
    while (line := _LINE.match(reply.text, end)) and (more_ids := _parse_ids(BULLET.sub("", line[1].strip()), ids)):
        if line[1].lstrip().startswith(("**", "__")) or (is_closed and _heads_prose(reply, line.end(), ids)):
            break  # a heading without "#"
        listed_ids += more_ids
        end = line.end()
    return Segment(None, end, not_stated_ids=listed_ids) if listed_ids or not value else None


def _heads_prose(reply: ReplyText, end: int, ids: Mapping[str, str]) -> bool:
    line = _LINE.match(reply.text, end)
    text = BULLET.sub("", line[1].strip()) if line else ""
    return not text.startswith("#") and _parse_ids(text, ids) is None


def _parse_ids(text: str, ids: Mapping[str, str]) -> list[str] | None:
    """Return None if `text` has anything but ids and remarks on their silence. An id that was not asked is skipped."""
    text = _ID_REMARK.sub(lambda match: "" if reports_only_silence(match[1] or match[2]) else match[0], text)
    listed_ids = []
    for item in _ID_SEPARATOR.split(text.replace("\\_", "_").casefold()):
        item = item.strip(MARKUP_CHARACTERS)
        if item in ids:
            listed_ids.append(ids[item])
            continue
        for name in f" {item}".split(" and "):
            name = name.strip(MARKUP_CHARACTERS + "\"'<>.")
            if name in ids:
                listed_ids.append(ids[name])
            elif name and not _ID_LIKE.fullmatch(name):
                return None
    return listed_ids


def _find_question_id(heading: str, ids: Mapping[str, str]) -> str | None:
    name = heading.strip().casefold()
    if name in ids:
        return ids[name]
    if tag := _QUESTION_TAG.match(name):
        return ids.get(tag[1])
    name = name.replace("\\_", "_").strip(" #*`")
    for form in (name, _HEADING_PREFIX.sub("", name), _QUESTION_NUMBER.sub("", name)):
        for candidate in (form, *[form[: suffix.start()] for suffix in _HEADING_SUFFIX.finditer(form)]):
            if question_id := ids.get(candidate.strip(" *`\"'<>[]:.")):
                return question_id
    return None
