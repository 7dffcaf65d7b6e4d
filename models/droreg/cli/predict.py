"""`droreg predict`."""

from pathlib import Path

import click

from droreg.cli.data import missing_option, read_data
from droreg.cli.failures import check_output, reported
from droreg.files import write_atomically

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@click.command()
@click.argument("saved_fit", metavar="FIT.json", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("data")
@missing_option
@click.option(
    "-o", "output", type=click.Path(dir_okay=False, writable=True, path_type=Path), help="Write the CSV here."
)
def predict(saved_fit: Path, data: str, missing: tuple[str, ...], output: Path | None) -> None:
    """Predict from a saved fit.

    Writes CSV, with a column per response and a row per row of DATA. Predictors are matched by name.
    """
    with reported():
        import pandas as pd

        from droreg.storage import load

        check_output(output, saved_fit, data)
        result = load(saved_fit)
        assert result.fit is not None
        predictions = result.predict(read_data(data, missing)[0])
        header = [_as_text(name) for name in result.fit.responses]
        text = pd.DataFrame(predictions, columns=header).to_csv(index=False, lineterminator="\n")
        if output:
            write_atomically(output, text)
        else:
            click.echo(text, nl=False)


def _as_text(name: str) -> str:
    """Keep a spreadsheet from running a column's name as a formula."""
    return f"'{name}" if name.startswith(_FORMULA_STARTS) else name
