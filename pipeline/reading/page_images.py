"""Images of the pages whose layout is uncertain, and the notes that say why."""

import base64
import io
import math
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from pipeline.domain.documents import PageImage
from pipeline.reading.layout.geometry import PageLayout, Uncertainty

if TYPE_CHECKING:
    from PIL import Image

MAX_IMAGE_COUNT = 8  # for each document
MAX_PAGE_PIXELS = 900_000  # 1,200 tokens, before the margins are cropped
_MAX_SIDE = 1568  # the service scales down anything longer
_MARGIN = 12  # pixels


def build_page_images(
    layouts: Sequence[PageLayout], render_page: Callable[[int], Image.Image]
) -> tuple[tuple[PageImage, ...], tuple[str, ...]]:
    """The images and the notes. `render_page` takes an index into `layouts`, and returns the page upright."""
    pages_by_reason = {
        reason: pages
        for reason in Uncertainty
        if (pages := [index + 1 for index, layout in enumerate(layouts) if reason in layout.uncertainties])
    }
    by_priority = list(dict.fromkeys(page for pages in pages_by_reason.values() for page in pages))
    images = tuple(_encode_image(render_page(page - 1), page) for page in sorted(by_priority[:MAX_IMAGE_COUNT]))
    notes = [
        f"Layout is uncertain: {reason.value} ({format_pages(pages)})." for reason, pages in pages_by_reason.items()
    ]
    if omitted := sorted(by_priority[MAX_IMAGE_COUNT:]):
        notes.append(f"The model gets {MAX_IMAGE_COUNT} page images at most, and none of {format_pages(omitted)}.")
    return images, tuple(notes)


def compute_image_scale(width: float, height: float) -> float:
    """Return the scale that fits the size limits, with a margin for rounding up to whole pixels."""
    return 0.998 * min(math.sqrt(MAX_PAGE_PIXELS / max(1, width * height)), _MAX_SIDE / max(1, width, height))


def format_pages(pages: Iterable[int]) -> str:
    ranges = [[page for _, page in run] for _, run in groupby(enumerate(pages), lambda pair: pair[1] - pair[0])]
    numbers = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in ranges)
    return f"page {numbers}" if numbers.isdecimal() else f"pages {numbers}"


def _encode_image(image: Image.Image, page: int) -> PageImage:
    from PIL import Image

    image = image.convert("L")
    if image.width * image.height > MAX_PAGE_PIXELS or max(image.size) > _MAX_SIDE:
        scale = compute_image_scale(*image.size)
        image = image.resize([max(1, int(side * scale)) for side in image.size], Image.Resampling.LANCZOS)
    if ink := image.point(lambda level: 255 * (level < 200)).getbbox():
        left, top, right, bottom = ink
        image = image.crop(
            (
                max(0, left - _MARGIN),
                max(0, top - _MARGIN),
                min(image.width, right + _MARGIN),
                min(image.height, bottom + _MARGIN),
            )
        )
    buffer = io.BytesIO()
    image.quantize(16, dither=Image.Dither.NONE).save(buffer, "PNG", bits=4)
    return PageImage(page, None, image.width, image.height, "image/png", base64.b64encode(buffer.getvalue()).decode())
