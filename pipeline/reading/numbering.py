"""List numbers, which a format computes instead of storing. Clauses refer to each other by them."""

from collections.abc import Iterable, Iterator

from pipeline.reading.splitting import Block

_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
_CARDINALS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"),
    *("thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_IRREGULAR_ORDINALS = {"one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth"}
_IRREGULAR_ORDINALS |= {"nine": "ninth", "twelve": "twelfth"}


def format_list_number(number: int, style: str) -> str:
    """`style` is the label of the first item: 1, 01, 001, a, A, i, I, 1st, One or First. Any other is decimal."""
    match style:
        case "a" | "A" if 0 < number < 4000:
            repeat_count, letter_index = divmod(number - 1, 26)
            return chr(ord(style) + letter_index) * (repeat_count + 1)
        case "i" | "I" if 0 < number < 4000:
            numeral = ""
            for letters, value in _ROMAN.items():
                count, number = divmod(number, value)
                numeral += letters * count
            return numeral.upper() if style == "I" else numeral
        case "1st":
            suffix = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
            return f"{number}{suffix}"
        case "One" | "First" if 0 <= number < 100:
            words = [_CARDINALS[number]] if number < 20 else [_TENS[number // 10 - 2], _CARDINALS[number % 10]]
            words = words[:1] if words[-1] == "zero" else words
            if style == "First":
                words[-1] = _IRREGULAR_ORDINALS.get(words[-1], words[-1].replace("ty", "tie") + "th")
            return "-".join(words).capitalize()
    return str(number).zfill(len(style) if style.isdecimal() else 0)


def prefix_label(label: str, blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield the blocks of one list item, with `label` before its first text."""
    for block in blocks:
        if label and block.text.strip():
            block, label = block._replace(text=f"{label} {block.text}"), ""
        yield block
