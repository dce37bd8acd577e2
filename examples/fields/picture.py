"""Draws the README's picture from this example's results.

Usage: python examples/fields/picture.py catherd-out/fields docs/fields.png
"""

import csv
import json
import sys
from pathlib import Path

import numpy as np
import rasterio
from PIL import Image, ImageDraw, ImageFont
from rasterio.warp import transform_geom

HERE = Path(__file__).parent
FONT = ImageFont.truetype(HERE.parents[1] / "trainer/catherd/predicting/font/DejaVuSans.ttf", 24)
ZOOM, GAP, TOP, INK = 5, 28, 52, "#1f2328"
DAY = "2023-05-06"


def enlarged(image: Image.Image) -> Image.Image:
    return image.resize((image.width * ZOOM, image.height * ZOOM), Image.Resampling.NEAREST)


def scene_with_fields() -> Image.Image:
    with rasterio.open(HERE / f"scenes/nir_{DAY}.tif") as scene:
        grey = Image.fromarray((scene.read(1) / 24).clip(0, 255).astype("uint8"))
    image = enlarged(grey.convert("RGB"))
    for field in json.loads((HERE / "fields.geojson").read_text())["features"]:
        ring = transform_geom("EPSG:4326", scene.crs, field["geometry"])["coordinates"][0]
        corners = [
            (column * ZOOM, row * ZOOM) for column, row in (~scene.transform * place for place in ring)
        ]
        ImageDraw.Draw(image).line(corners, "#ffd33d", 2)
    return image


def picture(results: Path) -> Image.Image:
    with rasterio.open(results / "map/prediction.tif") as prediction:
        palette = np.array(list(prediction.colormap(1).values()), "uint8")[:, :3]
        crop_map = enlarged(Image.fromarray(palette[prediction.read(1)]))
    values = {one["label"]: one["value"] for one in json.loads((results / "map/classes.json").read_text())}
    lefts = [GAP + index * (crop_map.width + GAP) for index in range(3)]
    image = Image.new("RGB", (lefts[2] + 410, TOP + crop_map.height + GAP), "white")
    image.paste(scene_with_fields(), (lefts[0], TOP))
    image.paste(crop_map, (lefts[1], TOP))
    draw = ImageDraw.Draw(image)
    for left, title in zip(lefts, ["The labelled fields, on one scene", "The map", "The areas"], strict=True):
        draw.text((left, 14), title, INK, FONT)
    for index, area in enumerate(csv.DictReader((results / "areas/areas.csv").read_text().splitlines())):
        top = TOP + 48 * index
        draw.rectangle((lefts[2], top, lefts[2] + 28, top + 28), tuple(palette[values[area["label"]]]))
        draw.text((lefts[2] + 42, top), area["label"], INK, FONT)
        hectares = f"{float(area['areaHa']):.1f} ± {float(area['areaHaMargin']):.1f} ha"
        draw.text((image.width - GAP, top), hectares, INK, FONT, anchor="ra")
    return image


if __name__ == "__main__":
    picture(Path(sys.argv[1])).quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(
        sys.argv[2], optimize=True
    )
