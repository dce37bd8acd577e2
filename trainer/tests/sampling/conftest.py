import pytest
import shapely

from catherd.sampling import steps
from tests.sampling.fields import CRS, DAYS, HEIGHT, MONTHLY, WIDTH, observed


@pytest.fixture
def sample(run_job):
    """Runs a sampling. Keywords are fields of the spec's `sample` block."""

    def run(*at, imagery=MONTHLY, accept=(), env=None, vcpus=2, driver=steps.sample, **fields):
        block = {"at": at, "imagery": imagery, **fields}
        return run_job(driver, {"sample": block, "resources": {"vcpus": vcpus}, "accept": accept}, env)

    return run


@pytest.fixture
def series(raster):
    """The files of MONTHLY, in tiles of 16 pixels."""
    for day in DAYS:
        for band, values in observed(day).items():
            assert values.shape == (HEIGHT, WIDTH)
            raster(f"scenes/{band}_{day}.tif", values, tiled=True, blockxsize=16, blockysize=16)


@pytest.fixture
def labels(parquet):
    """Writes shapes and their columns as GeoParquet."""

    def write(shapes, crs=CRS, **columns):
        geo = {"primary_column": "geometry", "columns": {"geometry": {"encoding": "WKB", "crs": crs}}}
        return parquet(columns | {"geometry": shapely.to_wkb(shapes).tolist()}, geo=geo)

    return write
