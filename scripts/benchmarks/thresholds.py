"""Time each threshold's method, forced on and off, on one problem just below it and one just above.

Usage: python scripts/benchmark.py thresholds [--only TEXT]

It prints a Markdown table of processor seconds on one thread, and stops if two optima differ. Each time is
the least of some runs, which alternate between the two methods.
TWO_SIDED_MIN_POINTS_IF_ASYMMETRIC takes minutes, so it runs only under --only.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from operator import itemgetter
from time import process_time
from typing import Any
from unittest.mock import patch

import click
import numpy as np
import pandas as pd
import pyomo.environ as pyo
from scipy import sparse

import droreg
from droreg import Result, thresholds
from droreg.aliases import Model

type Fit = Callable[[], Result]


def prepared(model: str, X: Any, y: Any, **options: Any) -> Fit:
    usual: dict[str, Any] = {"radius": 0.01, "outliers": "keep", "threads": 1}
    return partial(droreg.fit, model, X, y, **usual | options)


def linear(rows: int, columns: int, density: float = 1, **options: Any) -> Fit:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, columns)) * (rng.random((rows, columns)) < density)
    y = X @ rng.standard_normal(columns) + rng.standard_t(3, rows)
    return prepared("mlr", X, y, **options)


def panel(levels: int) -> Fit:
    """An indicator for each pair of rows makes a sparse design, whose factor has little fill."""
    rng = np.random.default_rng(0)
    indicators = sparse.kron(sparse.eye_array(levels), np.ones((2, 1)))
    X = sparse.hstack([indicators, sparse.csr_array(rng.standard_normal((2 * levels, 3)))], format="csr")
    y = X @ rng.standard_normal(levels + 3) + rng.standard_t(3, 2 * levels)
    return prepared("mlr", X, y, radius=0.001)


def convex(points: int, curved: int = 2, controls: int = 0, repeats: int = 1, **options: Any) -> Fit:
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((points, curved)).repeat(repeats, axis=0)).add_prefix("x")
    Z = pd.DataFrame(rng.standard_normal((len(X), controls))).add_prefix("z")
    y = (X**2).sum(axis=1) + Z.sum(axis=1) + 0.5 * rng.standard_normal(len(X))
    return prepared("convex", X.join(Z), y, linear=list(Z.columns), **options)


def multiplicative(points: int) -> Fit:
    rng = np.random.default_rng(0)
    X = rng.lognormal(0, 0.7, (points, 3))
    return prepared(
        "convex", X, np.linalg.norm(X, axis=1) * rng.lognormal(0, 0.2, points), error="multiplicative"
    )


def additive(rows: int, curves: int, **options: Any) -> Fit:
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 2, (rows, curves))
    return prepared("additive", X, np.sin(2 * X).sum(axis=1) + rng.standard_t(5, rows) / 2, **options)


def far_valued(points: int) -> Fit:
    rng = np.random.default_rng(0)
    X = rng.lognormal(0, 2.5, (points, 2))
    return prepared("concave", X, np.sqrt(X).sum(axis=1) * rng.lognormal(0, 0.2, points), radius="cv")


def select(model: Model) -> None:
    """Let half of the coefficients be other than zero."""
    coefs = list(model.coef.values())
    model.is_used = pyo.Var(range(len(coefs)), domain=pyo.Binary)
    model.selection = pyo.ConstraintList()
    for coef, is_used in zip(coefs, model.is_used.values(), strict=True):
        model.selection.add(coef <= 10 * is_used)
        model.selection.add(coef >= -10 * is_used)
    model.selection.add(sum(model.is_used.values()) <= len(coefs) // 2)


def bound_values(model: Model, share: float) -> None:
    """Leave this share of the values free. The bounds on the others do not bind."""
    for value in list(model.value.values())[round(share * len(model.value)) :]:
        value.setlb(-100)


@dataclass(frozen=True)
class Threshold:
    """`fit` makes a problem of one of the `sizes`. The `others` are set so that only this one decides."""

    name: str
    method: str
    sizes: tuple[Any, Any]
    fit: Callable[[Any], Fit]
    others: dict[str, float] = field(default_factory=dict)
    is_slow: bool = False

    def timed(self, fit: Fit, is_on: bool) -> tuple[float, Result]:
        is_limit_lifted = is_on == ("_MAX_" in self.name)
        forced: dict[str, Any] = {self.name: math.inf if is_limit_lifted else 1e-9, **self.others}
        with patch.multiple(thresholds, **forced):
            start = process_time()
            result = fit()
            return process_time() - start, result


TABLE = [
    Threshold(
        "STRUCTURED_MIN_LAZY_ROWS_PER_LINK",
        "structured",
        (7, 14),
        lambda n: convex(n + 2, norm=2),
    ),
    Threshold("STRUCTURED_MIN_COLUMNS", "structured", (750, 1300), lambda n: convex(n // 5)),
    Threshold(
        "STRUCTURED_MIN_COLUMNS_IF_LOOSE", "structured", (300, 600), lambda n: convex(n // 5, tolerance=0.001)
    ),
    Threshold("STRUCTURED_MIN_LINKS", "structured", (90, 150), lambda n: linear(600, n)),
    Threshold("STRUCTURED_MIN_RESIDUALS", "structured", (750, 1300), lambda n: linear(n, 60)),
    Threshold("STRUCTURED_MAX_SPARSE_LINKS", "structured", (2500, 3500), panel),
    Threshold("KNOTS_MIN_ROWS", "knots", (2100, 4200), lambda n: convex(n // 3, 1)),
    Threshold("BRANCHING_MAX_BINARIES", "branching", (6, 10), lambda n: convex(25, 2, n, extend=select)),
    Threshold(
        "BRANCHING_MAX_BINARIES_IF_CURVED", "branching", (10, 14), lambda n: linear(60, n, extend=select)
    ),
    Threshold("LONG_NORM_MIN_ENTRIES", "a cone", (40, 65), lambda n: convex(n, 1, loss="squared")),
    Threshold(
        "HIGHS_INTERIOR_MIN_NONZEROS",
        "interior point",
        (70_000, 140_000),
        lambda n: linear(n // 100, 100, norm=1, solver="highs"),
    ),
    Threshold(
        "HIGHS_INTERIOR_MIN_NONZEROS_PER_ROW",
        "interior point",
        (2.5, 4),
        lambda n: convex(2000, 1, solver="highs") if n < 3 else convex(120, 2, solver="highs", rows="all"),
        {"HIGHS_INTERIOR_MIN_NONZEROS": 0},
    ),
    Threshold("CONJUGATE_GRADIENTS_MIN_LINKS", "conjugate gradients", (500, 1200), lambda n: convex(n, 3)),
    Threshold(
        "DENSE_PANEL_MIN_ENTRIES",
        "dense storage",
        (1000, 40_000),
        lambda n: linear(n // 20, 20, solver="structured"),
    ),
    Threshold("DUAL_REPAIR_MAX_LINKS", "repair", (1600, 2400), lambda n: convex(n, 1, solver="cbc")),
    Threshold("SPARSE_MIN_COLUMNS", "sparse storage", (48, 80), lambda n: linear(2500, n, 0.05)),
    Threshold("SPARSE_MAX_DENSITY", "sparse storage", (0.15, 0.3), lambda n: linear(2000, 150, n)),
    Threshold("SCREENING_MIN_ROWS_PER_COLUMN", "screening", (18, 32), lambda n: linear(50 * n, 49)),
    Threshold("SCREENING_MIN_RESIDUALS", "screening", (450, 800), lambda n: linear(n, 8)),
    Threshold(
        "STRUCTURED_SCREENING_MIN_NONZEROS", "screening", (500_000, 800_000), lambda n: linear(n // 125, 125)
    ),
    Threshold("SCREENING_MAX_FILLED_COLUMNS", "screening", (420, 630), lambda n: additive(26 * n, n // 21)),
    Threshold("CONVEX_DESIGN_MAX_COLUMNS", "a design", (240, 360), lambda n: convex(n, 1, repeats=30)),
    Threshold("SURFACE_DESIGN_MAX_POINTS", "a design", (70, 150), lambda n: convex(n, repeats=100)),
    Threshold("TWO_SIDED_MAX_LINEAR", "two-sided", (9, 16), lambda n: convex(600, 3, n)),
    Threshold(
        "TWO_SIDED_MIN_SHARE",
        "two-sided",
        (0.35, 0.65),
        lambda n: convex(600, 3, extend=partial(bound_values, share=n)),
    ),
    Threshold(
        "TWO_SIDED_MAX_LOSS_ASYMMETRY",
        "two-sided",
        (1.6, 3),
        lambda n: convex(600, 3, expectile=n**2 / (1 + n**2)),
    ),
    Threshold(
        "TWO_SIDED_MIN_POINTS_IF_ASYMMETRIC",
        "two-sided",
        (5000, 6500),
        lambda n: convex(n, expectile=0.9),
        is_slow=True,
    ),
    Threshold("TWO_SIDED_MIN_POINTS_IF_MULTIPLICATIVE", "two-sided", (300, 800), multiplicative),
    # Only solvers that work in rounds rescan, and at the threshold itself they take too long to time here.
    Threshold("PAIR_RESCAN_MAX_POINTS", "rescanning", (200, 400), lambda n: convex(n, solver="highs")),
    Threshold(
        "ROUGH_TUNING_MIN_COEFFICIENTS", "rough tuning", (160, 240), lambda n: linear(80, n, radius="cv")
    ),
    Threshold("ROUGH_TUNING_MIN_POINTS", "rough tuning", (45, 80), lambda n: convex(n, radius="cv")),
    Threshold(
        "ROUGH_TUNING_MIN_ENTRIES",
        "rough tuning",
        (35_000, 70_000),
        lambda n: linear(n // 10, 10, radius="cv"),
    ),
    Threshold("ROUGH_TUNING_MIN_POINTS_IF_FAR", "rough tuning", (110, 190), far_valued),
    Threshold(
        "ROUGH_TUNING_MIN_KNOTS", "rough tuning", (42, 84), lambda n: additive(300, n // 21, radius="cv")
    ),
    Threshold("LOCKSTEP_MAX_COEFFICIENTS", "lockstep", (80, 130), lambda n: linear(300, n, radius="cv")),
    Threshold(
        "LOCKSTEP_MAX_ENTRIES", "lockstep", (180_000, 360_000), lambda n: linear(n // 21, 20, radius="cv")
    ),
]


def cell(threshold: Threshold, size: Any, repeats: int) -> str:
    fit = threshold.fit(size)
    runs = [(threshold.timed(fit, is_on=True), threshold.timed(fit, is_on=False)) for _ in range(repeats)]
    on, off = (min(each, key=itemgetter(0)) for each in zip(*runs, strict=True))
    check(on[1], off[1], threshold.name)
    with_it, without = (
        f"{seconds:.2f}" if result.status.endswith("optimal") else result.status
        for seconds, result in (on, off)
    )
    return f"{size:,}: {with_it} / {without}"


def check(on: Result, off: Result, name: str) -> None:
    """Two ways of tuning may pick different radii, and the optima are then not comparable."""
    if on.objective is None or off.objective is None:
        raise click.ClickException(f"{name}: {on.message} {off.message}")
    tolerance = 2 * on.settings["tolerance"]
    if on.radius == off.radius and not math.isclose(on.objective, off.objective, rel_tol=tolerance):
        raise click.ClickException(f"{name}: the optima are {on.objective} and {off.objective}.")


@click.command(help=__doc__)
@click.option("--only", default="", metavar="TEXT", help="Only the thresholds whose names hold this text.")
@click.option("--repeats", default=3, show_default=True, help="How often each fit is run.")
def main(only: str, repeats: int) -> None:
    linear(30, 3, radius="cv")()  # Imports are not timed.
    convex(30, solver="structured")()
    click.echo(
        "| Threshold | Value | Method | Below: with / without | Above: with / without |\n" + "|---" * 5 + "|"
    )
    for threshold in (each for each in TABLE if only.upper() in each.name and (only or not each.is_slow)):
        below, above = (cell(threshold, size, repeats) for size in threshold.sizes)
        value = getattr(thresholds, threshold.name)
        click.echo(f"| `{threshold.name}` | {value:,} | {threshold.method} | {below} | {above} |")
