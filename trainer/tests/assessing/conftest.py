import csv

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely

from catherd.assessing import steps
from tests.assessing.maps import GRID, landscape, located, random_cells
from tests.jobs import Run


class Assessment(Run):
    @property
    def areas(self):
        with self.file("areas.csv").open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        return {
            row.pop("label"): {name: float(text) if text else None for name, text in row.items()}
            for row in rows
        }

    @property
    def points(self):
        about, table = pyogrio.read_arrow(self.file("points.gpkg"))
        points = table.to_pandas()
        points["x"], points["y"] = shapely.get_coordinates(
            shapely.from_wkb(points.pop(about["geometry_name"]))
        ).T
        return points

    def labelled(self, truth, grid=GRID):
        points = self.points
        rows, columns = rasterio.transform.rowcol(grid["transform"], points.x, points.y)
        return points.assign(target=truth[rows, columns])


@pytest.fixture
def assess(run_job):
    """Runs an assessment in this process. Keywords are fields of the spec's `assess` block."""

    def run(path, *reference, accept=(), work=steps.assess, env=None, **fields):
        spec = {"assess": {"map": path, "reference": reference, **fields}, "accept": accept}
        return Assessment(**vars(run_job(work, spec, env)))

    return run


class Land:
    """A map, its truth, and a sample of it."""

    def __init__(self, raster, parquet):
        self.truth, self.mapped = landscape()
        self.path, self._parquet = raster("map.tif", self.mapped, nodata=0, **GRID), parquet
        self.cells = random_cells(self.mapped, 60)

    def points(self, rows=None, columns=None, labels=None, within=0.5):
        rows, columns = self.cells if rows is None else (np.asarray(rows), np.asarray(columns))
        labels = self.truth[rows, columns] if labels is None else labels
        return self._parquet(located(rows, columns, within=within) | {"target": labels})


@pytest.fixture
def land(raster, parquet):
    return Land(raster, parquet)
