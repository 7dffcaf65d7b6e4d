"""Random tables in random dialects read back exactly, or are refused."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

from drodata import DataError, Dataset, read_table

# A separator, a decimal mark and a thousands separator. None goes against the customary marks.
DIALECTS = [
    (",", ".", ""), (",", ".", ","), (";", ",", ""), (";", ",", "."), (";", ",", " "), (";", ".", ""),
    (";", ".", "'"), ("\t", ".", ""), ("\t", ",", ""), ("\t", ".", ","), ("|", ".", ""), (" ", ".", ""),
    (" ", ",", ""),
]  # fmt: skip
TITLES = [
    [["Costs by farm"]],
    [["Survey of 2021, second wave"], []],
    [["Prepared by:", "Accounts"], ["Exported:", "2021-03-04"], []],
    [["Table 3; costs | loads"], ["All figures are provisional"]],
]
FOOTNOTES = [
    [[], ["Source: farm survey, 2019"]],
    [["* provisional"]],
    [[], ["Notes"], ["Figures may not add up"]],
    [["Quelle: Statistisches Amt"], ["Stand: 31.12.2020"]],
]
SUMMARIES = [("Total", np.sum), ("Kokku", np.sum), ("", np.sum), ("Mean", np.mean), ("Átlag", np.mean)]
UNUSED_CELLS = [
    ["1,2", "2,3", "1,3"],
    ["1.2", "3.10", "2.0"],
    ["Action|Drama", "War|Comedy|Drama"],
    ["rooms 2;3;4", "ok", ""],
    ['a 5" pipe', "total loss", "seen, twice", "café"],
    ["1,234", "5.678", "n.a."],
]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_column(rng, rows):
    """Return numbers, and how many decimals they have."""
    places = int(rng.integers(4))
    return pick(
        rng,
        [
            (rng.integers(2, size=rows), 0),
            (rng.integers(1, 6, size=rows), 0),
            (rng.normal(size=rows).round(places), places),
            (rng.uniform(1, 500, rows).round(places), places),
            (rng.lognormal(7, 1.5, rows).round(places), places),
        ],
    )


def random_file(rng):
    """Return the bytes of a file, and the columns of numbers that it holds."""
    separator, decimal, thousands = pick(rng, DIALECTS)
    marks = str.maketrans({",": thousands, ".": decimal})
    size = int(rng.integers(6, 40))
    columns = {"cost": (rng.uniform(50, 900, size).round(2), 2), "load": (rng.integers(5, 3000, size), 0)}
    columns |= {f"x{at}": random_column(rng, size) for at in range(rng.integers(4))}

    def spelt(number, places):
        return f"{number:,.{places}f}".translate(marks)

    cells = {name: [spelt(value, places) for value in values] for name, (values, places) in columns.items()}
    for at in range(rng.integers(3)):
        cells[f"note{at}"] = rng.choice(pick(rng, UNUSED_CELLS), size).tolist()
    names = rng.permutation(list(cells)).tolist()
    if has_labels := rng.random() < 0.6:
        cells["farm"] = [f"Farm {row}" for row in range(size)]
        names.insert(0, "farm")

    rows = [names, *zip(*(cells[name] for name in names), strict=True)]
    if rng.random() < 0.2:
        rows.insert(1, ["(kg)" if name in columns else "" for name in names])
    if rng.random() < 0.3:
        label, statistic = pick(rng, SUMMARIES if has_labels else SUMMARIES[2:3])
        extra = 2 * (statistic is np.mean)
        summary = {name: spelt(statistic(v), places + extra) for name, (v, places) in columns.items()}
        rows.append([(summary | {"farm": label}).get(name, "") for name in names])
    text = io.StringIO()
    ending = pick(rng, ["\n", "\r\n"])
    quoting = pick(rng, [csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)

    def write_prose(choices):
        is_padded = separator != " " and rng.random() < 0.5
        for row in pick(rng, choices) if rng.random() < 0.4 else ():
            if is_padded:
                writer.writerow(row + [""] * (len(names) - len(row)))
            else:
                text.write(separator.join(row) + ending)

    write_prose(TITLES)
    writer.writerows([[cell or "NA" for cell in row] for row in rows] if separator == " " else rows)
    write_prose(FOOTNOTES)
    content = text.getvalue().encode(pick(rng, ["utf-8", "utf-8-sig", "cp1252", "utf-16"]))
    return content, pd.DataFrame({name: values for name, (values, _) in columns.items()}, dtype=float)


def is_read(path, seed):
    """Whether the file is read. If so, it must be read rightly."""
    content, expected = random_file(np.random.default_rng(seed))
    path.write_bytes(content)
    try:
        data = Dataset.from_table(read_table(path), "cost", list(expected.columns[1:]))
    except DataError:
        return False
    assert data.Y.join(data.X).to_numpy().tolist() == expected.to_numpy().tolist(), seed
    return True


def test_a_random_file_reads_back_exactly_or_is_refused(tmp_path):
    outcomes = [is_read(tmp_path / "data.txt", seed) for seed in range(250)]
    assert np.mean(outcomes) >= 0.9


@pytest.mark.parametrize("largest", [1, 3, 10, 100])
def test_small_whole_numbers_lose_no_row_by_chance(tmp_path, largest):
    rng = np.random.default_rng(largest)
    for _ in range(40):
        table = pd.DataFrame(rng.integers(largest + 1, size=(rng.integers(3, 30), rng.integers(2, 7))))
        table.add_prefix("x").to_csv(tmp_path / "data.csv", index=False)
        assert read_table(tmp_path / "data.csv").to_numpy().tolist() == table.to_numpy().tolist()
