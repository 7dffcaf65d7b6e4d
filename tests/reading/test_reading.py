"""Files as analysts save them, and columns that are not plain numbers."""

import io
import json
from pathlib import Path

import highspy
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pytest import approx

import droreg
from drodata import DataError, Dataset, read_table
from droreg.cli import main
from samples import fit

TABLE = pd.DataFrame({"size": [1234.5, 987, 20500.25, -1.234], "cost": [3, 1500, 1234567, 8]})
CLEAN = TABLE.to_csv(index=False)


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(text, **options):
    Path("data").write_text(text, encoding="utf-8")
    return read_table("data", **options)


def spelt(separator, thousands, decimal):
    marks = str.maketrans({",": thousands, ".": decimal})
    return TABLE.map(lambda number: f"{number:,}".translate(marks)).to_csv(index=False, sep=separator)


def command(line, **options):
    run = CliRunner().invoke(main, line, catch_exceptions=False, **options)
    assert run.exit_code == 0, run.output
    return run.stdout


@pytest.mark.parametrize(
    ("text", "note"),
    [
        *((spelt(*marks), "thousands") for marks in (",,.", ";.,", "; ,", ";'.", "\t,.", "\t\u202f,")),
        (CLEAN.replace("1500", '"$1,500.00"'), "currency"),
        (CLEAN.replace("-1.234", "(1.234)"), "brackets"),
        (CLEAN.replace(",8", ",800%"), "percentages"),
        (CLEAN + "\nSource: a survey\n* provisional\n", "rows 7 to 8"),
        (CLEAN + "\nSource: a survey, 2019\n", "row 7"),
        (CLEAN + ",".join(map(str, TABLE.sum())), "row 6"),
        (CLEAN.replace("cost\n", "cost\nm2,EUR\n"), "above the data: row 2"),
        ("Prepared by:,Accounts\n\n" + CLEAN, "above the data: row 1"),
        (TABLE.to_csv(), "saved index"),
    ],
)
def test_an_untidy_file_gives_the_clean_table_and_a_note(text, note):
    data = Dataset.from_table(read(text), "cost")
    assert data.table.to_numpy() == approx(TABLE.to_numpy())
    assert data.predictors == ("size",)
    assert note in " ".join(data.notes)


def test_the_decimal_mark_can_be_stated():
    text = "x;y\n1.234;2\n"
    assert [read(text, decimal=mark).at[2, "x"] for mark in ("point", "comma")] == [1.234, 1234]


def test_a_last_row_that_only_lacks_numbers_is_kept():
    assert list(read("name,x,y\nann,1,2\nbob,2,3\ncy,,\n")["name"]) == ["ann", "bob", "cy"]


def test_a_category_that_reads_like_a_total_is_kept():
    assert len(read("rating,y\naverage,1\ngood,2\naverage,3\n")) == 3


def test_truth_values_are_numbers_with_or_without_gaps():
    table = read("flag,y\nTRUE,1\n,2\nFALSE,3\nTRUE,4\n")
    assert Dataset.from_table(table, "y", drop_missing=True).X["flag"].tolist() == [1, 0, 1]


def test_a_last_column_without_a_name_does_not_hide_the_header():
    assert list(read("x,y,\n1,2,ok\n3,4,ok\n5,6,\n").columns) == ["x", "y", "column 3"]
    with pytest.raises(DataError, match="row 2 has more cells than the 2 in the header"):
        read("x,y\na,1,2\nb,3,4\n")


def test_repeated_names_take_the_heading_above_them():
    assert list(read("id,2019,,2020,\n,low,high,low,high\n1,2,3,4,5\n2,3,4,5,6\n").columns) == [
        *("id", "2019 low", "2019 high", "2020 low", "2020 high")
    ]


def test_a_workbook_with_a_title_dates_and_a_choice_of_sheet():
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame().to_excel(book, sheet_name="Empty")
        dated = TABLE.assign(day=pd.date_range("2020-01-01", periods=4))
        dated.to_excel(book, sheet_name="First", index=False, startrow=2, startcol=1)
        book.sheets["First"]["A1"], book.sheets["First"]["B9"] = "Costs", "Source: a survey"
        (2 * TABLE).to_excel(book, sheet_name="Second", index=False)
    data = Dataset.from_table(read_table("book.xlsx"), "cost")
    assert data.X.join(data.Y).to_numpy().tolist() == TABLE.to_numpy().tolist()
    assert list(data.table.index) == [4, 5, 6, 7]
    assert "Choose 'Second' with --sheet" in data.notes[0]
    for sheet in ("second", 3):
        assert read_table("book.xlsx", sheet=sheet).to_numpy() == approx(2 * TABLE.to_numpy())
    with pytest.raises(DataError, match="not one of the sheets"):
        read_table("book.xlsx", sheet="Q4")


@pytest.mark.parametrize("write", ["to_csv", "to_parquet", "to_excel"])
def test_every_format_comes_through_standard_input(write):
    getattr(TABLE, write)(content := io.BytesIO(), index=False)
    printed = command(
        "fit mlr - -y cost --radius 0.1 --missing 8 --drop-missing --json", input=content.getvalue()
    )
    expected = fit("mlr", TABLE[["size"]][:3], TABLE[["cost"]][:3], radius=0.1)
    assert json.loads(printed)["objective"] == approx(expected.objective)


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        *(("when", [form.format(day) for day in range(10, 18)], "dates") for form in (
            "2021-03-{}", "{}/03/2021", "{}.03.2021", "Mar {}, 2021", "{}-Mar-21",
            "202103{}", "{}:30", "20{}-Q1"
        )),
        *((name, range(44000, 44008), "dates") for name in ("OrderDate", "Day")),
        *((name, range(11, 19), "identifiers") for name in ("id", "customerID", "Zip code", "No.", "#")),
        ("place", [f"0{n}134" for n in range(8)], "identifiers"),
        ("name", list("abcdefgh"), "identifiers"),
        ("remarks", [""] * 8, "empty"),
    ],
)  # fmt: skip
def test_dates_and_identifiers_are_left_out_with_a_note(name, cells, kind):
    table = pd.DataFrame({"x": np.arange(8.0) ** 2, name: cells, "y": 1.5})
    data = Dataset.from_table(read(table.to_csv(index=False)), "y")
    assert data.predictors == ("x",)
    assert [note for note in data.notes if kind in note and repr(name) in note]


@pytest.mark.parametrize("name", ["year", "acid", "number of rooms", "NO", "paid"])
def test_quantities_are_not_taken_for_identifiers(name):
    assert Dataset.from_table(pd.DataFrame({name: [2001, 2002, 2002], "y": 1}), "y").predictors == (name,)


def test_a_named_identifier_and_a_named_date_are_used():
    table = read("id,day,y\n7,2020-01-01,1\n9,2020-01-03,2\n")
    assert Dataset.from_table(table, "y", ["id", "day"]).X.to_numpy().tolist() == [[7, 43831], [9, 43833]]


@pytest.fixture
def shops():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=40), "side": rng.choice(["north", "None", "east"], 40)})
    table["floor"] = rng.integers(3, size=40)
    return table.assign(
        y=table["x"] + 3 * (table["side"] == "north") + table["floor"] % 2 + rng.normal(size=40)
    )


def test_categories_fit_as_indicators_and_predict_alike(shops):
    shops.to_csv("shops.csv", index=False)
    command("fit mlr shops.csv -y y --categorical floor --cost side=2 --radius 0.1 -o fit.json")
    X = pd.get_dummies(shops.drop(columns="y"), columns=["side", "floor"], prefix_sep="=", dtype=float)
    expected = fit("mlr", X, shops[["y"]], radius=0.1, cost={name: 2 for name in X if "side" in name})
    assert droreg.load("fit.json").objective == approx(expected.objective)

    new = shops[::-1].head(2)
    new.assign(side=new["side"].str.upper() + " ").to_csv("new.csv", index=False)
    predicted = pd.read_csv(io.StringIO(command("predict fit.json new.csv")))
    assert predicted.to_numpy() == approx(expected.predict(X[::-1].head(2)), abs=1e-3)
    with pytest.raises(DataError, match="row 39: the fit has no category 'west'"):
        droreg.load("fit.json").predict(new.assign(side="west"))


def test_the_estimator_takes_categories(shops):
    X = shops.drop(columns="y").astype({"floor": "category"})
    estimator = droreg.DROLinearRegressor(cv=3).fit(X, shops["y"])
    assert (estimator.n_features_in_, len(estimator.coef_)) == (3, 7)
    assert estimator.score(X, shops["y"]) > 0.6
    assert len(droreg.DROConvexRegressor(radius=0.01).fit(X, shops["y"]).coef_) == 6


def test_an_export_with_categories_can_be_verified(shops):
    shops.to_csv("shops.csv", index=False)
    command("export mlr shops.csv -y y --categorical floor --norm 1 --radius 0.1 -o m.lp")
    highs = highspy.Highs()
    highs.readModel("m.lp"), highs.run(), highs.writeSolution("m.sol", 0)
    assert json.loads(command("verify m.lp m.sol shops.csv --json"))["status"] == "optimal"
