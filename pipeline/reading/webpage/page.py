"""Reads one HTML document."""

import re
from base64 import b64decode
from collections.abc import Iterator, Sequence
from html.parser import HTMLParser
from itertools import groupby

from lxml import etree, html

from pipeline.domain.documents import Reading, ReadingGap
from pipeline.reading import gaps
from pipeline.reading.accounting import find_unaccounted_text
from pipeline.reading.contents import Attachment, Contents
from pipeline.reading.gaps import UnreadableError
from pipeline.reading.inline import promote_plain_headings
from pipeline.reading.quoting import mark_history
from pipeline.reading.splitting import to_passages
from pipeline.reading.text import check_text
from pipeline.reading.webpage.blocks import HIDDEN_MARK, extract_blocks
from pipeline.reading.webpage.cascade import Element
from pipeline.reading.webpage.icons import write_icon_texts
from pipeline.reading.webpage.quotations import label_quotations
from pipeline.reading.webpage.styling import StyleApplier

_MAX_SHELL_CHARACTER_COUNT = 600  # a sign-in form or an application shell has less text
_MAX_INLINE_DEPTH = 100
_PRINT_TO_PDF = "Open the page in a browser, signed in, and print it to PDF."
_TOO_DEEP = gaps.too_large("Its elements are nested too deeply.", _PRINT_TO_PDF)
_SIGN_IN_FORM = ReadingGap(kind="web_page", detail="The page is a sign-in form.", action=_PRINT_TO_PDF)
_EXTERNAL_CONTENT = ReadingGap(
    kind="web_page", detail="The page loads its content from elsewhere.", action=_PRINT_TO_PDF
)
_LINKED_SHEETS = "//link[contains(translate(@rel, 'STYLEH', 'styleh'), 'stylesheet')]"


class _TextCollector(HTMLParser):
    """A second tokenizer, whose text runs are compared with the reader's output."""

    def __init__(self, source: str) -> None:
        super().__init__()
        self.runs: list[str] = []
        self.feed(source)
        self.close()

    def handle_data(self, data: str) -> None:
        self.runs.append(data)


def read_web_page(source: str, *, is_mail: bool = False, linked_sheets: Sequence[str] = ()) -> Contents:
    """`linked_sheets` is the CSS that the page's container (MHTML or EPUB) holds for it."""
    if gap := check_text(source):
        return Contents(Reading(gaps=(gap,)))
    source = re.sub(r"(?i)</(?:html|body)\s*>", "", source)  # libxml2 drops what follows them; browsers do not
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    if (root := etree.fromstring(source.encode(errors="replace"), parser)) is None:
        return Contents(Reading())
    if parser.error_log.filter_from_fatals():
        raise UnreadableError(_TOO_DEEP)
    requires_scripts = any("javascript" in element.text_content().lower() for element in root.iter("noscript"))
    has_missing_sheets = not linked_sheets and bool(root.xpath(_LINKED_SHEETS))
    _insert_implied_table_bodies(root)
    label_quotations(root, is_mail=is_mail)
    _convert_formulas(root)
    unselected_options = _write_control_values(root)
    try:
        styler = StyleApplier(root, source, linked_sheets, may_be_restyled=has_missing_sheets or bool(parser.error_log))
        styler.apply_styles()
        _write_line_breaks_and_icons(root)
        blocks = list(extract_blocks(root))
    except RecursionError as error:
        raise UnreadableError(_TOO_DEEP) from error
    passages = to_passages(mark_history(blocks) if is_mail else promote_plain_headings(blocks))
    output_texts = [*(block.text for block in blocks), *styler.excluded_texts, *unselected_options]
    gap = find_unaccounted_text(_TextCollector(source).runs, output_texts)
    has_frames = bool(root.xpath("//iframe[@src or @srcdoc] | //frame | //embed | //object"))
    if sum(len(passage.text) for passage in passages) < _MAX_SHELL_CHARACTER_COUNT:
        if root.xpath("//input[@type='password']"):
            raise UnreadableError(_SIGN_IN_FORM)
        gap = _EXTERNAL_CONTENT if requires_scripts or has_frames else gap
    notes = sorted(styler.notes)
    if has_frames and gap != _EXTERNAL_CONTENT:
        notes.append("Frames, whose content is not in the file, were not read.")
    if has_missing_sheets:
        notes.append("A linked style sheet is not in the file, so text that it hides was read.")
    if any(passage.text.startswith(HIDDEN_MARK) for passage in passages):
        notes.append("Hidden sections that a script may display were read, and their passages say so.")
    return Contents(Reading(passages=passages, notes=tuple(notes), gaps=(gap,) if gap else ()), _extract_images(root))


def _insert_implied_table_bodies(root: Element) -> None:
    """Browsers insert the `tbody` that selectors refer to; libxml2 does not."""
    for table in list(root.iter("table")):
        for tag, rows in groupby(list(table), lambda child: child.tag):
            if tag == "tr":
                first_row, *other_rows = rows
                first_row.addprevious(body := table.makeelement("tbody"))
                body.extend([first_row, *other_rows])


def _convert_formulas(root: Element) -> None:
    """Rewrite the MathML whose digits would otherwise join: an exponent, an index and a fraction."""
    for element in root.iter("msup", "msub", "mfrac"):
        if len(element) == 2 and element.tag == "mfrac":
            element.text, element[0].tail = " ", "/"
        elif len(element) == 2:
            element[1].tag = element.tag[1:]


def _write_control_values(root: Element) -> list[str]:
    """Write each form control's value as its text. Returns the text that this replaces."""
    replaced_texts = []
    for element in list(root.iter("input", "select")):
        input_type = element.get("type", "text").lower()
        if element.tag == "select":
            replaced_texts.append(element.text_content())
            selected = [option.text_content() for option in element.iter("option") if "selected" in option.attrib]
            element[:], element.text = [], f" {', '.join(selected)} "
        elif input_type in ("checkbox", "radio"):
            element.text = " [x] " if "checked" in element.attrib else " [ ] "
        elif input_type not in ("hidden", "password", "submit", "button", "reset", "image"):
            element.text = f" {element.get('value', '')} "
    return replaced_texts


def _write_line_breaks_and_icons(root: Element) -> None:
    for line_break in root.iter("br"):
        line_break.text = "\n"
    write_icon_texts(root)
    if root.xpath(f"//*[count(ancestor::*) > {_MAX_INLINE_DEPTH}]"):
        etree.strip_tags(root, "font", "span", "b", "i", "u")  # unclosed, they nest past the recursion limit


def _extract_images(root: Element) -> Iterator[Attachment]:
    sources = root.xpath("//img/@src[starts-with(., 'data:image/')][contains(., ';base64,')]")
    for number, source in enumerate(dict.fromkeys(sources), 1):
        if not source.startswith("data:image/svg"):
            try:
                content: bytes | ReadingGap = b64decode(source.partition(",")[2] + "==")
            except ValueError:
                content = gaps.create_damaged_gap("The picture's encoding is corrupt.")
            yield Attachment(f"picture {number}", content)
