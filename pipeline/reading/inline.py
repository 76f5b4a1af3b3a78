"""Inline formatting that changes the meaning of text.

Readers embed it as Unicode noncharacters, which survive a third-party parser, and `create_block` resolves them.
"""

import re
from typing import Literal

from pipeline.reading.splitting import MAX_PLAIN_HEADING_WORD_COUNT, PLAIN_HEADING, Block

type Script = Literal["super", "sub"]
type BlockKind = Literal["paragraph", "heading", "item"]

UNCERTAIN = "\ufdd3"  # the text may be invisible, or displayed differently
SOFT_SPACE = "\ufdd4"  # a space only if it would separate two letters or digits

_SCRIPT_STARTS = {"super": "\ufdd0", "sub": "\ufdd1"}
_SCRIPT_END = "\ufdd2"
_MARKER = re.compile("[\ufdd0-\ufdd4]")
_ADJACENT_SCRIPTS = re.compile("([\ufdd0\ufdd1])((?:[^\ufdd0-\ufdd2]*+\ufdd2\\1)++)")
_SCRIPT_RUN = re.compile("([\ufdd0\ufdd1])([^\ufdd0-\ufdd2]*)\ufdd2?")
_SOFT_SPACES = re.compile(r"(?<=[\w%])\ufdd4++(?=[\w$€£])")
_SIGNED_NUMBER = re.compile(r"[-−–+]\s?\d")
_ORDINAL_SUFFIX = re.compile(r"(?:st|nd|rd|th|[eè]re?|[eè]me|e|o|º|ª|TM)\b", re.IGNORECASE)
_MAX_HEADING_WORD_COUNT = 12


def mark_script(text: str, script: Script | None) -> str:
    return f"{_SCRIPT_STARTS[script]}{text}{_SCRIPT_END}" if script and text.strip() else text


def resolve_markers(text: str) -> str:
    """Write `^` or `_` where a superscript or subscript would otherwise change a number: `10^-4`, `$94_5`."""
    if text.isascii() or not _MARKER.search(text):
        return text
    text = text.replace(UNCERTAIN, "")
    text = _ADJACENT_SCRIPTS.sub(lambda match: match[1] + _MARKER.sub("", match[2]), text)
    text = _SCRIPT_RUN.sub(_format_script, text)
    return _MARKER.sub("", _SOFT_SPACES.sub(" ", text))


def create_block(text: str, kind: BlockKind = "paragraph") -> Block:
    return Block(resolve_markers(text), kind, layout_uncertain=UNCERTAIN in text)


def is_heading_text(text: str, previous_text: str) -> bool:
    """Whether a paragraph that is bold throughout is a heading, and not a stressed sentence or an answer."""
    words = text.split()
    return (
        0 < len(words) <= _MAX_HEADING_WORD_COUNT
        and any(map(str.isalpha, text))
        and not words[0][0].islower()
        and not words[-1].endswith((".", ",", ";", ":", "?", "!"))
        and not previous_text.rstrip().endswith(("?", ":", ","))
    )


def promote_plain_headings(blocks: list[Block]) -> list[Block]:
    """A short phrase between a finished sentence and a new paragraph is a heading, whatever its formatting."""
    blocks = [block for block in blocks if block.text.strip()]
    for index, (previous, block, following) in enumerate(zip(blocks, blocks[1:], blocks[2:], strict=False), 1):
        text, body = block.text.strip(), following.text.strip()
        if (
            (block.kind, block.section) == ("paragraph", None)
            and text.count(" ") < MAX_PLAIN_HEADING_WORD_COUNT
            and PLAIN_HEADING.fullmatch(text)
            and is_heading_text(text, previous.text)
            and (previous.kind in ("row", "item") or previous.text.rstrip().rstrip('"”)').endswith("."))
            and following.kind != "heading"
            and not body[0].islower()
            and (following.kind == "row" or (body.count(" ") > 3 and body.endswith((".", ":", ";", "?"))))
        ):
            blocks[index] = block._replace(kind="heading")
    return blocks


def _format_script(match: re.Match[str]) -> str:
    text = match[2]
    previous = match.string[max(0, match.start() - 4) : match.start()].rstrip(_SCRIPT_END + SOFT_SPACE)[-1:]
    joins_number = previous.isdigit() and (text[:1].isalnum() or bool(_SIGNED_NUMBER.match(text)))
    if match[1] == _SCRIPT_STARTS["sub"]:
        return f"_{text}" if joins_number else text
    if text[:1].isdigit() or _SIGNED_NUMBER.match(text) or (joins_number and not _ORDINAL_SUFFIX.match(text)):
        is_followed_by_digit = match.string[match.end() : match.end() + 1].isdigit()
        return f"^{text}{' ' * is_followed_by_digit}"
    return text
