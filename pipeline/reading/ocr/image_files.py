"""Image files: scans, photographs of pages and screenshots."""

import io
import math
from collections.abc import Iterator
from functools import partial

import pi_heif
from PIL import Image, ImageOps, ImageSequence

from pipeline.domain.documents import Reading, ReadingGap
from pipeline.reading import limits
from pipeline.reading.gaps import too_many_pages
from pipeline.reading.layout.flow import to_blocks
from pipeline.reading.layout.geometry import PageLayout
from pipeline.reading.ocr.engine import recognize_page
from pipeline.reading.page_images import build_page_images
from pipeline.reading.splitting import to_passages
from pipeline.workers import heartbeat

pi_heif.register_heif_opener()

_MAX_PIXELS = 25_000_000  # larger pictures are scaled down
_DECODING_ERRORS = (OSError, ValueError, SyntaxError, EOFError, TypeError)  # what Pillow's decoders raise


def read_image(data: bytes) -> Reading:
    layouts: list[PageLayout] = []
    gaps: list[ReadingGap] = []
    for page in _decode_pages(data):
        if isinstance(page, ReadingGap):
            gaps.append(page)
            break
        recognition = recognize_page(page)
        layout = PageLayout(
            height=recognition.height,
            number=len(layouts) + 1,
            rotation=recognition.rotation,
            has_gap=recognition.is_poor,
        )
        recognition.add_to_layout(layout, recognition.spans)
        layouts.append(layout)
        heartbeat()
    if not layouts:
        return Reading(gaps=tuple(gaps))
    poor_pages = tuple(number for number, layout in enumerate(layouts, 1) if layout.has_gap)
    passages = to_passages(to_blocks(layouts))
    page_images, notes = build_page_images(layouts, partial(_decode_upright_page, data, layouts))
    return Reading(
        passages=passages,
        gaps=(*gaps, build_poor_ocr_gap(poor_pages)) if poor_pages else tuple(gaps),
        notes=notes if passages or poor_pages else ("A picture with no words in it.",),
        pages_total=len(layouts) + len(gaps),
        pages_read=len(layouts) - len(poor_pages),
        page_images=page_images,
    )


def build_poor_ocr_gap(pages: tuple[int, ...]) -> ReadingGap:
    return ReadingGap(
        kind="poor_ocr",
        detail="OCR could not read all the writing: it is faint, blurred, handwritten or in a script that it lacks.",
        action="Read it by eye, or ask for the original file or a clearer scan.",
        pages=pages,
    )


def load_page_image(data: bytes, page: int) -> Image.Image:
    """The frame that `read_image` recognizes as `page`, which counts from 1."""
    with Image.open(io.BytesIO(data)) as image:
        if page > 1:
            image.seek(page - 1)
        return _normalize_frame(image)


def _decode_upright_page(data: bytes, layouts: list[PageLayout], index: int) -> Image.Image:
    return load_page_image(data, index + 1).rotate(layouts[index].rotation, expand=True)


def _decode_pages(data: bytes) -> Iterator[Image.Image | ReadingGap]:
    try:
        with Image.open(io.BytesIO(data)) as image:
            if image.format == "TIFF" and (count := getattr(image, "n_frames", 1)) > limits.PAGES:
                yield too_many_pages(count)
                return
            # The frames of other formats are an animation, or previews.
            for frame in ImageSequence.Iterator(image) if image.format == "TIFF" else [image]:
                yield _normalize_frame(frame)
    except Image.DecompressionBombError:
        yield ReadingGap(
            kind="too_large", detail="The picture has too many pixels.", action="Save it at 300 dpi or less."
        )
    except _DECODING_ERRORS:
        yield ReadingGap(
            kind="damaged",
            detail="The picture is damaged, or in a format that cannot be opened.",
            action="Save it again as PNG, JPEG or TIFF, or ask the sender for another copy.",
        )


def _normalize_frame(frame: Image.Image) -> Image.Image:
    """In grey, upright, with square pixels and on white."""
    across, down = (float(dots) for dots in frame.info.get("dpi", (1, 1)))
    if frame.mode.startswith("I;16"):
        frame = frame.point(lambda value: value / 256)
    if frame.has_transparency_data:
        frame = Image.alpha_composite(Image.new("RGBA", frame.size, "white"), frame.convert("RGBA"))
    page = ImageOps.exif_transpose(frame).convert("L")
    if down and 1.5 < across / down < 4:  # a fax
        page = page.resize((page.width, round(page.height * across / down)))
    return page.reduce(math.ceil(math.sqrt(page.width * page.height / _MAX_PIXELS)))
