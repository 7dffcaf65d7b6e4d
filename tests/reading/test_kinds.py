"""What a column holds is told by its values."""

import datetime

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from drodata import DataError, Dataset, read_table


@pytest.fixture
def dataset(tmp_path):
    def dataset(name, cells, *predictors, **options):
        table = pd.DataFrame({"x": np.sqrt(np.arange(len(cells))), name: cells, "y": 1.5})
        table.to_csv(tmp_path / "data.csv", index=False)
        return Dataset.from_table(read_table(tmp_path / "data.csv"), "y", predictors or None, **options)

    return dataset


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("salary per month", [21326, 21961, 25556, 27460]),
        ("rent month", [31000, 21961, 25556, 27460]),
        ("spend to date", [6.9, 1.5, 9.6, 6]),
        ("has_phone", [0, 1, 1, 0]),
        ("phone", [0, 1, 1, 0]),
        ("lines of code", [1200, 3400, 9100, 1500]),
        ("price index", [100, 104, 111, 125]),
        ("mach number", [0.5, 0.7, 1.2, 2]),
        ("smoker_no", [35, 908, 117, 61]),
        ("due date", [3, 14, 7, 30]),
        ("steps_day", [31000, 21961, 25556, 27460]),
        ("run time", [21326, 25556, 27460, 31000]),
        ("phone", [35, 18, 92, 61]),
    ],
)
def test_a_name_alone_does_not_leave_numbers_out(dataset, name, cells):
    assert dataset(name, cells).X[name].tolist() == cells


@pytest.mark.parametrize(
    ("name", "cells"),
    [("firm_id", [7, 7, 31, 31]), ("No.", [1, 2, 5, 9]), ("order number", [48213, 10877, 93310, 55120])],
)
def test_values_bear_out_an_identifier(dataset, name, cells):
    assert dataset(name, cells).predictors == ("x",)


@pytest.mark.parametrize(
    "cells",
    [
        ["12*", "12*", "14", "12*", "14*", "14*"],
        ["<5", "<5", "<5", "<5", "7", "<5"],
        ["3.4 p", "3.4 p", "5.1 e", "5.1 e", "3.4 e", "5.1 p"],
        ["12 (est.)", "13 (est.)", "14", "15 (est.)", "16 (est.)", "17 (est.)"],
        ["e 1", "e 1", "2", "e 2", "e 1", "e 2"],
        ["[3]", "[3]", "3", "[4]", "[4]", "[3]"],
        ["1 b e", "1 b e", "2", "2 b e", "1 b e", "2 b e"],
        ["..", "..", "..", "..", "3", "4"],
        ["withheld", "withheld", "withheld", "withheld", "3.5", "4.5", "6"],
        ["12E", "15E", "17", "19F", "22E", "25E"],
    ],
)
def test_numbers_with_flags_are_numbers_with_bad_cells(dataset, cells):
    with pytest.raises(DataError, match=r"Column 'z', row 2: .* is not a number"):
        dataset("z", cells)


@pytest.mark.parametrize(
    "levels",
    [
        ["1st", "2nd", "3rd"],
        ["18-64", "65+", "<18"],
        ["<=50K", ">50K"],
        ["2WD", "4WD"],
        ["AA", "Aa", "aa"],
        ["M", "m"],
        ["AABB", "AaBb", "aabb"],
        ["AAA", "Aaa"],
    ],
)
def test_levels_that_stay_apart(dataset, levels):
    assert sorted(dataset("z", levels * 4).categories["z"]) == levels


@pytest.mark.parametrize(
    "spellings", [["North", "north", "NORTH ", "North."], ["McDonald", "MCDONALD"], ["New York", "new  york"]]
)
def test_one_word_typed_in_several_ways_is_one_level(dataset, spellings):
    data = dataset("z", [spellings[0]] * 4 + spellings + ["west"] * 4)
    assert data.categories["z"] == (spellings[0], "west")
    assert data.X[f"z={spellings[0]}"].sum() == 4 + len(spellings)
    assert f"as {spellings[0]!r}" in data.notes[-1]


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%b %d, %Y", "%d-%b-%y", "%Y%m%d", "%Y-%m-%dT00:00Z"],
)
def test_a_named_date_counts_in_days(dataset, form):
    dates = [datetime.date(2021, 1, 2) + datetime.timedelta(days) for days in (0, 13, 31, 365)]
    data = dataset("sold", [date.strftime(form) for date in dates], "sold")
    assert data.X["sold"].tolist() == [44198, 44211, 44229, 44563]


def test_typed_dates_and_durations_count_in_days():
    times = pd.to_datetime(["2021-01-02 06:00", "2021-01-03 12:00"])
    table = pd.DataFrame({"at": times, "day": times.date, "took": times - times[0], "y": 1})
    X = Dataset.from_table(table, "y", ["at", "day", "took"]).X
    assert X.to_numpy() == approx(np.array([[44198.25, 44198, 0], [44199.5, 44199, 1.25]]))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2021", "03/04/2021"], "row 2: '01/02/2021' is ambiguous"),
        (["13/02/2021", "02/13/2021"], "row 3: '02/13/2021' is not a date"),
        (["10:30", "11:45"], "row 2: '10:30' is not a date"),
        (["01/02/21", "13/02/21"], "year of four digits"),
        (["2021-01-02", "2021-01-03", "soon"], "row 4: 'soon' is not a date"),
        (["2021-01-02", "2021-01-03", "2021"], "row 4: '2021' is not a date"),
    ],
)
def test_a_named_date_in_doubt_is_refused(dataset, cells, message):
    with pytest.raises(DataError, match=message):
        dataset("sold", cells, "sold")
