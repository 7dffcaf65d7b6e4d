"""Random distance functions and multiplicative fits, in wild units, against `reference`.

Usage: python tests/frontier_campaign.py [COUNT [FIRST_SEED]]

A multiplicative fit is not convex. So its objective is worked out again from its predictions, and the
reference must find no better fit near it. What users take away from each fit is then held to its predictions.
"""

import sys
import warnings
from collections import Counter
from contextlib import chdir
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyomo.environ as pyo

import droreg
import reference
from readers import solve_file

LOSSES = [{}, {"quantile": 0.1}, {"quantile": 0.9}, {"loss": "squared"}, {"expectile": 0.8}]


class Case:
    def __init__(self, seed):
        rng = self.rng = np.random.default_rng(seed)
        n, d = rng.integers(6, 30), rng.integers(1, 4)
        self.X = rng.lognormal(0, rng.choice([0.3, 1.5]), (n, 1)) * rng.lognormal(0, 0.4, (n, d))
        if rng.random() < 0.2:
            self.X[-3:] = self.X[0]
        self.loss = LOSSES[rng.integers(len(LOSSES))]
        self.norm = [1, 2, np.inf][rng.integers(3)]
        self.radius = rng.choice([0, 0.003, 0.1]).item()
        self.weights = rng.exponential(size=n) if rng.random() < 0.3 else np.ones(n)
        self.units = 10 ** rng.uniform(-6, 6, 6)
        self.common = {"weights": self.weights, **self.loss}

    def outputs(self, count):
        trend = self.X.sum(axis=1, keepdims=True) ** self.rng.uniform(0.5, 1.3)
        return trend * self.rng.lognormal(0, self.rng.choice([0.05, 0.4]), (len(trend), count))

    def fit(self, model, X, Y, **options):
        X = pd.DataFrame(X * self.units[: X.shape[1]]).add_prefix("x")
        Y = pd.DataFrame(Y * self.units[-Y.shape[1] :]).add_prefix("y")
        result = droreg.fit(model, X, Y, radius=self.radius, norm=self.norm, **self.common, **options)
        assert result.status.endswith("optimal"), f"{result.status}: {result.message}"
        return result, X, Y

    def check_distance(self):
        Y = self.outputs(self.rng.integers(1, 3))
        d, K = self.X.shape[1], Y.shape[1]
        direction, given = np.append(np.zeros(d), self.weights @ Y / self.weights.sum()), {}
        if self.rng.random() < 0.5:
            direction = self.rng.choice([0.0, 1, 5], d + K) + np.eye(d + K)[0]
            names = [*(f"x{j}" for j in range(d)), *(f"y{k}" for k in range(K))]
            given = dict(zip(names, direction * np.append(self.units[:d], self.units[-K:]), strict=True))
        result, X, Y_given = self.fit("distance", self.X, Y, direction=given)
        expected = reference.distance(self.X, Y, self.radius, direction, self.norm, **self.common)
        assert np.isclose(result.objective, expected, 3e-6, 2e-7), (result.objective, expected)
        self.check_loss(result, -result.predict(X.join(Y_given)))
        report = droreg.by_row(result, X, Y_given)
        low, own, high = (report.filter(like=f"price{end}[").to_numpy() for end in ("_low", "", "_high"))
        assert not ((low > own) | (own > high) | (np.isnan(low) & np.isfinite(own))).any(), "a price's range"
        self.check_uses(result, X.join(Y_given), "distance")
        if result.model_class != "LP":
            return
        options = {"radius": self.radius, "norm": self.norm, "direction": given, **self.common}
        droreg.write(droreg.build("distance", X, Y_given, **options), "model.mps")
        exported = solve_file("highs", "model.mps")[0]
        assert np.isclose(exported, result.objective, 1e-4, 1e-5), f"the export's optimum is {exported}"

    def check_multiplicative(self):
        rng = self.rng
        Z = rng.standard_normal((len(self.X), 1))
        y = self.outputs(1) * np.exp(0.2 * Z)
        model = rng.choice(["convex", "concave"]).item()
        returns = [None, "constant", "nonincreasing", "nondecreasing"][rng.integers(4)]
        options = {"returns": returns, "linear": f"x{self.X.shape[1]}", "increasing": True}
        result, X, Y = self.fit(model, np.hstack([self.X, Z]), y, error="multiplicative", **options)
        self.check_loss(result, np.log(Y.to_numpy() / result.predict(X)))
        heights = result.fit.envelope(X.to_numpy()[:, :-1]) / self.units[-1]
        nearby = reference.multiplicative_step(
            model, self.X, Z, y.ravel(), heights, self.radius, self.norm, returns=returns, **self.common
        )
        assert np.isclose(result.objective, nearby, 2e-4, 2e-6), (result.objective, nearby)
        self.check_uses(result, X, "fitted")

        options = self.loss | {
            "radius": self.radius,
            "norm": self.norm,
            "returns": returns,
            "increasing": True,
        }
        X = X.iloc[:, :-1]  # Only a fit without controls embeds.
        estimator = droreg.DROConvexRegressor(model, error="multiplicative", **options).fit(
            X, Y, self.weights
        )
        self.check_uses(estimator.result_, X, "fitted")

    def check_uses(self, result, rows, column):
        """A saved fit, a report and an embedding must give what `predict` does, at rows in the hull."""
        new = pd.DataFrame(self.rng.dirichlet(np.ones(len(rows)), 3) @ rows.to_numpy(), columns=rows.columns)
        expected = result.predict(new).ravel()
        result.save("fit.json")
        assert np.array_equal(droreg.load("fit.json").predict(new).ravel(), expected), "a loaded fit differs"
        assert np.allclose(droreg.by_row(result, new, ranges=False)[column], expected), "by_row differs"
        if result.fit.linear:
            return
        plan = pyo.ConcreteModel()
        plan.fit = block = droreg.embed(result)
        block.conversion.deactivate()
        for name, x in new.iloc[0].items():
            block.scaled_x[name].fix((x - block.centre[name]) / block.unit[name])
        [response] = block.responses
        plan.goal = pyo.Objective(expr=result.fit.curvature * block.scaled_y[response])
        pyo.assert_optimal_termination(pyo.SolverFactory("highs").solve(plan))
        scaled = (expected[0] - block.centre[response]) / block.unit[response]
        assert np.isclose(block.scaled_y[response].value, scaled, 1e-5, 1e-5), "an embedding differs"

    def check_loss(self, result, residuals):
        loss = reference.mean_loss(residuals, self.weights / self.weights.sum(), **self.loss).value
        assert np.isclose(loss, result.loss, 1e-5, 1e-6), f"the loss is {loss}, not {result.loss}"


def check(seed):
    case = Case(seed)
    # The warnings are CVXPY's, on its accuracy.
    with (
        warnings.catch_warnings(action="ignore", category=UserWarning),
        TemporaryDirectory() as folder,
        chdir(folder),
    ):
        case.check_multiplicative() if seed % 2 else case.check_distance()


if __name__ == "__main__":
    count, first = (*map(int, sys.argv[1:]), *(1000, 0)[len(sys.argv) - 1 :])
    tally = Counter()
    for seed in range(first, first + count):
        try:
            check(seed)
        except AssertionError as fault:
            tally["faults"] += 1
            print(seed, fault, flush=True)
    print(f"{tally['faults']} faults in {count} draws")
    sys.exit(bool(tally))
