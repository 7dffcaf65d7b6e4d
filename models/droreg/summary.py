"""A result, as text for people."""

import textwrap
from collections.abc import Iterator
from html import escape

import numpy as np
import pandas as pd

from drodata.categories import input_names
from droreg.fits import ConvexFit, Fit, LinearFit
from droreg.result import Result

_LABEL_WIDTH = 14
_PAGE_WIDTH = 100
_MAX_ROWS = 40
_NEGLIGIBLE = 1e-8
_FORMS = {"native": " with native cones", "cuts": " with cuts", "lifted": " with a lifted norm"}


def summarise(result: Result) -> str:
    """Say how the solve ended, then give its figures, then the fit."""
    lines = [
        textwrap.fill(
            text, _PAGE_WIDTH, initial_indent=label.ljust(_LABEL_WIDTH), subsequent_indent=" " * _LABEL_WIDTH
        )
        for label, text in _facts(result)
    ]
    if result.fit is not None:
        text = _table(result, result.fit).to_string(
            float_format="{:.6g}".format, line_width=_PAGE_WIDTH, max_rows=_MAX_ROWS
        )
        lines += ["", *(line.rstrip() for line in text.splitlines())]
    return "\n".join(lines)


def summarise_as_html(result: Result) -> str:
    """The same, for a notebook."""
    cells = (
        f"<th>{label}</th><td style='text-align: left'>{escape(text)}</td>" for label, text in _facts(result)
    )
    facts = f"<table>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>"
    table = (
        ""
        if result.fit is None
        else _table(result, result.fit).to_html(float_format="{:.6g}".format, max_rows=_MAX_ROWS)
    )
    return f"<div class='tex2jax_ignore mathjax_ignore'>{facts}{table}</div>"


def _table(result: Result, fit: Fit) -> pd.DataFrame:
    """A number that moves the fit by next to nothing is a solver's rounding, and is shown as 0."""
    x = np.array([result.spreads.get(name, np.inf) for name in fit.predictors])
    y = np.array([result.spreads.get(name, 0.0) for name in fit.responses])
    if isinstance(fit, LinearFit):
        table, ordinary = _coefficients(fit), np.outer(1 / np.append(1.0, x), y)
    else:
        table, ordinary = _slopes(fit), np.outer(1 / x, y)
    return table.mask(table.abs().to_numpy() < _NEGLIGIBLE * ordinary, 0.0)


def _facts(result: Result) -> Iterator[tuple[str, str]]:
    settings = result.settings
    if result.fit is None:
        yield "Model", result.model
    else:
        count = len(input_names(result.fit.predictors, result.fit.categories))
        yield (
            "Model",
            (
                f"{result.model} fit of {', '.join(result.fit.responses)} on "
                f"{_counted(count, 'predictor')} and {_counted(result.n_samples or 0, 'row')}"
            ),
        )
    yield "Status", f"{result.status}: {result.message}"
    if result.radius is not None:
        yield "Radius", f"{result.radius:.6g}{_radius_source(result)}"
        yield "Transport", f"l{float(settings['norm']):g} norm, scale {settings['scale']}"
    if result.path and result.radius in result.path.radii:
        error = result.path.errors[result.path.radii.index(result.radius)]
        count = result.path.n_outliers
        without = f", without {_counted(count, 'row')} far out in a predictor" * bool(count)
        yield "Held out", f"{error:.6g}, the {result.path.measure}{without}"
    if result.edits and result.edits.components:
        yield "Edited", ", ".join(result.edits.components)
    if result.edits and result.edits.controls:
        yield "Not shown", f"{', '.join(result.edits.controls)}, which the edited loss adds to the fit"
    if result.objective is not None:
        yield "Objective", f"{result.objective:.9g}{_objective_parts(result)}"
    if result.lower_bound is not None:
        source = "checked duals" if result.bound_source == "duals" else "the solver"
        gap = "" if result.gap is None else f" (gap {result.gap:.1e})"
        yield "Lower bound", f"{result.lower_bound:.9g}, from {source}{gap}"
    if result.max_violation is not None:
        yield "Violation", f"{result.max_violation:.1e}"
    yield "Solver", f"{_method(result)}, {_counted(result.rounds, 'round')}, {result.seconds:.2f} s"
    for note in result.notes:
        yield "Note", note


def _method(result: Result) -> str:
    picked = result.settings.get("solver") == "auto" and result.model_class
    choice = f" (picked for this {result.model_class})" if picked else ""
    return result.solver + choice + _FORMS.get(result.cone or "", "")


def _radius_source(result: Result) -> str:
    if path := result.path:
        repeated = f", repeated {path.repeats} times" * (path.repeats > 1)
        thinned = (
            f" on subsamples of {path.subsample:,} rows, then shrunk to suit all" if path.subsample else ""
        )
        skipped = f". The solver failed at {len(path.skipped)} more" * bool(path.skipped)
        method = f"{path.folds}-fold cross-validation{repeated}{thinned}"
        return f", the best of {len(path.radii)} by {method}{skipped}"
    return ", by the rule n^(-2/max(d, 5))" if result.settings["radius"] == "rule" else ""


def _objective_parts(result: Result) -> str:
    """Spell the objective out, unless an edit has made it something else."""
    if result.loss is None or result.penalty is None or result.radius is None or result.objective is None:
        return ""
    parts = np.array([result.loss, result.radius * result.penalty, result.extra_cost or 0.0])
    if abs(parts.sum() - result.objective) > 1e-7 * np.abs(parts).sum():
        return ""
    extra = f" + extra cost {result.extra_cost:.6g}" if result.extra_cost else ""
    return f" = loss {result.loss:.6g} + radius * penalty {result.penalty:.6g}{extra}"


def _coefficients(fit: LinearFit) -> pd.DataFrame:
    rows = pd.Index(["(intercept)", *fit.predictors])
    return pd.DataFrame(
        np.vstack([fit.intercept, fit.coef]) + 0.0, rows, pd.Index(fit.responses, name="Coefficients")
    )


def _slopes(fit: ConvexFit) -> pd.DataFrame:
    quantiles = np.quantile(fit.slopes, [0, 0.5, 1], axis=0).T + 0.0
    title = f"Slopes at {_counted(len(fit.values), 'point')}"
    return pd.DataFrame(
        quantiles, pd.Index(fit.predictors), pd.Index(["lowest", "median", "highest"], name=title)
    )


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
