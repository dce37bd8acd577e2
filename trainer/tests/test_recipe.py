import pytest

from catherd.recipe import Recipe


@pytest.mark.parametrize("key", ["dem", "d*", "DEM"])
def test_a_layer_keeps_its_scale_when_the_bands_get_another(key):
    trained = Recipe(bands=["red"], layers={"dem": "dem.tif"}, scale={"red": 2, key: 0.1})

    assert trained.replaced_by(Recipe(scale=3)).scale == {"red": 3, "dem": 0.1}
