"""`droreg export`."""

from pathlib import Path
from typing import Any

import click

from droreg.cli.data import IF_MISSING, IF_TEXT, model_and_data, read_dataset
from droreg.cli.failures import check_outputs, reported
from droreg.cli.options import given_options, input_files, settings_flags
from droreg.cli.output import OUTPUT_FILE

_HELP = {
    "radius": "The Wasserstein radius, in scaled units.  [required]",
    "rows": "The whole problem, or a relaxation with only the rows that a solve generates.  [default: all]",
    "cone": "The form of the l2 norm.  [default: lifted; native in .nl; cuts with --rows generated]",
}


@click.command()
@model_and_data
@click.option(
    "-o", "output", type=OUTPUT_FILE, required=True, help="A .lp, .mps or .nl file, perhaps with .gz."
)
def export(model: str, data: str, output: Path, **flags: Any) -> None:
    """Write a model as an LP, MPS or NL file.

    MODEL and DATA are as for `fit`. A side file, named like the output with .json added, maps the file's
    names back to columns and units. The file holds the data, both predictors and responses.
    """
    with reported(IF_MISSING, IF_TEXT):
        from droreg import api
        from droreg.export import writing
        from droreg.export.symbol_map import side_file_path
        from droreg.results.reading import Reading

        options = given_options(flags)
        if "radius" not in options:
            raise click.UsageError("Give --radius. An export has no default.")
        writing.file_format(output)
        check_outputs([output, side_file_path(output)], data, *input_files(flags, options))
        dataset = read_dataset(data, flags, options.get("linear", ()))
        rows = options.pop("rows", "all")
        if options["radius"] == "cv":  # Refuse what cannot be written before the long search for a radius.
            untuned: dict[str, Any] = options | {"radius": 0, "target": None, "outliers": "keep"}
            writing.check_writable(api.build(model, dataset, **untuned), output, rows)
        built = api.build(model, dataset, **options)
        symbol_map = writing.export(built, output, rows, {}, Reading.of(dataset, **flags))

    size = (
        f"{symbol_map.n_rows:,} rows, {symbol_map.n_columns:,} columns and {symbol_map.n_nonzeros:,} nonzeros"
    )
    click.echo(
        f"Wrote {output}, the {symbol_map.kind}, with {size}.\nIts names are in {side_file_path(output)}."
    )
    for note in built.droreg.sample.data.notes:
        click.echo(note)


export.params.extend(settings_flags(without=["interval"], helps=_HELP))
