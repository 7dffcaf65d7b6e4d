"""`droreg explain`."""

import json
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from droreg._util.files import write_atomically
from droreg._util.spreadsheets import as_csv
from droreg.cli.data import read_again
from droreg.cli.failures import check_outputs, reported
from droreg.cli.options import given_options, input_files, settings_flags
from droreg.cli.output import OUTPUT_FILE, json_option, plot_option
from droreg.errors import NotApplicableError
from droreg.options.settings import SolveSettings
from droreg.results.figures import figure_format

if TYPE_CHECKING:
    from pandas import DataFrame

    from drodata import Dataset
    from droreg.analysis.bounds import Bounds
    from droreg.results.result import Result

_OF_THE_CURVE = ("break_even", "better_until", "is_upper_bound")
_SPLIT = "\nInefficiency has the mean {mean:.5g} and σ_u = {sigma_u:.5g}. Noise has σ_v = {sigma_v:.5g}."


@click.command()
@click.argument("saved_fit", metavar="FIT.json", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("data")
@click.option(
    "--confidence", type=float, default=0.95, show_default=True, help="That of the bounds and intervals."
)
@click.option("--data-bound", type=float, metavar="R", help="A bound on the norm of a row, known in advance.")
@click.option("--penalty-bound", type=float, metavar="B", help="A bound on the penalty, known in advance.")
@click.option("--by-row", "rows", type=OUTPUT_FILE, help="Write the fit and its slopes at each row, as CSV.")
@click.option("--efficiency", "scores", type=OUTPUT_FILE, help="Write each row's StoNED scores, as CSV.")
@click.option(
    "--side",
    type=click.Choice(["cost", "output"], case_sensitive=False),
    help="What the response is, for --by-row and --efficiency.",
)
@click.option(
    "--no-ranges", is_flag=True, help="Leave the ranges of the slopes out of --by-row, to save time."
)
@click.option("--bootstrap", "draws", type=int, metavar="N", help="Add intervals from N bootstrap draws.")
@click.option("--counts", is_flag=True, help="Each weight is the number of times that its row was seen.")
@click.option("--groups", metavar="COL", help="The groups that --bootstrap draws.  [default: the fit's]")
@click.option("--worst-case", "worst", type=OUTPUT_FILE, help="Write the worst-case distribution as CSV.")
@plot_option
@json_option
def explain(
    saved_fit: Path,
    data: str,
    rows: Path | None,
    scores: Path | None,
    worst: Path | None,
    plot: Path | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Show what a saved fit's robustness bought.

    DATA is what was fitted. It prints the stress curve, beside a new fit at radius 0, and for a linear fit
    the out-of-sample bounds. If the fit had an extension, give that again.
    """
    if flags["side"] and not (rows or scores):
        raise click.UsageError("--side is for the table of --by-row or --efficiency.")
    if flags["no_ranges"] and not rows:
        raise click.UsageError("--no-ranges is for the table of --by-row.")
    with reported(), redirect_stdout(sys.stderr):
        import droreg

        options = given_options(flags)
        check_outputs([rows, scores, worst, plot], saved_fit, data, *input_files(flags, options))
        if plot:
            figure_format(plot)
        result = droreg.load(saved_fit)
        groups = flags["groups"] or result.required_reading.groups
        dataset = read_again(data, result.required_reading.model_copy(update={"groups": groups}))
        worst_case = droreg.worst_case(result, dataset) if worst else None
        bounds = _bounds(result, dataset, flags)
        curve = None if result.options.is_multiplicative else droreg.stress(result, dataset, **options)
        split = droreg.efficiency(result, dataset, side=flags["side"]) if scores else None
        intervals = None
        if flags["draws"] is not None:
            asked = {name: flags[name] for name in ("draws", "confidence", "counts")}
            side = (flags["side"] or True) if scores else False
            intervals = droreg.bootstrap(result, dataset, efficiency=side, **asked, **options)
        if rows:
            report = droreg.by_row(
                result, dataset, training=dataset, side=flags["side"], ranges=not flags["no_ranges"]
            )
            write_atomically(rows, as_csv(report))
        if scores and split is not None:
            write_atomically(scores, as_csv(split))
        if worst and worst_case:
            write_atomically(worst, as_csv(worst_case.table))
        if plot:
            droreg.plot(result, dataset, stress=curve, intervals=intervals, path=plot)
    if as_json:
        fields = _fields(curve, bounds, intervals) | ({} if split is None else {"efficiency": split.attrs})
        click.echo(json.dumps(fields))
        return
    click.echo(
        "A multiplicative error has no worst case, so no stress curve."
        if curve is None
        else _text(curve, bounds)
    )
    if split is not None:
        click.echo(_SPLIT.format_map(split.attrs))
    if intervals is not None:
        click.echo(f"\n{_interval_text(intervals)}")


def _bounds(result: Result, dataset: Dataset, flags: dict[str, Any]) -> Bounds | str:
    """Return the bounds, or why there are none. That is an error only if they were asked for."""
    from droreg.analysis.bounds import bounds

    stated = {name: flags[name] for name in ("data_bound", "penalty_bound")}
    try:
        return bounds(result, dataset, confidence=flags["confidence"], counts=flags["counts"], **stated)
    except NotApplicableError as reason:
        if any(value is not None for value in stated.values()):
            raise
        return str(reason)


def _fields(curve: DataFrame | None, bounds: Bounds | str, intervals: DataFrame | None) -> dict[str, object]:
    derived = ("rademacher", "margin", "expected_loss")
    figures = (
        None
        if isinstance(bounds, str)
        else asdict(bounds) | {name: getattr(bounds, name) for name in derived}
    )
    return {
        "stress": None if curve is None else curve.reset_index().to_dict("list"),
        **{name: None if curve is None else curve.attrs[name] for name in _OF_THE_CURVE},
        "bounds": figures,
        "bootstrap": None
        if intervals is None
        else intervals.attrs | {"intervals": _with_nulls(intervals).to_dict("index")},
    }


def _with_nulls(table: DataFrame) -> DataFrame:
    """JSON has no NaN."""
    return table.astype(object).where(table.notna(), None)


def _interval_text(intervals: DataFrame) -> str:
    shown = intervals if intervals["reason"].any() else intervals.drop(columns="reason")
    return f"{intervals.attrs['note']}\n{shown.to_string(float_format='{:.6g}'.format, na_rep='')}"


def _text(curve: DataFrame, bounds: Bounds | str) -> str:
    start, end = curve.attrs["break_even"], curve.attrs["better_until"]
    if start is None:
        verdict = "No shift favours this fit over the one at radius 0."
    elif end is None:
        verdict = f"This fit has the lower worst-case loss once the shift is above {start:.3g}."
    else:
        verdict = f"This fit has the lower worst-case loss while the shift is below {end:.3g}."
    table = curve.reset_index().to_string(index=False, float_format="{:.5g}".format, col_space=10)
    subject = "An upper bound on the worst-case loss" if curve.attrs["is_upper_bound"] else "Worst-case loss"
    return f"{subject} by the size of the shift, in scaled units\n{table}\n{verdict}\n\n{bounds}"


explain.params.extend(settings_flags(only=[*SolveSettings.model_fields, "extend", "n_jobs", "seed"]))
