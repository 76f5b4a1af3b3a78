"""Removes slide text that is never displayed: off the slide, covered, or in the color of its background."""

from collections.abc import Iterator
from typing import NamedTuple

from pipeline.reading.colors import BLACK, TRANSPARENT, Color, erase_glyphs, is_same_color
from pipeline.reading.inline import UNCERTAIN
from pipeline.reading.notes import HIDDEN
from pipeline.reading.office.drawing import get_paragraph_properties
from pipeline.reading.office.package import Element, get_tag, remove_element
from pipeline.reading.office.slides.inheritance import (
    SlideTemplate,
    find_fill,
    find_placeholder,
    parse_box,
)
from pipeline.reading.office.slides.order import Box
from pipeline.reading.splitting import has_words

_UNFILLED_TABLE_STYLES = ("", "{2D5ABB26-0587-4C30-8999-92F81FD0307C}", "{5940675A-B579-460E-94D1-54222C63F5DA}")


class _Layer(NamedTuple):
    shape: Element
    box: Box | None
    fill: Color | None
    is_static_rectangle: bool  # it hides what is under it throughout the slide show


def remove_invisible_text(
    slide: Element, templates: list[Element], template: SlideTemplate, slide_box: Box
) -> set[str]:
    """Edit `slide` and `templates`, its copies of the displayed master and layout. Returns notes."""
    animated_ids = {target.get("spid") for target in slide.iter("{*}spTgt")}
    layers = []
    for root in (*templates, slide):
        for shape, box in _iterate_shapes(root.find("{*}cSld/{*}spTree"), template):
            is_animated = root is slide and not animated_ids.isdisjoint(_get_ids(shape))
            is_rectangle = shape.find("{*}spPr/{*}prstGeom[@prst='rect']") is not None
            fill = template.resolve_shape_fill(shape, slide)
            layers.append(_Layer(shape, None if is_animated else box, fill, is_rectangle and not is_animated))
    painted = [(index, layer) for index, layer in enumerate(layers) if layer.fill != TRANSPARENT]
    notes: set[str] = set()
    for index, layer in enumerate(layers):
        box = layer.box
        overlapping = [pair for pair in painted if not box or not pair[1].box or pair[1].box.intersects(box)]
        covers = [
            other
            for other_index, other in overlapping
            if box and other_index > index and other.fill and other.is_static_rectangle
        ]
        if box and (not box.intersects(slide_box) or any(other.box and other.box.contains(box) for other in covers)):
            if has_words("".join(text.text or "" for text in layer.shape.iter("{*}t"))):
                notes.add(HIDDEN)
            remove_element(layer.shape)
            continue
        backgrounds = [template.resolve_background(slide)]
        own_index = index if get_tag(layer.shape) == "sp" else index - 1  # a table's cells have their own fills
        for other in (other for other_index, other in overlapping if other_index <= own_index):
            is_enclosing = other is layer or bool(
                box and other.box and other.box.contains(box) and other.is_static_rectangle
            )
            backgrounds = [other.fill] if is_enclosing else [*backgrounds, other.fill]
        may_be_redacted = any(
            is_same_color(other.fill, BLACK) and other.shape.find(".//{*}t") is None for other in covers
        )
        notes |= _erase_runs(layer.shape, backgrounds, slide, template, may_be_redacted=may_be_redacted)
    return notes


def _get_ids(shape: Element) -> Iterator[str]:
    for element in (shape, *shape.iterancestors("{*}grpSp")):
        yield from (properties.get("id") for properties in element.iterfind("*/{*}cNvPr"))


def _iterate_shapes(group: Element | None, template: SlideTemplate) -> Iterator[tuple[Element, Box | None]]:
    """Yield each shape with its box in the coordinates of `group`, from back to front."""
    for shape in () if group is None else group:
        if get_tag(shape) in ("sp", "pic", "graphicFrame"):
            yield shape, template.get_box(shape)
        elif get_tag(shape) in ("AlternateContent", "Choice"):
            yield from _iterate_shapes(shape, template)
        elif get_tag(shape) == "grpSp":
            transform = shape.find("{*}grpSpPr/{*}xfrm")
            source, target = parse_box(transform, "chOff", "chExt"), parse_box(transform)
            is_upright = transform is not None and not transform.attrib
            for child, box in _iterate_shapes(shape, template):
                yield child, box.project(source, target) if box and source and target and is_upright else None


def _erase_runs(
    shape: Element, backgrounds: list[Color | None], slide: Element, template: SlideTemplate, *, may_be_redacted: bool
) -> set[str]:
    notes = set()
    list_styles = template.get_list_styles(shape)
    for run in shape.iter("{*}r"):
        text = run.find("{*}t")
        if text is None or not (text.text or "").strip():
            continue
        inherited = [level.find("{*}defRPr") for level in get_paragraph_properties(run.getparent(), list_styles)[1:]]
        fill = find_fill([run.find("{*}rPr"), *inherited])
        fill = shape.find("{*}style/{*}fontRef") if fill is None else fill
        if fill is not None:
            color = template.resolve_fill(fill, slide)
        else:
            is_plain = get_tag(shape) == "sp" and find_placeholder(shape) is None
            color = template.resolve_scheme_color("tx1", slide) if is_plain else None
        run_backgrounds = _get_run_backgrounds(run, slide, template) or backgrounds
        has_effects = any(
            run.find(f"{{*}}rPr/{path}") is not None
            for path in ("{*}ln/{*}solidFill", "{*}effectLst/*", "{*}hlinkClick")
        )
        matches = [color == TRANSPARENT or is_same_color(color, background) for background in run_backgrounds]
        if all(matches) and not has_effects:
            notes.add(HIDDEN)
            text.text = erase_glyphs(text.text)
        elif may_be_redacted or matches[-1]:
            text.text += UNCERTAIN
    return notes


def _get_run_backgrounds(run: Element, slide: Element, template: SlideTemplate) -> list[Color | None]:
    """Return the run's highlight or its table cell's fill, if it has either."""
    fill = run.find("{*}rPr/{*}highlight")
    if fill is None and (cell := next(run.iterancestors("{*}tc"), None)) is not None:
        table_properties = next(cell.iterancestors("{*}tbl")).find("{*}tblPr")
        fill = find_fill([cell.find("{*}tcPr"), table_properties])
        style_id = "" if table_properties is None else table_properties.findtext("{*}tableStyleId", "")
        if fill is None and style_id not in _UNFILLED_TABLE_STYLES:
            return [None]
    color = template.resolve_fill(fill, slide)
    return [] if color == TRANSPARENT else [color]
