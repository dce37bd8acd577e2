"""A STAC item, in the parts that matter here, as versions 1.0 and 1.1 write them."""

import math
import re
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import msgspec
from msgspec import Struct

from catherd.feedback import quoted
from catherd.imagery.band_names import words_of
from catherd.imagery.rasters import SUFFIXES
from catherd.problem import Problem
from catherd.scenes.places import Placement, middle_longitude
from catherd.storage.addresses import shown_text, shown_url

Json = dict[str, Any]

_NOT_DATA = {
    "thumbnail",
    "overview",
    "visual",
    "metadata",
    "cloud",
    "cloud-shadow",
    "saturation",
    "data-mask",
}
# Where providers say when a scene was processed, from the most telling.
_PROCESSED = ("s2:generation_time", "processing:datetime", "landsat:product_generated", "created", "updated")


class Link(Struct):
    href: str
    method: str = "GET"
    body: Json | None = None
    merge: bool = False


class Item(Struct):
    id: str | int
    properties: Json
    assets: dict[str, Json]
    geometry: Json | None = None
    bbox: list[float] | None = None
    collection: str | None = None

    def day_at(self, footprint: Any) -> date:
        """The solar day: one pass of a satellite can have two dates in UTC."""
        taken = _instant(self.properties.get("datetime") or self.properties["start_datetime"])
        # Midnight stands for a whole day.
        hours = 0 if taken.time() == time() or footprint is None else middle_longitude(footprint) / 15
        return (taken + timedelta(hours=hours)).date()

    @property
    def baseline(self) -> float | None:
        if own := self.properties.get("s2:processing_baseline"):
            return float(str(own).lstrip("N"))
        # Other products have versions too.
        if re.fullmatch(r"0\d\.\d\d", version := str(self.properties.get("processing:version"))):
            return float(version)
        named = re.search(r"_N(\d\d)(\d\d)_", f"{self.properties.get('s2:product_uri')} {self.id}")
        return float(f"{named[1]}.{named[2]}") if named else None

    @property
    def is_sentinel_2(self) -> bool:
        """Whether it is a whole scene of level 2A, under whatever name its provider gives the collection."""
        kind = self.properties.get("s2:product_type") or self.properties.get("product:type")
        return kind == "S2MSI2A" and any(key.lower().startswith("scl") for key in self.assets)

    @property
    def is_offset_applied(self) -> bool | None:
        told = self.properties.get("earthsearch:boa_offset_applied")
        return told if isinstance(told, bool) else None

    @property
    def newness(self) -> tuple[float, ...]:
        """Greater for a later processing."""
        times = (
            _instant(text).timestamp() if (text := self.properties.get(name)) else 0 for name in _PROCESSED
        )
        return self.baseline or 0, *times, float(self.properties.get("s2:sequence") or 0)

    def find(self, name: str) -> tuple[str, int] | None:
        """The key of the asset that has a band, and the band's number in it."""
        if name in self.assets and len(bands_in(self.assets[name])) < 2:
            return name, 1
        words, rasters = words_of(name), {key: one for key, one in self.assets.items() if _is_raster(one)}
        keyed = [
            (key, 1) for key, one in rasters.items() if words_of(key) == words and len(bands_in(one)) < 2
        ]
        named = [
            (key, number)
            for key, asset in rasters.items()
            for number, band in enumerate(bands_in(asset), 1)
            if words in map(words_of, _names_of(band) or [f"{key}_{number}"])
        ]
        # A picture in true colour has red too, and so may a coarser copy.
        named.sort(key=lambda found: (not _is_data(rasters[found[0]]), rasters[found[0]].get("gsd") or 0))
        return next(iter(keyed + named), None)

    def band_names(self) -> list[str]:
        names = []
        for key, asset in self.assets.items():
            if _is_raster(asset) and _is_data(asset):
                own = [(_names_of(band) or [f"{key}_{n}"])[0] for n, band in enumerate(bands_in(asset), 1)]
                names += own if len(own) > 1 else [key]
        return list(dict.fromkeys(names))

    def placement_of(self, key: str) -> Placement | None:
        """The asset's own word comes before the item's."""
        asset = self.assets[key]
        codes = (owner.get(name) for owner in (asset, self.properties) for name in ("proj:code", "proj:epsg"))
        code = re.fullmatch(r"(?:EPSG:)?(\d{4,5})", str(next(filter(None, codes), None)))
        shape, transform = (
            asset.get(name) or self.properties.get(name) for name in ("proj:shape", "proj:transform")
        )
        if not (code and shape and transform):
            return None
        a, b, c, d, e, f = map(float, transform[:6])
        return (
            Placement(f"EPSG:{code[1]}", (a, b, c, d, e, f), int(shape[1]), int(shape[0]))
            if a * e != b * d
            else None
        )

    def units_of(self, key: str, number: int) -> tuple[float | None, float | None, float | None]:
        """Its scale, offset and nodata, where they are declared."""
        asset, index = self.assets[key], slice(number - 1, number)
        owners = [
            *(asset.get("bands") or [])[index],
            asset,
            *(asset.get("raster:bands") or [])[index],
            self.properties,
        ]

        def declared(*names: str) -> float | None:
            found = (one[name] for one in owners for name in names if one.get(name) is not None)
            return next(map(float, found), None)

        scale, offset = declared("raster:scale", "scale"), declared("raster:offset", "offset")
        if not math.isfinite((scale or 0) + (offset or 0)):
            raise ValueError(f"the scale or offset of {quoted(key)} is no number")
        return scale or None, offset, declared("nodata")


def parsed_item(document: object, where: str) -> Item:
    try:
        return msgspec.convert(document, Item)
    except msgspec.ValidationError as error:
        raise bad_item(document.get("id") if isinstance(document, dict) else None, where, error) from error


def bad_item(name: object, where: str, error: Exception) -> Problem:
    reason = f"it has no {error}" if isinstance(error, KeyError) else shown_text(str(error))
    message = f"The item {quoted(name)} in {where} is not valid STAC: {reason}."
    return Problem("BAD_DATA", message, "Correct the item, or leave it out.")


def links_in(document: Json, *relations: str) -> list[Link]:
    """Raises ValueError for a damaged one."""
    links = msgspec.convert(document.get("links") or [], list[Json])
    chosen = [link for link in links if link.get("rel") in relations]
    return [
        msgspec.convert({name: one for name, one in link.items() if one is not None}, Link) for link in chosen
    ]


def bands_in(asset: Json) -> list[Json]:
    return list(asset.get("bands") or asset.get("eo:bands") or asset.get("raster:bands") or [])


def _names_of(band: Json) -> list[str]:
    return [band[name] for name in ("name", "eo:common_name", "common_name", "description") if band.get(name)]


def _is_raster(asset: Json) -> bool:
    kind = asset.get("type") or ""
    return "tiff" in kind or "jp2" in kind or shown_url(asset.get("href") or "").lower().endswith(SUFFIXES)


def _is_data(asset: Json) -> bool:
    return not _NOT_DATA.intersection(asset.get("roles") or ())


def _instant(text: str) -> datetime:
    told = datetime.fromisoformat(text.upper())
    return told.astimezone(UTC) if told.tzinfo else told.replace(tzinfo=UTC)
