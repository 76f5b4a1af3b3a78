"""Reads ODT, ODS and ODP: the body through anydoc after rewriting it, then headers, footers and comments."""

import re
from collections.abc import Iterable, Iterator

from lxml import etree

from pipeline.domain.documents import Reading, ReadingGap
from pipeline.reading import gaps
from pipeline.reading.accounting import check_runs
from pipeline.reading.colors import TRANSPARENT, WHITE
from pipeline.reading.contents import Contents
from pipeline.reading.gaps import UnreadableError
from pipeline.reading.marking import mark_blocks_and_headers
from pipeline.reading.notes import HIDDEN_CELLS, HIDDEN_SLIDES, TRACKED_CHANGES
from pipeline.reading.office.converted import (
    DocumentConverter,
    create_comment_block,
    create_margin_blocks,
    extract_images,
    parse_document,
)
from pipeline.reading.office.odf.markup import (
    TEXT_NAMESPACE,
    TextRewriter,
    apply_column_properties,
    write_control_values,
)
from pipeline.reading.office.odf.slides import arrange_slides
from pipeline.reading.office.odf.styles import Styles, get_fill
from pipeline.reading.office.package import Element, Package, get_attribute, get_tag
from pipeline.reading.splitting import Block, to_passages

_CONTENT, _STYLES, _MANIFEST = "content.xml", "styles.xml", "META-INF/manifest.xml"
_PROTECTED_SPACE = "\ufdd5"  # anydoc trims an ordinary space
_PAGE_LABEL = re.compile(r"\s*(?:Seite|Página|Pagina|Sida|Side|Strona)\s+\d*\s*(?:/|von|de|di|van|av|af|z)?\s*")
_HIDDEN_MARK = re.compile(r"\[hidden (?:row|sheet|slide)\] ")
# Generated, alternative or covered text, which is not displayed as stored.
_UNDISPLAYED_TAGS = (
    "note-citation",
    "number",
    "title",
    "desc",
    "binary-data",
    "ruby-text",
    "covered-table-cell",
    "forms",
    "object",
)
_MARGIN_FIELDS = ("{*}page-count", "{*}sheet-name", "{*}file-name", "{*}title", "{*}date", "{*}time")


def read_opendocument(package: Package) -> Contents:
    if _MANIFEST in package and b"encryption-data" in package.read(_MANIFEST):  # it is not always well-formed XML
        raise UnreadableError(gaps.create_encrypted_gap("The file is encrypted in a way that is not read."))
    content = package.parse_xml(_CONTENT)
    roots = [*([package.parse_xml(_STYLES)] if _STYLES in package else []), content]
    styles = Styles(roots)
    masters = {get_attribute(master, "name"): master for master in roots[0].iter("{*}master-page")}
    comments = [
        create_comment_block(comment.findtext("{*}creator", ""), " ".join(_extract_paragraph_texts(comment)))
        for comment in content.iter("{*}annotation")
    ]
    notes = {TRACKED_CHANGES} if content.find(".//{*}changed-region") is not None else set()
    used_masters = _select_used_masters(content, masters, styles)
    margins = list(_find_margins(used_masters))
    for root in roots:
        etree.strip_elements(root, "{*}annotation", "{*}page-number", "{*}tracked-changes", with_tail=False)
    write_control_values(content)
    hidden_cells = [cell for table in content.iter("{*}table") for cell in apply_column_properties(table)]
    backgrounds = arrange_slides(content, masters, styles, notes)
    rewriter = TextRewriter(styles, backgrounds, has_graphics=not backgrounds and any(map(_has_graphics, roots)))
    is_blank_page = all(get_fill(styles.resolve_element(master)) in (TRANSPARENT, WHITE) for master in used_masters)
    for element in (*content.iterfind("{*}body"), *margins):
        rewriter.rewrite_element(element, {}, WHITE if is_blank_page else None)
    source_runs = [run for body in content.iterfind("{*}body") for run in _collect_text_runs(body)]
    notes |= rewriter.notes | _mark_hidden_content(content, styles, hidden_cells)
    _adapt_to_converter(content)
    document = parse_document(package.repack({_CONTENT: content}, package.list_parts()))
    converter = DocumentConverter(document, {ord(_PROTECTED_SPACE): " "})
    blocks = converter.convert_blocks()
    unaccounted = check_runs(source_runs, [*(block.text for block in blocks), *converter.struck_texts])
    margin_blocks = (create_margin_blocks(get_tag(margin)[:6], _extract_paragraph_texts(margin)) for margin in margins)
    blocks = [*_repeat_marks(blocks), *dict.fromkeys(block for group in margin_blocks for block in group), *comments]
    all_gaps = (*unaccounted, *_check_number_formats(roots, content))
    return Contents(
        Reading(passages=to_passages(blocks), gaps=all_gaps, notes=tuple(sorted(notes))), extract_images(document)
    )


def _has_graphics(root: Element) -> bool:
    shapes = root.iter("{*}frame", "{*}custom-shape", "{*}rect")
    opaque_shapes = (
        shape for shape in shapes if get_attribute(shape.find("{*}enhanced-geometry"), "text-path") != "true"
    )
    is_floating = any(get_attribute(shape, "anchor-type") != "as-char" for shape in opaque_shapes)
    return is_floating or root.find(".//{*}conditional-format") is not None


def _select_used_masters(content: Element, masters: dict[str, Element], styles: Styles) -> list[Element]:
    """A file stores every page style of its template, but displays only those that its content refers to."""
    elements = content.iterfind("{*}body//*") if content.find("{*}body/{*}presentation") is None else ()
    names = [styles.resolve_element(element).get("master-page-name", "") for element in elements]
    names = ["Standard"] * (content.find("{*}body/{*}text") is not None) + list(dict.fromkeys(names))
    names += [get_attribute(masters[name], "next-style-name") for name in names if name in masters]
    return [masters[name] for name in dict.fromkeys(names) if name in masters]


def _find_margins(masters: Iterable[Element]) -> Iterator[Element]:
    for element in (child for master in masters for child in master):
        if get_tag(element).startswith(("header", "footer")) and get_attribute(element, "display") != "false":
            if element.find(".//{*}sheet-name") is not None:  # a spreadsheet's default header consists of fields
                continue
            etree.strip_elements(element, *_MARGIN_FIELDS, with_tail=False)
            for paragraph in element.findall(".//{*}page-number/.."):
                if _PAGE_LABEL.fullmatch("".join(paragraph.itertext())):
                    paragraph.clear(keep_tail=True)
            yield element


def _extract_paragraph_texts(root: Element) -> Iterator[str]:
    for space in root.iter("{*}s", "{*}tab", "{*}line-break"):
        space.text = " "
    for paragraph in root.iter("{*}p", "{*}h"):
        parent = next(paragraph.iterancestors("{*}p"), None)
        if parent is None or root not in parent.iterancestors():  # the text of an outer paragraph includes it
            yield "".join(paragraph.itertext())


def _collect_text_runs(element: Element) -> Iterator[str]:
    if get_tag(element) not in _UNDISPLAYED_TAGS and not get_tag(element).endswith(("-source", "validations")):
        yield element.text or ""
        for child in element:
            yield from _collect_text_runs(child)
            yield child.tail or ""


def _mark_hidden_content(content: Element, styles: Styles, hidden_cells: Iterable[Element]) -> set[str]:
    marks = dict.fromkeys(hidden_cells, "cell")
    for element in content.iter("{*}table-row", "{*}table", "{*}page"):
        properties = styles.resolve_element(element)
        is_collapsed = get_attribute(element, "visibility") in ("collapse", "filter")
        if is_collapsed or properties.get("display") == "false" or properties.get("visibility") == "hidden":
            marks[element] = {"table-row": "row", "table": "sheet", "page": "slide"}[get_tag(element)]
    notes = set()
    for element, kind in marks.items():
        rows = list(element.iter("{*}table-row"))
        for unit in rows if kind == "sheet" else list(element.iter("{*}p")) if kind == "slide" else [element]:
            if (paragraph := next((p for p in unit.iter("{*}p") if "".join(p.itertext()).strip()), None)) is not None:
                paragraph.text = f"[hidden {kind}] {paragraph.text or ''}"
                notes.add(HIDDEN_SLIDES if kind == "slide" else HIDDEN_CELLS)
    return notes


def _adapt_to_converter(content: Element) -> None:
    """anydoc joins a shape to the text before it, and drops page-anchored shapes and empty list items."""
    for paragraph in content.iterfind(".//{*}p//{*}custom-shape/{*}p"):
        paragraph.text = _PROTECTED_SPACE + (paragraph.text or "")
    for shape in content.findall("{*}body/{*}text/*"):
        if "drawing" in shape.tag:  # anchored to the page
            shape.addprevious(paragraph := shape.makeelement(f"{TEXT_NAMESPACE}p"))
            paragraph.append(shape)
    for paragraph in content.iterfind(".//{*}table-cell/{*}list/{*}list-item/{*}p"):
        paragraph.text = paragraph.text or _PROTECTED_SPACE


def _repeat_marks(blocks: Iterable[Block]) -> Iterator[Block]:
    """Move a hidden block's mark to the start of each of its passages."""
    for block in blocks:
        if mark := _HIDDEN_MARK.search(block.text):
            text, columns = (_HIDDEN_MARK.sub("", part or "") for part in (block.text, block.columns))
            yield from mark_blocks_and_headers([block._replace(text=text, columns=columns or None)], mark[0].strip())
        else:
            yield block


def _check_number_formats(roots: list[Element], content: Element) -> tuple[ReadingGap, ...]:
    """anydoc drops the leading zero of `01`, so that clause 3.01 would be cited as 3.1."""
    used_names = set(content.xpath("//*[local-name()='list']/@*[local-name()='style-name']"))
    for level in (
        level for root in roots for level in root.iter("{*}list-level-style-number", "{*}outline-level-style")
    ):
        is_used = get_tag(level) == "outline-level-style" or get_attribute(level.getparent(), "name") in used_names
        if is_used and get_attribute(level, "num-format").startswith("0"):
            return (
                gaps.create_unsupported_gap(
                    "Its zero-padded clause numbers are read without the zero.", "Save it as DOCX."
                ),
            )
    return ()
