"""Text in the color of its background."""

import re
import unicodedata

type Color = tuple[int, ...]  # red, green and blue, each from 0 to 255

WHITE = (255, 255, 255)
BLACK = (0, 0, 0)
TRANSPARENT: Color = ()
MIXED = (-255, -255, -255)  # a pattern of several colors, which matches no text color
MIN_CONTRAST = 12  # in one channel
_SYMBOL = re.compile("[\u2300-\u2bff\U0001f000-\U0001faff]\ufe0f?")
_HEX_COLOR = re.compile(r"#?(?:[0-9a-fA-F]{2})?([0-9a-fA-F]{6})")


def parse_hex_color(code: str) -> Color | None:
    """Parse RRGGBB or AARRGGBB, ignoring alpha."""
    match = _HEX_COLOR.fullmatch(code)
    return tuple(bytes.fromhex(match[1])) if match else None


def is_same_color(foreground: Color | None, background: Color | None) -> bool:
    """None is an unknown color, which matches nothing."""
    if foreground is None or background is None:
        return False
    return all(abs(first - second) < MIN_CONTRAST for first, second in zip(foreground, background, strict=True))


def erase_glyphs(text: str) -> str:
    """Return what is still displayed of invisible `text`: a space, and emoji, which have their own colors."""
    emoji = [glyph for glyph in _SYMBOL.findall(text) if len(glyph) > 1 or unicodedata.east_asian_width(glyph) == "W"]
    return f" {''.join(emoji)} "
