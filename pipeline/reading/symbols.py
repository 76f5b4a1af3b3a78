"""Symbol fonts, which display a pictogram for a letter: in Wingdings "ü" is a tick, and "o" an empty box."""

# The PDF reader applies these to private-use codes in any font. The other two boxes are Greek letters in Symbol.
WINGDINGS_TICKS = {0xFE: "[x]", 0xFD: "[x]", 0xA8: "[ ]", 0x6F: "[ ]", 0xFC: "✓", 0xFB: "✗"}
_GREEK = dict(enumerate("αβχδεφγηιϕκλμνοπθρστυϖωξψζ", 0x61)) | dict(enumerate("ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ", 0x41))
_OPERATORS = {0xA3: "≤", 0xB3: "≥", 0xB1: "±", 0xB4: "×", 0xB9: "≠", 0xB0: "°", 0x2D: "−", 0xD6: "√", 0xBB: "≈"}
_SYMBOLS_BY_FONT = {
    "wingdings": WINGDINGS_TICKS | {0x78: "[x]", 0x71: "[ ]"},
    "wingdings 2": {0x52: "[x]", 0x53: "[x]", 0x54: "[x]", 0xA3: "[ ]", 0x2A: "[ ]", 0x50: "✓", 0x4F: "✗"},
    "webdings": {0x61: "✓", 0x72: "✗", 0x63: "[ ]"},
    "marlett": {0x61: "✓", 0x62: "✓", 0x72: "✗"},
    "symbol": {ord(character): character for character in "0123456789<>=+%.,()/"} | _GREEK | _OPERATORS,
}


def is_symbol_font(font: str) -> bool:
    return font.lower() in _SYMBOLS_BY_FONT


def decode_symbols(text: str, font: str) -> str:
    if not (symbols := _SYMBOLS_BY_FONT.get(font.lower())):
        return text
    return "".join(symbols.get(ord(character) % 0xF000, character) for character in text)


def get_symbol(code: int, font: str) -> str:
    return _SYMBOLS_BY_FONT.get(font.lower(), {}).get(code & 0xFF, " ")


def format_bullet(glyph: str, font: str) -> str | None:
    """Return a bullet that states an answer. Ticks and empty boxes are standard decorative bullets."""
    symbol = decode_symbols(glyph, font).replace("☒", "[x]").replace("☑", "[x]")
    return symbol if symbol in ("[x]", "✗", "✘", "❌") else None
