"""The STAC item and the archive that openEO's `load_ml_model` reads."""

import gzip
import io
import tarfile
from datetime import datetime
from typing import Any

from catherd.reading.extent import Box

ARCHIVE_NAME = "catboost_model.cbm.tar.gz"


def model_archive(model: bytes) -> bytes:
    """Holds no time or owner, so the same model gives the same archive."""
    folder = tarfile.TarInfo("catboost_model.cbm")
    folder.type, folder.mode = tarfile.DIRTYPE, 0o755
    file = tarfile.TarInfo("catboost_model.cbm/model")
    file.size = len(model)
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.addfile(folder)
        archive.addfile(file, io.BytesIO(model))
    # Leaf values hardly compress, so a higher level would only take longer.
    return gzip.compress(buffer.getvalue(), compresslevel=1, mtime=0)


def stac_item(
    item_id: str, title: str | None, task: str, box: Box | None, on_gpu: bool, now: datetime
) -> dict[str, Any]:
    return {
        "type": "Feature",
        "stac_version": "1.0.0",
        "stac_extensions": ["https://stac-extensions.github.io/ml-model/v1.0.0/schema.json"],
        "id": item_id,
        **({"bbox": list(box), "geometry": _outline(box)} if box else {"geometry": None}),
        "properties": {
            **({"title": title} if title else {}),
            "datetime": now.strftime("%Y-%m-%dT%H:%M:%SZ"),
            "ml-model:type": "ml-model",
            "ml-model:learning_approach": "supervised",
            "ml-model:prediction_type": task,
            "ml-model:architecture": "catboost",
            "ml-model:training-processor-type": "gpu" if on_gpu else "cpu",
        },
        "links": [],
        "assets": {
            "model": {
                "href": ARCHIVE_NAME,
                "type": "application/gzip",
                "title": "CatBoost model",
                "roles": ["ml-model:checkpoint"],
            }
        },
    }


def _outline(box: Box) -> dict[str, Any]:
    west, south, east, north = box
    ring = [[west, south], [east, south], [east, north], [west, north], [west, south]]
    return {"type": "Polygon", "coordinates": [ring]}
