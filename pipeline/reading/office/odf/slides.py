"""Arranges the shapes of OpenDocument slides as they are displayed."""

import re
from copy import deepcopy

from pipeline.reading.colors import TRANSPARENT, WHITE, Color
from pipeline.reading.inline import UNCERTAIN
from pipeline.reading.notes import HIDDEN
from pipeline.reading.office.odf.styles import Styles, get_fill
from pipeline.reading.office.package import Element, get_attribute, get_tag
from pipeline.reading.office.slides.order import Box, compute_reading_order

_LENGTH = re.compile(r"(-?[\d.]+)(cm|mm|in|pt)")
_MILLIMETERS = {"cm": 10, "mm": 1, "in": 25.4, "pt": 25.4 / 72}
_NON_SHAPE_TAGS = ("notes", "forms", "par", "animations", "theme")


def arrange_slides(
    content: Element, masters: dict[str, Element], styles: Styles, notes: set[str]
) -> dict[Element, Color | None]:
    """Remove off-slide shapes, add the master's text and sort. Returns the color behind each shape."""
    backgrounds: dict[Element, Color | None] = {}
    seen_masters = set()
    for page in content.iterfind("{*}body/*/{*}page"):
        master = masters.get(get_attribute(page, "master-page-name"), page.makeelement("master-page"))
        properties = styles.resolve_element(master) | styles.resolve_element(page)
        width, height = (_parse_length(properties.get(f"page-{name}", "")) for name in ("width", "height"))
        page_fill = get_fill(properties)
        shapes = [child for child in page if get_tag(child) not in _NON_SHAPE_TAGS]
        master_shapes = [
            child for child in master if get_tag(child) not in _NON_SHAPE_TAGS and not get_attribute(child, "class")
        ]
        if properties.get("background-objects-visible") == "false":
            master_shapes = []
        painted = [shape for shape in (*master_shapes, *shapes) if _is_painted(shape, styles)]
        for shape in shapes:
            page.remove(shape)
        order = compute_reading_order(list(map(_get_box, shapes)), ["".join(shape.itertext()) for shape in shapes])
        for paragraph in (p for index in order.uncertain_indexes for p in shapes[index].iter("{*}p")):
            paragraph.text = (paragraph.text or "") + UNCERTAIN * bool("".join(paragraph.itertext()).strip())
        shapes = sorted(
            (shapes[index] for index in order.indexes), key=lambda shape: get_attribute(shape, "class") != "title"
        )
        if master not in seen_masters and properties.get("visibility") != "hidden":
            shapes += [deepcopy(shape) for shape in master_shapes if "".join(shape.itertext()).strip()]
            seen_masters.add(master)
        for shape in reversed(shapes):
            box = _get_box(shape)
            if box and width and height and not box.intersects(Box(0, 0, width, height)):
                notes.update([HIDDEN] * bool("".join(shape.itertext()).strip()))
                continue
            page.insert(0, shape)
            overlaps = any(not box or not (other := _get_box(layer)) or other.intersects(box) for layer in painted)
            backgrounds[shape] = None if overlaps else WHITE if page_fill == TRANSPARENT else page_fill
    return backgrounds


def _is_painted(shape: Element, styles: Styles) -> bool:
    is_text_frame = get_tag(shape) == "frame" and shape.find("{*}text-box") is not None
    properties = styles.resolve_element(shape)
    return get_fill(properties) != TRANSPARENT or not (
        is_text_frame or (get_tag(shape) == "custom-shape" and "fill" in properties)
    )


def _get_box(shape: Element) -> Box | None:
    if get_tag(shape) == "g":
        boxes = [box for child in shape if (box := _get_box(child))]
        lefts, tops, rights, bottoms = zip(*boxes, strict=True) if boxes else ((), (), (), ())
        return Box(min(lefts), min(tops), max(rights), max(bottoms)) if boxes else None
    left, top, width, height = (_parse_length(get_attribute(shape, name)) for name in ("x", "y", "width", "height"))
    if left is None or top is None or width is None or height is None:
        return None
    return Box(left, top, left + width, top + height)


def _parse_length(text: str) -> float | None:
    match = _LENGTH.fullmatch(text)
    return float(match[1]) * _MILLIMETERS[match[2]] if match else None
