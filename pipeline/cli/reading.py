"""The command that shows a file as the model would get it."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeline.cli.options import emit, json_option

if TYPE_CHECKING:
    from pipeline.domain.documents import Passage


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, readable=False, path_type=Path))
@json_option
def read(file: Path, as_json: bool) -> None:
    """Show a file's passages as the model would get them."""
    from pipeline.application.file_preview import preview_file
    from pipeline.domain.documents import Passages

    if (reading := preview_file(file)) is None:
        emit({"status": "ignored", "passages": [], "gaps": []}, "ignored: a lock file or system file", as_json)
        return
    summary, packed = reading
    unpacked = Passages(packed)
    passages = list(unpacked)
    data = {
        "status": summary.status,
        "pages_total": summary.pages_total,
        "pages_read": summary.pages_read,
        "passages": [passage._asdict() for passage in passages],
        "layout_uncertain": any(passage.layout_uncertain for passage in passages),
        "page_images": [{"page": image.page, "attachment": image.attachment} for image in unpacked.page_images],
        "gaps": summary.gaps,
        "notes": summary.notes,
    }
    pages = f", {summary.pages_read} of {summary.pages_total} pages" if summary.pages_total else ""
    lines = [
        *[f"[{_format_location(number, passage)}]\n{passage.text}\n" for number, passage in enumerate(passages, 1)],
        *[f"Note: {note}" for note in summary.notes],
        *[f"Gap ({gap.kind}): {gap.detail} {gap.action}" for gap in summary.gaps],
        f"{summary.status}: {len(passages):,} passage{'' if len(passages) == 1 else 's'}{pages}",
    ]
    emit(data, "\n".join(lines), as_json)


def _format_location(number: int, passage: Passage) -> str:
    pages = f"p. {passage.page}" + (f"-{passage.page_end}" if (passage.page_end or 0) > (passage.page or 0) else "")
    flags = (passage.ocr and "OCR", passage.layout_uncertain and "layout uncertain")
    parts = (str(number), passage.attachment, passage.page and pages, passage.section, *flags)
    return " · ".join(part for part in parts if part)
