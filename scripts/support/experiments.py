"""What the two published experiments share: their flags, and means with standard errors."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click
import pandas as pd
from joblib import Parallel, delayed

from droreg._util.files import write_atomically

Record = dict[str, Any]


def experiment(main: Callable[..., None]) -> click.Command:
    for flag in (
        click.option("--quick", is_flag=True, help="A few small draws."),
        click.option("--seed", default=0, help="Seeds every draw."),
        click.option("--jobs", default=-1, help="Processes. The results do not depend on it."),
        click.option("-o", "folder", type=click.Path(path_type=Path), default="results", help="A folder."),
    ):
        main = flag(main)
    return click.command(help=main.__globals__["__doc__"])(main)


def records(
    draw: Callable[..., Iterable[Record]], tasks: Iterable[tuple[Any, ...]], jobs: int
) -> pd.DataFrame:
    return pd.DataFrame(
        [record for found in Parallel(jobs)(delayed(draw)(*task) for task in tasks) for record in found]
    )


def summarised(draws: pd.DataFrame, keys: list[str], path: Path) -> pd.DataFrame:
    """Write and return the mean of each other column over the draws, and its standard error."""
    groups = draws.groupby(keys, sort=False)
    table = (
        groups.mean()
        .join(groups.sem().filter(regex="^(?!published)").add_suffix("_se"))
        .assign(draws=groups.size())
        .reset_index()
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, table.to_csv(index=False, float_format="%.5g", lineterminator="\n"))
    return table
