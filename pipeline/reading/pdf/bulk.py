"""Calls a PDFium function for every word or object of a page with no Python in between.

Through pypdfium2's typed pointers the calls would cost several times what PDFium spends on the page. These bindings
declare no argument types, since converting arguments is half the cost of a call. ctypes then truncates an `int` to
32 bits, so every address must be passed through `to_handle`.
"""

import ctypes
from collections import deque
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any

import numpy as np
import pypdfium2.raw as raw
from numpy.typing import NDArray

type Handle = Any  # an address that is converted to an argument

_ADDRESS, _INT = ctypes.c_void_p, ctypes.c_int
_FONT_NAME = np.dtype("S128")
_SLOT_SIZE, _SLOT_COUNT = 4, 8192
# Output parameters point into one buffer. Like PDFium itself, it is not thread-safe.
_BUFFER = (ctypes.c_double * (_SLOT_SIZE * _SLOT_COUNT // 8))()
_BUFFER_BYTES = np.frombuffer(_BUFFER, np.uint8)
_SLOTS = [ctypes.byref(_BUFFER, _SLOT_SIZE * index) for index in range(_SLOT_COUNT)]

to_handle = _ADDRESS.from_param


def _bind(function: Any, result: Any = None) -> Any:
    """PYFUNCTYPE keeps the interpreter's lock, which would take longer to release than these calls do."""
    bound: Any = ctypes.cast(function, ctypes.PYFUNCTYPE(result))
    bound.argtypes = None
    return bound


page_text = _bind(raw.FPDFText_GetText, _INT)
character_box = _bind(raw.FPDFText_GetLooseCharBox)
character_matrix = _bind(raw.FPDFText_GetMatrix)
character_origin = _bind(raw.FPDFText_GetCharOrigin)
character_size = _bind(raw.FPDFText_GetFontSize, ctypes.c_double)
character_font = _bind(raw.FPDFText_GetFontInfo)
character_object = _bind(raw.FPDFText_GetTextObject, ctypes.c_size_t)
character_is_inferred = _bind(raw.FPDFText_IsGenerated, _INT)
page_object = _bind(raw.FPDFPage_GetObject, _ADDRESS)
form_object = _bind(raw.FPDFFormObj_GetObject, _ADDRESS)
form_object_count = _bind(raw.FPDFFormObj_CountObjects, _INT)
object_matrix = _bind(raw.FPDFPageObj_GetMatrix)
object_type = _bind(raw.FPDFPageObj_GetType, _INT)
render_mode = _bind(raw.FPDFTextObj_GetTextRenderMode, _INT)
fill_color = _bind(raw.FPDFPageObj_GetFillColor, _INT)
stroke_color = _bind(raw.FPDFPageObj_GetStrokeColor, _INT)
object_bounds = _bind(raw.FPDFPageObj_GetBounds)
draw_mode = _bind(raw.FPDFPath_GetDrawMode)
path_segment_count = _bind(raw.FPDFPath_CountSegments, _INT)
path_segment = _bind(raw.FPDFPath_GetPathSegment, _ADDRESS)
segment_type = _bind(raw.FPDFPathSegment_GetType, _INT)
clip_path = _bind(raw.FPDFPageObj_GetClipPath, _ADDRESS)
clip_path_count = _bind(raw.FPDFClipPath_CountPaths, _INT)
clip_segment_count = _bind(raw.FPDFClipPath_CountPathSegments, _INT)
clip_path_segment = _bind(raw.FPDFClipPath_GetPathSegment, _ADDRESS)
segment_point = _bind(raw.FPDFPathSegment_GetPoint)
set_active = _bind(raw.FPDFPageObj_SetIsActive)


def get_handle(pointer: Any) -> Handle:
    return to_handle(ctypes.addressof(pointer.contents))


def to_handles(addresses: Iterable[int | None]) -> list[Handle]:
    return list(map(to_handle, addresses))


def cast_to_page_object(address: int) -> Any:
    return ctypes.cast(address, raw.FPDF_PAGEOBJECT)


def call_for_each(function: Any, owner: Handle, indexes: Iterable[Any]) -> list[Any]:
    return list(map(function, repeat(owner), indexes))


def get_font_names(textpage: Handle, characters: Sequence[int]) -> list[bytes]:
    size = _FONT_NAME.itemsize
    constants = repeat(ctypes.c_ulong.from_param(size)), repeat(None)
    return list(_call_into_buffer(character_font, textpage, characters, size, 1, constants).view(_FONT_NAME).tolist())


def get_fill_colors(objects: Sequence[Handle]) -> list[bytes]:
    """Red, green, blue and alpha of each object, as four packed unsigned integers."""
    return list(_call_into_buffer(fill_color, None, objects, 16, 4).view("V16").tolist())


def call_into_array(
    function: Any, owner: Handle | None, items: Sequence[Any], dtype: Any, width: int, outputs: int = 1
) -> NDArray[np.float64]:
    """A row of `width` values for each item, which the function writes as one struct or through a pointer each."""
    content = _call_into_buffer(function, owner, items, np.dtype(dtype).itemsize * width, outputs)
    values: NDArray[np.float64] = content.view(dtype).astype(np.float64)
    values[~np.isfinite(values)] = 0
    return values.reshape(-1, width)


def _call_into_buffer(
    function: Any,
    owner: Handle | None,
    items: Sequence[Any],
    row_size: int,
    outputs: int,
    constants: Sequence[Iterable[Any]] = (),
) -> NDArray[np.uint8]:
    """`row_size` bytes for each item, which are zero if the call fails. The next call may overwrite the result."""
    stride = row_size // _SLOT_SIZE
    capacity = _SLOT_COUNT // stride
    if len(items) > capacity:
        chunks = (items[start : start + capacity] for start in range(0, len(items), capacity))
        return np.concatenate(
            [_call_into_buffer(function, owner, chunk, row_size, outputs, constants).copy() for chunk in chunks]
        )
    content = _BUFFER_BYTES[: len(items) * row_size]
    content.fill(0)
    pointers = [_SLOTS[first : len(items) * stride : stride] for first in range(0, stride, stride // outputs)]
    inputs = (items,) if owner is None else (repeat(owner), items)
    deque(map(function, *inputs, *pointers, *constants, strict=False), maxlen=0)
    return content
