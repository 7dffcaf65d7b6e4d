"""Time `drodata.read_table` beside `pandas.read_csv` on a wide file and a tall one.

The last column is the time from the table to a `Dataset`, or to the refusal of too many coefficients.

Usage: python scripts/benchmark_reading.py [--quick] [--cpu]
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
from droreg.limits import MAX_COEFFICIENTS

SHAPES = [(100, 20_000), (1_000_000, 20)]
QUICK_SHAPES = [(20, 200), (2000, 20)]
REPEATS = 3


def write_table(path: Path, rows: int, columns: int) -> None:
    values = np.random.default_rng(0).standard_normal((rows, columns))
    names = ",".join(f"x{column}" for column in range(columns))
    np.savetxt(path, values, fmt="%.6g", delimiter=",", header=names, comments="")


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
    click.echo("| Rows | Columns | `read_csv` (s) | `read_table` (s) | Ratio | Choosing columns (s) |")
    click.echo("|---|---|---|---|---|---|")
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for rows, columns in QUICK_SHAPES if quick else SHAPES:
            write_table(path, rows, columns)
            table = drodata.read_table(path)
            if not np.array_equal(table, pd.read_csv(path)):
                raise click.ClickException("The two readers disagree.")
            theirs = least_seconds(partial(pd.read_csv, path), clock)
            ours = least_seconds(partial(drodata.read_table, path), clock)
            choosing = least_seconds(partial(choose_columns, table), clock)
            times = f"{theirs:.2f} | {ours:.2f} | {ours / theirs:.1f} | {choosing:.2f}"
            click.echo(f"| {rows:,} | {columns:,} | {times} |")


if __name__ == "__main__":
    main()
