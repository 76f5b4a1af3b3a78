"""Tokenizes RTF, and tracks the formatting state of each token."""

import codecs
import re
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.reading.colors import Color

type State = dict[str, int]  # the last parameter of each control word in effect

_TOKEN = re.compile(
    rb"\\(?P<word>[a-zA-Z]{1,32})(?P<parameter>-?\d{1,10})? ?"
    rb"|(?P<text>(?:[^\\{}]++|\\'[0-9a-fA-F]{2})++)|\\(?P<symbol>.)|[{}]",
    re.DOTALL,
)
_BYTE = re.compile(rb"\\'([0-9a-fA-F]{2})|[\r\n]")
_CHARACTERS = {"\\": "\\", "{": "{", "}": "}", "~": "\xa0", "_": "-", "emdash": "—", "endash": "–", "bullet": "•"}
_CHARACTERS |= {"lquote": "‘", "rquote": "’", "ldblquote": "“", "rdblquote": "”", "tab": "\t", "line": "\n"}
_CHARSET_CODE_PAGES = {128: 932, 129: 949, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258, 177: 1255}
_CHARSET_CODE_PAGES |= {178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250}
_CHARACTER_WORDS = {
    "f",
    "cf",
    "cb",
    "chcbpat",
    "chshdng",
    "highlight",
    "v",
    "deleted",
    "strike",
    "striked",
    "super",
    "sub",
    "up",
    "dn",
}
_PARAGRAPH_WORDS = {"cbpat", "shading", "intbl", "itap"}
_DESTINATIONS = {
    *("fonttbl", "colortbl", "stylesheet", "info", "pict", "listtext", "pntext", "fldinst", "footnote", "xe", "tc"),
    *("header", "headerl", "headerr", "headerf", "footer", "footerl", "footerr", "footerf", "annotation", "shptxt"),
    *("sp", "nonshppict", "shprslt", "nonesttables", "result", "listtable", "revtbl", "pntxta", "pntxtb"),
}
_VISIBLE_DESTINATIONS = ("shpinst", "nesttableprops", "shppict", "ud")


class Token(NamedTuple):
    source: bytes
    word: str  # a control word or symbol, a brace, or "" for text
    parameter: int | None
    text: str
    state: State
    destinations: tuple[str, ...]  # outermost first; empty in the body


class Tokenizer:
    """`fonts` and `colors` are complete once the header's tokens have been consumed."""

    def __init__(self, data: bytes) -> None:
        self.fonts: dict[int, str] = {}
        self.colors: list[Color | None] = []
        self._data = data
        self._font_code_pages: dict[int, int] = {}
        self._pending_color: dict[str, int] = {}

    def __iter__(self) -> Iterator[Token]:
        state: State = {}
        destinations: tuple[str, ...] = ()
        stack: list[tuple[State, tuple[str, ...]]] = []
        offset = skip_count = 0
        previous_word = ""
        while match := _TOKEN.search(self._data, offset):
            source, offset = match[0], match.end()
            word = "" if match["text"] else (match["word"] or match["symbol"] or source).decode("latin-1")
            parameter = int(match["parameter"]) if match["parameter"] else None
            text = ""
            if match["text"]:
                if destinations and destinations[-1] in ("pict", "objdata"):
                    yield Token(source, "", None, "", state, destinations)
                    continue
                raw = _BYTE.sub(lambda byte: bytes.fromhex((byte[1] or b"").decode()), source)
                if skip_count:  # the fallback of a preceding \u, for readers without Unicode
                    raw, skip_count = raw[skip_count:], max(0, skip_count - len(raw))
                    source = re.sub(rb"[^ -\[\]-z]", lambda byte: b"\\'%02x" % byte[0][0], raw)
                text = raw.decode(self._get_encoding(state), "replace")
            elif source == b"{":
                stack.append((state, destinations))
            elif source == b"}":
                state, destinations = stack.pop() if stack else (state, destinations)
                skip_count = 0
            elif word == "u" and parameter is not None:
                text, skip_count = chr(parameter % 0x10000), state.get("uc", 1)
                source = b"\\uc1\\u%d?" % parameter
            elif word == "bin":
                offset += max(0, parameter or 0)
                source = self._data[match.start() : offset]
            elif word in _DESTINATIONS or (previous_word == "*" and word not in _VISIBLE_DESTINATIONS):
                destinations = (*destinations, word)
            else:
                text = _CHARACTERS.get(word, "")
                state = _apply_control_word(state, word, 1 if parameter is None else parameter)
            token = Token(source, "" if text else word, parameter, text, state, destinations)
            self._read_header_token(token)
            previous_word = word or previous_word
            yield token

    def _get_encoding(self, state: State) -> str:
        code_page = self._font_code_pages.get(state.get("f", 0)) or state.get("ansicpg", 1252)
        try:
            return codecs.lookup(f"cp{code_page}").name
        except LookupError:
            return "cp1252"

    def _read_header_token(self, token: Token) -> None:
        if token.destinations == ("fonttbl",):
            font_index = token.state.get("f", 0)
            if token.word == "fcharset":
                self._font_code_pages[font_index] = _CHARSET_CODE_PAGES.get(token.parameter or 0, 0)
            elif name := token.text.strip("; "):
                self.fonts.setdefault(font_index, name)
        elif token.destinations == ("colortbl",):
            if token.word in ("red", "green", "blue"):
                self._pending_color[token.word] = token.parameter or 0
            for _ in range(token.text.count(";")):
                channels, self._pending_color = self._pending_color, {}
                self.colors.append(
                    tuple(channels.get(name, 0) for name in ("red", "green", "blue")) if channels else None
                )


def join_surrogates(text: str) -> str:
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _apply_control_word(state: State, word: str, parameter: int) -> State:
    if word in _CHARACTER_WORDS or word in _PARAGRAPH_WORDS or word in ("uc", "ansicpg", "htmlrtf"):
        return state | {word: parameter}
    reset_words = {"plain": _CHARACTER_WORDS, "pard": _PARAGRAPH_WORDS, "nosupersub": {"super", "sub"}}.get(word)
    return {name: value for name, value in state.items() if name not in reset_words} if reset_words else state
