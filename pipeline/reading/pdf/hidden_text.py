"""Finds text that is stored in the file but is invisible, clipped or struck out."""

from bisect import bisect
from collections.abc import Sequence
from itertools import compress

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray

from pipeline.reading.colors import MIN_CONTRAST
from pipeline.reading.layout.geometry import Box
from pipeline.reading.pdf.drawing import Drawing
from pipeline.reading.pdf.frame import Boxes, Frame, deactivate_objects, get_pixel_slices, render, render_area
from pipeline.reading.pdf.words import BASELINE, Words

Characters = dict[int, list[int]]  # the indexes of characters, by word

_MIN_VISIBLE_HEIGHT = 1.8  # points, on a page of ordinary size
_MIN_VISIBLE_SHARE = 0.3  # of a line's height
_STRIKE_BAND = (BASELINE - 0.42, BASELINE - 0.11)  # of a word's height: above an underline, below the line above


def find_hidden(page: pdfium.PdfPage, frame: Frame, words: Words, drawing: Drawing, *, has_layers: bool) -> Characters:
    """Characters too small to see, and those that change no pixel: the page is rendered with and without them."""
    heights = words.upright[:, 3] - words.upright[:, 1]
    tiny = (heights < _MIN_VISIBLE_HEIGHT * min(1.0, frame.height / 792)).nonzero()[0].tolist()
    hidden = {word: list(words.get_character_indexes(word)) for word in tiny}
    hidden |= _find_clipped(words, drawing)
    if not (drawing.faint or drawing.covers or has_layers):
        return hidden
    addresses, partly_covered = _find_candidate_objects(words, drawing)
    addresses = set(drawing.texts) if has_layers else addresses
    if not addresses:
        return hidden
    text_objects = words.get_text_objects(range(len(words.text)))
    painted = compress(range(len(words.text)), map(addresses.__contains__, text_objects))
    candidates = {
        word: characters
        for word in sorted({bisect(words.starts, index) - 1 for index in painted} - {-1})
        if (characters := [index for index in words.get_character_indexes(word) if text_objects[index] in addresses])
    }
    if not candidates:
        return hidden
    scale = frame.scale(1.0 if not partly_covered and heights[list(candidates)].min() > 8 else 2.0)
    # Only the strip of the page that holds the candidates is rendered.
    extents = words.boxes[list(candidates)]
    strip = Box(0, max(0, np.floor(extents[:, 1].min()) - 4), frame.width, extents[:, 3].max() + 4)
    shown = render_area(page, frame, strip, scale, gray=False)
    with deactivate_objects(addresses):
        bare = render_area(page, frame, strip, scale, gray=False)
    change = np.maximum(shown, bare) - np.minimum(shown, bare)
    for word, characters in candidates.items():
        boxes = words.characters.get_boxes([characters[0], characters[-1]]) - (0, strip.top, 0, strip.top)
        pixels = change[get_pixel_slices((*boxes[:, :2].min(axis=0), *boxes[:, 2:].max(axis=0)), scale)]
        if pixels.max(initial=0) < MIN_CONTRAST:
            hidden.setdefault(word, characters)
        elif word in partly_covered:
            # The middle half of each box, which excludes the edges of the adjacent glyphs.
            boxes = words.characters.get_boxes(characters) - (0, strip.top, 0, strip.top)
            boxes += np.outer(boxes[:, 2] - boxes[:, 0], (0.25, 0, -0.25, 0))
            is_covered = has_center_in(words.characters.get_boxes(characters), partly_covered[word])
            is_unchanged = [change[get_pixel_slices(box, scale)].max(initial=0) < MIN_CONTRAST for box in boxes]
            if covered := list(compress(characters, is_covered & is_unchanged)):
                hidden.setdefault(word, covered)
    return hidden


def find_under_annotations(page: pdfium.PdfPage, frame: Frame, words: Words, covers: Sequence[Box]) -> Characters:
    """Characters under an annotation, such as a black highlight, in which no glyph is visible."""
    hidden: Characters = {}
    if not covers:
        return hidden
    scale = frame.scale(1.5)
    pixels = render(page, scale, annotations=True)
    for cover in covers:
        interior = pixels[get_pixel_slices(np.add(cover, (1.5, 1.5, -1.5, -1.5)), scale)]
        if min(interior.shape) < 4 or np.ptp(interior) >= MIN_CONTRAST:
            continue
        for word, characters in select_characters(words, cover).items():
            hidden.setdefault(word, []).extend(characters)
    return hidden


def select_characters(words: Words, area: Box) -> Characters:
    """The characters whose centers are in `area`."""
    left, top, right, bottom = words.boxes.T
    overlaps = (left < area.right) & (right > area.left) & (top < area.bottom) & (bottom > area.top)
    selected = {}
    for word in np.flatnonzero(overlaps).tolist():
        indexes = words.get_character_indexes(word)
        if characters := list(compress(indexes, has_center_in(words.characters.get_boxes(indexes), area))):
            selected[word] = characters
    return selected


def lies_on_letter_shapes(
    page: pdfium.PdfPage, frame: Frame, words: Words, drawing: Drawing, hidden: Characters
) -> bool:
    """Whether transparent words coincide with ink that is neither text nor an image, as masked text does."""
    faint, images = set(drawing.faint), np.array(drawing.images).reshape(-1, 4)
    addresses = words.get_text_objects(words.starts[word] for word in hidden)
    boxes = [Box(*words.boxes[word]) for word, address in zip(hidden, addresses, strict=True) if address in faint]
    if not boxes or any(has_center_in(np.array(boxes), Box(*image)).any() for image in images):
        return False
    with deactivate_objects(drawing.texts):
        patches = [render_area(page, frame, box, 1.5).astype(np.int16) for box in boxes[:: 1 + len(boxes) // 4]]
    return all((np.abs(np.diff(np.diff(patch, axis=0), axis=1)) > 24).mean() > 0.05 for patch in patches)


def _find_clipped(words: Words, drawing: Drawing) -> Characters:
    """Whole words, so that a word cut by the edge of its cell is never shortened into another word."""
    if not drawing.clips:
        return {}
    clipped = {}
    for word, address in enumerate(words.get_text_objects(words.starts)):
        if clip := drawing.clips.get(address):
            left, top, right, bottom = words.boxes[word].tolist()
            along, across = min(right, clip.right) - max(left, clip.left), min(bottom, clip.bottom) - max(top, clip.top)
            if words.rotations[word] % 180:
                along, across = across, along
            if along < 0.3 or across < _MIN_VISIBLE_SHARE * (words.upright[word, 3] - words.upright[word, 1]):
                clipped[word] = list(words.get_character_indexes(word))
    return clipped


def _find_candidate_objects(words: Words, drawing: Drawing) -> tuple[set[int], dict[int, Box]]:
    """Return the text objects that may be invisible, and the cover of each word that extends past one."""
    addresses, partly_covered = set(drawing.faint), {}
    left, top, right, bottom = words.boxes.T
    middle = (top + bottom) / 2
    for box, order, is_dark in drawing.covers:
        overlaps = (left < box.right - 2) & (right > box.left + 2) & (box.top < middle) & (middle < box.bottom)
        under = np.flatnonzero(overlaps | has_center_in(words.boxes, box)).tolist()
        for word, first_object in zip(under, words.get_text_objects(words.starts[word] for word in under), strict=True):
            if is_dark or order > drawing.texts.get(first_object, order):
                # Chromium writes a kerned word as several text objects.
                addresses |= drawing.texts.keys() & words.get_text_objects(words.get_character_indexes(word))
                if left[word] < box.left - 1 or right[word] > box.right + 1:
                    partly_covered[word] = box
    return addresses, partly_covered


def has_center_in(boxes: Boxes, area: Box) -> NDArray[np.bool_]:
    """Which boxes have their centre in the area."""
    x, y = (boxes[:, 0] + boxes[:, 2]) / 2, (boxes[:, 1] + boxes[:, 3]) / 2
    return (x > area.left) & (x < area.right) & (y > area.top) & (y < area.bottom)


def find_struck(frame: Frame, words: Words, strokes: Sequence[Box]) -> Characters:
    """Characters with a line through their middle."""
    struck: Characters = {}
    if not strokes:
        return struck
    rotation = words.get_main_rotation()
    left, top, right, bottom = words.upright.T
    height = bottom - top
    high, low = top + _STRIKE_BAND[0] * height, top + _STRIKE_BAND[1] * height
    lines = [line for line in frame.rotate_boxes(list(strokes), rotation) if line.width >= line.height]
    middles = np.array([(line.top + line.bottom) / 2 for line in lines])
    # Most lines are underlines and borders, level with the middle of no word.
    may_strike = np.sort(high).searchsorted(middles) > np.sort(low).searchsorted(middles)
    level = words.rotations == rotation
    for line in compress(lines, may_strike.tolist()):
        y = (line.top + line.bottom) / 2
        crossed = np.flatnonzero(level & (high < y) & (y < low) & (left < line.right) & (right > line.left))
        if not len(crossed):
            continue
        # A strike starts and ends with its words. A border or a blank to write on goes well past them.
        overhang = line.width - (right[crossed].max() - left[crossed].min())
        if overhang > 4 * height[crossed].max():
            continue
        for word in crossed.tolist():
            characters = words.get_character_indexes(word)
            boxes = frame.rotate_array(words.characters.get_boxes(characters), rotation)
            under = has_center_in(boxes, Box(line.left, -np.inf, line.right, np.inf))
            if under.any():
                struck.setdefault(word, []).extend(np.array(characters)[under].tolist())
    return struck
