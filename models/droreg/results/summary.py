"""A result, as text for people."""

import textwrap
from collections.abc import Iterator, Mapping
from html import escape
from itertools import islice

import numpy as np
import pandas as pd

from drodata.categories import input_names
from droreg._util.labels import counted
from droreg.formulations.edits import Edits
from droreg.formulations.fit import Fit
from droreg.formulations.fits import LevelFits
from droreg.formulations.losses.table import losses_for
from droreg.options.settings import ModelOptions
from droreg.results.path import RadiusPath
from droreg.results.prediction_interval import PredictionInterval
from droreg.results.record import Record

_LABEL_WIDTH = 14
_PAGE_WIDTH = 100
_MAX_ROWS = 40
_MAX_VARIABLES = 12
_NEGLIGIBLE = 1e-8
_MEANINGS = {
    "worst case": "the worst-case expected loss",
    "upper bound": "an upper bound on the worst-case expected loss",
}
_BOUND_SOURCES = {
    "duals": "checked duals",
    "highs duals": "the checked duals of a second solve, by highs",
    "clarabel duals": "the checked duals of a second solve, by clarabel",
    "solver": "the solver",
    None: "the solver",
}
_FORMS = {
    "native": " with native cones",
    "cuts": " with cuts",
    "mixed": " with its ℓ2 norms in native form",
    "lifted": " with a lifted norm",
}


def summarise(result: Record, parts: Mapping[str, Record]) -> str:
    """Say how the solve ended, then give its figures, then the fit. Any parts follow."""
    lines = []
    for facts, table in _sections(result, parts):
        indent = " " * _LABEL_WIDTH
        for label, text in facts:
            start = label.ljust(_LABEL_WIDTH)
            lines.append(textwrap.fill(text, _PAGE_WIDTH, initial_indent=start, subsequent_indent=indent))
        if table is not None:
            text = table.to_string(
                float_format="{:.6g}".format, na_rep="", line_width=_PAGE_WIDTH, max_rows=_MAX_ROWS
            )
            lines += ["", *(line.rstrip() for line in text.splitlines())]
        lines.append("")
    return "\n".join(lines[:-1])


def summarise_as_html(result: Record, parts: Mapping[str, Record]) -> str:
    """The same, for a notebook."""
    tables = []
    for facts, table in _sections(result, parts):
        rows = (
            f"<tr><th>{label}</th><td style='text-align: left'>{escape(text)}</td></tr>"
            for label, text in facts
        )
        tables.append(f"<table>{''.join(rows)}</table>")
        if table is not None:
            tables.append(table.to_html(float_format="{:.6g}".format, na_rep="", max_rows=_MAX_ROWS))
    return f"<div class='tex2jax_ignore mathjax_ignore'>{''.join(tables)}</div>"


def _sections(
    result: Record, parts: Mapping[str, Record]
) -> Iterator[tuple[list[tuple[str, str]], pd.DataFrame | None]]:
    yield list(_facts(result)), _table(result)
    if isinstance(result.fit, LevelFits):  # Its table has every level.
        return
    for name, part in parts.items():
        own = [fact for fact in _facts(part) if fact[0] not in ("Status", "Solver")]
        yield [("Block", name), *own], _table(part)


def _table(result: Record) -> pd.DataFrame | None:
    """A number that moves the fit by next to nothing is a solver's rounding, and is shown as 0."""
    if (fit := result.fit) is None:
        return None
    x = np.array([result.spreads.get(name, np.inf) for name in fit.predictors])
    y = np.array([result.spreads.get(name, 0.0) for name in fit.responses])
    table, typical = fit.summary_table(x, y)
    return table.mask(table.abs().to_numpy() <= _NEGLIGIBLE * typical, 0.0)


def _facts(result: Record) -> Iterator[tuple[str, str]]:
    yield "Model", _model_text(result)
    yield "Status", f"{result.status}: {result.message}"
    edits = result.edits or Edits()
    if result.radius is not None:
        yield "Loss", "as edited" if edits.replaces_loss else _loss_name(result.options)
        yield from _frontier_facts(result.options)
        yield "Radius", f"{result.radius:.6g}{_radius_source(result)}"
        yield "Transport", _transport_text(result.options)
    if result.path and result.radius in result.path.radii:
        yield from _held_out_facts(result.path, result.path.radii.index(result.radius), result.fit)
    if result.interval and result.fit:
        yield "Interval", _interval_text(result.interval, result.fit)
    if edits.components:
        yield "Edited", ", ".join(edits.components)
    if edits.controls:
        yield "Not shown", f"{', '.join(edits.controls)}, which the edited loss adds to the fit"
    if not edits.sees_predictions:
        yield "Not shown", "how the edited loss combines the numbers below, so this fit cannot predict"
    if result.objective is not None:
        yield "Objective", f"{result.objective:.9g}{_objective_parts(result)}"
        if result.objective_meaning and result.radius:
            caveat = ", before the extra cost" if result.extra_cost else ""
            yield "Meaning", _MEANINGS[result.objective_meaning] + caveat
    if result.variables:
        yield "Variables", _first_values(result.variables)
    if result.lower_bound is not None:
        source = _BOUND_SOURCES[result.bound_source]
        gap = "" if result.gap is None else f" (gap {result.gap:.1e})"
        yield "Lower bound", f"{result.lower_bound:.9g}, from {source}{gap}"
    if result.max_violation is not None:
        yield "Violation", f"{result.max_violation:.1e}"
    yield "Solver", f"{_method(result)}, {counted(result.rounds, 'round')}, {result.seconds:.2f} s"
    for note in result.notes:
        yield "Note", note


def _model_text(result: Record) -> str:
    if (fit := result.fit) is None:
        return result.model
    predictors = counted(len(input_names(fit.predictors, fit.categories)), "predictor")
    rows = counted(result.n_samples or 0, "row")
    if result.options.is_distance:
        return f"distance function of {', '.join(input_names(fit.predictors, fit.categories))}, on {rows}"
    return f"{result.model} fit of {', '.join(fit.responses)} on {predictors} and {rows}"


def _frontier_facts(options: ModelOptions) -> Iterator[tuple[str, str]]:
    if options.is_multiplicative:
        yield "Error", "multiplicative, so the loss and any linear terms are in logarithms"
    if options.returns:
        yield "Returns", f"{options.returns}, to scale"
    if options.is_distance:
        yield "Direction", ", ".join(f"{step:.6g} in {name}" for name, step in options.direction.items())


def _transport_text(options: ModelOptions) -> str:
    text = f"l{options.norm:g} norm"
    if matrix := options.cost_matrix:
        text += f" with {'the Mahalanobis' if isinstance(matrix, str) else 'your'} cost matrix"
    return f"{text}, scale {options.scale}"


def _held_out_facts(path: RadiusPath, chosen: int, fit: Fit | None) -> Iterator[tuple[str, str]]:
    without = f", without {counted(path.n_outliers, 'row')} far out in a predictor" if path.n_outliers else ""
    yield "Held out", f"{path.errors[chosen]:.6g}, the {path.measure}{without}"
    if path.shares_below and fit:
        shares = zip(path.shares_below[chosen], fit.outputs, strict=True)
        below = ", ".join(f"{share:.1%} for {name}" for share, name in shares)
        yield "Below the fit", f"of the held-out rows, {below}"


def _interval_text(interval: PredictionInterval, fit: Fit) -> str:
    log = "ln " if fit.by_level[0].kind == "multiplicative" else ""
    margins = ", ".join(
        f"{margin:.6g} in {log}{name}" for margin, name in zip(interval.margins, fit.responses, strict=True)
    )
    widened = "the outer levels" if isinstance(fit, LevelFits) else "the fit"
    return (
        f"for {100 * interval.level:g}% of new rows: {widened}, widened on each side by {margins}, "
        f"from {interval.n_scored:,} held-out rows"
    )


def _loss_name(options: ModelOptions) -> str:
    if options.has_list_of_levels:
        return f"summed over the {options.level_option}s {', '.join(map(str, options.levels))}"
    return losses_for(options)[0].name.removeprefix("loss of ")


def _first_values(variables: Mapping[str, float]) -> str:
    shown = [f"{name} = {value + 0.0:.6g}" for name, value in islice(variables.items(), _MAX_VARIABLES)]
    if more := len(variables) - len(shown):
        shown.append(f"and {more:,} more")
    return ", ".join(shown)


def _method(result: Record) -> str:
    picked = result.settings.get("solver") == "auto" and result.model_class
    choice = f" (picked for this {result.model_class})" if picked else ""
    return result.solver + choice + _FORMS.get(result.cone or "", "")


def _radius_source(result: Record) -> str:
    if not (path := result.path):
        return ", by the rule n^(-2/max(d, 5))" if result.settings["radius"] == "rule" else ""
    text = f", the best of {len(path.radii)} by "
    if result.settings.get("target"):
        text += "validation on the third of the rows that lie towards the target"
    else:
        text += f"{path.folds}-fold cross-validation"
    if result.settings.get("cv") == "clusters":
        text += " over clusters"
    if path.repeats > 1:
        text += f", repeated {path.repeats} times"
    if path.subsample:
        text += f" on subsamples of {path.subsample:,} rows, then shrunk to suit all"
    if path.skipped:
        text += f". The solver failed at {len(path.skipped)} more"
    return text


def _objective_parts(result: Record) -> str:
    """Spell the objective out, unless an edit has made it something else."""
    if result.loss is None or result.penalty is None or result.radius is None or result.objective is None:
        return ""
    parts = np.array([result.loss, result.radius * result.penalty, result.extra_cost or 0.0])
    if abs(parts.sum() - result.objective) > 1e-7 * np.abs(parts).sum():
        return ""
    extra = f" + extra cost {result.extra_cost:.6g}" if result.extra_cost else ""
    return f" = loss {result.loss:.6g} + radius * penalty {result.penalty:.6g}{extra}"
