"""Marks passages that must not be taken for ordinary text: a hidden row, sheet or slide, or a quoted message.

The model does not receive a passage's section, so the mark is part of the text.
"""

from collections.abc import Iterable, Iterator

from pipeline.reading.splitting import Block, to_passages


def mark_blocks(blocks: Iterable[Block], mark: str) -> Iterator[Block]:
    """Split `blocks` first, so that every passage starts with `mark`."""
    for passage in to_passages(blocks):
        text = f"{mark} {passage.text}"
        yield Block(text, "row", passage.page, passage.section, layout_uncertain=passage.layout_uncertain)


def mark_blocks_and_headers(blocks: Iterable[Block], mark: str) -> Iterator[Block]:
    """For whole tables: an excerpt finds a row's header by its text, which now has the mark too."""
    return mark_blocks((block._replace(columns=block.columns and f"{mark} {block.columns}") for block in blocks), mark)
