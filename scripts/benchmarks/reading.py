"""Time `drodata.read_table` beside `pandas.read_csv` on a wide file and on tall ones.

The last column is the time from the table to a `Dataset`, or to the refusal of too many coefficients.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import pandas as pd

import drodata
import droreg
from droreg.formulations.limits import MAX_COEFFICIENTS
from support.reports import echo_header, echo_row

FILES = [(100, 20_000, "decimals"), *((1_000_000, 20, kind) for kind in ("decimals", "labelled", "binary"))]
QUICK_FILES = [(20, 200, "decimals"), (2000, 20, "labelled"), (2000, 20, "binary")]
REPEATS = 3


def write_table(path: Path, rows: int, columns: int, kind: str) -> None:
    """A labelled table starts with a distinct name for each row, a category and a date."""
    rng = np.random.default_rng(0)
    values = (
        rng.integers(2, size=(rows, columns)) if kind == "binary" else rng.standard_normal((rows, columns))
    )
    table = pd.DataFrame(values.round(4)).add_prefix("x")
    if kind == "labelled":
        table = table.iloc[:, :-3]
        table.insert(0, "farm", [f"Farm {row}" for row in range(rows)])
        table.insert(1, "region", rng.choice(["north", "south", "east", "west"], rows))
        sold = np.datetime64("2020-01-01") + rng.integers(1500, size=rows).astype("timedelta64[D]")
        table.insert(2, "sold", sold.astype(str))
    table.to_csv(path, index=False)


def choose_columns(table: pd.DataFrame) -> None:
    """With two responses, the wide file has more coefficients than the limit."""
    data = drodata.Dataset.from_table(table, ["x0", "x1"])
    if 2 * len(data.predictors) > MAX_COEFFICIENTS:
        with suppress(droreg.InputError):
            droreg.fit("mlr", data)


def least_seconds(work: Callable[[], object], clock: Callable[[], float]) -> float:
    def seconds() -> float:
        start = clock()
        work()
        return clock() - start

    return min(seconds() for _ in range(REPEATS))


@click.command(help=__doc__)
@click.option("--quick", is_flag=True, help="Only small files.")
@click.option("--cpu", is_flag=True, help="Count processor time, which other programs disturb less.")
def main(quick: bool, cpu: bool) -> None:
    clock = time.process_time if cpu else time.perf_counter
    echo_header(
        "Rows", "Columns", "Cells", "`read_csv` (s)", "`read_table` (s)", "Ratio", "Choosing columns (s)"
    )
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for rows, columns, kind in QUICK_FILES if quick else FILES:
            write_table(path, rows, columns, kind)
            table = drodata.read_table(path)
            if not np.array_equal(table, pd.read_csv(path)):
                raise click.ClickException("The two readers disagree.")
            theirs = least_seconds(partial(pd.read_csv, path), clock)
            ours = least_seconds(partial(drodata.read_table, path), clock)
            choosing = least_seconds(partial(choose_columns, table), clock)
            times = f"{theirs:.2f}", f"{ours:.2f}", f"{ours / theirs:.1f}", f"{choosing:.2f}"
            echo_row(f"{rows:,}", f"{columns:,}", kind, *times)
