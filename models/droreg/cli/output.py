"""How the commands hand over a result."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from droreg.cli.failures import reported
from droreg.files import write_atomically

if TYPE_CHECKING:
    from droreg.result import Result

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

OUTPUT_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
save_option = click.option("-o", "output", type=OUTPUT_FILE, help="Save the fit.")


def deliver(
    result: "Result", notes: Sequence[str], missing: Sequence[str], as_json: bool, output: Path | None
) -> None:
    """Save the result and print it. For any status but optimal, exit non-zero."""
    result = result.model_copy(update={"notes": (*result.notes, *notes), "missing": tuple(missing)})
    with reported():
        try:
            if output and result.fit:
                result.save(output)
        finally:
            click.echo(json.dumps(result.model_dump(mode="json")) if as_json else str(result))
    if result.status != "optimal":
        raise click.ClickException(f"{result.status}: {result.message}")


def write_sensitivity(result: "Result", path: Path) -> None:
    """Write the constraints, then the variables, as one CSV table."""
    import pandas as pd

    table = pd.concat([result.duals.assign(slack=result.slacks["slack"].to_numpy()), result.reduced_costs])
    table = table[["slack", "dual", "value", "reduced_cost", "unit"]].rename(index=as_text)
    write_atomically(path, table.to_csv(lineterminator="\n"))


def as_text(name: str) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    return f"'{name}" if name.startswith(_FORMULA_STARTS) else name
