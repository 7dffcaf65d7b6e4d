"""`droreg fit`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from droreg.cli.data import IF_MISSING, IF_TEXT, model_and_data, read_dataset
from droreg.cli.failures import check_output, reported
from droreg.cli.options import given_options, input_files, settings_flags
from droreg.cli.output import OUTPUT_FILE, deliver, json_option, save_option, write_sensitivity
from droreg.solving.deadline import ctrl_c_as_time_limit


@click.command()
@model_and_data
@json_option
@save_option
@click.option("--duals", type=OUTPUT_FILE, help="Write slacks, duals and reduced costs as CSV.")
def fit(model: str, data: str, as_json: bool, output: Path | None, duals: Path | None, **flags: Any) -> None:
    """Fit a model to a CSV file.

    \b
    MODEL  decomp, mlr or exact (linear), or convex or concave
    DATA   a CSV file, or example:engel, example:linnerud or example:stackloss

    The exit code is 0 only for a verified optimum. Ctrl-C ends a solve with the best fit so far.
    """
    # What an extension or a solver prints must not get into the JSON.
    with reported(IF_MISSING, IF_TEXT), redirect_stdout(sys.stderr):
        from droreg import api

        options = given_options(flags)
        check_output(output, data, *input_files(flags, options))
        check_output(duals, data, output, *input_files(flags, options))
        dataset, notes = read_dataset(data, flags)
        with ctrl_c_as_time_limit():
            result = api.fit(model, dataset, **options)
    deliver(result, notes, flags["missing"], as_json, output)
    if duals:
        with reported():
            write_sensitivity(result, duals)


fit.params.extend(settings_flags())
