"""Where in its file a TIFF stores each block of pixels. A block is a tile, or a strip of whole rows."""

import math
import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rasterio.windows import Window

from catherd.imagery import tiff_tags as tiff

Read = Callable[[int, int], bytes]
"""Gives so many bytes from an offset."""

MAX_IMAGES, MAX_HEADER_BYTES = 1000, 256 << 20


@dataclass(frozen=True)
class Image:
    """One of those in a TIFF: the raster, an overview (a smaller copy of it), or the mask of either."""

    width: int
    height: int
    is_overview: bool
    is_mask: bool
    block_shape: tuple[int, int]
    offsets: NDArray[Any]
    """By band, row and column. Bands that are stored together count as one."""
    sizes_bytes: NDArray[Any]

    def spans(self, window: Window, bands: Sequence[int]) -> list[tuple[int, int]]:
        """The start and end of each block under a window, for bands that count from 1."""
        (top, bottom), (left, right) = window.toranges()
        rows, columns = self.block_shape
        chosen = (
            [band - 1 for band in bands] if len(self.offsets) > 1 else 0,
            slice(max(math.floor(top / rows), 0), max(math.ceil(bottom / rows), 0)),
            slice(max(math.floor(left / columns), 0), max(math.ceil(right / columns), 0)),
        )
        blocks = zip(
            self.offsets[chosen].ravel().tolist(), self.sizes_bytes[chosen].ravel().tolist(), strict=True
        )
        return [(offset, offset + size) for offset, size in blocks if offset]


def images_in(read: Read) -> list[Image]:
    """Reads all of the header that GDAL will. Raises ValueError for a file that is damaged or no TIFF."""
    try:
        return [_image_of(tags) for tags in _directories(read)]
    except (LookupError, struct.error, ZeroDivisionError) as error:
        raise ValueError("not a regular TIFF") from error


def _directories(read: Read) -> Iterator[dict[int, NDArray[Any]]]:
    """The whole numbers in each image's tags."""
    head = read(0, 16)
    order = {b"II": "<", b"MM": ">"}[head[:2]]
    # A BigTIFF has wider counts and offsets.
    count_format, word = {42: ("H", "I"), 43: ("Q", "Q")}[struct.unpack_from(f"{order}H", head, 2)[0]]
    count_field, offset_field = struct.Struct(order + count_format), struct.Struct(order + word)
    entry = struct.Struct(f"{order}HH{word}{offset_field.size}s")
    [offset], header_bytes = offset_field.unpack_from(head, offset_field.size), 0

    def counted(start: int, size_bytes: int) -> bytes:
        nonlocal header_bytes
        if (header_bytes := header_bytes + size_bytes) > MAX_HEADER_BYTES:
            raise ValueError("too large a header")
        return read(start, size_bytes)

    for _ in range(MAX_IMAGES):
        [count] = count_field.unpack(counted(offset, count_field.size))
        table, tags = counted(offset + count_field.size, count * entry.size + offset_field.size), {}
        for tag, kind, length, value in entry.iter_unpack(table[: count * entry.size]):
            if (size_bytes := length * tiff.VALUE_BYTES.get(kind, 0)) > len(value):
                value = counted(offset_field.unpack(value)[0], size_bytes)
            if kind in tiff.WHOLE_NUMBERS:
                tags[tag] = np.frombuffer(value, f"{order}u{tiff.VALUE_BYTES[kind]}", length)
        yield tags
        [offset] = offset_field.unpack(table[count * entry.size :])
        if not offset:
            return
    raise ValueError("too many images")


def _image_of(tags: dict[int, NDArray[Any]]) -> Image:
    def number(tag: int, default: int) -> int:
        return int(tags[tag][0]) if tag in tags else default

    width, height, kind = number(tiff.WIDTH, 0), number(tiff.HEIGHT, 0), number(tiff.SUBFILE_TYPE, 0)
    rows = number(tiff.TILE_HEIGHT, min(number(tiff.ROWS_PER_STRIP, height), height))
    columns = number(tiff.TILE_WIDTH, width)
    planes = number(tiff.BANDS, 1) if number(tiff.PLANAR, 1) == 2 else 1
    shape = (planes, -(-height // rows), -(-width // columns))
    places, sizes = (
        (tiff.TILE_OFFSETS, tiff.TILE_BYTES)
        if tiff.TILE_OFFSETS in tags
        else (tiff.STRIP_OFFSETS, tiff.STRIP_BYTES)
    )
    offsets, sizes_bytes = tags[places].reshape(shape), tags[sizes].reshape(shape)
    # Some writers get these sizes wrong, and the TIFF library then reckons its own.
    if offsets.size == 1 and places == tiff.STRIP_OFFSETS and not kind:
        raise ValueError("the file is one block")
    if number(tiff.COMPRESSION, 1) == 1:
        sizes_bytes = np.broadcast_to(sizes_bytes.max(), shape)
    return Image(
        width,
        height,
        bool(kind & tiff.OVERVIEW),
        bool(kind & tiff.MASK),
        (rows, columns),
        offsets,
        sizes_bytes,
    )
