"""Parses the segment of one question. Whatever is not recognized becomes `Section.unparsed_text`."""

import re
from collections.abc import Sequence

from pipeline.domain.tasks import Claim, Section
from pipeline.domain.values.qualifiers import has_uncertainty_mark, is_comment
from pipeline.domain.values.remarks import has_caveat
from pipeline.engines.claude.reply_outline import BULLET, MARKUP_CHARACTERS, LabelledLine, Segment
from pipeline.engines.claude.reply_text import ABBREVIATION, ReplyText, normalize_text, remove_bold

# How a sentence that limits or revises an answer begins.
QUALIFIER = re.compile(
    r"\W*(?:however|but|except|excluding|unless|(?:al)?though|only|not|note|caveat|warning|caution|correction"
    r"|revised|update|actually|wait)\b",
    re.IGNORECASE,
)
_UNKNOWN_LABEL = re.compile(
    r"\W*(?!evidence\b|sources?\b|quotes?\b)[^\W\d]+(?: [^\W\d]+){0,2}[*_]*[:：]", re.IGNORECASE
)
_INLINE_ANSWER = re.compile(r"(?<=[.!?])[ \t]*[*_]{0,3}Answer[*_]{0,3}:(.*)")
_INLINE_LABEL = re.compile(r"[ ,;(—–-]*[*_]{0,3}\b(Missing|Basis)[*_]{0,3}:")
_NOTHING_MISSING = re.compile(
    r"(?:(?:none|nothing|no gaps?)(?: (?:is )?(?:missing|identified|noted|material|relevant))?|n/?a|no|nil"
    r"|not applicable)?",
    re.IGNORECASE,
)
_INFERRED_BASIS = re.compile(r"\W*(?:infer|impli|indirect)", re.IGNORECASE)
_STATED_BASIS = re.compile(
    r"\W*(?:(?:(?:stated|express|explicit|direct)(?:ly)?\W*)+(?:statement\W*)?"
    r"(?:(?:in )?(?:the (?:sources?|text|document|agreement)|(?:clause|section|article|§) ?\d[\d.]*)\W*)?)?",
    re.IGNORECASE,
)
_NONEMPTY_LINE = re.compile(r"\s*\n[ \t]*(\S.*)")
_MARKUP = re.compile(r"</\w+>|<[bh]r ?/?>|^```\w*\s*$")
# In the prose above a table, these may be a further row, or change what the cells mean.
_TABLE_CONTENT = re.compile(r"[|$€£¥₹%]|\b(?:thousands|millions|[A-Z]{3} ?\d|\d+ ?[A-Z]{3}\b)")
_SEPARATORS = ("|", ",", ";")
_MAX_ITEM_WORDS = 8


def parse_segment(reply: ReplyText, segment: Segment) -> Section | None:
    """Return None unless the segment has exactly one answer."""
    if not (answer_lines := _find_answer_lines(reply, segment)):
        return None
    other_lines = [line for line in segment.lines if line.label != "answer"]
    bare_labels = [line for line in segment.lines if line.label == "answer" and not line.value]
    lines = sorted({*answer_lines, *other_lines, *bare_labels}) if len(segment.lines) > 1 else answer_lines
    limits = [*[line.start for line in lines[1:]], segment.end]
    answer_index = lines.index(answer_lines[-1])
    lines = [
        line if line in bare_labels and index != answer_index else _extend_with_value_below(reply, line, limit)
        for index, (line, limit) in enumerate(zip(lines, limits, strict=True))
    ]
    answer_line = lines[answer_index]
    answer, values = _split_inline_labels(answer_line.value)
    if not answer:
        return None
    values += [(line.label, line.value) for line in lines if line.label in ("missing", "basis")]
    list_items, list_end = _read_list_items(reply, answer_line.end, limits[answer_index])
    lines[answer_index] = answer_line._replace(end=list_end)

    claims: list[Claim] = []
    unparsed = list(list_items)
    if segment.heading.strip() != segment.question_id and _is_heading_qualified(segment):
        unparsed.append(segment.heading.strip())
    position, has_leading_evidence = segment.start, False
    for index, (start, end, label, value) in enumerate([*lines, LabelledLine(segment.end, segment.end, "", "")]):
        for claim in parse_claims(reply, position, start) if start - position > 1 else ():
            follows_answer = index > answer_index
            text, inline_values = _split_inline_labels(claim.text)
            if inline_values and not any(reply.is_in_sources(f"{name}:") for name, _ in inline_values):
                values += inline_values
                if not _has_words(text):
                    continue
            # No check judges a table as a whole.
            follows_row = bool(claims) and claims[-1].is_row
            qualifies_table = follows_row or (label == "row" and bool(_TABLE_CONTENT.search(text) or has_caveat(text)))
            if claim.cites or not follows_answer:
                claims.append(claim)
            if qualifies_table or _is_remark(
                claim, follows_answer=follows_answer, has_leading_evidence=has_leading_evidence
            ):
                unparsed.append(claim.text)
        if label == "row" and value:
            claims.append(Claim(_clean_text(value), reply.get_cites(start, end), is_row=True))
        elif index == answer_index:
            cites = reply.get_cites(start, end)
            if cites and not set(cites) <= {cite for claim in claims for cite in claim.cites}:
                claims.append(Claim(f"The answer given is {' | '.join([answer, *list_items])}", cites))
            has_leading_evidence = any(claim.cites for claim in claims)
        position = end

    missing = [v for label, v in values if label == "missing" and not _NOTHING_MISSING.fullmatch(v.strip(" .-–—()"))]
    bases = [value for label, value in values if label == "basis" and not _STATED_BASIS.fullmatch(value)]
    unparsed += [f"Basis: {basis}" for basis in bases if not _INFERRED_BASIS.match(basis)]
    return Section(
        remove_bold(answer),
        tuple(claims),
        "; ".join(missing),
        is_inferred=any(map(_INFERRED_BASIS.match, bases)),
        unparsed_text="\n".join(unparsed),
        list_item_count=len(list_items),
    )


def parse_claims(reply: ReplyText, start: int, end: int) -> list[Claim]:
    """Return each sentence of the range, with the citations of the blocks that it overlaps."""
    claims = []
    for sentence_start, sentence_end in reply.split_sentences(start, end):
        text = BULLET.sub("", _clean_text(reply.text[sentence_start:sentence_end]))
        if _has_words(text) or has_uncertainty_mark(text):
            claims.append(Claim(text, reply.get_cites(sentence_start, sentence_end)))
    return claims


def _is_heading_qualified(segment: Segment) -> bool:
    """True for "## backups (partial)". A heading may also repeat its question."""
    remainder = normalize_text(segment.heading.replace("\\_", "_")).replace((segment.question_id or "").casefold(), "")
    return "?" not in remainder and "<question" not in remainder and has_caveat(remainder)


def _has_words(text: str) -> bool:
    return any(map(str.isalnum, _MARKUP.sub("", text) if "<" in text or "`" in text else text))


def _clean_text(text: str) -> str:
    return " ".join(remove_bold(text).split())


def _is_remark(claim: Claim, *, follows_answer: bool, has_leading_evidence: bool) -> bool:
    """Evidence precedes the answer or, in a reply that puts the answer first, follows it with a citation."""
    if follows_answer and (has_leading_evidence or not claim.cites):
        return True
    if claim.cites and not follows_answer:
        return False
    return bool(QUALIFIER.match(claim.text) or (_UNKNOWN_LABEL.match(claim.text) and not claim.text.endswith(":")))


def _find_answer_lines(reply: ReplyText, segment: Segment) -> list[LabelledLine]:
    """Return the model's own `Answer:` lines, or none if they disagree."""
    lines = [line for line in segment.lines if line.label == "answer"]
    if not lines:
        # An `Answer:` that runs on from the last sentence is the model's own, unless the sources use that label.
        matches = list(_INLINE_ANSWER.finditer(reply.text, segment.start, segment.end))
        if len(matches) != 1 or reply.is_in_sources("Answer:"):
            return []
        return [LabelledLine(*matches[0].span(), "answer", matches[0][1].strip(MARKUP_CHARACTERS))]
    if len(lines) > 1:  # a bare "Answer" may head the prose, with the real line after it
        lines = [line for line in lines if line.value] or lines
    if len(lines) > 1:
        lines = [line for line in lines if not reply.is_in_sources(reply.text[line.start : line.end])] or lines
    return lines if len({line.value.casefold() for line in lines}) == 1 else []


def _split_inline_labels(value: str) -> tuple[str, list[tuple[str, str]]]:
    if "Missing" not in value and "Basis" not in value:
        return value, []
    answer, *parts = _INLINE_LABEL.split(value)
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return answer, [(label.casefold(), text.strip(MARKUP_CHARACTERS + ")")) for label, text in pairs]


def _extend_with_value_below(reply: ReplyText, line: LabelledLine, limit: int) -> LabelledLine:
    """A bare label has its value on the next line. It, or a lead-in that ends with a colon, may head a bullet list."""
    if line.label == "row" or line.value[-1:] not in ("", ":"):
        return line
    items: list[str] = []
    end = line.end
    while match := _NONEMPTY_LINE.match(reply.text, end, limit):
        is_bullet = bool(BULLET.match(match[1]))
        if not is_bullet and (items or line.value or not _has_words(match[1])):
            break
        items.append(BULLET.sub("", match[1]).strip(MARKUP_CHARACTERS))
        end = match.end()
        if not is_bullet:
            break
    return line._replace(end=end, value=f"{line.value}\n{' | '.join(filter(None, items))}".strip())


def _get_last_line(reply: ReplyText, end: int) -> str:
    return reply.text[reply.text.rfind("\n", 0, end) + 1 : end].rstrip()


def _read_list_items(reply: ReplyText, start: int, limit: int) -> tuple[Sequence[str], int]:
    """Return the lines after an answer that can be further items of a list, and where they end."""
    items = []
    while match := _NONEMPTY_LINE.match(reply.text, start, limit):
        previous_line = _get_last_line(reply, start).lstrip()
        if BULLET.match(previous_line) and "nswer" not in previous_line and not BULLET.match(match[1]):
            break  # the bullet list has ended
        item = _clean_text(BULLET.sub("", match[1])).strip(MARKUP_CHARACTERS + "|,;")
        is_marked = bool(BULLET.match(match[1])) or match[1][0] == "|" or previous_line.endswith(_SEPARATORS)
        is_sentence = item.endswith((".", "!", "?")) and not ABBREVIATION.search(item)
        is_name = len(item.split()) <= _MAX_ITEM_WORDS and not item[:1].islower() and not is_sentence
        is_item = (not is_sentence or len(item.split()) <= 2) if is_marked else is_name and not is_comment(item.lower())
        if not (is_item and _has_words(match[1])) or QUALIFIER.match(item) or _UNKNOWN_LABEL.match(item):
            break
        items.append(item)
        start = match.end()
    return items, start
