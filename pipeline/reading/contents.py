"""A file's own text and the files inside it, and how they become one reading."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from pipeline.domain.documents import Reading, ReadingGap
from pipeline.reading.page_images import MAX_IMAGE_COUNT


class Attachment(NamedTuple):
    name: str
    content: bytes | ReadingGap  # a gap if it could not be extracted
    is_hidden: bool = False  # it is on a hidden sheet or slide


class Contents(NamedTuple):
    own: Reading
    attachments: Iterable[Attachment] = ()  # lazy where they are large, so that one is in memory at a time


def join_readings(readings: Iterable[Reading]) -> Reading:
    """Append the other readings to the first, which keeps its page count."""
    first, *others = readings
    if not others:
        return first
    passages, gaps, notes = list(first.passages), list(first.gaps), list(first.notes)
    page_images = list(first.page_images)
    for other in others:
        for passage in other.passages:
            start = passages[-1].end + 1 if passages else 0
            passages.append(passage._replace(start=start, end=start + len(passage.text)))
        gaps += other.gaps
        notes += other.notes
        page_images += other.page_images[: max(0, MAX_IMAGE_COUNT - len(page_images))]
    return replace(
        first, passages=passages, gaps=tuple(gaps), notes=tuple(notes), page_images=tuple(page_images), uploadable=False
    )


def label_attachment(name: str, inner: Reading) -> Reading:
    """A gap's `pages` are always the outer file's, so an attachment's pages move into the detail."""

    def qualify_name(inner_name: str | None) -> str:
        return f"{name}/{inner_name}" if inner_name else name

    return Reading(
        passages=[passage._replace(attachment=qualify_name(passage.attachment)) for passage in inner.passages],
        gaps=tuple(replace(gap, detail=f"{_format_location(name, gap)}: {gap.detail}", pages=()) for gap in inner.gaps),
        notes=tuple(f"{name}: {note}" for note in inner.notes),
        page_images=tuple(image._replace(attachment=qualify_name(image.attachment)) for image in inner.page_images),
    )


def mark_as_hidden(reading: Reading) -> Reading:
    """`join_readings` recomputes the offsets."""
    passages = [passage._replace(text=f"[hidden attachment] {passage.text}") for passage in reading.passages]
    return replace(reading, passages=passages)


def _format_location(name: str, gap: ReadingGap) -> str:
    if not gap.pages:
        return name
    return f"{name}, page{'s' if len(gap.pages) > 1 else ''} {', '.join(map(str, gap.pages))}"
