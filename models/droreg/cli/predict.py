"""`droreg predict`."""

from pathlib import Path

import click

from droreg.cli.data import missing_option, read_data
from droreg.cli.failures import check_output, reported
from droreg.cli.output import OUTPUT_FILE, as_text
from droreg.files import write_atomically


@click.command()
@click.argument("saved_fit", metavar="FIT.json", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("data")
@missing_option
@click.option("--skip-missing", is_flag=True, help="Leave a prediction empty where a predictor is missing.")
@click.option("-o", "output", type=OUTPUT_FILE, help="Write the CSV here.")
def predict(
    saved_fit: Path, data: str, missing: tuple[str, ...], skip_missing: bool, output: Path | None
) -> None:
    """Predict from a saved fit.

    Writes CSV, with a column per response and a row per row of DATA. Predictors are matched by name. The
    --missing tokens that were given to `fit` still count.
    """
    with reported(if_missing="Use --skip-missing to leave such predictions empty."):
        import pandas as pd

        from drodata import find_column
        from droreg.storage import load

        check_output(output, saved_fit, data)
        result = load(saved_fit)
        assert result.fit is not None
        if result.status != "optimal":
            click.echo(f"Warning: this fit's status is {result.status}: {result.message}", err=True)
        table = read_data(data, result.missing + missing)[0]
        X = table[[find_column(name, table.columns) for name in result.fit.predictors]]
        usable = X.dropna() if skip_missing else X
        header = [as_text(name) for name in result.fit.responses]
        predictions = pd.DataFrame(result.predict(usable), usable.index, header).reindex(X.index)
        text = predictions.to_csv(index=False, lineterminator="\n")
        if output:
            write_atomically(output, text)
        else:
            click.echo(text, nl=False)
