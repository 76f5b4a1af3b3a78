"""Removes the WordprocessingML wrappers that do not belong to the displayed text."""

from lxml import etree

from pipeline.reading.notes import TRACKED_CHANGES
from pipeline.reading.office.package import Element, get_attribute, get_tag, is_on, remove_element


def accept_changes(root: Element) -> set[str]:
    """Accept all tracked changes, and return the note that says so."""
    changes = list(root.iter("{*}del", "{*}moveFrom", "{*}ins", "{*}moveTo"))
    for change in changes:
        parent = change.getparent()
        if get_tag(change) in ("ins", "moveTo") or parent is None:
            continue
        if get_tag(parent) == "trPr":
            remove_element(parent.getparent())
        elif get_tag(parent) != "rPr":
            remove_element(change)
    # A paragraph that was deleted entirely must not consume a number.
    for mark in list(root.iterfind(".//{*}p/{*}pPr/{*}rPr/*")):
        paragraph = mark.getparent().getparent().getparent()
        if get_tag(mark) in ("del", "moveFrom") and paragraph.find(".//{*}r") is None:
            remove_element(paragraph)
    etree.strip_elements(root, "{*}pPrChange", "{*}rPrChange", "{*}tcPrChange", "{*}tblPrChange")
    return {TRACKED_CHANGES} if changes else set()


def unwrap_content_controls(root: Element) -> None:
    """Replace content controls and custom XML with their content, so that wrapped rows and cells join their table."""
    for marker in list(root.iter("{*}showingPlcHdr")):  # "Click here to enter text" is a prompt, not an answer
        for text in marker.getparent().getparent().iter("{*}t") if is_on(marker) else ():
            text.text = ""
    etree.strip_elements(root, "{*}sdtPr", "{*}sdtEndPr", "{*}customXmlPr", "{*}smartTagPr")
    etree.strip_tags(root, "{*}sdt", "{*}sdtContent", "{*}customXml", "{*}smartTag", "{*}dir", "{*}bdo")


def clear_field_instructions(root: Element) -> None:
    """Clear text inside a field's instruction, such as the result of a field nested in an IF field."""
    open_fields: list[list[Element] | None] = []  # the text of each instruction; None once its result starts
    for element in root.iter("{*}fldChar", "{*}t"):
        field_part = get_attribute(element, "fldCharType")
        if field_part == "begin":
            open_fields.append([])
        elif field_part and open_fields:
            for text in open_fields.pop() or ():
                text.text = ""
            open_fields += [None] * (field_part == "separate")
        elif (instruction := next((field for field in reversed(open_fields) if field is not None), None)) is not None:
            instruction.append(element)
