"""The numbers by which a TIFF names its tags, and the types of their values."""

SUBFILE_TYPE, WIDTH, HEIGHT, COMPRESSION, BANDS, ROWS_PER_STRIP, PLANAR = 254, 256, 257, 259, 277, 278, 284
STRIP_OFFSETS, STRIP_BYTES = 273, 279
TILE_WIDTH, TILE_HEIGHT, TILE_OFFSETS, TILE_BYTES = 322, 323, 324, 325
# Tags from here on place and describe the raster.
FIRST_PRIVATE = 32768
NODATA = 42113

# The flags of SUBFILE_TYPE.
OVERVIEW, MASK = 1, 4

LONG, LONG8 = 4, 16
WHOLE_NUMBERS = (1, 3, LONG, 8, 9, LONG8, 17)
_TYPES_BY_BYTES = {1: (1, 2, 6, 7), 2: (3, 8), 4: (LONG, 9, 11, 13), 8: (5, 10, 12, LONG8, 17, 18)}
VALUE_BYTES = {kind: size for size, kinds in _TYPES_BY_BYTES.items() for kind in kinds}
"""Of one value, by its type."""
