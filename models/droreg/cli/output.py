"""How the commands hand over a result."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from droreg._util.files import write_atomically
from droreg._util.spreadsheets import as_csv
from droreg._util.status import SOLVED
from droreg.cli.failures import reported

if TYPE_CHECKING:
    from droreg.results.reading import Reading
    from droreg.results.result import Result

OUTPUT_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
save_option = click.option(
    "-o",
    "output",
    type=OUTPUT_FILE,
    help="Save the fit. A convex one holds the predictors and most responses.",
)
plot_option = click.option("--plot", type=OUTPUT_FILE, help="Draw the fit, as .png, .svg, .pdf or .jpg.")


def deliver(result: Result, reading: Reading, as_json: bool, output: Path | None) -> None:
    """Save the result and print it. Unless it is a global or a local optimum, exit non-zero."""
    result = result.model_copy(update={"reading": reading})
    with reported():
        try:
            if output and result.fit:
                result.save(output)
        finally:
            click.echo(json.dumps(result.model_dump(mode="json")) if as_json else str(result))
    if result.status not in SOLVED:
        raise click.ClickException(f"{result.status}: {result.message}")


def write_sensitivity(result: Result, path: Path) -> None:
    """Write the constraints, then the variables, as one CSV table."""
    import pandas as pd

    table = pd.concat([result.duals.assign(slack=result.slacks["slack"].to_numpy()), result.reduced_costs])
    write_atomically(path, as_csv(table[["slack", "dual", "value", "reduced_cost", "unit"]]))
