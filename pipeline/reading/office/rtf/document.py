"""Rewrites RTF so that anydoc's text is what a word processor displays, and reads the parts that anydoc skips."""

import re
from collections import defaultdict

from pipeline.domain.documents import Reading
from pipeline.reading.accounting import check_runs
from pipeline.reading.colors import BLACK, MIXED, WHITE, Color, is_same_color
from pipeline.reading.contents import Contents
from pipeline.reading.inline import UNCERTAIN, Script, mark_script
from pipeline.reading.notes import HIDDEN, STRUCK, TRACKED_CHANGES
from pipeline.reading.office.converted import (
    DocumentConverter,
    create_comment_block,
    create_margin_blocks,
    extract_images,
    parse_document,
)
from pipeline.reading.office.rtf.tokens import State, Token, Tokenizer, join_surrogates
from pipeline.reading.quoting import mark_history
from pipeline.reading.splitting import Block, to_passages
from pipeline.reading.symbols import decode_symbols, format_bullet

_EXCLUSION_NOTES = {"deleted": TRACKED_CHANGES, "v": HIDDEN, "strike": STRUCK, "striked": STRUCK}
_BODY_DESTINATIONS = {"footnote", "shptxt", "ud"}
_LABEL_DESTINATIONS = ("listtext", "pntext")
_PARAGRAPH_ENDS = ("par", "cell", "nestcell", "\n", "\r")
_SHAPE = re.compile(rb"\\(?:shp|background|do)(?![a-z])")
_DEFAULT_FORM_VALUE = 25
_PATTERN_INDEX = -1  # in place of a color index
_NO_OPERATION = b"\\uc1 "  # replaces a token, and still delimits the control word before it


def read_rtf(data: bytes, *, is_mail: bool = False) -> Contents:
    rewriter = _Rewriter(data)
    document = parse_document(rewriter.rewrite())
    converter = DocumentConverter(document)
    blocks = converter.convert_blocks()
    gaps = check_runs(rewriter.source_runs, [*(block.text for block in blocks), *converter.struck_texts])
    blocks = [*(mark_history(blocks) if is_mail else blocks), *rewriter.create_side_blocks()]
    reading = Reading(passages=to_passages(blocks), gaps=gaps, notes=tuple(sorted(rewriter.notes)))
    return Contents(reading, extract_images(document))


def extract_encapsulated_html(data: bytes) -> str | None:
    """Return the HTML that Outlook wraps in RTF ([MS-OXRTFEX]), or None if `data` is ordinary RTF."""
    if b"\\fromhtml" not in data[:200]:
        return None
    tokens = (token for token in Tokenizer(data) if token.destinations in ((), ("htmltag",)))
    pieces = ("\n" if token.word == "par" else token.text for token in tokens if not token.state.get("htmlrtf"))
    return join_surrogates("".join(pieces))


class _Rewriter:
    def __init__(self, data: bytes) -> None:
        self.notes: set[str] = set()
        self.source_runs: list[str] = []
        self._tokenizer = Tokenizer(data)
        self._has_graphics = len(_SHAPE.findall(data)) > data.count(b"gtextUNICODE")  # a watermark has no fill
        self._has_stored_labels = b"\\listtext" in data or b"\\pntext" in data
        self._margins: dict[str, list[str]] = defaultdict(list)
        self._comments: list[list[str]] = []  # the author, then the text
        self._label = self._label_font = ""
        self._cell_fills: list[int] = [0]
        self._cell_index = 0
        self._word_art: list[str] = []  # it includes watermarks
        self._is_word_art_property = False
        self._form_field: dict[str, int] = {}
        self._form_options: list[str] = []

    def rewrite(self) -> bytes:
        return b"".join(map(self._rewrite_token, self._tokenizer))

    def create_side_blocks(self) -> list[Block]:
        margins = (
            block
            for kind, pieces in self._margins.items()
            for block in create_margin_blocks(kind, join_surrogates("".join(pieces)).split("\r"))
        )
        comments = (create_comment_block(author, join_surrogates("".join(text))) for author, *text in self._comments)
        word_art = (Block(join_surrogates(text), section="WordArt") for text in self._word_art)
        return [*dict.fromkeys([*margins, *word_art]), *comments]

    def _rewrite_token(self, token: Token) -> bytes:
        if _BODY_DESTINATIONS.issuperset(token.destinations):
            return self._rewrite_body_text(token) if token.text else self._rewrite_control_word(token)
        self._collect_side_text(token)
        is_label = token.destinations[-1] in _LABEL_DESTINATIONS or (
            self._has_stored_labels and "pn" in token.destinations
        )
        return _NO_OPERATION if token.word == "uc" or (is_label and token.word not in ("{", "}")) else token.source

    def _rewrite_body_text(self, token: Token) -> bytes:
        if (text := self._format_text(token)) is None:
            return _NO_OPERATION
        if token.source.isascii() and b"\\" not in token.source and token.text in text:
            self.source_runs.append(token.text)
        return self._flush_label() + (token.source if text == token.text else b"{%s}" % _encode_text(text))

    def _rewrite_control_word(self, token: Token) -> bytes:
        match token.word:
            case "uc" | "strike" | "striked":  # these have been applied
                return _NO_OPERATION
            case "ls" | "ilvl" if self._has_stored_labels:
                return _NO_OPERATION
            case "trowd":
                self._cell_fills = [0]
            case "clcbpat":
                self._cell_fills[-1] = self._cell_fills[-1] or token.parameter or 0
            case "clshdng" if token.parameter:
                self._cell_fills[-1] = _PATTERN_INDEX
            case "cellx":
                self._cell_fills.append(0)
            case "row":
                self._cell_index = 0
            case "cell":
                self._cell_index += 1
                return self._flush_label() + token.source
            case "par":
                self._label = ""
            case "}" if self._form_field:
                return token.source + _encode_text(self._flush_form_field())
        return token.source

    def _collect_side_text(self, token: Token) -> None:
        outermost, innermost = token.destinations[0], token.destinations[-1]
        text = "\r" if token.word in _PARAGRAPH_ENDS or token.word == outermost else token.text
        is_displayed = _BODY_DESTINATIONS.issuperset(token.destinations[1:])
        if innermost in _LABEL_DESTINATIONS and outermost in (*_LABEL_DESTINATIONS, *_BODY_DESTINATIONS):
            self._label = "" if token.word == innermost else self._label + token.text
            if token.text.strip():
                self._label_font = self._tokenizer.fonts.get(token.state.get("f", -1), "")
        elif innermost == "sp" and token.text.strip():  # a shape property's name, then its value
            if self._is_word_art_property:
                self._word_art[-1] += token.text
            elif token.text.strip() == "gtextUNICODE":
                self._is_word_art_property = True
                self._word_art.append("")
        elif token.word == "sp":
            self._is_word_art_property = False
        elif "formfield" in token.destinations:
            if token.word in ("fftype", "ffres", "ffdefres"):
                self._form_field[token.word] = token.parameter or 0
            self._form_options += [""] * (token.word == "ffl")
            if innermost == "ffl":
                self._form_options[-1] += token.text
        elif outermost == "atnauthor":
            self._comments += [[""]] * (token.word == "atnauthor")
            self._comments[-1][0] += token.text
        elif text and is_displayed and outermost.startswith(("header", "footer", "annotation")):
            text = (self._format_text(token) or "") if token.text else text
            if outermost != "annotation":
                self._margins[outermost[:6]].append(text)
            elif self._comments and not (token.word == outermost and len(self._comments[-1]) > 1):
                self._comments[-1].append(text)
            else:
                self._comments.append(["", text])

    def _flush_label(self) -> bytes:
        """The stored label is the number as the writing program displayed it."""
        label, self._label = self._label.strip(), ""
        if not label:
            return b""
        if len(label) == 1 and not label.isdigit() and not (label.isascii() and label.isupper()):
            label = format_bullet(label, self._label_font) or "•"
        return b"{\\b %s}" % _encode_text(f"{label} ")

    def _flush_form_field(self) -> str:
        field, options = self._form_field, self._form_options
        self._form_field, self._form_options = {}, []
        value = field.get("ffres", _DEFAULT_FORM_VALUE)
        value = field.get("ffdefres", 0) if value == _DEFAULT_FORM_VALUE else value
        if field.get("fftype") == 1:
            return " [x] " if value else " [ ] "
        return f" {options[value]} " if field.get("fftype") == 2 and 0 <= value < len(options) else ""

    def _format_text(self, token: Token) -> str | None:
        """Return the text as displayed, or None if it is not displayed."""
        state = token.state
        note = next((note for word, note in _EXCLUSION_NOTES.items() if state.get(word)), None)
        suffix = ""
        if not note and token.text.strip():
            foreground = self._get_color(state.get("cf")) or (BLACK if state.get("highlight") else None)
            fill = self._get_fill(state)
            if fill is None and is_same_color(foreground, WHITE) and (self._has_graphics or state.get("itap", 0) > 1):
                suffix = UNCERTAIN
            elif is_same_color(foreground, fill or WHITE):
                note = HIDDEN
        if note:
            self.notes.update([note] if token.text.strip() else [])
            return None
        is_raised, is_lowered = (any(map(state.get, words)) for words in (("super", "up"), ("sub", "dn")))
        script: Script | None = "super" if is_raised else "sub" if is_lowered else None
        return (
            mark_script(decode_symbols(token.text, self._tokenizer.fonts.get(state.get("f", -1), "")), script) + suffix
        )

    def _get_fill(self, state: State) -> Color | None:
        is_in_cell = state.get("intbl") and self._cell_index < len(self._cell_fills)
        indexes = [
            *map(state.get, ("highlight", "chcbpat", "cb", "cbpat")),
            self._cell_fills[self._cell_index] if is_in_cell else 0,
        ]
        if state.get("shading") or state.get("chshdng") or indexes[-1] == _PATTERN_INDEX:
            return MIXED
        return next(filter(None, map(self._get_color, filter(None, indexes))), None)

    def _get_color(self, index: int | None) -> Color | None:
        return self._tokenizer.colors[index] if index is not None and 0 <= index < len(self._tokenizer.colors) else None


def _encode_text(text: str) -> bytes:
    code_units = memoryview(text.encode("utf-16", "surrogatepass")[2:]).cast("h")
    return b"".join(b"\\uc1\\u%d?" % code_unit for code_unit in code_units)
