"""The text of a cell, from its formatted runs."""

from collections.abc import Sequence
from typing import NamedTuple

from pipeline.reading.colors import WHITE, erase_glyphs, is_same_color
from pipeline.reading.inline import Script, mark_script, resolve_markers
from pipeline.reading.office.sheets.styles import CellStyle, Font
from pipeline.reading.splitting import one_line
from pipeline.reading.symbols import decode_symbols
from pipeline.storage.number_formats import format_cell_text, get_format_color

_FORMAT_COLORS = {"white": WHITE, "color2": WHITE}


class Run(NamedTuple):
    text: str
    font: Font | None = None  # None for the font of the cell's style
    script: Script | None = None
    number: str | float | None = None  # the stored value of a numeric cell


def format_runs(runs: Sequence[Run], style: CellStyle) -> tuple[str, str, bool]:
    """Return the cell's text, the part of it that contrasts with the fill, and whether struck-out text was omitted."""
    pieces, visible_pieces = [], []
    for text, own_font, script, number in runs:
        font = own_font or style.font
        if font.is_struck:
            continue
        if len(runs) == 1 and number is None:
            text = format_cell_text(text, style.number_format) or text
        pieces.append(text := mark_script(decode_symbols(text, font.name), script))
        color_name = get_format_color(text if number is None else number, style.number_format, is_text=number is None)
        is_invisible = is_same_color(_FORMAT_COLORS.get(color_name) if color_name else font.color, style.fill)
        visible_pieces.append("" if style.number_format == ";;;" else erase_glyphs(text) if is_invisible else text)
    text = one_line(resolve_markers("".join(pieces)))
    visible_text = text if visible_pieces == pieces else one_line(resolve_markers("".join(visible_pieces)))
    return text, visible_text, len(pieces) < len(runs)
