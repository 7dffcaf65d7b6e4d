"""Simulated designs whose population is known, on which to measure the coverage of intervals."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import erfcx

import droreg
from drodata import Dataset
from droreg.aliases import Floats, Model
from droreg.analysis.pairing import Pairing

_SIGMA_U = 0.2
_MEAN_INEFFICIENCY = _SIGMA_U * math.sqrt(2 / math.pi)


@dataclass(frozen=True)
class Design:
    """`generate` takes a number of rows and a random generator. The population is one large sample of it.

    A frontier's `mean_scores` are known from how its inefficiency is drawn.
    """

    rows: int
    generate: Callable[[int, Generator], Dataset]
    options: dict[str, Any] = field(default_factory=lambda: {"radius": 0})
    model: str = "mlr"
    at: list[list[float]] | None = None
    counts: bool = False
    population: int = 200_000
    generate_population: Callable[[int, Generator], Dataset] | None = None
    mean_scores: dict[str, float] = field(default_factory=dict)

    def sample(self, seed: int) -> Dataset:
        return self.generate(self.rows, np.random.default_rng(seed))

    def population_optimum(self) -> pd.Series[float]:
        data = (self.generate_population or self.generate)(self.population, np.random.default_rng(2**31))
        pairing = Pairing.of(droreg.fit(self.model, data, **self.options), data)
        at = None if self.at is None else np.array(self.at)
        figures = pairing.result.required_fit.estimates(pairing.sample.matrix, pairing.sample.weights, at)
        return pd.Series(figures | self.mean_scores)


def _response(X: Floats, rng: Generator) -> Floats:
    """The noise is heavy-tailed, and grows with the first predictor."""
    return np.asarray(X[:, :2] @ [2, -1] + (0.5 + X[:, 0] / 2) * rng.standard_t(5, len(X)))


def uniform(rows: int, rng: Generator, predictors: int = 2) -> Dataset:
    X = rng.uniform(0, 2, (rows, predictors))
    return Dataset.from_arrays(X, _response(X, rng))


def skewed(rows: int, rng: Generator) -> Dataset:
    """A few rows have most of the leverage, and the most noise."""
    X = rng.lognormal(0, 1, (rows, 2))
    return Dataset.from_arrays(X, _response(X, rng))


def two_responses(rows: int, rng: Generator) -> Dataset:
    X = rng.uniform(0, 2, (rows, 3))
    return Dataset.from_arrays(X, np.column_stack([_response(X, rng), _response(X[:, ::-1], rng)]))


def populations(rows: int, rng: Generator) -> Dataset:
    return replace(uniform(rows, rng), weights=rng.integers(500, 3000, rows).astype(float))


def skewed_weights(rows: int, rng: Generator) -> Dataset:
    return replace(uniform(rows, rng), weights=rng.lognormal(0, 1.5, rows))


def tallied(rows: int, rng: Generator) -> Dataset:
    """Ratings on a short scale, with a count of each distinct row."""
    x = rng.integers(0, 4, rows)
    table = pd.DataFrame({"x": x, "y": rng.binomial(5, 0.2 + 0.15 * x)}).value_counts().reset_index()
    return Dataset.from_table(table, "y", "x", weights="count")


def grouped(rows: int, rng: Generator, size: int, is_unequal: bool = False) -> Dataset:
    """The rows of a group share a predictor, and half of their noise's variance."""
    count = rows // size
    shares = np.resize(np.geomspace(1, 30 if is_unequal else 1, 20), count)
    groups = rng.choice(count, rows, p=shares / shares.sum())
    X = np.column_stack([rng.uniform(0, 2, count)[groups], rng.uniform(0, 2, rows)])
    noise = rng.standard_normal(count)[groups] + rng.standard_normal(rows)
    return Dataset.from_arrays(X, X @ [2, -1] + noise / 2, groups=groups)


def levels(rows: int, rng: Generator, sizes: tuple[int, ...], is_panel: bool = False) -> Dataset:
    """A category whose levels have these shares of the rows. In a panel they are also the groups."""
    numbers = np.resize(np.repeat(np.arange(len(sizes)), sizes), rows)
    table = pd.DataFrame({"x": rng.uniform(0, 2, rows), "level": [f"L{number:02}" for number in numbers]})
    table["y"] = 2 * table["x"] + np.sin(numbers) + rng.standard_t(5, rows)
    return Dataset.from_table(table, "y", ["x", "level"], groups="level" if is_panel else None)


def collinear(rows: int, rng: Generator, noise: float) -> Dataset:
    """The last predictor is the sum of the two before it, but for this noise."""
    X = rng.uniform(0, 2, (rows, 3))
    X = np.column_stack([X, X[:, 1] + X[:, 2] + noise * rng.standard_normal(rows)])
    return Dataset.from_arrays(X, _response(X, rng))


def nonnegative(model: Model) -> None:
    """In `uniform` data this binds on the second predictor, and only just on the third."""
    for coefficient in model.coef.values():
        coefficient.setlb(0)


def curve(rows: int, rng: Generator, noise: float = 0.5) -> Dataset:
    X = np.column_stack([rng.uniform(1, 10, rows), rng.uniform(0, 2, rows)])
    return Dataset.from_arrays(X, 3 * np.log(X[:, 0]) + X[:, 1] + noise * rng.standard_t(5, rows))


def surface(rows: int, rng: Generator, inputs: int = 2, noise: float = 0.5) -> Dataset:
    X = rng.uniform(1, 10, (rows, inputs))
    return Dataset.from_arrays(X, 3 * (X ** (0.8 / inputs)).prod(axis=1) + noise * rng.standard_t(5, rows))


def additive(rows: int, rng: Generator) -> Dataset:
    """A concave curve, a peak, and a control. They are on a grid, so that all samples have the same knots."""
    X = rng.integers(0, 21, (rows, 3)) / 10
    return Dataset.from_arrays(
        X, np.log(0.5 + X[:, 0]) + np.sin(2 * X[:, 1]) + X[:, 2] + rng.standard_t(5, rows) / 2
    )


def _errors(rows: int, rng: Generator, noise: float, is_exact: bool) -> Floats:
    """Return inefficiency plus noise. Least squares sees only their mean in the population."""
    if is_exact:
        return np.full(rows, _MEAN_INEFFICIENCY)
    return np.abs(rng.normal(0, _SIGMA_U, rows)) + rng.normal(0, noise, rows)


def costs(rows: int, rng: Generator, is_exact: bool = False) -> Dataset:
    """Firms of many sizes, with two outputs and a control."""
    X = np.column_stack(
        [rng.lognormal(0, 0.8, (rows, 1)) * rng.lognormal(0, 0.3, (rows, 2)), rng.random(rows)]
    )
    errors = _errors(rows, rng, 0.1, is_exact)
    return Dataset.from_arrays(X, np.hypot(X[:, 0], 2 * X[:, 1]) * np.exp(0.4 * X[:, 2] + errors))


def harvests(rows: int, rng: Generator, is_exact: bool = False) -> Dataset:
    """One input and a control. The noise is as large as the inefficiency's scale, so the skew is slight."""
    X = np.column_stack([rng.uniform(1, 10, rows), rng.random(rows)])
    errors = _errors(rows, rng, _SIGMA_U, is_exact)
    return Dataset.from_arrays(X, np.sqrt(X[:, 0]) * np.exp(0.4 * X[:, 1] - errors))


def plants(rows: int, rng: Generator, is_exact: bool = False) -> Dataset:
    """An output of two inputs, with little noise, so the skew is nearly the most that it can be."""
    X = rng.uniform(1, 10, (rows, 2))
    return Dataset.from_arrays(X, (X**0.4).prod(axis=1) - _errors(rows, rng, 0.05, is_exact))


def _frontier(generate: Callable[..., Dataset], model: str, **options: Any) -> Design:
    scores = {"mean_inefficiency": _MEAN_INEFFICIENCY}
    if options.get("error") == "multiplicative":
        scores["mean_efficiency"] = float(erfcx(_SIGMA_U / math.sqrt(2)))  # E exp(−u)
    exact = partial(generate, is_exact=True)
    return Design(
        89, generate, _SQUARED | options, model, population=400, generate_population=exact, mean_scores=scores
    )


def _shaped(rows: int, generate: Callable[..., Dataset], population: int, **options: Any) -> Design:
    """At radius 0 the population's slopes are those of the true function, so they need no noise."""
    exact = None if options["radius"] else partial(generate, noise=0)
    return Design(rows, generate, options, "concave", population=population, generate_population=exact)


_SQUARED = {"radius": 0, "loss": "squared"}
_AT = [[1.5, 0.5]]
_AT_CURVES = [[1.55, 0.55, 1.0]]
DESIGNS = {
    "median": Design(30, uniform, at=_AT),
    "mean": Design(30, uniform, _SQUARED, at=_AT),
    "median, skewed predictors": Design(100, skewed),
    "mean, skewed predictors": Design(100, skewed, _SQUARED),
    "expectile 0.9": Design(100, uniform, {"radius": 0.02, "expectile": 0.9}),
    "quantile 0.9": Design(100, uniform, {"radius": 0.02, "quantile": 0.9}, at=_AT),
    "quantile 0.99, few rows": Design(60, uniform, {"radius": 0, "quantile": 0.99}),
    "quantile 0.99": Design(1000, uniform, {"radius": 0, "quantile": 0.99}),
    "two quantiles": Design(100, uniform, {"radius": 0, "norm": 1, "quantile": [0.25, 0.75]}),
    "two responses": Design(100, two_responses, {"radius": 0.1}),
    "whole weights": Design(100, populations),
    "skewed weights": Design(100, skewed_weights, _SQUARED),
    "counts": Design(300, tallied, _SQUARED, counts=True),
    "six groups": Design(120, partial(grouped, size=20), _SQUARED),
    "twenty unequal groups": Design(200, partial(grouped, size=10, is_unequal=True)),
    "fixed effects": Design(60, partial(levels, sizes=(6,) * 10, is_panel=True), _SQUARED),
    "rare levels": Design(100, partial(levels, sizes=(82, 10, 5, 2, 1))),
    "levels of ten, quantile 0.9": Design(
        100, partial(levels, sizes=(10,) * 10), {"radius": 0, "quantile": 0.9}
    ),
    "collinear": Design(100, partial(collinear, noise=0)),
    "nearly collinear": Design(100, partial(collinear, noise=0.05), {"radius": 0.05}),
    "binding bounds": Design(100, partial(uniform, predictors=3), {"radius": 0, "extend": nonnegative}),
    "lasso": Design(100, partial(uniform, predictors=10), {"radius": 0.1, "norm": "inf"}),
    "additive": Design(
        100,
        additive,
        {"radius": 0.02, "linear": "x2", "concave": "x0"},
        "additive",
        _AT_CURVES,
        population=50_000,
    ),
    "additive, radius 0": Design(
        150, additive, {"radius": 0, "linear": "x2"}, "additive", _AT_CURVES, population=50_000
    ),
    "additive, few rows": Design(
        50, additive, {"radius": 0.002, "concave": "x0", "increasing": "x2"}, "additive", population=50_000
    ),
    "curve": _shaped(100, curve, 50_000, radius=0.01, linear="x1"),
    "curve, radius 0": _shaped(100, curve, 20_000, radius=0, linear="x1"),
    "surface": _shaped(100, surface, 4000, radius=0.01),
    "frontier of four inputs": _shaped(
        60, partial(surface, inputs=4), 2000, radius=0, quantile=0.9, increasing=True
    ),
    "cost frontier": _frontier(
        costs, "convex", increasing=True, linear="x2", error="multiplicative", returns="constant"
    ),
    "noisy output frontier": _frontier(
        harvests, "concave", increasing=True, linear="x1", error="multiplicative"
    ),
    "distance": _frontier(plants, "distance", direction={"y": 1}),
}
