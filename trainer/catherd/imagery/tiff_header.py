"""The start of a Cloud Optimized GeoTIFF: a directory of tags for each image, and where all blocks lie."""

import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from catherd.imagery import tiff_tags as tiff

# By these words GDAL knows that it may fetch a block without looking up its size.
_LAYOUT = (
    b"LAYOUT=IFDS_BEFORE_DATA\nBLOCK_ORDER=ROW_MAJOR\nBLOCK_LEADER=SIZE_AS_UINT4\n"
    b"BLOCK_TRAILER=LAST_4_BYTES_REPEATED\nKNOWN_INCOMPATIBLE_EDITION=NO\n "
)
LEADER_BYTES = TRAILER_BYTES = 4

Tags = dict[int, tuple[int, bytes]]
"""By number, the type of the values and their bytes."""


@dataclass(frozen=True)
class Image:
    """The full image, or an overview. Its blocks are listed row by row, with zeros for those left out."""

    width: int
    height: int
    offsets: NDArray[np.uint64]
    sizes: NDArray[np.uint32]


def framed(block: bytes) -> bytes:
    """As a block is stored: after its size, and before a copy of its end."""
    return b"".join((len(block).to_bytes(LEADER_BYTES, "little"), block, block[-TRAILER_BYTES:]))


def tags_of(content: bytes) -> Tags:
    """Of the first image in a little-endian TIFF that is no BigTIFF."""
    (start,), tags = struct.unpack_from("<I", content, 4), {}
    for index in range(struct.unpack_from("<H", content, start)[0]):
        entry = start + 2 + 12 * index
        number, kind, count, offset = struct.unpack_from("<HHII", content, entry)
        size = count * tiff.VALUE_BYTES[kind]
        at = offset if size > 4 else entry + 8
        tags[number] = kind, content[at : at + size]
    return tags


def header(tags: Tags, images: list[Image], is_big: bool) -> bytes:
    """Its length does not depend on where the blocks lie. A BigTIFF has offsets of 8 bytes."""
    word, counter = (8, 8) if is_big else (4, 2)
    directories = [_tags_for(image, tags, bool(level), is_big) for level, image in enumerate(images)]
    magic = b"II+\0\x08\0\0\0" if is_big else b"II*\0"
    layout = _even(b"GDAL_STRUCTURAL_METADATA_SIZE=%06d bytes\n%b" % (len(_LAYOUT), _LAYOUT))
    first = len(magic) + word + len(layout)
    start = bytearray(magic + first.to_bytes(word, "little") + layout)
    values_at = first + sum(counter + len(one) * (4 + 2 * word) + word for one in directories)
    # The long lists of blocks come last, so that a reader's first request is enough to open the file.
    entries = [(level, number) for level, one in enumerate(directories) for number in one]
    fields, values = {}, bytearray()
    for level, number in sorted(entries, key=lambda entry: entry[1] in (tiff.TILE_OFFSETS, tiff.TILE_BYTES)):
        content = directories[level][number][1]
        if len(content) > word:
            fields[level, number] = (values_at + len(values)).to_bytes(word, "little")
            values += _even(content)
        else:
            fields[level, number] = content.ljust(word, b"\0")
    for level, directory in enumerate(directories):
        start += len(directory).to_bytes(counter, "little")
        for number, (kind, content) in sorted(directory.items()):
            count = (len(content) // tiff.VALUE_BYTES[kind]).to_bytes(word, "little")
            start += struct.pack("<HH", number, kind) + count + fields[level, number]
        start += (len(start) + word if level + 1 < len(images) else 0).to_bytes(word, "little")
    return bytes(start + values)


def _tags_for(image: Image, tags: Tags, is_overview: bool, is_big: bool) -> Tags:
    if is_overview:
        tags = {
            number: tag
            for number, tag in tags.items()
            if number < tiff.FIRST_PRIVATE or number == tiff.NODATA
        }
        tags[tiff.SUBFILE_TYPE] = _numbers(tiff.OVERVIEW)
    return tags | {
        tiff.WIDTH: _numbers(image.width),
        tiff.HEIGHT: _numbers(image.height),
        tiff.TILE_OFFSETS: _numbers(image.offsets, tiff.LONG8 if is_big else tiff.LONG),
        tiff.TILE_BYTES: _numbers(image.sizes),
    }


def _numbers(values: Any, kind: int = tiff.LONG) -> tuple[int, bytes]:
    return kind, np.asarray(values, f"<u{tiff.VALUE_BYTES[kind]}").tobytes()


def _even(content: bytes) -> bytes:
    """All that an offset points to must begin at an even one."""
    return content + b"\0" * (len(content) % 2)
