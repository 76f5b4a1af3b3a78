"""Reads a DOC file: the body through anydoc, and the stories that anydoc skips directly.

anydoc reports neither hidden text nor superscripts, and the file cannot grow. Such characters are therefore overwritten
with characters that the document does not use, which are translated after the conversion.
"""

import io
import re
import struct
from collections.abc import Iterator

from olefile import OleFileIO

from pipeline.domain.documents import Reading, ReadingGap
from pipeline.reading import gaps
from pipeline.reading.accounting import check_runs
from pipeline.reading.contents import Contents
from pipeline.reading.gaps import UnreadableError
from pipeline.reading.inline import UNCERTAIN, create_block, mark_script
from pipeline.reading.notes import TRACKED_CHANGES
from pipeline.reading.office.converted import (
    DocumentConverter,
    create_comment_block,
    create_margin_blocks,
    extract_images,
    parse_document,
)
from pipeline.reading.office.doc import formatting
from pipeline.reading.office.doc.structures import HEADER_RANGES, DocFile, Run
from pipeline.reading.office.records import extract_word_art
from pipeline.reading.office.rtf.tokens import join_surrogates
from pipeline.reading.splitting import Block, to_passages
from pipeline.reading.symbols import decode_symbols, get_symbol, is_symbol_font

_FLAGS_OFFSET = 0x0B
_SAVE_AS_DOCX = "Save it as DOCX."
# Single bytes in Windows-1252, so that they fit both 8-bit and 16-bit text.
_PLACEHOLDERS = [*map(chr, range(0xFF, 0xBF, -1)), *"¡¢¤¥¦¨ª«¬¯´¸º»¼½¾¿"]
_FIELD_INSTRUCTION = re.compile("\x13[^\x13\x14\x15]*+(?:\x14([^\x13\x15]*+))?\x15")
_CONTROL_CHARACTERS = re.compile("[\x00-\x1f]")
_SEPARATOR_STORY_COUNT = 6


def read_doc(data: bytes) -> Contents:
    buffer = io.BytesIO(data)
    with OleFileIO(buffer, write_mode=True) as ole:
        stream = ole.openstream("WordDocument").read()
        table_name = f"{stream[_FLAGS_OFFSET] >> 1 & 1}Table"
        if stream[_FLAGS_OFFSET] & 1:
            raise UnreadableError(gaps.create_encrypted_gap("The file is encrypted in a way that is not read."))
        if not ole.exists(table_name):
            raise UnreadableError(gaps.create_unsupported_gap("The Word 95 format is not read.", _SAVE_AS_DOCX))
        rewriter = _Rewriter(DocFile(stream, ole.openstream(table_name).read()))
        ole.write_stream("WordDocument", bytes(rewriter.stream))
        document = parse_document(buffer.getvalue())
    converter = DocumentConverter(document, {ord(code): text for text, code in rewriter.placeholders.items()})
    blocks = [*converter.convert_blocks(), *rewriter.create_side_blocks()]
    body = "\r".join(rewriter.get_story(name) for name in ("main", "footnotes", "endnotes"))
    unaccounted = check_runs(
        _CONTROL_CHARACTERS.split(body), [*(block.text for block in blocks), *converter.struck_texts]
    )
    reading = Reading(
        passages=to_passages(blocks), gaps=(*rewriter.find_gaps(), *unaccounted), notes=tuple(sorted(rewriter.notes))
    )
    return Contents(reading, extract_images(document))


class _Rewriter:
    def __init__(self, file: DocFile) -> None:
        self.stream = bytearray(file.stream)
        self.notes: set[str] = set()
        self.placeholders: dict[str, str] = {}  # by the text that each represents
        self._file = file
        self._fonts = dict(enumerate(file.list_fonts()))
        self._runs = list(file.iterate_runs())
        self._source = "".join(run.text for run in self._runs)
        self._unused_placeholders = [character for character in _PLACEHOLDERS if character not in self._source]
        self._has_deleted_paragraphs = False
        self._displayed = [text for run in self._runs for text in self._rewrite_run(run)]  # by character position

    def get_story(self, name: str, start: int = 0, end: int | None = None) -> str:
        positions = self._file.story_ranges[name][start:end]
        text, count = join_surrogates("".join(self._displayed[positions.start : positions.stop])), 1
        while count:  # innermost fields first
            text, count = _FIELD_INSTRUCTION.subn(lambda match: f"\x1f{match[1] or ''}\x1f", text)
        return text

    def create_side_blocks(self) -> Iterator[Block]:
        yield from map(create_block, _split_paragraphs(self.get_story("text_boxes")))
        bounds = [position for (position,) in struct.iter_unpack("<I", self._file.get_structure(HEADER_RANGES))]
        margins = [("header", self.get_story("header_text_boxes"))]
        for is_header, drawing in self._file.iterate_drawings():
            if is_header:
                margins += (("header", text) for text in extract_word_art(drawing))
            else:
                yield from map(Block, extract_word_art(drawing))
        for index in range(_SEPARATOR_STORY_COUNT, len(bounds) - 2):
            kind = "footer" if index % 6 in (2, 3, 5) else "header"
            margins.append((kind, self.get_story("headers", bounds[index], bounds[index + 1])))
        yield from dict.fromkeys(
            block for kind, text in margins for block in create_margin_blocks(kind, _split_paragraphs(text))
        )
        for comment in self.get_story("comments").split("\x05"):
            yield create_comment_block("", " ".join(_split_paragraphs(comment)))

    def find_gaps(self) -> Iterator[ReadingGap]:
        numbered = [run for run in self._runs if formatting.get_operand(run.properties, formatting.LIST_INSTANCE)]
        has_empty_cell = any(
            self._source[run.position - 1 : run.position + 1] in ("\x07\x07", "\r\x07") for run in numbered
        )
        if (
            has_empty_cell
            or (numbered and self._has_deleted_paragraphs)
            or formatting.has_unreliable_numbering(self._file, self._runs)
        ):
            yield gaps.create_unsupported_gap(
                "Its automatic clause numbers may be missing or wrong in the DOC format.", _SAVE_AS_DOCX
            )
        if re.search("\x13 *(?:FORMCHECKBOX|FORMDROPDOWN|CONTROL )", self._source):
            yield gaps.create_unsupported_gap(
                "Its checkboxes and drop-down lists are not read in the DOC format.", _SAVE_AS_DOCX
            )

    def _rewrite_run(self, run: Run) -> list[str]:
        """Return the displayed text of each character, and write a placeholder for each one that differs."""
        note, is_uncertain = formatting.classify_run(run, self._file)
        script = formatting.get_script(run)
        font = self._fonts.get(formatting.get_operand(run.properties, formatting.FONT), "")
        symbol = run.properties.get(formatting.SYMBOL)
        displayed = list(run.text)
        if not (note or is_uncertain or script or symbol or is_symbol_font(font)):
            return displayed
        self.notes.update([note] if note and any(map(str.isalnum, run.text)) else [])
        self._has_deleted_paragraphs |= note == TRACKED_CHANGES and "\r" in run.text
        for index, character in enumerate(run.text):
            if character < " ":
                continue
            text = get_symbol(symbol[2], self._fonts.get(symbol[0], "")) if symbol else decode_symbols(character, font)
            if note:
                text = ""
            elif script and (index < 2 or character.isdigit()):  # the first characters decide the notation
                text = mark_script(text, script)
            elif is_uncertain and index == 0:
                text += UNCERTAIN
            if text != character:
                code = self._get_placeholder(text).encode(run.encoding)
                self.stream[run.offset + index * len(code) : run.offset + (index + 1) * len(code)] = code
                displayed[index] = text
        return displayed

    def _get_placeholder(self, text: str) -> str:
        if text not in self.placeholders:
            if not self._unused_placeholders:
                raise UnreadableError(
                    gaps.create_unsupported_gap(
                        "Its character formatting is too varied for the DOC format.", _SAVE_AS_DOCX
                    )
                )
            self.placeholders[text] = self._unused_placeholders.pop()
        return self.placeholders[text]


def _split_paragraphs(story: str) -> list[str]:
    paragraphs = re.split("[\r\x07]", story.replace("\x1e", "-").replace("\x1f", ""))
    return [_CONTROL_CHARACTERS.sub(" ", paragraph) for paragraph in paragraphs]
