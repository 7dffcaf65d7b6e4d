"""`droreg predict` writes one row for each data row, and reads a file as the fit read its own."""

import csv
import io
import json
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from pytest import approx

from droreg.cli import main
from paths import SAVED
from samples import fit

FITTED = "x,z,y\n1,0,2\n0,1,1\n2,5,9\n4,1,9\n7,3,17\n"  # y = 2x + z


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def droreg(command, succeeds=True):
    run = CliRunner().invoke(main, command, catch_exceptions=False)
    assert (run.exit_code == 0) == succeeds, run.output
    return run.stdout if succeeds else run.stderr


def fit_to(text=FITTED, flags=""):
    Path("fitted.csv").write_text(text)
    droreg(f"fit mlr fitted.csv -y y --radius 0 -o fit.json {flags}")


def output(text, flags=""):
    Path("new.csv").write_text(text)
    return list(csv.reader(io.StringIO(droreg(f"predict fit.json new.csv {flags}"))))


def predictions(arguments):
    rows = csv.DictReader(io.StringIO(droreg(f"predict fit.json {arguments}")))
    return [round(float(row["y"]), 6) if row["y"] else None for row in rows]


def predicted(text, flags=""):
    Path("new.csv").write_text(text)
    return predictions(f"new.csv {flags}")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x,z\n1,1\n,\n3,1\n", [3, None, 7]),
        ("x,z\n,\n3,1\n,\n", [None, 7, None]),
        ("x,z\n1,1\n\n3,1\n\n\n", [3, 7]),
        ("x,z\nNA,NA\n", [None]),
        ("x,z\n(1),(2)\n1,2\n", [-4, 4]),
        ("case,x,z\n,2019,2020\nb,1,2\n", [6058, 4]),
        ("case,x,z\nlow,1,1\nhigh,3,1\naverage,2,1\n", [3, 7, 5]),
        ("case,x,z\na,11,3\nb,25,4\nc,47,9\nTotal,83,16\n", [25, 54, 103, 182]),
        ("case,x,z\nbase,,\na,1,1\na,1,1\nSee note: later,,\n", [None, 3, 3, None]),
        ("Scenarios,for 2030\n\nz,x\n(kg),(m)\n1,2\n", [5]),
    ],
)
def test_one_row_for_each_data_row(text, expected):
    fit_to()
    assert predicted(text, "--skip-missing") == expected
    if None in expected:
        assert "--skip-missing" in droreg("predict fit.json new.csv", succeeds=False)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x\n1\n\n3\n\n", [2, None, 6]),
        ('x\n\n1\n""\n', [None, 2, None]),
        ("x\n1,5\n2,5\n", [3, 5]),
        ("New sizes\nx\n1\n", [2]),
    ],
)
def test_a_file_of_one_column(text, expected):
    fit_to("x,y\n1,2\n2,4\n5,10\n")
    assert predicted(text, "--skip-missing") == expected


def test_a_first_row_of_words_is_data_unless_the_fits_file_had_it():
    fit_to()
    Path("new.csv").write_text("x,z\nacres,people\n1,1\n")
    assert "row 2: 'acres' is not a number" in droreg("predict fit.json new.csv", succeeds=False)
    fit_to(FITTED.replace("y\n", "y\nacres,people,crowns\n"))
    assert predictions("new.csv") == [3]


def test_a_number_for_a_date_must_be_a_date_or_a_count_of_days():
    fit_to("sold,y\n2021-03-01,1\n2021-03-11,11\n2021-03-21,21\n", "-x sold")
    assert predicted("sold\n2021-03-15\n20210315\n44270\n") == approx([15, 15, 15], abs=1e-3)
    for number in (2021, 202103, 1615766400):
        Path("new.csv").write_text(f"sold\n{number}\n")
        assert f"row 2: {number} is not a date" in droreg("predict fit.json new.csv", succeeds=False)


def test_a_file_of_categories_alone():
    fit_to("side,y\nfar north,1\nfar north,1\nkg,2\nkg,2\n")
    assert predicted("Plans\nside\nkg\nfar north\nFAR NORTH\n") == [2, 1, 1]


def test_rows_of_workbooks_and_parquet():
    fit_to()
    new = pd.DataFrame({"x": [1, None, 3], "z": [1, None, 1]}, index=pd.Index(list("aab"), name="site"))
    new.to_excel("new.xlsx", index=False)
    new.to_parquet("new.parquet")
    for name in ("new.xlsx", "new.parquet"):
        assert predictions(f"{name} --skip-missing") == [3, None, 7]
    printed = droreg("predict fit.json new.parquet --skip-missing --keep site")
    assert [line[0] for line in printed.splitlines()] == list("saab")


def test_kept_columns_are_copied_as_written():
    fit_to()
    text = 'zip,x,z,note,y\n007,1.50,1,=1+1,NA\n010,-2,1,"a,\nb",1e3\n'
    rows = output(text, "--keep note --keep ZIP --keep x --keep y")
    assert [row[:-1] for row in rows] == [
        ["note", "zip", "x", "y (given)"],
        ["'=1+1", "007", "1.50", "NA"],
        ["a,\nb", "010", "-2", "1e3"],
    ]
    assert [float(row[-1]) for row in rows[1:]] == approx([4, -3])
    assert "'site' is not one of" in droreg("predict fit.json new.csv --keep site", succeeds=False)


def test_a_stated_decimal_mark_carries_over():
    fit_to('x,y\n"1,000",2\n"2,500",5\n"4,250","8,500"\n', "--decimal comma")
    assert predictions("fitted.csv") == [2, 5, 8.5]
    assert predictions("fitted.csv --decimal point") == [2000, 5000, 8500]


def test_inferred_marks_carry_over_unless_the_cells_prove_others():
    fit_to(FITTED.replace(",", "\t").replace("\n7\t3\t17", "\n7,5\t3\t18"))
    assert predicted("x\tz\n1,234\t1.000\n") == [1002.468]
    assert predicted("x\tz\n1.234\t0\n2.5\t0\n") == [2.468, 5]
    assert predicted("x\tz\n1.234\t0.5\n") == [2.968]


def test_marks_carry_over_column_by_column():
    fit_to("x;z;y\n1,5;0.5;3,5\n0;1;1\n2;5;9\n4;1;9\n")
    assert predicted("x;z\n1,234;1,234\n") == [1236.468]


def test_the_sheet_carries_over_and_blocks_no_other_file():
    table = pd.read_csv(io.StringIO(FITTED))
    with pd.ExcelWriter("book.xlsx") as book:
        (3 * table).to_excel(book, sheet_name="old", index=False)
        table.to_excel(book, sheet_name="new", index=False)
    table.to_excel("other.xlsx", index=False)
    droreg("fit mlr book.xlsx -y y --radius 0 --sheet new -o fit.json")
    assert predictions("book.xlsx") == predictions("other.xlsx") == predicted(FITTED) == [2, 1, 9, 9, 17]
    assert predictions("book.xlsx --sheet old") == [6, 3, 27, 27, 51]


def test_options_that_pick_rows_carry_over_to_explain_and_not_to_predict():
    text = f"a~b~c\n{FITTED}9,,1\n1,1,50\n".replace(",", "~")
    fit_to(text, "--separator '~' --header-row 2 --last-row 8 --drop-missing")
    assert predicted(FITTED + "0,0,0\n" * 4) == [2, 1, 9, 9, 17, 0, 0, 0, 0]
    assert predictions("fitted.csv --skip-missing") == [2, 1, 9, 9, 17, None, 3]
    assert predictions("fitted.csv --last-row 4") == [2, 1]
    assert json.loads(droreg("explain fit.json fitted.csv --json"))["stress"]


def test_a_fit_saved_from_python_predicts():
    table = pd.read_csv(io.StringIO(FITTED))
    fit("mlr", table[["x", "z"]], table[["y"]], radius=0).save("fit.json")
    assert predicted("z;x\n1;1,5\n;\n", "--skip-missing") == [4, None]


def test_codes_that_differ_in_case_predict_apart():
    fit_to("gene,y\n" + "AA,1\nAa,2\naa,4\n" * 2)
    assert predicted("gene\naa\nAa\nAA\n") == [4, 2, 1]
    Path("new.csv").write_text("gene\naA\n")
    assert "no category 'aA'" in droreg("predict fit.json new.csv", succeeds=False)


def test_an_older_fit_matches_levels_whatever_their_case():
    """It holds an exact fit of 2x, plus 3 in the north."""
    saved = (SAVED / "v2-categories.json").read_text()
    Path("fit.json").write_text(saved.replace("north", "N").replace("south", "S"))
    assert predicted("x,side\n1,n\n1,s\n1,N\n") == [5, 2, 5]


def test_an_older_fit_reads_its_data_again_with_its_levels_merged():
    fit_to("sex,x,y\nM,1,5\nM,2,7\nM,4,11\nF,1,2\nF,3,6\n")
    saved = json.loads(Path("fit.json").read_text())
    for part in ("fit", "reading"):
        del saved[part]["exact_codes"]
    Path("fit.json").write_text(json.dumps(saved))
    expected = droreg("explain fit.json fitted.csv --json")
    Path("fitted.csv").write_text(Path("fitted.csv").read_text().replace("M,4", "m,4"))
    assert droreg("explain fit.json fitted.csv --json") == expected
