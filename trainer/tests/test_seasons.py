from datetime import date

import pytest

from catherd.seasons import days_of_year, is_one_season, season_text


def days(text):
    return days_of_year(map(date.fromisoformat, text.split()))


@pytest.mark.parametrize(
    ("ours", "theirs", "is_one"),
    [
        ("2023-04-05 2023-09-20", "2024-04-25 2024-06-01 2024-09-02", True),
        ("2023-04-05 2023-09-20", "2023-04-05 2023-06-01", False),
        ("2023-06-01", "2023-10-01", False),
        ("2022-12-20 2023-02-01", "2024-01-10 2024-02-20", True),
        ("2021-06-01 2022-08-01", "2024-06-10 2024-07-20", True),
        ("2021-06-01 2022-08-01", "2022-12-01 2024-02-01", False),
        ("2023-01-01 2023-04-01 2023-07-01 2023-10-05", "2024-01-05 2024-04-01 2024-07-09 2024-10-01", True),
        ("2024-12-31", "2023-01-01", True),
        ("", "2023-01-01", True),
    ],
)
def test_scenes_are_of_one_season_whatever_their_years(ours, theirs, is_one):
    assert is_one_season(days(ours), days(theirs)) == is_one_season(days(theirs), days(ours)) == is_one


def test_a_season_may_run_over_the_new_year():
    assert season_text(days("2022-12-31 2022-11-20 2023-02-01")) == "20 November to 1 February"
    assert season_text(days("2023-06-01")) == "1 June"
