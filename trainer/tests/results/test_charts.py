import pytest

from catherd.results.charts import LEFT, RIGHT, Axis, as_exact_as


@pytest.mark.parametrize(
    ("value", "margin", "text"),
    [(7.6543, 0.8841, "7.65"), (18.3121, 1.04, "18.3"), (21157.8, 6157.6, "21,158"), (17, None, "17.0")],
)
def test_an_area_has_the_decimals_of_its_margin(value, margin, text):
    assert as_exact_as(value, margin) == text


def test_only_an_axis_with_long_labels_is_crowded_in_a_narrow_window():
    assert [Axis([0, top], LEFT, RIGHT).is_crowded for top in (6, 6_000_000)] == [False, True]
