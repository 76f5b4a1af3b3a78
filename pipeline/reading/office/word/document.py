"""Reads the body with its footnotes, then page headers, footers and comments."""

from collections.abc import Iterator
from itertools import chain

from lxml import etree

from pipeline.domain.documents import Reading
from pipeline.reading.accounting import check_runs
from pipeline.reading.contents import Contents
from pipeline.reading.office.converted import (
    DocumentConverter,
    create_comment_block,
    create_margin_blocks,
    parse_document,
)
from pipeline.reading.office.drawing import extract_chart_labels
from pipeline.reading.office.package import Element, Package, get_attribute, get_link_ids, get_tag, remove_element
from pipeline.reading.office.word.contrast import ContrastChecker, has_floating_graphics
from pipeline.reading.office.word.markup import rewrite_part
from pipeline.reading.office.word.numbering import Numbering
from pipeline.reading.office.word.styles import Styles
from pipeline.reading.splitting import one_line, to_passages


def read_word(package: Package, main: str) -> Contents:
    def parse_linked(*kinds: str) -> dict[str, Element]:
        return {part: package.parse_xml(part) for part in package.get_linked_parts(main, *kinds)}

    body, links = package.parse_xml(main), package.get_links(main)
    footnote_parts, comment_parts = parse_linked("footnotes", "endnotes"), parse_linked("comments")
    used_links = [links[link_id] for link_id in get_link_ids(body) if link_id in links]
    margins = [(link.kind, package.parse_xml(link.part)) for link in used_links if link.kind in ("header", "footer")]
    styles = Styles(next(iter(parse_linked("styles").values()), None))
    numbering_root = next(iter(parse_linked("numbering").values()), None)
    roots = [body, *footnote_parts.values(), *(root for _, root in margins), *comment_parts.values()]
    contrast = ContrastChecker(styles, body, has_graphics=any(map(has_floating_graphics, roots)))
    notes = {note for root in roots for note in rewrite_part(root, styles, Numbering(numbering_root, styles), contrast)}
    for root in footnote_parts.values():
        _remove_unreferenced_notes(root, body)
    text_parts = {main: body, **footnote_parts}
    attachments = [package.extract_embedded(part, root) for part, root in text_parts.items()]
    etree.strip_elements(body, "{*}altChunk")  # it is read as an attachment
    xml_parts = [part for part in package.list_parts() if part.lower().endswith((".xml", ".rels"))]
    converter = DocumentConverter(parse_document(package.repack(text_parts, xml_parts)))
    body_blocks = converter.convert_blocks()
    body_text = one_line(" ".join(block.text for block in body_blocks))
    charts = (package.parse_xml(link.part) for link in used_links if link.kind == "chart" and link.part in package)
    labels = (label._replace(section="Chart labels") for chart in charts for label in extract_chart_labels(chart))
    blocks = [
        *body_blocks,
        *(label for label in labels if one_line(label.text) not in body_text),  # anydoc omits some axis titles
        *dict.fromkeys(
            block for kind, root in margins for block in create_margin_blocks(kind, _extract_paragraph_texts(root))
        ),
        *(
            create_comment_block(get_attribute(comment, "author"), " ".join(_extract_paragraph_texts(comment)))
            for root in comment_parts.values()
            for comment in root.iter("{*}comment")
        ),
    ]
    source_runs = (run for part, root in text_parts.items() for run in package.collect_text_runs(part, root))
    gaps = check_runs(source_runs, [*(block.text for block in blocks), *converter.struck_texts])
    reading = Reading(
        passages=to_passages(blocks), notes=tuple(sorted(notes)), gaps=gaps + package.check_controls(main)
    )
    return Contents(reading, chain.from_iterable(attachments))


def _remove_unreferenced_notes(notes_root: Element, body: Element) -> None:
    """Word displays no footnote whose reference is deleted or hidden."""
    reference_tag = f"{{*}}{get_tag(notes_root).removesuffix('s')}Reference"
    referenced_ids = {get_attribute(reference, "id") for reference in body.iter(reference_tag)}
    for note in list(notes_root):
        if get_attribute(note, "id") not in referenced_ids:
            remove_element(note)


def _extract_paragraph_texts(root: Element) -> Iterator[str]:
    """The paragraphs of a text box are yielded separately from the paragraph that anchors it."""
    for paragraph in root.iter("{*}p"):
        pieces = paragraph.iter("{*}t", "{*}tab", "{*}ptab", "{*}br")
        own_pieces = [piece for piece in pieces if next(piece.iterancestors("{*}p")) is paragraph]
        yield "".join(piece.text or "" if get_tag(piece) == "t" else " " for piece in own_pieces)
