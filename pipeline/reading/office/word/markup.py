"""Rewrites WordprocessingML so that its plain text is what Word displays with every change accepted."""

from collections import Counter

from lxml import etree

from pipeline.reading.inline import UNCERTAIN, Script, mark_script
from pipeline.reading.notes import HIDDEN, STRUCK
from pipeline.reading.office.package import Element, get_attribute, get_tag, is_on, remove_element
from pipeline.reading.office.word.contrast import ContrastChecker
from pipeline.reading.office.word.numbering import Numbering
from pipeline.reading.office.word.revisions import accept_changes, clear_field_instructions, unwrap_content_controls
from pipeline.reading.office.word.styles import Properties, Styles, get_integer
from pipeline.reading.symbols import decode_symbols, get_symbol

# Sizes and offsets are in half-points.
_DEFAULT_FONT_SIZE = 20
_MAX_ILLEGIBLE_FONT_SIZE = 2
_MIN_HEADING_SIZE_INCREASE = 4
_MIN_SCRIPT_OFFSET = 4
_SCRIPTS: dict[str, Script] = {"superscript": "super", "subscript": "sub"}


def rewrite_part(root: Element, styles: Styles, numbering: Numbering, contrast: ContrastChecker) -> set[str]:
    """Return notes on what was omitted."""
    notes = accept_changes(root)
    unwrap_content_controls(root)
    clear_field_instructions(root)
    visible_runs: list[tuple[Element, Properties]] = []
    previous_offset = 0
    for run in list(root.iter("{*}r")):
        properties = styles.resolve_run(next(run.iterancestors("{*}p"), None), run.find("{*}rPr"))
        visibility = contrast.check_run(run, properties)
        has_text = any((text.text or "").strip() for text in run.iterfind("{*}t"))
        if note := _get_exclusion_note(properties, is_invisible=has_text and visibility == "invisible"):
            if "".join(run.itertext()).strip():
                notes.add(note)
            # Field delimiters stay, so that they still pair up.
            run[:] = [child for child in run if get_tag(child) in ("fldChar", "instrText")]
            continue
        offset = get_integer(properties.get("position"))
        is_first = run.getprevious() is None or get_tag(run.getprevious()) == "pPr"
        script = _SCRIPTS.get(get_attribute(properties.get("vertAlign"), "val"))
        if not is_first and abs(offset) >= _MIN_SCRIPT_OFFSET <= abs(offset - previous_offset):
            script = script or ("super" if offset > 0 else "sub")
        previous_offset = 0 if script else offset
        _rewrite_run(run, properties, script, UNCERTAIN if visibility == "uncertain" else "")
        visible_runs.append((run, properties))
    _embolden_large_runs(visible_runs)
    for paragraph in list(root.iter("{*}p")):
        _write_label(paragraph, styles, numbering)
    return notes


def _get_exclusion_note(properties: Properties, *, is_invisible: bool) -> str | None:
    if is_on(properties.get("vanish")):
        return HIDDEN
    if is_on(properties.get("strike")) or is_on(properties.get("dstrike")):
        return STRUCK
    return HIDDEN if is_invisible else None


def _rewrite_run(run: Element, properties: Properties, script: Script | None, prefix: str) -> None:
    """Convert to text what Word renders from other markup."""
    font = get_attribute(properties.get("rFonts"), "ascii")
    is_illegible = get_integer(properties.get("sz"), _DEFAULT_FONT_SIZE) <= _MAX_ILLEGIBLE_FONT_SIZE
    for child in list(run):
        match get_tag(child):
            case "t":
                text = decode_symbols(child.text or "", font)
                marker = (UNCERTAIN if is_illegible else prefix) if text.strip() else ""
                child.text = mark_script(text[:1] + marker + text[1:], script)
                continue
            case "ruby":  # text with its pronunciation printed above it
                text = "".join(base.text or "" for base in child.iterfind("{*}rubyBase//{*}t"))
            case "noBreakHyphen":
                text = "-"
            case "sym":
                text = get_symbol(int(get_attribute(child, "char", "0"), 16), get_attribute(child, "font"))
            case "fldChar" if answer := _get_form_field_value(child):
                child.addprevious(_create_text(child, f" {answer} "))
                continue
            case "pict" if word_art := [shape.get("string", "") for shape in child.iter("{*}textpath")]:
                child.addprevious(_create_text(child, f" {' '.join(word_art)} "))
                continue
            case _:
                continue
        child.addprevious(_create_text(child, mark_script(text, script)))
        remove_element(child)


def _get_form_field_value(field: Element) -> str | None:
    if (checkbox := field.find("{*}ffData/{*}checkBox")) is not None:
        state = checkbox.find("{*}checked")
        return "[x]" if is_on(checkbox.find("{*}default") if state is None else state) else "[ ]"
    if (dropdown := field.find("{*}ffData/{*}ddList")) is not None:
        index = get_integer(dropdown.find("{*}result"), get_integer(dropdown.find("{*}default")))
        entries = dropdown.findall("{*}listEntry")
        return get_attribute(entries[index], "val") if index < len(entries) else None
    return None


def _embolden_large_runs(runs: list[tuple[Element, Properties]]) -> None:
    """Headings without a style are detected by their weight, which is the only emphasis that anydoc reports."""
    sizes = [get_integer(properties.get("sz"), _DEFAULT_FONT_SIZE) for _, properties in runs]
    character_counts: Counter[int] = Counter()
    for (run, _), size in zip(runs, sizes, strict=True):
        character_counts[size] += len(run.findtext("{*}t") or "")
    body_size = max(character_counts, key=character_counts.__getitem__, default=0)
    for (run, _), size in zip(runs, sizes, strict=True):
        if size >= body_size + _MIN_HEADING_SIZE_INCREASE:
            _ensure_child(_ensure_child(run, "rPr"), "b").attrib.clear()


def _write_label(paragraph: Element, styles: Styles, numbering: Numbering) -> None:
    """Replace the paragraph's automatic number with text."""
    has_text = any((text.text or "").strip() for text in paragraph.iter("{*}t"))
    mark_properties = styles.resolve_run(paragraph, paragraph.find("{*}pPr/{*}rPr"))
    is_hidden = not has_text and is_on(mark_properties.get("vanish"))
    if is_hidden or (label := numbering.compute_label(paragraph)) is None:
        return
    paragraph_properties = _ensure_child(paragraph, "pPr")
    number_id = _ensure_child(_ensure_child(paragraph_properties, "numPr"), "numId")
    number_id.set(etree.QName(etree.QName(paragraph).namespace, "val"), "0")
    is_whole_cell = get_tag(paragraph.getparent()) == "tc" and len(paragraph.getparent().findall("{*}p")) == 1
    if label.strip() and (has_text or is_whole_cell):
        run = _create_element(paragraph, "r")
        run.extend([_create_element(paragraph, "rPr"), _create_text(paragraph, f"{label} ")])
        _ensure_child(run[0], "b")  # so that the label does not stop a bold paragraph from being a heading
        paragraph_properties.addnext(run)


def _ensure_child(parent: Element, tag: str) -> Element:
    if (child := parent.find(f"{{*}}{tag}")) is None:
        parent.insert(0, child := _create_element(parent, tag))
    return child


def _create_element(sibling: Element, tag: str) -> Element:
    return etree.Element(etree.QName(etree.QName(sibling).namespace, tag))


def _create_text(sibling: Element, text: str) -> Element:
    element = _create_element(sibling, "t")
    element.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
    element.text = text
    return element
