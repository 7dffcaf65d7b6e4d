"""`droreg fit`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from droreg._util.deadline import ctrl_c_as_time_limit
from droreg.cli.data import IF_MISSING, IF_TEXT, model_and_data, read_dataset
from droreg.cli.failures import check_outputs, reported
from droreg.cli.options import given_options, input_files, settings_flags
from droreg.cli.output import OUTPUT_FILE, deliver, json_option, plot_option, save_option, write_sensitivity
from droreg.results.figures import figure_format


@click.command()
@model_and_data
@json_option
@save_option
@click.option("--duals", type=OUTPUT_FILE, help="Write slacks, duals and reduced costs as CSV.")
@plot_option
def fit(
    model: str,
    data: str,
    as_json: bool,
    output: Path | None,
    duals: Path | None,
    plot: Path | None,
    **flags: Any,
) -> None:
    """Fit a model to a table.

    \b
    MODEL  decomp, mlr or exact (linear), or convex, concave, additive or distance
    DATA   a text, Excel, Parquet or Stata file, - for standard input, or example:NAME
           (cobb_douglas, engel, linnerud or stackloss)

    The exit code is 0 only for a verified optimum, or a local one of a nonlinear extension.
    Ctrl-C ends a solve with the best fit so far.
    """
    # What an extension or a solver prints must not get into the JSON.
    with reported(IF_MISSING, IF_TEXT), redirect_stdout(sys.stderr):
        from droreg import api
        from droreg.results.reading import Reading

        options = given_options(flags)
        check_outputs([output, duals, plot], data, *input_files(flags, options))
        if plot:
            figure_format(plot)
        dataset = read_dataset(data, flags, options.get("linear", ()))
        with ctrl_c_as_time_limit():
            result = api.fit(model, dataset, **options)
    deliver(result, Reading.of(dataset, **flags), as_json, output)
    with reported():
        if duals:
            write_sensitivity(result, duals)
        if plot:
            from droreg.analysis import plotting

            plotting.plot(result, dataset, path=plot)


fit.params.extend(settings_flags())
