"""Writes the maps that the console's tests open, each into a folder, and mostly with a job's own code.

Usage: maps.py FOLDER. All but the largest have one pattern, of squares of 100 pixels.
"""

import json
import shutil
import struct
import sys
import zlib
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import msgspec
import numpy as np
import rasterio
from pyproj import Transformer
from rasterio import Affine
from rasterio.crs import CRS
from rasterio.windows import Window

from catherd.entry import Context
from catherd.feedback import Feedback
from catherd.imagery.grid import Grid
from catherd.imagery.thumbnail import Thumbnail
from catherd.kinds import parse_spec
from catherd.predicting import joining
from catherd.predicting.map_files import PART_NAME, MapFiles, MapPart
from catherd.predicting.model import Prediction

ROOT = Path(sys.argv[1])
WIDTH, HEIGHT = 1200, 700
ROWS, COLUMNS = np.indices((HEIGHT, WIDTH))
INDICES = (ROWS // 100 + COLUMNS // 100) % 3
# One pixel differs from its square, and is in no overview.
ODD = 651, 351
INDICES[ODD[::-1]] = 2
IS_KNOWN = (ROWS >= 100) | (COLUMNS >= 200)
CHANCES = (0.25 + COLUMNS / 2000).astype("f4")
CLASSES = ["maize", "<img src=x>", "water"]
COLOURS = dict(zip(CLASSES, ["#ff0000", "#00ff00", "#0000ff"], strict=True))
odd_places = {}


def grid_at(name, crs, lon, lat, steps):
    """With its odd pixel's centre at this place."""
    x, y = Transformer.from_crs(4326, crs, always_xy=True).transform(lon, lat)
    odd_places[name] = {"lonLat": [lon if lon <= 180 else lon - 360, lat], "own": [x, y]}
    transform = Affine.translation(x, y) @ steps @ Affine.translation(-ODD[0] - 0.5, -ODD[1] - 0.5)
    return Grid(WIDTH, HEIGHT, CRS.from_user_input(crs), transform)


class Job:
    def __init__(self, name, grid, classes, **fields):
        self.grid, self.out, self.scratch = grid, ROOT / name, ROOT / "scratch" / name
        self.model = SimpleNamespace(facts=SimpleNamespace(classes=classes), outputs=1, location="model.cbm")
        spec = parse_spec({"predict": {"model": "model.cbm", **fields}})
        self.spec, env = spec.block, {"CATHERD_OUTPUT_URI": str(self.out)}
        self.context = Context(spec, self.scratch, env, Feedback(), self.scratch)

    def part(self, place, indices, chances, is_known):
        folder, known = self.scratch / f"{place.row_off}-{place.col_off}", is_known.ravel()
        folder.mkdir(parents=True)
        files = MapFiles(self.model, self.spec, self.grid, folder, place)
        indices, chances = indices.ravel()[known], chances.ravel()[known]
        prediction = (
            Prediction(indices[None], chances) if self.model.facts.classes else Prediction(chances[None])
        )
        for cog, pixels in zip(files.cogs, files.pixels_of(prediction, known), strict=True):
            draft = cog.draft(place, (512, 512))
            draft.write(Window(0, 0, place.width, place.height), pixels.reshape(-1, *is_known.shape))
            draft.close()
        files.finish(1, known.sum())
        return folder

    def join(self, folders, without=()):
        predicted = joining.join_map(self.model, self.spec, self.grid, list(map(str, folders)), self.context)
        for name, (content, media_type) in predicted.files.items():
            if name not in without:
                self.context.write(name, content, media_type)
        metrics = {"target": "yield", "prediction": predicted.distribution.describe()}
        (self.out / "metrics.json").write_text(json.dumps(metrics))

    def run(self, cuts=(0, WIDTH), indices=INDICES, is_known=IS_KNOWN):
        places = [Window(left, 0, right - left, HEIGHT) for left, right in pairwise(cuts)]
        self.join(
            [self.part(one, *(a[one.toslices()] for a in (indices, CHANCES, is_known))) for one in places]
        )


def usual_maps():
    north_up, own = Affine.scale(10, -10), "+proj=aea +lat_1=-2 +lat_2=-22 +lon_0=-54 +ellps=GRS80"
    for name, *place in [
        ("utm", "EPSG:32633", 15, 46, north_up),
        ("southUpDegrees", "EPSG:4326", 180.01, 60, Affine.scale(1e-4)),
        ("turnedOwnCrs", own, -50, -10, Affine.rotation(30) @ Affine.scale(10, -15)),
        ("ease", "EPSG:6933", 15, 46, north_up),
    ]:
        Job(name, grid_at(name, *place), CLASSES, colors=COLOURS).run()
    Job("unplaced", Grid(WIDTH, HEIGHT, None, Affine.identity()), CLASSES, colors=COLOURS).run()
    Job("estimates", grid_at("estimates", "EPSG:27700", -1, 52, north_up), None).run()
    Job("oneRow", grid_at("oneRow", "EPSG:32633", 15, 46, north_up), None).run(is_known=ODD[1] == ROWS)
    many = [f"crop {number}" for number in range(300)]
    grid = grid_at("feet", "EPSG:2264", -79, 35.7, Affine.scale(30, -30))
    Job("feet", grid, many, colors={"crop 299": "#0000ff"}).run(indices=INDICES + 297)
    # proj4 lacks this system's change of datum, and JavaScript rounds the last code to the one before.
    codes = [-5, 2**53, 2**53 + 1]
    Job("longCodes", grid_at("longCodes", "EPSG:4267", -150, 61, Affine.scale(1e-4, -1e-4)), codes).run()
    joining.MAX_JOINED_CONFIDENCE_BYTES = 0
    grid = grid_at("inParts", "EPSG:3035", 15, 46, Affine.scale(20, -20))
    Job("inParts", grid, ["rice", "grass", "maize"]).run(cuts=(0, 601, WIDTH))
    joining.MAX_JOINED_CONFIDENCE_BYTES = 1 << 40


def first_release():
    """As release 114566b wrote them: GDAL's own COG, with no STAC item and no areas."""
    grid, folder = grid_at("old", "EPSG:2264", -79, 35.7, Affine.scale(30, -30)), ROOT / "old"
    folder.mkdir()
    profile = {"width": WIDTH, "height": HEIGHT, "crs": grid.crs, "transform": grid.transform, "nodata": 255}
    options = {"count": 1, "dtype": "uint8", "compress": "DEFLATE", "overview_resampling": "NEAREST"}
    with rasterio.open(folder / "prediction.tif", "w", "COG", **profile, **options) as file:
        file.write(np.where(IS_KNOWN, INDICES, 255).astype("u1"), 1)
        file.write_colormap(1, {0: (255, 0, 0), 1: (0, 255, 0), 2: (0, 0, 255)})
    (folder / "classes.json").write_text(
        json.dumps([{"value": n, "label": x} for n, x in enumerate(CLASSES)])
    )
    counts = np.bincount(INDICES[IS_KNOWN]).tolist()
    (folder / "metrics.json").write_text(json.dumps({"prediction": {"counts": counts}}))


def billion_pixels():
    """Sixty parts that are all the same: eight classes in fields, which are noise in an overview."""
    side, columns, rows = 4096, 10, 6
    grid = Grid(columns * side, rows * side, CRS.from_epsg(3035), Affine(10, 0, 3.4e6, 0, -10, 3e6))
    job = Job("billion", grid, [*CLASSES, *"abcde"], colors=COLOURS)
    indices = np.random.default_rng(0).integers(8, size=(128, 128), dtype="u1").repeat(32, 0).repeat(32, 1)
    is_known = np.ones(indices.shape, bool)
    first = job.part(Window(0, 0, side, side), indices, is_known.astype("f4"), is_known)
    part, folders = msgspec.msgpack.decode((first / PART_NAME).read_bytes(), type=MapPart), []
    thumbnail = Thumbnail(grid.height, grid.width)
    for row, column in np.ndindex(rows, columns):
        place, folder = Window(column * side, row * side, side, side), job.scratch / f"copy-{row}-{column}"
        folder.mkdir()
        (folder / "prediction.tif").hardlink_to(first / "prediction.tif")
        moved = msgspec.structs.replace(part, place=place.flatten(), thumbnail=thumbnail.at(place).tobytes())
        (folder / PART_NAME).write_bytes(msgspec.msgpack.encode(moved))
        folders.append(folder)
    job.join(folders, without=["confidence.tif"])


def tiff(name, block, side=512, tile=512, following=0):
    """One image of bytes, whose one block comes before its tags."""
    tags = {256: side, 257: side, 258: 8, 259: 8, 277: 1, 322: tile, 323: tile, 324: 8, 325: len(block)}
    start = 8 + len(block)
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    directory = struct.pack("<H", len(tags)) + entries + struct.pack("<I", following and start)
    (ROOT / name).mkdir()
    (ROOT / name / "prediction.tif").write_bytes(b"II*\0" + struct.pack("<I", start) + block + directory)


def broken_maps():
    plain = zlib.compress(bytes(512**2))
    tiff("endless", plain, following=True)
    tiff("bomb", zlib.compress(bytes(100 << 20), 1))
    tiff("hugeBlock", plain, tile=1 << 20)
    tiff("hugeImage", plain, side=(1 << 31) - 1)
    (ROOT / "noTiff").mkdir()
    (ROOT / "noTiff/prediction.tif").write_text("<script>alert(1)</script>")
    folder = Path(shutil.copytree(ROOT / "utm", ROOT / "badSideFiles"))
    (folder / "classes.json").write_text(json.dumps([{"value": 0, "label": "x"}] * 100_000))
    (folder / "item.json").write_text("[" * 100_000)
    rectangles = "".join(f'<{side}Rect xOff="0" yOff="0" xSize="9" ySize="9"/>' for side in ("Src", "Dst"))
    source = f"<SourceFilename>../../api/v1/jobs</SourceFilename>{rectangles}"
    (folder / "confidence.vrt").write_text(f"<VRTRasterBand>{source}</VRTRasterBand>")


usual_maps()
first_release()
billion_pixels()
broken_maps()
shutil.rmtree(ROOT / "scratch")
(ROOT / "odd-places.json").write_text(json.dumps(odd_places))
