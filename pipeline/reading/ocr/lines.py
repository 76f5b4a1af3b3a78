"""Transcribes a cropped line: first at low resolution, and again at full resolution if that is in doubt."""

import re
import unicodedata
from bisect import bisect, bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from pipeline.reading.ocr.glyphs import LineImage
from pipeline.reading.ocr.ink import Components, Pixels, compute_percentile
from pipeline.reading.ocr.marks import TICK, classify_mark
from pipeline.reading.ocr.models import DRAFT_HEIGHT, FULL_HEIGHT, Transcription, transcribe_line

MIN_SCORE = 0.8  # clean print scores about 0.99, and a page read upside down 0.6
_DRAFT_ASPECT = 1.6  # the draft pass needs more horizontal than vertical resolution
_MIN_UNSTRUCK_SCORE = 0.6
_MIN_LETTER_SCORE, _MIN_DIGIT_SCORE = 0.6, 0.9  # below these, the word is read again at full height
_CONTEXT_WIDTH = 1.2  # line heights on each side of such a word
_MAX_REREAD_SHARE = 0.8  # of a line
_FULL_STRETCH = 0.95
_REREAD_BONUS = 1.5
_MIN_STRETCH, _TOUCHING_STRETCH, _MAX_STRETCH = 0.6, 0.87, 1.1  # of the natural width
_PIXELS_PER_LETTER = 16.3  # spaces included; a draft has at most one character for every 6.5 pixels
_MAX_WIDTH = 8000
_UNICODE_SUPERSCRIPT = re.compile(r"(?<=[0-9])⁻?[⁰¹²³⁴-⁹]+")
_SCRIPT_NUMBER = re.compile(r"[-−–+]?\d{1,3}")


class Segment(NamedTuple):
    """Words with no wide gap between them. `left` and `right` are in pixels of the line's crop."""

    text: str
    score: float
    left: int
    right: int
    ink_width: int  # without erased words
    letter_count: int  # components as high as a letter


def read_segments(line: LineImage, rule_positions: Sequence[float] = ()) -> Iterator[Segment]:
    for glyphs in line.split_at_gaps(rule_positions) if len(line.glyphs) else ():
        left, right = _get_extent(glyphs)
        if len(glyphs) == 1 and classify_mark(line.mask[glyphs[0, 1] :, left:right][: glyphs[0, 3]]) == TICK:
            yield Segment(TICK, 1.0, left, right, right - left, 1)
            continue
        # The words on each side of an erased strike are read apart, or the model would join them.
        cuts = np.searchsorted(glyphs[:, 0], sorted(start for start, _ in line.struck_ranges))
        texts, scores = [], []
        for part in filter(len, np.split(glyphs, cuts)):
            result = _transcribe_glyphs(line, part)
            texts += (_mark_scripts(line, part, result) if any(map(str.isdigit, result.text)) else result.text).split()
            scores.append(result.mean_score)
            line.has_strike |= any(
                start < position < end and score < _MIN_UNSTRUCK_SCORE
                for start, end in line.possible_strikes
                for position, score in zip(result.positions, result.scores, strict=False)
            )
        erased_width = sum(end - start for start, end in line.struck_ranges if left < start < right)
        letter_count = int((glyphs[:, 3] > 0.12 * len(line.pixels)).sum())
        yield Segment(" ".join(texts), max(scores), left, right, right - left - erased_width, letter_count)


def transcribe_crop(pixels: Pixels, height: int = FULL_HEIGHT, stretch: float = 1.0) -> Transcription:
    width = min(_MAX_WIDTH, max(32, round(stretch * height * pixels.shape[1] / len(pixels))))
    # One axis at a time, since INTER_AREA does not average if the other axis is enlarged.
    for axis, size in ((1, (width, len(pixels))), (0, (width, height))):
        interpolation = cv2.INTER_AREA if pixels.shape[axis] > size[1 - axis] else cv2.INTER_LINEAR
        pixels = np.asarray(cv2.resize(pixels, size, interpolation=interpolation), np.uint8)
    return transcribe_line(pixels)


def transcribe_draft(pixels: Pixels, stretch: float = 1.0) -> Transcription:
    return transcribe_crop(pixels, DRAFT_HEIGHT, _DRAFT_ASPECT * stretch)


def _get_extent(glyphs: Components) -> tuple[int, int]:
    return int(glyphs[0, 0]), int((glyphs[:, 0] + glyphs[:, 2]).max())


def _transcribe_glyphs(line: LineImage, glyphs: Components) -> Transcription:
    """The positions of the result are in pixels of the line's crop."""
    left, right = _get_extent(glyphs)
    pixels, cap_height = line.pixels, line.cap_height
    letters = glyphs[glyphs[:, 3] > 0.45 * cap_height]
    top = min(line.baseline - 1.15 * cap_height, int(letters[:, 1].min(initial=len(pixels))) - 1)
    bottom = max(line.baseline + 0.38 * cap_height, int((letters[:, 1] + letters[:, 3]).max(initial=0)) + 1)
    padding = round(0.4 * cap_height)
    crop = pixels[max(0, round(top)) : round(bottom), max(0, left - 2) : right + 2]
    crop = np.pad(crop, ((0, 0), (padding, padding)), constant_values=line.paper)
    # Wide print needs fewer pixels. Touching letters are one component, so the glyph count is a lower bound.
    is_separated = len(letters) > 8 and compute_percentile(letters[:, 2], 90) < 1.2 * cap_height
    natural_width = _DRAFT_ASPECT * DRAFT_HEIGHT * crop.shape[1] / len(crop)
    stretch = _TOUCHING_STRETCH if len(letters) > 8 else _MAX_STRETCH
    if is_separated:
        stretch = min(_MAX_STRETCH, max(_MIN_STRETCH, _PIXELS_PER_LETTER * len(letters) / natural_width))
    result = _reread_doubtful_words(crop, transcribe_draft(crop, stretch))
    return result._replace(positions=[left - 2 - padding + share * crop.shape[1] for share in result.positions])


def _reread_doubtful_words(crop: Pixels, result: Transcription) -> Transcription:
    """Read each doubtful word again at full height, or the whole line if that is no more expensive."""
    doubts = [
        position
        for character, position, score in zip(result.text, result.positions, result.scores, strict=True)
        if character.isalnum() and score < (_MIN_DIGIT_SCORE if character.isdigit() else _MIN_LETTER_SCORE)
    ]
    spaces = [0.0, *_find_spaces(result), 1.0]
    indexes = sorted({bisect(spaces, position) for position in (*doubts, *result.near_misses)})
    margin = _CONTEXT_WIDTH * len(crop) / crop.shape[1]
    if not indexes:
        return result
    if sum(spaces[index] - spaces[index - 1] + 2 * margin for index in indexes) > _MAX_REREAD_SHARE:
        return _select_likelier(transcribe_crop(crop, stretch=_FULL_STRETCH), result)
    for index in indexes:
        start, end = spaces[index - 1], spaces[index]
        left, right = (round(crop.shape[1] * share) for share in (max(0, start - margin), min(1, end + margin)))
        part = transcribe_crop(crop[:, left:right], stretch=_FULL_STRETCH)
        part = part._replace(positions=[(left + share * (right - left)) / crop.shape[1] for share in part.positions])
        # The two readings place a space slightly apart, so each is cut at its own.
        bounds = [min([0.0, *_find_spaces(part), 1.0], key=lambda space: abs(space - x)) for x in (start, end)]
        if max(abs(bounds[0] - start), abs(bounds[1] - end)) < margin / 3:
            old = slice(bisect(result.positions, start), bisect_left(result.positions, end))
            new = slice(bisect(part.positions, bounds[0]), bisect_left(part.positions, bounds[1]))
            result = _select_likelier(_splice(result, old, part, new), result)
    return result


def _find_spaces(result: Transcription) -> list[float]:
    return [position for character, position in zip(result.text, result.positions, strict=True) if character == " "]


def _splice(result: Transcription, old: slice, part: Transcription, new: slice) -> Transcription:
    characters, positions, scores = list(result.text), list(result.positions), list(result.scores)
    characters[old], positions[old], scores[old] = part.text[new], part.positions[new], part.scores[new]
    return result._replace(text="".join(characters), positions=positions, scores=scores)


def _select_likelier(reread: Transcription, first: Transcription) -> Transcription:
    """The sum shows whether `reread` has lost or garbled more than one character."""
    return reread if sum(reread.scores) > sum(first.scores) - _REREAD_BONUS else first


def _mark_scripts(line: LineImage, glyphs: Components, result: Transcription) -> str:
    """Writes a raised or lowered number after a digit as `^7` or `_7`, where it would otherwise join that number."""
    for marker, start, end in sorted(line.find_scripts(glyphs), key=lambda script: script.start):
        group = glyphs[start:end]
        left, right = _get_extent(group)
        first, last = (
            bisect(result.positions, x) for x in (left - 1.6 * line.cap_height, right + 0.3 * line.cap_height)
        )
        nearby = result.text[first:last]
        if not any(map(str.isdigit, nearby)) or not set(nearby[-2:]).isdisjoint("%°/½¼¾"):
            continue
        top, bottom = max(0, int(group[:, 1].min()) - 1), int((group[:, 1] + group[:, 3]).max()) + 1
        script = transcribe_crop(
            np.pad(line.pixels[top:bottom, left:right], (bottom - top) // 4, constant_values=line.paper)
        )
        number = unicodedata.normalize("NFKC", script.text).replace(" ", "")
        if script.mean_score < 0.6 or not _SCRIPT_NUMBER.fullmatch(number) or (marker, number) == ("_", "0"):
            continue
        before = _transcribe_glyphs(line, glyphs[:start]).text
        if before[-1:].isdigit():
            rest = glyphs[end:]
            after = _mark_scripts(line, rest, _transcribe_glyphs(line, rest)) if len(rest) else ""
            return before + marker + number + " " * (after[:1] not in ".,;:)") + after
    return _UNICODE_SUPERSCRIPT.sub(lambda match: "^" + unicodedata.normalize("NFKC", match[0]), result.text)
