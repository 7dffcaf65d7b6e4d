"""Names that two rows or two columns share, columns with no name, and other files that were misread."""

import io
import json
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pytest import approx

import drodata
import droreg
from droreg.cli import main

LOAD, COST = [11, 14, 31, 40, 22, 9], [95, 73, 157, 177, 120, 61]
OTHER = [6, 5, 3, 8, 2, 7]


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(line):
    return CliRunner().invoke(main, line, catch_exceptions=False)


def write(top, *columns, separator=",", name="data.csv"):
    rows = (separator.join(map(str, row)) for row in zip(*columns, strict=True))
    Path(name).write_text("\n".join([top, *rows]) + "\n")


def assert_fits_cost_on_load(flags, model="mlr", **options):
    run = command(f"fit {model} {flags} --radius 0.1 --json -o fit.json")
    assert run.exit_code == 0, run.stderr
    expected = droreg.fit(model, LOAD, COST, radius=0.1, **options)
    assert json.loads(run.stdout)["objective"] == approx(expected.objective)
    return expected.predict(LOAD).ravel()


def predicted(flags):
    run = command(f"predict fit.json {flags}")
    assert run.exit_code == 0, run.stderr
    return pd.read_csv(io.StringIO(run.stdout))


@pytest.mark.parametrize(
    ("top", "row"),
    [
        (",Running,cost\nload,cost,share", 2),
        ("Peak,Running,Cost\nload,cost,share", 2),
        ("load,cost,share\n,total,of the\n,,cost", 1),
    ],
)
def test_two_rows_that_give_one_name_to_two_columns(top, row):
    write(top, LOAD, COST, OTHER)
    with pytest.raises(drodata.DataError, match=r"(?i)'cost' names column .* --header-row"):
        drodata.read_table("data.csv")
    assert_fits_cost_on_load(f"data.csv -y cost -x load --header-row {row}")


def test_new_rows_are_not_blocked_by_rival_names_that_they_do_not_need():
    write(",Running,cost\nload,cost,share", LOAD, COST, OTHER)
    expected = assert_fits_cost_on_load("data.csv -y cost -x load --header-row 2")
    assert predicted("data.csv")["cost"].tolist() == approx(expected)


def test_a_repeated_name_is_chosen_by_its_place():
    write(",Bid,Last,Bid,Last", range(6), COST, LOAD, OTHER, OTHER)
    assert "by its place, such as 'column 2'" in command("fit mlr data.csv -y Bid").stderr
    flags = "data.csv -y 'column 2' -x 'Column 3' --decreasing 'column 3' --cost 'column 3=2'"
    expected = assert_fits_cost_on_load(flags, "convex", decreasing=True, cost={"x": 2})
    table = predicted("data.csv --keep 'column 4'")
    assert table["Bid (column 2)"].tolist() == approx(expected)
    assert table.iloc[:, 0].tolist() == OTHER
    assert command("explain fit.json data.csv").exit_code == 0
    assert droreg.load("fit.json").predict(drodata.read_table("data.csv")).ravel() == approx(expected)

    write("Last,Last,Bid", LOAD, OTHER, COST, name="moved.csv")
    assert "'Last (column 3)' is not one of the columns" in command("predict fit.json moved.csv").stderr


def test_a_column_that_is_chosen_by_its_place_keeps_a_name_of_its_own():
    write("cost,other,load", COST, OTHER, LOAD)
    expected = assert_fits_cost_on_load(
        "data.csv -y 'column 1' -x 'column 3' --weights 'column 2'", weights=OTHER
    )
    write("load", LOAD)
    assert predicted("data.csv")["cost"].tolist() == approx(expected)


def test_places_are_those_of_a_table_that_was_rearranged():
    write(",a,b,c", range(6), LOAD, COST, OTHER)
    table = drodata.read_table("data.csv")
    assert drodata.Dataset.from_table(table, "column 2").responses == ("a",)
    assert drodata.Dataset.from_table(table[["c", "b", "a"]], "column 2").responses == ("b",)


def test_a_repeated_name_has_its_own_decimal_mark():
    write("x;x;y", ["1,5", "2,5"], ["1.5", "2.25"], [1, 2], separator=";")
    data = drodata.Dataset.from_table(drodata.read_table("data.csv"), "y", ["column 1", "column 2"])
    assert data.X.to_numpy().tolist() == [[1.5, 1.5], [2.5, 2.25]]
    assert [data.decimal_marks[name] for name in data.predictors] == ["comma", "point"]


@pytest.mark.parametrize("name", ["", "Unnamed: 2"])
@pytest.mark.parametrize("margin", [OTHER, ["", "check", "", "", "check", ""]])
def test_a_column_with_no_name_is_no_default_predictor(name, margin):
    write(f"load,cost,{name}", LOAD, COST, margin)
    assert_fits_cost_on_load("data.csv -y cost")
    assert "Not used, as unnamed" in str(droreg.load("fit.json"))


def test_but_it_can_be_chosen_and_is_a_default_where_none_has_a_name():
    write("other,cost,", OTHER, COST, LOAD)
    assert_fits_cost_on_load("data.csv -y cost -x 'column 3'")
    write("", COST, LOAD)
    assert_fits_cost_on_load("data.csv -y 'column 1' --header-row none")
    write("cost,column 2", COST, LOAD)
    assert_fits_cost_on_load("data.csv -y cost")


def test_stata_labels_that_repeat():
    table = pd.DataFrame(
        {"load": LOAD, "cost": COST, "answer": np.int8([1, 2, 3] * 2), "side": np.int8([0, 1] * 3)}
    )
    labels = {"answer": {1: "yes", 2: "no", 3: "no"}, "side": {0: "left", 1: "right"}}
    table.to_stata("data.dta", write_index=False, value_labels=labels)
    assert_fits_cost_on_load("data.dta -y cost -x load")
    data = drodata.Dataset.from_table(drodata.read_table("data.dta"), "cost")
    assert data.categories == {"answer": ("1", "2", "3"), "side": ("left", "right")}


@pytest.mark.parametrize("name", ["data.tar", "data.tgz", "data.csv.tar.gz", "data.tar.xz"])
def test_a_tar_archive_is_not_read_as_text(name):
    write("load,cost", LOAD, COST)
    with tarfile.open(name, {"r": "w", "z": "w:xz" if "xz" in name else "w:gz"}[name[-1]]) as archive:
        archive.add("data.csv")
    with pytest.raises(drodata.DataError, match="tar archive"):
        drodata.read_table(name)


@pytest.mark.parametrize(
    ("top", "separator"), [("load\tcost", "\t\t"), ("load\t cost", " "), ("load cost", "\t")]
)
def test_predict_splits_a_file_as_the_fit_did(top, separator):
    write(top, LOAD, COST, separator=separator)
    expected = assert_fits_cost_on_load("data.csv -y cost --separator space")
    assert predicted("data.csv")["cost"].tolist() == approx(expected)
    write("other, load", OTHER, LOAD)
    assert predicted("data.csv")["cost"].tolist() == approx(expected)


@pytest.mark.parametrize("line", ["----------", "-,-,-", "--,,", "—,—,—"])
def test_a_row_of_dashes_is_named(line):
    write("load,cost", LOAD, COST)
    assert_fits_cost_on_load("data.csv -y cost")
    write(f"other,load,cost\n{line}", OTHER, LOAD, COST)
    for refused in ("fit mlr data.csv -y cost -x load", "predict fit.json data.csv"):
        assert "Row 2 is a line of dashes" in command(refused).stderr
    assert_fits_cost_on_load(f"data.csv -y cost -x load --missing='{line.split(',')[0]}' --drop-missing")


def test_a_first_row_that_is_the_sum_in_some_columns_is_not_dropped():
    write("a,y", np.pi * np.array([-2, -1, 0, 1, -1, 1, -1, -1]), np.sin(np.arange(1.0, 9)))
    with pytest.raises(drodata.DataError, match="row 2 may summarise"):
        drodata.read_table("data.csv")
    assert len(drodata.read_table("data.csv", last_row=9)) == 8
