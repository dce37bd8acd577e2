import numpy as np
import pytest

from catherd.composites.indices import Index
from catherd.composites.medians import middle_two
from catherd.problem import Problem

VALUES = {"red": np.array([4.0]), "nir": np.array([9.0]), "lambda": np.array([0.0]), "8A": np.array([1.0])}


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("(nir - red) / (nir + red)", 5 / 13),
        ("nir - red - 1", 4),
        ("nir / 3 / 3 + 2 * red", 9),
        ("-red ** 2", -16),
        ("red ^ -1.5 + nir**(1/2)", 3.125),
        ("max(sqrt(red), abs(-3)) * min(nir, 1e-1) + .5", 3 * 0.1 + 0.5),
        ("8A + lambda", 1),
        ("red / lambda", np.nan),
        ("1 / (1 / lambda)", np.nan),
        ("sqrt(red - nir)", np.nan),
    ],
)
def test_an_index_is_arithmetic(formula, value):
    np.testing.assert_array_equal(Index("it", formula, VALUES).of(VALUES), [value])


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("__import__('os')", "no known function"),
        ("red.real", "where an operator should follow"),
        ("nir - Red", "'Red', which is no band"),
        ("(nir - red", r"ends where '\)' should follow"),
        ("min(red)", "where ',' should follow"),
        ("", "ends where a name or a number"),
        ("1 + 1", "uses no band"),
        ("red ** 9 ** 9 ** 9", "exponent"),
        ("red ** nir", "exponent"),
        ("(" * 200 + "red" + ")" * 200, "nested more than 40"),
        ("red+" * 200 + "red", "longer than 500"),
    ],
)
def test_anything_else_is_refused(formula, cause):
    with pytest.raises(Problem, match=cause):
        Index("it", formula, VALUES)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32"])
def test_the_middle_two_give_the_median_of_any_number_of_observations(dtype):
    random = np.random.default_rng(0)
    for count in [*range(1, 20), 33, 70]:
        values = random.choice([0, 255, *range(100, 130)], (count, 2, 200)).astype(dtype)
        is_valid = random.random((count, 200)) < random.random(200)
        is_valid[random.integers(count, size=200), np.arange(200)] = True
        expected = np.nanmedian(np.where(is_valid[:, None], values, np.nan), axis=0)

        lower, upper = middle_two(list(values), list(is_valid))

        np.testing.assert_array_equal((lower.astype(float) + upper) / 2, expected)


def test_a_name_that_is_a_number_or_no_word_goes_in_quotes():
    values = {"4": np.array([2.0]), "red-edge 1": np.array([7.0])}

    assert Index("it", '"red-edge 1" - "4" * 4.0', values).of(values) == [-1]
    with pytest.raises(Problem, match="has 4, which is both a number and a band's name"):
        Index("it", '"red-edge 1" - 4', values)
