"""Time the estimators on awkward data and models, each beside a plainer twin or beside CVXPY."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
from scipy import sparse

from drodata import convex_experiment, linear_experiment
from droreg import DROConvexRegressor, DROLinearRegressor
from droreg.aliases import Model
from support import plain_cvxpy
from support.reports import echo_header, echo_row, require_same_optimum
from support.timing import Floats, Solve, preload, timed

RADIUS = 0.01
LIMIT = 120


@dataclass(frozen=True, eq=False)
class Case:
    """The twin gets `twin_X`, if there is one. CVXPY's optimum has to agree."""

    name: str
    X: Floats
    Y: Floats
    solve: Solve
    against: str
    twin: Solve
    twin_X: Floats | None = None


def convex(X: Floats, y: Floats, radius: float, **options: Any) -> float:
    return float(DROConvexRegressor(radius=radius, **options).fit(X, y).result_.objective or 0.0)


def linear(X: Any, Y: Floats, radius: float) -> float:
    return float(DROLinearRegressor(radius=radius, scale="none").fit(X, Y).result_.objective or 0.0)


def with_category(X: Floats, y: Floats, radius: float) -> float:
    """The last column holds the codes of a category."""
    return linear(pd.DataFrame(X[:, :-1]).add_prefix("x").assign(g=pd.Categorical(X[:, -1])), y, radius)


def sparse_cvxpy(X: Floats, y: Floats, radius: float) -> float:
    codes = np.unique(X[:, -1], return_inverse=True)[1]
    indicators = sparse.eye_array(codes.max() + 1, format="csr")[codes]
    return plain_cvxpy.optimum(sparse.hstack([sparse.csr_array(X[:, :-1]), indicators]), y, radius)


def ridge(model: Model) -> None:
    model.extra_cost.expr = 0.01 / len(model.points) * sum(slope**2 for slope in model.slope.values())


def convex_cases(n: int, side: int) -> Iterator[Case]:
    rng = np.random.default_rng(0)
    data = convex_experiment(n, seed=1).data
    X, y = data.X.to_numpy(), data.Y.to_numpy().ravel()
    yield Case("convex, ℓ2", X, y, partial(convex, norm=2), "ℓ1", convex)
    yield Case("convex, ridge", X, y, partial(convex, extend=ridge), "no ridge", convex)
    yield Case("convex, tolerance 0.01", X, y, partial(convex, tolerance=0.01), "exact", convex)
    controls = partial(convex, linear=["x5", "x6", "x7"])
    yield Case(
        "convex, 3 controls", np.hstack([X, rng.standard_normal((n, 3))]), y, controls, "none", convex, X
    )

    grid = np.array(list(product(range(side), repeat=4)), dtype=np.float64)
    scales = rng.integers(1, 6, (n, 4)).astype(np.float64)
    noisy = np.square(grid - side / 2).sum(axis=1) + side * rng.standard_normal(len(grid))
    answers = 1.0 * (scales.sum(axis=1) + 3 * rng.standard_normal(n) > 14)
    for name, X, y in (("grid", grid, noisy), ("rating scales", scales, answers)):
        yield Case(f"convex, {name}", X, y, convex, "jittered", convex, X + rng.uniform(-0.2, 0.2, X.shape))


def linear_cases(sizes: list[tuple[int, int]], wide: tuple[int, int], folder: Path | None) -> Iterator[Case]:
    rng = np.random.default_rng(0)
    for n, levels in sizes:
        X, codes = rng.standard_normal((n, 5)), rng.integers(levels, size=n)
        y = X.sum(axis=1) + rng.standard_normal(levels)[codes] + rng.standard_t(3, n)
        yield Case(
            f"mlr, {levels:,} levels", np.column_stack([X, codes]), y, with_category, "CVXPY", sparse_cvxpy
        )
    data = linear_experiment(wide[0], n_predictors=wide[1], seed=1).train
    for count in (1, 3):
        name = f"mlr, p = {wide[1]:,}, K = {count}"
        yield Case(
            name, data.X.to_numpy(), data.Y.to_numpy()[:, :count], linear, "CVXPY", plain_cvxpy.optimum
        )
    if folder:
        table = pd.read_csv(folder / "atp1d.csv")
        cells = ((table - table.mean()) / table.std(ddof=0).replace(0, 1)).to_numpy()
        yield Case("mlr, atp1d", cells[:, :-6], cells[:, -6:], linear, "CVXPY", plain_cvxpy.optimum)


def cases(quick: bool, folder: Path | None) -> Iterator[Case]:
    sizes = list(product([2000, 20_000, 200_000], [100, 1000]))
    yield from convex_cases(40, 2) if quick else convex_cases(3000, 7)
    yield from (
        linear_cases([(300, 70)], (10, 40), None) if quick else linear_cases(sizes, (100, 2000), folder)
    )


@click.command(help=__doc__)
@click.option("--quick", is_flag=True, help="Small data.")
@click.option("--only", default="", help="Only the cases whose name holds this text.")
@click.option("--data", type=click.Path(exists=True, path_type=Path), help="Has atp1d.csv.")
def main(quick: bool, only: str, data: Path | None) -> None:
    preload(__name__, "droreg.estimators", "cvxpy")
    echo_header("Case", "Rows", "s", "MiB", "Against", "Its s", "Its MiB", "Ratio")
    for case in (case for case in cases(quick, data) if only in case.name):
        own = timed(case.solve, case.X, case.Y, RADIUS, LIMIT)
        twin = timed(case.twin, case.X if case.twin_X is None else case.twin_X, case.Y, RADIUS, LIMIT)
        if own.objective is None or twin.objective is None:
            raise click.ClickException(f"{case.name}: a run took over {LIMIT} s.")
        if case.against == "CVXPY":
            require_same_optimum(case.name, own.objective, twin.objective, 1e-5)
        ours, theirs = ((f"{run.seconds:.2f}", f"{run.mib:,.0f}") for run in (own, twin))
        ratio = f"{own.seconds / twin.seconds:.2f}"
        echo_row(case.name, f"{len(case.X):,}", *ours, case.against, *theirs, ratio)
