"""Stores a new reading of known content without invalidating paid answers, unless its text has changed."""

from collections.abc import Sequence
from dataclasses import replace

from pipeline.application.reading_comparison import align_passages
from pipeline.domain.documents import PackedReading, Passage, Passages, Reading, ReadingSummary, pack
from pipeline.ledger.readings import ContentRecord, Readings


def needs_reading(stored: ContentRecord | None, reader_signature: str) -> bool:
    """A new reader version reads every file again; a new password or a retry, only those with a gap."""
    if stored is None or _get_version(stored.reader_signature) != _get_version(reader_signature):
        return True
    return bool(stored.summary.gaps) and stored.reader_signature != reader_signature


def store_reading(readings: Readings, content_key: str, reading: PackedReading, reader_signature: str) -> None:
    stored = readings.find_content(content_key)
    if stored is None or stored.summary.id == reading.summary.id:
        readings.keep(content_key, reading, reader_signature)
    elif stored.newer_summary or _get_version(stored.reader_signature) != _get_version(reader_signature):
        _store_upgraded_reading(readings, content_key, stored, reading, reader_signature)
    elif not stored.summary.passage_count or _is_more_complete(reading.summary, stored.summary):
        readings.keep(content_key, reading, reader_signature)
    else:
        readings.set_reader_signature(content_key, reader_signature)


def _store_upgraded_reading(
    readings: Readings, content_key: str, stored: ContentRecord, reading: PackedReading, reader_signature: str
) -> None:
    old_summary, new_summary = stored.summary, reading.summary
    old, new = readings.passages(old_summary.id), Passages(reading.passages)
    if old and not new and any(gap.kind != "empty" for gap in new_summary.gaps):
        # A missing password or a timeout does not show that the text changed. The old signature makes it read again.
        summary = replace(old_summary, status="partial", gaps=new_summary.gaps)
        readings.revise(content_key, _repack(summary, list(old), old), stored.reader_signature)
    elif (passages := align_passages(old, new)) is not None:
        summary = replace(new_summary, id=old_summary.id, passage_count=len(old), characters=old_summary.characters)
        readings.revise(content_key, _repack(summary, passages, new), reader_signature)
    else:
        readings.save_newer(content_key, reading, reader_signature)


def _repack(summary: ReadingSummary, passages: Sequence[Passage], image_source: Passages) -> PackedReading:
    reading = Reading(passages=passages, page_images=tuple(image_source.page_images))
    return PackedReading(summary, pack(reading).passages)


def _is_more_complete(new: ReadingSummary, old: ReadingSummary) -> bool:
    has_more_pages = (new.pages_read or 0) > (old.pages_read or 0)
    return new.passage_count > 0 and (has_more_pages or len(new.gaps) < len(old.gaps))


def _get_version(reader_signature: str) -> str:
    return reader_signature.partition("-")[0]
