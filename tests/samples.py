"""Small seeded data, and a fit that must be optimal."""

import functools

import numpy as np
import pandas as pd

import drodata
import droreg
import reference

LINEAR = ["decomp", "mlr", "exact"]
MODELS = [*LINEAR, "convex", "concave"]
NORMS = [1, 2, np.inf, 3, 1.5]


def drawn_model(rng, seed):
    """For the campaigns. Every seventh seed has the additive model."""
    model = rng.choice(MODELS).item()
    return "additive" if seed % 7 == 3 else model


def linear_data(seed=0, n=30, p=4, K=3):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p)) * rng.uniform(0.5, 3, p) + rng.uniform(-2, 2, p)
    Y = X @ rng.standard_normal((p, K)) + rng.standard_t(3, (n, K)) + 5
    return pd.DataFrame(X).add_prefix("x"), pd.DataFrame(Y).add_prefix("y")


def convex_data(seed=0, n=25, d=2, sign=1):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d)) * rng.uniform(0.5, 2, d)
    y = sign * ((X**2).sum(axis=1) + X[:, 0] + 0.5 * rng.standard_normal(n))
    return pd.DataFrame(X).add_prefix("x"), pd.DataFrame({"y0": y})


def leveraged_data(seed=0, n=200, bad=10):
    """y is the sum of three predictors and noise, but the first rows are far out and off that pattern."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.standard_normal((n, 3)), columns=["x0", "x1", "x2"])
    y = (X.sum(axis=1) + 0.3 * rng.standard_normal(n)).rename("y")
    X.iloc[:bad] += 8
    y.iloc[:bad] = -5.0
    return X, y


def data_for(model, seed=0, tied=False, **sizes):
    if model in LINEAR:
        X, Y = linear_data(seed, **sizes)
    else:
        X, Y = convex_data(seed, sign=1 if model == "convex" else -1, **sizes)
    return ((X / 2).round(), Y.round()) if tied else (X, Y)


def optimal(result):
    assert result.status == "optimal", result.message
    return result


def fit(model, X, Y=None, **options):
    return optimal(droreg.fit(model, X, Y, **options))


def real_data(model):
    """Small enough for Gurobi's free licence, even as a whole file."""
    example = drodata.example("linnerud" if model in LINEAR else "stackloss")
    return (example.X, example.Y) if model in LINEAR else (example.X.iloc[:, :2], example.Y)


@functools.cache
def real_optimum(model, norm, radius=0.05):
    formulation = reference.linear if model in LINEAR else reference.convex
    return formulation(model, *real_data(model), radius, p=norm)


def awkward_predictors(rng, n, d):
    """Plain, heavy-tailed, skewed, tied, dummy-coded or collinear columns."""
    X = rng.standard_normal((n, d))
    kinds = [
        X,
        rng.standard_t(1.5, (n, d)),
        np.exp(1.5 * X),
        (2 * X).round(),
        np.column_stack([X[:, 0], rng.random((n, d - 1)) < rng.choice([0.5, 0.1, 0.01], d - 1)]),
        np.column_stack([X[:, :-1], 2 * X[:, 0]]),
    ]
    return kinds[rng.integers(len(kinds))]
