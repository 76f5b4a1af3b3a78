"""Combines the segments of a reply into one section for each answered question."""

import re
from collections.abc import Sequence

from pipeline.domain.questions import NOT_STATED
from pipeline.domain.tasks import Section
from pipeline.domain.values.remarks import applies_to_all_answers, has_caveat, is_boilerplate, may_limit_answers
from pipeline.engines.claude.reply_outline import Segment, split_reply
from pipeline.engines.claude.reply_segment import QUALIFIER, parse_claims, parse_segment
from pipeline.engines.claude.reply_text import ReplyText

_NOT_STATED_SECTION = Section(NOT_STATED)
_REVISION = re.compile(r"(?im)\banswer\W*[:：]|^\W*(?:answer|correction|revised|update|actually|wait)\b")
_HEADING_REMARK = re.compile(r"\(([^()?]+)\)[\s*_:]*$")
_WORD = re.compile(r"[^\W_]+")
_FORMAT_WORDS = frozenset(["yes", "or", "no", "number", "date", "list", "text", "choice", "table", "continued"])
_MIN_MENTIONED_ID_LENGTH = 3  # a shorter id, such as "a", is also an ordinary word


def parse_sections(reply: ReplyText, question_ids: Sequence[str], *, is_truncated: bool) -> dict[str, Section]:
    """A question with no answer, or with two that differ, is absent, and is asked again."""
    segments = split_reply(reply, question_ids)
    if is_truncated:
        segments.pop()  # `Answer: 3` may be the start of `Answer: 30 days`, and `nda-1` of `nda-10`
    sections: dict[str, Section] = {}
    ambiguous_ids: set[str] = set()
    unanswered_indexes: list[int] = []
    for index, segment in enumerate(segments):
        parsed: list[tuple[str, Section]] = [(id_, _NOT_STATED_SECTION) for id_ in segment.not_stated_ids or ()]
        if segment.question_id is not None and (section := parse_segment(reply, segment)):
            parsed.append((segment.question_id, _add_heading_remark(section, segment.heading, segment.question_id)))
        elif segment.question_id is not None and segment.has_answer:
            ambiguous_ids.add(segment.question_id)
        else:
            unanswered_indexes.append(index)
        for question_id, section in parsed:
            if (earlier := sections.get(question_id)) is None:
                sections[question_id] = section
            elif _normalize_answer(earlier) == _normalize_answer(section):
                sections[question_id] = _merge_sections(earlier, section)
            else:
                ambiguous_ids.add(question_id)
    for question_id in ambiguous_ids:
        sections.pop(question_id, None)
    for question_id, section in list(sections.items()):
        if section.unparsed_text:  # a remark in one section may revise another
            is_general = applies_to_all_answers(section.unparsed_text)
            mentioned_ids = list(sections) if is_general else _find_mentioned_ids(section.unparsed_text, sections)
            _add_unparsed_text(sections, [id_ for id_ in mentioned_ids if id_ != question_id], section.unparsed_text)
    is_complete = len(sections) == len(set(question_ids))
    for index in unanswered_indexes:
        _attribute_stray_text(reply, segments, index, sections, is_complete=is_complete)
    return {question_id: section for question_id, section in sections.items() if not _is_revised_not_stated(section)}


def _add_heading_remark(section: Section, heading: str, question_id: str) -> Section:
    """A heading such as `fees (Enterprise plan)` limits the answer, and the check does not see it."""
    if ")" not in heading or not (remark := _HEADING_REMARK.search(heading)):
        return section
    if _FORMAT_WORDS.union(_WORD.findall(question_id.casefold())).issuperset(_WORD.findall(remark[1].casefold())):
        return section
    return section._replace(unparsed_text=f"{remark[1]}\n{section.unparsed_text}".strip())


def _is_revised_not_stated(section: Section) -> bool:
    """`not stated` has no qualified form, so one that the model goes on to revise is not an answer."""
    is_revised = bool(section.unparsed_text and _REVISION.search(section.unparsed_text))
    return is_revised and _normalize_answer(section).startswith(NOT_STATED)


def _attribute_stray_text(
    reply: ReplyText, segments: Sequence[Segment], index: int, sections: dict[str, Section], *, is_complete: bool
) -> None:
    """Add the text of a segment that has no answer of its own to the sections that it may qualify."""
    segment, previous = segments[index], segments[index - 1]
    if segment.not_stated_ids and index + 1 < len(segments) and not _ends_with_blank_line(reply, previous):
        # In the middle of a reply, and attached to a section, the line may say what that answer omits.
        _add_unparsed_text(sections, [previous.question_id or ""], reply.text[previous.end : segment.start].strip())
    claims = parse_claims(reply, segment.start, segment.end)
    if not claims and not segment.heading:
        return
    # A heading above the level of the questions only groups them.
    is_remark_heading = (
        index > 0
        and segment.question_id is None
        and (0 < previous.depth <= segment.depth or has_caveat(segment.heading))
    )
    texts = [claim.text for claim in claims if claim.cites or not is_boilerplate(claim.text)]
    if not texts and not (is_remark_heading and not is_boilerplate(segment.heading)):
        return
    if index == 0:  # a preamble
        _add_unparsed_text(sections, list(sections), " ".join(texts))
    elif (question_id := segment.question_id) is not None:
        if sections.get(question_id) is _NOT_STATED_SECTION and not segment.lines:
            # A near miss, with its id in the closing line.
            uncited_text = "\n".join(claim.text for claim in claims if not claim.cites)
            sections[question_id] = Section(NOT_STATED, tuple(claims), unparsed_text=uncited_text)
        else:
            _add_unparsed_text(sections, [question_id], " ".join(texts))
    # An answer under an unknown heading may be that of an absent question, whose id is misspelled.
    elif is_complete or not segment.has_answer or 0 < previous.depth < segment.depth:
        text = " ".join([segment.heading.strip(), *texts]).strip()
        adjacent_ids = segment.not_stated_ids or previous.not_stated_ids or [previous.question_id or ""]
        # Text before the first question or after the last one has no section of its own.
        is_closing = segment.not_stated_ids is not None or (
            segment is segments[-1] and not segment.has_answer and segment.depth <= previous.depth
        )
        is_opening = not any(earlier.has_answer or earlier.not_stated_ids for earlier in segments[: index + 1])
        is_general = (QUALIFIER.match(text) and not segment.has_answer) or (
            (is_opening or is_closing) and may_limit_answers(text)
        )
        default_ids = list(sections) if is_general else adjacent_ids
        mentioned_ids = [] if applies_to_all_answers(text) else _find_mentioned_ids(text, sections)
        _add_unparsed_text(sections, mentioned_ids or default_ids, text)


def _ends_with_blank_line(reply: ReplyText, segment: Segment) -> bool:
    text = reply.text[segment.start : segment.end]
    return text[len(text.rstrip()) :].count("\n") > 1


def _find_mentioned_ids(text: str, sections: dict[str, Section]) -> list[str]:
    return [
        question_id
        for question_id in sections
        if len(question_id) >= _MIN_MENTIONED_ID_LENGTH
        and re.search(rf"(?<![\w-]){re.escape(question_id)}(?![\w-])", text, re.IGNORECASE)
    ]


def _add_unparsed_text(sections: dict[str, Section], question_ids: Sequence[str], text: str) -> None:
    for question_id in question_ids:
        if text and (section := sections.get(question_id)) and text not in section.unparsed_text:
            sections[question_id] = section._replace(unparsed_text=f"{section.unparsed_text}\n{text}".strip())


def _normalize_answer(section: Section) -> str:
    return section.answer.casefold().rstrip(".")


def _merge_sections(first: Section, second: Section) -> Section:
    unparsed_texts = dict.fromkeys(filter(None, (first.unparsed_text, second.unparsed_text)))
    first_texts = {claim.text for claim in first.claims}
    return first._replace(
        claims=(*first.claims, *(claim for claim in second.claims if claim.text not in first_texts)),
        missing="; ".join(dict.fromkeys(filter(None, (first.missing, second.missing)))),
        is_inferred=first.is_inferred or second.is_inferred,
        unparsed_text="\n".join(unparsed_texts),
    )
