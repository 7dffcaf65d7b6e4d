"""Headers, footers, separators and decimal marks: each file gives the clean table, or names its doubt."""

import bz2
import gzip
import lzma
import re
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner

from benchmarks import reading
from drodata import DataError, Dataset, read_table
from droreg import InputError
from droreg.cli.data import read_dataset
from droreg.formulations.limits import check_coefficients
from droreg.studies.study import Instance

FARMS = pd.DataFrame(
    {
        "farm": [f"F{letter}" for letter in "ABCDEFGHIJKL"],
        "load": [11, 14, 31, 40, 44, 48, 56, 57, 66, 68, 85, 88],
        "staff": [6, 5, 3, 8, 10, 7, 11, 12, 2, 4, 1, 9],
        "cost": [95.5, 73.1, 157.2, 177.9, 208.4, 188.3, 227.7, 251.6, 232.2, 235.8, 293.1, 327.4],
    }
)
NUMBERS = FARMS.drop(columns="farm")
CLEAN = FARMS.to_csv(index=False)
HEADER, *LINES = CLEAN.splitlines(keepends=True)
BODY = "".join(LINES)
TOTALS = "608,78,2468.2\n"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(text, **options):
    Path("data").write_text(text, encoding="utf-8")
    return read_table("data", **options)


def assert_is_clean(table):
    data = Dataset.from_table(table, "cost")
    assert data.X.join(data.Y).to_dict("list") == NUMBERS.to_dict("list")


def with_subtotals(label, statistic="sum"):
    lines = [HEADER]
    for start in (0, 4, 8):
        summary = NUMBERS[start : start + 4].agg(statistic).round(2)
        lines += [*LINES[start : start + 4], f"{label.format(start)},{','.join(map(str, summary))}\n"]
    return "".join(lines)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


@pytest.mark.parametrize(
    "text",
    [
        *(f"{CLEAN}{label},{TOTALS}" for label in ("Total (12 farms)", "Kokku", "All", "", "合计")),
        CLEAN + "Promedio,50.7,6.5,205.7\n",
        CLEAN + "Keskmine,50.67,6.50,205.68\n",
        CLEAN + "Average,51,7,206\n",
        CLEAN + "Total,608,6.5,2468.2\n",
        CLEAN + "Total,609,78,2468.4\n",
        CLEAN + "Total,608,,2468.2\n",
        CLEAN + "Keskmine,51,7,206\n",
        CLEAN + f"Keskmine,50.7,6.5,205.7\nKokku,{TOTALS}",
        f"{HEADER}Total,{TOTALS}{BODY}Mean,50.7,6.5,205.7\n",
        with_subtotals("Piirkond {}").replace(HEADER, f"{HEADER}World,{TOTALS}"),
        CLEAN + f"\nSource: a survey\nTotal,{TOTALS}",
        CLEAN + f"Total,{TOTALS}\n1) Revised in 2020\nSource: survey, 2019\n",
        f"{HEADER}World,{TOTALS}{BODY}",
        NUMBERS.to_csv(index=False) + TOTALS,
        NUMBERS.to_csv(index=False) + "Summe,78,2468.2\n",
        f"{HEADER}Average,50.7,6.5,205.7\n{BODY}",
        with_subtotals("Subtotal"),
        with_subtotals("Keskmine", "mean"),
        with_subtotals("Region {}"),
        with_subtotals("", "mean"),
        with_subtotals("Region {} total") + f"Grand total,{TOTALS}",
        with_subtotals("Piirkond {}") + f"Kokku,{TOTALS}",
    ],
)
def test_summaries_are_known_by_their_values(text):
    table = read(text)
    assert_is_clean(table)
    assert "summaries" in " ".join(table.attrs["notes"])


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("Total,700,90,3000\n", "row 14 is labelled 'Total'.*--last-row 13.*--last-row 14"),
        ("Moyenne,20,3,100\n", "row 14 is labelled 'Moyenne'"),
        ("Weighted average,60.2,6.1,230.5\n", "row 14 is labelled 'Weighted average'"),
        ("TOTAL FARMS,700,90,3000\nMean of all,1,2,3\n", "row 14 is labelled.*--last-row 13"),
        (CLEAN, "row 14 has names.*--last-row 13"),
        ("\nfarm,2018,2019,2020\nFA,3,4,5\nFB,4,5,7\n", "row 15 has names.*--last-row 13"),
        ("\nfarm,load,staff,cost,more\n" + BODY.replace("\n", ",1\n") * 2, "--last-row 13.*--header-row 15"),
        ("Median,52,6.5,218.05\n", "row 14 is labelled 'Median'"),
        (f"Total,{TOTALS}Median,52,6.5,218.05\n", "row 15 is labelled 'Median'.*--last-row 13"),
        ("Min,11,1,73.1\nMax,88,12,327.4\nSD,24.6,3.6,73.7\nN,12,12,12\n", "row 14 is labelled.*15, 16"),
        ("Total,,,2468.2\n", "row 14 is labelled 'Total'"),
        ("Kokku,608,81,2468.2\n", "row 14 may summarise.*--last-row 13"),
        ("FM,17,2,2468.2\n", "row 14 may summarise.*--last-row 13"),
        ("\nFA,300,70,999\nFB,280,75,950\n", "row 15 follows an empty row.*--last-row 13.*--last-row 16"),
        ("\nAnnual\n" + HEADER + "FA,300,70,999\n", "row 16 has names.*--last-row 13"),
    ],
)
def test_a_last_row_in_doubt_is_refused_until_the_last_row_is_given(extra, message):
    with pytest.raises(DataError, match=message):
        read(CLEAN + extra)
    assert_is_clean(read(CLEAN + extra, last_row=13))


@pytest.mark.parametrize(
    ("text", "row", "count"),
    [
        (f"{HEADER}Average,3,4,5\n{BODY}", 2, 13),
        (f"{HEADER}World,608,3,2468.2\n{BODY}", 2, 13),
        (f"{HEADER}Average,3,4,5\n{BODY}Total,1,2,3\n\nSource: a survey\n", 2, 13),
        (CLEAN.replace("FA", "Farm total") + f"Kokku,{TOTALS}", 2, 12),
        (CLEAN.replace("FE", "Mean") + f"\nSource: a survey\nTotal,{TOTALS}", 6, 12),
        (CLEAN.replace("FE", "North total") + f"Total,{TOTALS}", 6, 12),
        (with_subtotals("Region {}").replace(",96.0,22.0,", ",96,3,"), 6, 13),
    ],
)
def test_a_first_row_or_subtotal_in_doubt_can_be_read_as_data(text, row, count):
    with pytest.raises(DataError, match=f"row {row} ") as refusal:
        read(text)
    table = read(text, last_row=int(re.search(r"(\d+) if it is data", str(refusal.value))[1]))
    assert (row in table.index, len(table)) == (True, count)
    assert f"like summaries of other rows: row {row}." in " ".join(table.attrs["notes"])


def test_only_the_used_columns_must_add_up():
    numbered = f"{NUMBERS.assign(id=range(12)).to_csv()}12,608,78,2468.2,12\n"
    assert_is_clean(read(numbered))
    Path("data").write_text(f"{CLEAN}Total,608,3,2468.2\n")
    assert len(read_dataset("data", {"responses": ["cost"], "predictors": ["column 2"]})) == 12
    with pytest.raises(DataError, match="row 14 is labelled"):
        read_dataset("data", {"responses": ["cost"], "predictors": ["load", "Staff"]})


def test_rows_like_the_others_are_read_past_an_empty_row_with_a_note():
    table = read(HEADER + "".join(LINES[::2]) + "\n" + "".join(LINES[1::2]))
    assert sorted(table["load"]) == FARMS["load"].tolist()
    assert table.attrs["notes"] == ("Read on past an empty row. To stop there, use --last-row 7.",)


def test_a_number_like_a_year_after_an_empty_row_is_data():
    assert read("name,cost\na,500\nb,70\n\nc,1950\nd,31\ne,88\n")["cost"].tolist() == [500, 70, 1950, 31, 88]


def test_the_row_given_as_the_last_is_data():
    assert read(CLEAN + "Total,700,90,3000\n", last_row=14)["load"].iloc[-1] == 700
    assert read(f"{CLEAN}FM,{TOTALS}", last_row=14)["load"].iloc[-1] == 608


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1,2\n2,4\n3,6\n",
        "x,y\n10,100\n20,200\n30,300\n60,600\n",
        "x,y\n1,1\n2,2\n4,3\n8,4\n16,5\n",
        "a,b,y\n-1,-1,3.1\n1,-1,4.7\n-1,1,5.2\n1,1,9.9\n0,0,6.1\n",
        "x,y\n1.25,10.5\n2.75,21.25\n3.5,33.75\n7.25,48.5\n7.25,48.5\n",
        "kind,y\ntotal,5\npartial,3\ntotal,6\ntotal,8\npartial,2\ntotal,4\n",
        CLEAN.replace("FC", "Total Foods").replace("FL", "Summit"),
        CLEAN + "FM,51,7,140.2\n",
        CLEAN + "Keskmine,50.7,12,205.7\n",
        CLEAN + "Kokku,650,81,2600\n",
        HEADER + "".join(2 * line for line in LINES),
        CLEAN + "Typical,52,6.5,218\n",
        CLEAN.replace("FA", "SD").replace("FD", "Max"),
        "x,y\n" + "".join(f"{2**n},{2 ** (n + 1)}\n" for n in range(10)),
        "city,x,y\nOslo,1,2\nNew York,5,9\nBergen,2,1\nRome,4,7\nBern,3,5\n",
        CLEAN + "(other),33,,140.2\n",
        CLEAN + "FM,88,3,327.4\n",
        CLEAN + "FM,17,2,205.683333\n",
        "name,x,y\na,1,0\nb,1,0\nAll Saints,1,0\nc,0,1\nd,1,1\n",
        ",a,b,y\n0,1,2,3\n1,1,2,3\n2,1,2,3\n",
        "kg,EUR\n2000,2001\n35,90\n41,70\n",
        CLEAN + "Bosnia and Herzegovina,33,,\n",
    ],
)
def test_data_that_looks_a_little_like_a_summary_is_kept(text):
    assert len(read(text)) == text.count("\n") - 1


@pytest.mark.parametrize(
    "text",
    [
        NUMBERS.to_string(index=False),
        "Costs of all the farms in 2020\n" + FARMS.to_string(index=False) + "\n\nSource: survey of 2019\n",
        "# " + NUMBERS.to_csv(index=False, sep=" "),
        NUMBERS.to_string(),
        *(NUMBERS.to_csv(sep=sep, index_label=False, quoting=2) for sep in " \t"),
        NUMBERS.set_axis(FARMS["farm"]).to_csv(index_label=False, quoting=2),
        NUMBERS.set_axis(FARMS["farm"]).to_csv(index_label=False, sep="\t"),
        FARMS.assign(farm=FARMS["farm"] + " 12").to_csv(index=False, sep="\t"),
        CLEAN.replace("FL", "2;3;4;5;6"),
        CLEAN.replace("FD", "Old Mill Lane").replace("FE", "12 Mill 3").replace("FF", "14 Mill 5"),
        CLEAN.replace("\nF", "\nA|B|C|D|"),
        HEADER + ",,(people),\n" + BODY,
        HEADER + ",-,-,$\n" + BODY,
        HEADER + "Unit,1000 t,people,EUR\n" + BODY,
        HEADER + "(1),(2),(3),(4)\n" + BODY,
        HEADER + "1,2,3,4\n" + BODY,
        "farm,,staff,\n,load,,cost\n" + BODY,
        ",load,staff,cost\nfarm,,,\n" + BODY,
        ",Inputs,,Output\n" + CLEAN,
        "farm,Inputs,,cost\n,load,staff,\n" + BODY,
        "Author,Accounts\n" + NUMBERS.to_csv(),
        "Year,2020\nRows,12\n" + CLEAN,
        "Quotes at 10:00,Bid,105.1,Ask\n" + CLEAN,
        "| " + (HEADER + "---,---,---,---\n" + BODY).replace(",", " | ").replace("\n", " |\n| ")[:-2],
    ],
)
def test_layouts_that_allow_one_reading(text):
    assert_is_clean(read(text))


@pytest.mark.parametrize(
    "names", ["2018,2019,2020", "2010,2015,2021", "0,1,2", "2019e,2020f,2021f", "2020-01,2020-02,2020-03"]
)
def test_years_and_counts_can_be_names(names):
    table = read(f"Yields\nfarm,{names}\n{BODY}")
    assert list(table.columns) == ["farm", *names.split(",")]
    assert table.iloc[:, 1:].to_numpy().tolist() == NUMBERS.to_numpy().tolist()


@pytest.mark.parametrize("title", ["", "Costs\n\n"])
@pytest.mark.parametrize("first", ["FA,11,6,95.5", "FA,11,?,95.5", "FA,2001,6,95.5", "FA,11,oops,95.5"])
def test_a_first_row_of_data_never_becomes_the_header(title, first):
    with pytest.raises(DataError, match="--header-row none"):
        read(f"{title}{first}\n{''.join(LINES[1:])}")


def test_the_layout_can_be_stated():
    assert read(BODY, header_row="none")["column 4"].tolist() == FARMS["cost"].tolist()
    assert list(read(BODY, header_row=1).columns) == ["FA", "11", "6", "95.5"]
    assert_is_clean(read("a,b\n1,2\n3,4\n\n" + CLEAN, header_row=5))
    assert_is_clean(read(CLEAN.replace(",", "~"), separator="~"))
    assert_is_clean(read(CLEAN.replace(",", "\t\t").replace("\t", " \t"), separator="space"))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (HEADER + "FZ,n.a.,-,?\n" + BODY, {}, "row 2: '-|row 2: 'n.a."),
        (HEADER + "FZ,,,\n" + BODY, {}, "row 2: the value is missing"),
        (HEADER + ",2019,2019,2020\n" + BODY, {}, "--header-row 2"),
        (CLEAN.replace("FB", '"').replace("FE", '"'), {}, "row 3 opens a quotation mark"),
        (CLEAN.replace(",", " ").replace(" 31 ", " "), {}, "row 4 has fewer cells"),
        (CLEAN.replace("FB", '"FB'), {}, "row 3 opens a quotation mark that is never closed"),
        (CLEAN.replace("FE", "North total"), {}, "row 6 is labelled 'North total'"),
        (CLEAN + "FM,about 12,3,20\n", {}, "row 14: 'about 12' is not a number"),
        (CLEAN, {"header_row": 0}, "header row must be"),
        (CLEAN, {"header_row": 40}, "row 40 cannot be the header"),
        (CLEAN, {"last_row": 1}, "no rows"),
        (CLEAN, {"separator": "::"}, "separator must be one"),
    ],
)
def test_layouts_that_are_refused(text, options, message):
    with pytest.raises(DataError, match=message):
        Dataset.from_table(read(text, **options), "cost")


@pytest.mark.parametrize(("separator", "other"), [(",", '"1,2"'), ("\t", "1,2"), ("|", "2,50"), (" ", "1,2")])
def test_an_unused_column_does_not_change_a_number(separator, other):
    table = read(f"price_other_y\n6.966_{other}_1\n1.548_{other}_2\n".replace("_", separator))
    assert Dataset.from_table(table, "y", "price").X["price"].tolist() == [6.966, 1.548]


@pytest.mark.parametrize("separator", ";\t")
def test_the_columns_in_use_settle_a_decimal_mark(separator):
    table = read("x_version_odd_y\n1.234_1.2_1,234_2,5\n987_3.10_5.678_3\n".replace("_", separator))
    assert Dataset.from_table(table, "y", "x").X["x"].tolist() == [1234, 987]
    with pytest.raises(DataError, match=r"'x', row 2: '1.234' is ambiguous.*--decimal"):
        Dataset.from_table(table, "y", ["x", "version"])


def test_only_an_unused_column_is_no_evidence():
    table = read("x;other;y\n1.234;2,5;1\n2.345;3,5;2\n")
    with pytest.raises(DataError, match="ambiguous"):
        Dataset.from_table(table, "y", "x")


def test_evidence_far_down_a_column_counts():
    table = read("x;y\n" + "1,234;1\n" * 1500 + "1,234.5;2\n")
    assert table["x"].iloc[[0, -1]].tolist() == [1234, 1234.5]


def test_a_column_that_is_mostly_empty_is_still_split_off():
    table = read("a,b\n219,157\n235,\n220,\n238,\n")
    assert table.fillna(0).to_dict("list") == {"a": [219, 235, 220, 238], "b": [157, 0, 0, 0]}


def test_a_remark_in_an_unused_column_is_no_label():
    table = read(FARMS.assign(remark=[""] * 11 + ["Total"]).to_csv(index=False))
    assert table["load"].tolist() == FARMS["load"].tolist()


def test_unused_columns_do_not_block():
    twice = pd.concat([FARMS, FARMS["farm"], FARMS["staff"]], axis="columns").to_csv(index=False)
    assert Dataset.from_table(read(twice), "cost", "load").X["load"].tolist() == FARMS["load"].tolist()
    with pytest.raises(DataError, match="Two columns are called 'staff'"):
        Dataset.from_table(read(twice), "cost")
    FARMS.assign(tags=[[1, 2]] * 12, more=[{"a": 1}] * 12).to_parquet("data.parquet")
    assert_is_clean(read_table("data.parquet", ["-200"]))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize(("sign", "name"), [("£", "Å"), ("€", "½"), ("¥", "größe")])
def test_signs_and_letters_are_decoded(encoding, sign, name):
    Path("data").write_bytes(
        (f"{name},y\n" + "".join(f"{n},{sign}{7 * n}\n" for n in range(200))).encode(encoding)
    )
    assert read_table("data").to_dict("list") == {name: list(range(200)), "y": list(range(0, 1400, 7))}


def test_packed_files_and_stata():
    for suffix, module in {"gz": gzip, "bz2": bz2, "xz": lzma}.items():
        Path(f"data.csv.{suffix}").write_bytes(module.compress(CLEAN.encode()))
    FARMS.to_stata("data.dta")
    with zipfile.ZipFile("data.ZIP", "w") as archive:
        archive.write("data.dta")
    for name in ("csv.gz", "csv.bz2", "csv.xz", "dta", "ZIP"):
        assert_is_clean(read_table(f"data.{name}"))

    with zipfile.ZipFile("data.ZIP", "a") as archive:
        archive.writestr("other.csv", CLEAN)
    with pytest.raises(DataError, match="must hold one file"):
        read_table("data.ZIP")
    for name, message in (("bad.gz", "cannot be unpacked"), ("bad.dta", "Stata file cannot be read")):
        Path(name).write_text("<stata_dta>")
        with pytest.raises(DataError, match=message):
            read_table(name)


def test_a_workbook_keeps_its_types_and_fills_merged_cells():
    rows = [["north", 1.234, "1,5"], [None, 0.1 + 0.7, "2,5"], ["south", 2.5, "3"], [None, 1e-7, "4"]]
    book = workbook(Data=[["Costs"], ["side", "x", "y"], *rows, ["Source: a survey"]])
    for cells in ("A1:C1", "A3:A4", "A5:A6", "A7:C7"):
        book["Data"].merge_cells(cells)
    book.save("book.xlsx")
    assert read_table("book.xlsx").to_dict("list") == {
        "side": ["north", "north", "south", "south"],
        "x": [1.234, 0.1 + 0.7, 2.5, 1e-7],
        "y": [1.5, 2.5, 3, 4],
    }


def test_a_header_merged_over_two_rows():
    rows = [["farm", "Inputs", None, "cost"], [None, "load", "staff", None], *FARMS.to_numpy().tolist()]
    book = workbook(Data=rows)
    for cells in ("A1:A2", "B1:C1", "D1:D2"):
        book["Data"].merge_cells(cells)
    book.save("book.xlsx")
    assert_is_clean(read_table("book.xlsx"))


def test_a_page_of_notes_is_passed_over():
    notes = [["About these figures"], ["Year", 2020], ["Contact", "Accounts"]]
    workbook(Notes=notes, Data=[list(FARMS), *FARMS.to_numpy().tolist()]).save("book.xlsx")
    assert_is_clean(read_table("book.xlsx"))
    with pytest.raises(DataError, match=r"'price' is not one.*Choose 'Notes' with --sheet"):
        Dataset.from_table(read_table("book.xlsx"), "price")


def test_a_name_below_the_header_names_a_column_of_categories():
    body = FARMS.assign(farm=np.repeat(["north", "south", "west"], 4)).to_csv(index=False, header=False)
    assert list(read(f"Size class,load,staff,cost\nregion,,,\n{body}").columns) == ["region", *NUMBERS]


def test_a_column_of_categories_is_no_evidence_of_a_decimal_mark():
    table = read("price\tlanes\ty\n6.966\t1,2\t1\n1.548\t2,3\t2\n")
    assert Dataset.from_table(table, "y", categorical="lanes").X["price"].tolist() == [6.966, 1.548]


def test_a_study_takes_the_options_of_a_layout():
    Path("data").write_text(f"a~b~c~d\n{CLEAN}Total,1,2,3\n".replace(",", "~"))
    instance = Instance(data="data", responses="cost", separator="~", header_row=2, last_row=14)
    [(_, data)] = instance.datasets(Path())
    assert_is_clean(data.table)


def test_too_many_levels_are_refused_before_they_are_spelt_out():
    table = pd.DataFrame({f"c{at}": [f"level {row % 1000}" for row in range(2000)] for at in range(21)})
    with pytest.raises(InputError, match="limited to 20,000 coefficients, and this has 21,000"):
        Dataset.from_table(table.assign(y=1), "y", check_size=check_coefficients)


def test_the_benchmark_runs():
    printed = CliRunner().invoke(reading.main, "--quick", catch_exceptions=False).output
    assert [line.split(" | ")[1] for line in printed.splitlines()[2:]] == ["200", "20", "20"]
