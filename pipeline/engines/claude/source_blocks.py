"""The sources of an ask as content blocks, in the form that `send_as` selects."""

import base64
import hashlib
from dataclasses import dataclass, field
from typing import Any

from pipeline.domain.documents import PageImage
from pipeline.domain.tasks import Ask, PdfFile, SendAs, Source
from pipeline.engines.claude import tokens
from pipeline.engines.claude.prompt_markup import format_image_caption
from pipeline.storage.locations import read_bytes

type Block = dict[str, Any]

PASSAGE_SEPARATOR = "\n"
_MAX_PDF_BYTES = 90_000_000  # a request holds 128 MB, after base64
_MAX_PDF_PAGES = 600
_CITATIONS_ENABLED = {"enabled": True}


@dataclass(slots=True)
class EncodedSources:
    source_blocks: list[Block] = field(default_factory=list)
    image_blocks: list[Block] = field(default_factory=list)  # each page image, after its caption
    texts: list[str] = field(default_factory=list)  # everything in the blocks that is billed as text
    overhead_tokens: int = tokens.CITATION_SETUP_TOKENS


def encode_sources(ask: Ask) -> EncodedSources:
    encoded = EncodedSources()
    pdf_files = _read_pdf_files(ask.sources)
    for source in ask.sources:
        pdf = pdf_files.get(source.key)
        encoded.source_blocks.append(_build_source_block(source, ask.send_as, pdf))
        encoded.texts += [source.title, _describe_source(source), *source.texts]
        encoded.overhead_tokens += _count_overhead_tokens(source, ask.send_as, is_pdf=pdf is not None)
        for image in source.page_images if ask.stage != "summary" else ():
            caption = format_image_caption(source, image)
            encoded.image_blocks += [{"type": "text", "text": caption}, _build_image_block(image)]
            encoded.texts.append(caption)
            encoded.overhead_tokens += tokens.count_image_tokens(image.width, image.height)
    return encoded


def _count_overhead_tokens(source: Source, send_as: SendAs, *, is_pdf: bool) -> int:
    block_count = len(source.passage_indexes)
    if is_pdf or send_as == "text":
        # The service splits these into sentences.
        block_count += sum(text.count(". ") + text.count("? ") + text.count("! ") for text in source.texts)
    page_count = source.pdf.pages if is_pdf and source.pdf else 0
    return block_count * tokens.TOKENS_PER_BLOCK + page_count * tokens.TOKENS_PER_PDF_PAGE


def _read_pdf_files(sources: tuple[Source, ...]) -> dict[str, bytes]:
    """Return the PDFs that can be uploaded, by source key. The others are sent as passages."""
    files: dict[str, bytes] = {}
    byte_count = page_count = 0
    for source in sources:
        if source.pdf and page_count + source.pdf.pages <= _MAX_PDF_PAGES:
            data = _read_if_unchanged(source.pdf)
            if data and byte_count + len(data) <= _MAX_PDF_BYTES:
                files[source.key] = data
                byte_count, page_count = byte_count + len(data), page_count + source.pdf.pages
    return files


def _read_if_unchanged(pdf: PdfFile) -> bytes | None:
    try:
        data = read_bytes(pdf.location)
    except OSError:
        return None
    return data if hashlib.sha256(data).hexdigest() == pdf.sha256 else None


def _describe_source(source: Source) -> str:
    is_excerpt = len(source.passage_indexes) != len(source.passages)
    parts = (source.date and f"Date: {source.date}", source.type and f"Type: {source.type}", is_excerpt and "Excerpts")
    return ". ".join(part for part in parts if part)


def _build_image_block(image: PageImage) -> Block:
    return {"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.base64_data}}


def _build_source_block(source: Source, send_as: SendAs, pdf: bytes | None) -> Block:
    context = _describe_source(source)
    content: Block
    if pdf:
        content = {"type": "base64", "media_type": "application/pdf", "data": base64.b64encode(pdf).decode()}
    elif send_as == "text":
        content = {"type": "text", "media_type": "text/plain", "data": PASSAGE_SEPARATOR.join(source.texts)}
    else:
        blocks = [{"type": "text", "text": text} for text in source.texts]
        if send_as == "search_results":
            return {
                "type": "search_result",
                "source": source.title,
                "title": f"{source.title} ({context})" if context else source.title,
                "content": blocks,
                "citations": _CITATIONS_ENABLED,
            }
        content = {"type": "content", "content": blocks}
    block = {"type": "document", "source": content, "title": source.title, "citations": _CITATIONS_ENABLED}
    return {**block, "context": context} if context else block
