"""`droreg verify`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from droreg.cli.data import read_again
from droreg.cli.failures import check_outputs, reported
from droreg.cli.options import given_options, input_files, settings_flags
from droreg.cli.output import deliver, json_option, save_option
from droreg.errors import InputError
from droreg.options.settings import ModelOptions, SolveSettings


@click.command()
@click.argument("export")
@click.argument("solution")
@click.argument("data")
@json_option
@save_option
def verify(export: str, solution: str, data: str, as_json: bool, output: Path | None, **flags: Any) -> None:
    """Check another tool's solution of an export, and make a fit of it.

    The model is built again from DATA, with the options in the export's side file. If it had an extension,
    give that again. The exit code is 0 only if the solution is optimal.
    """
    with reported(), redirect_stdout(sys.stderr):
        from droreg import api
        from droreg.export import verifying
        from droreg.export.symbol_map import SymbolMap, side_file_path

        options = given_options(flags)
        check_outputs([output], export, side_file_path(export), solution, data, *input_files(flags, options))
        symbol_map = SymbolMap.read(export)
        if symbol_map.data is None:
            raise InputError(f"{export} is not a regression model. Use droreg.verify, in Python.")
        dataset = read_again(data, symbol_map.data)
        # Only these are taken from the side file. It never chooses a program to run.
        options |= dict(ModelOptions.among(symbol_map.settings)) | {"radius": symbol_map.radius}
        options["outliers"] = "drop" if symbol_map.outliers else "keep"
        model = api.build(symbol_map.model, dataset, **options)
        result = verifying.verify(model, export, solution)
    deliver(result, symbol_map.data, as_json, output)


verify.params.extend(settings_flags(only=[*SolveSettings.model_fields, "extend"]))
