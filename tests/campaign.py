"""Random problems across models, losses, norms, options, extensions and solvers, against `reference`.

Usage: python tests/campaign.py [COUNT [FIRST_SEED]]

The reference gets each problem in mild units. droreg may get it in wild ones, which must change nothing.
"""

import sys
import warnings
from collections import Counter

import cvxpy as cp
import numpy as np
import pandas as pd
import pyomo.environ as pyo

import droreg
import reference
from droreg.solvers.survey import survey
from samples import LINEAR, NORMS, awkward_predictors, drawn_model

FINE = ("agrees", "both infeasible", "beats the reference")
FELL_BACK = " It needed a fallback."


class Case:
    def __init__(self, seed, solvers):
        rng = self.rng = np.random.default_rng(seed)
        self.model = drawn_model(rng, seed)
        self.is_linear = self.model in LINEAR
        self.is_additive = self.model == "additive"
        n, d, K = rng.integers(2, 40 if self.is_linear else 22), rng.integers(1, 5), rng.integers(1, 4)
        n *= 12 if self.is_linear and rng.random() < 0.1 else 1  # enough to be screened
        n *= rng.choice([1, 3, 20]) if self.is_additive else 1
        self.X, self.Y = self._data(n, d, K if self.is_linear else 1)
        self.weights = rng.choice(
            [np.ones(n), rng.exponential(size=n), 10 ** rng.uniform(-5, 5, n)], p=[0.6, 0.3, 0.1]
        )
        self.options = {
            "radius": rng.choice(
                [0, 1e-9, 1e-3, 0.03, 0.3, 3, 1e4], p=[0.15, 0.05, 0.2, 0.25, 0.2, 0.1, 0.05]
            ).item(),
            "norm": NORMS[rng.choice(5, p=[0.3, 0.3, 0.2, 0.1, 0.1])],
            "scale": "none" if rng.random() < 0.2 else "standard",
        }
        width = d + self.Y.shape[1] * self.is_linear
        self.costs = rng.choice([0.5, 1, 3, np.inf], width) if rng.random() < 0.25 else np.ones(width)
        self.intercept = not self.is_linear or rng.random() < 0.8
        self.cap = 0.7 if not self.is_linear and rng.random() < 0.2 else None
        self.is_rising = not self.is_linear and rng.random() < 0.3
        is_wild = self.options["scale"] == "standard" and rng.random() < 0.3
        self.x_unit, self.y_unit = (
            10 ** rng.uniform(-9, 9, size) if is_wild else np.ones(size) for size in (d, self.Y.shape[1])
        )
        self.edit = rng.choice(
            ["none", "bound", "row", "mean", "ball", "choice", "clash"], p=[0.46, *[0.1] * 5, 0.04]
        )
        self.method = self._method(solvers)
        self.loss = self._loss()
        self.n_linear = int(not self.is_linear and d > 1 and rng.random() < 0.3)
        self.tolerance = rng.choice([1e-6, 1e-4, 1e-2], p=[0.8, 0.1, 0.1]).item()
        self.has_levels = self.edit == "none" and "loss" not in self.loss and self.loss and rng.random() < 0.3
        if self.has_levels:
            self.loss = {name: sorted([level, 0.5]) for name, level in self.loss.items()}
            self.is_rising = False
        self.curves, self.returns = {}, None
        if self.model in ("convex", "concave") and seed % 4 == 2:
            self.returns = rng.choice(["constant", "nonincreasing", "nondecreasing"]).item()
        if self.is_additive:
            bends = rng.integers(-1, 2, d - self.n_linear).tolist() + [0] * self.n_linear
            self.curves = {"bends": bends, "segments": rng.choice([1, 4, 20]).item()}

    def _loss(self):
        level = self.rng.choice([0.05, 0.3, 0.8, 0.95]).item()
        losses = [{}, {"quantile": level}, {"loss": "squared"}, {"expectile": level}]
        takes_squares = self.model != "exact" or self.Y.shape[1] == 1
        return losses[self.rng.choice(4, p=[0.4, 0.3, 0.15, 0.15] if takes_squares else [0.5, 0.5, 0, 0])]

    def _data(self, n, d, K):
        rng = self.rng
        X = awkward_predictors(rng, n, d)
        if rng.random() < 0.1:
            X[-1] = X[0] + 1e-4 * rng.standard_normal(d)
        Z = (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
        signal = Z @ rng.standard_normal((d, K)) + rng.choice([0, 1, -1]) * (Z**2).sum(axis=1, keepdims=True)
        Y = signal + rng.choice([0, 0.3, 1]) * rng.standard_t(2, (n, K))
        return X, [Y, Y.round(), np.full((n, K), 2.0)][rng.choice(3, p=[0.75, 0.2, 0.05])]

    def _method(self, solvers):
        rng = self.rng
        has_chain = self.model in ("convex", "concave") and self.X.shape[1] == 1 and np.ptp(self.X) > 0
        able = [
            name
            for name, can in solvers.items()
            if (can.integers or self.edit != "choice") and (has_chain or not can.needs_chain)
        ]
        solver = rng.choice(["auto", "auto", *able]).item()
        cone = rng.choice(
            ["auto", "cuts", "lifted" if self.options["norm"] in (1, 2, np.inf) else "auto"],
            p=[0.7, 0.2, 0.1],
        )
        return {
            "solver": solver,
            "cone": cone.item(),
            "rows": "all" if rng.random() < 0.15 and solver != "knots" else "generated",
        }

    def constraints(self, slopes, mean_residual, choice):
        """The edit, for either modelling language. `slopes` are the first response's, or the first row's."""
        return {
            "none": lambda: [],
            "bound": lambda: [slopes[0] >= 0.5],
            "row": lambda: [sum(slopes) == 0.3],
            "mean": lambda: [mean_residual == 0.2] if self.intercept else [],
            "ball": lambda: [sum((slope - 0.2) ** 2 for slope in slopes) <= 0.04],
            "choice": lambda: [slopes[0] == 0.6 * choice],
            "clash": lambda: [slopes[0] >= 1, slopes[0] <= 0],
        }[self.edit]()

    def extend(self, model):
        if self.has_levels:
            return
        factors = [(f"x{j}", factor) for j, factor in enumerate((self.x_unit / self.y_unit[0]).tolist())]
        slopes = [factor * self._first_slope(model, j) for j, factor in factors]
        mean = sum(model.residual(row, "y0") for row in model.table.index) / (
            len(self.X) * self.y_unit.item(0)
        )
        if self.edit == "choice":
            model.choice = pyo.Var(domain=pyo.Binary)
        model.mine = pyo.ConstraintList()
        for constraint in self.constraints(slopes, mean, model.component("choice")):
            model.mine.add(constraint)

    def _first_slope(self, model, j):
        if self.is_linear or j not in model.predictors:
            return model.coef[j, "y0"]
        if self.is_additive:
            return model.curve[j].slope[model.curve[j].segments.first()]
        return model.slope[model.point_of[0], j]

    def expected(self):
        """Return the least objective over the choices, or infinity."""
        X, Y, options = self.X, self.Y, self.options
        common = {
            "p": options["norm"],
            "scale": options["scale"],
            "weights": self.weights,
            "cost": self.costs,
            **self.loss,
            **self.curves,
            **({"returns": self.returns} if self.returns else {}),
        }

        if self.has_levels:
            own = (
                {"intercept": self.intercept}
                if self.is_linear
                else {"cap": self.cap, "n_linear": self.n_linear}
            )
            return reference.optimum(self.model, X, Y, options["radius"], **common, **own)

        def solve(choice):
            def linear(coef, intercept):
                mean = Y[:, 0].mean() - intercept[0] - X.mean(axis=0) @ coef[:, 0]
                return self.constraints([coef[j, 0] for j in range(X.shape[1])], mean, choice)

            def convex(values, slopes):
                own = self.constraints(
                    [slopes[0, j] for j in range(X.shape[1])], Y.mean() - cp.mean(values), choice
                )
                return own + [slopes[:, 0] >= 0] * self.is_rising

            def additive(values, slopes):
                own = self.constraints([each[0] for each in slopes], Y.mean() - cp.mean(values), choice)
                return own + [slopes[0] >= 0] * self.is_rising

            if self.is_additive:
                own = {"cap": self.cap, "extra": additive, "n_linear": self.n_linear}
                return reference.additive(X, Y, options["radius"], **common, **own)
            if self.is_linear:
                return reference.linear(
                    self.model, X, Y, options["radius"], **common, intercept=self.intercept, extra=linear
                )
            return reference.convex(
                self.model,
                X,
                Y,
                options["radius"],
                **common,
                cap=self.cap,
                extra=convex,
                n_linear=self.n_linear,
            )

        return min(map(solve, (0, 1) if self.edit == "choice" else (0,)))

    def fitted(self):
        X = pd.DataFrame(self.X * self.x_unit).add_prefix("x")
        Y = pd.DataFrame(self.Y * self.y_unit).add_prefix("y")
        own = (
            {"intercept": self.intercept}
            if self.is_linear
            else {
                "max_slope": self.cap,
                "returns": self.returns,
                "increasing": ["x0"] * self.is_rising,
                "linear": [X.columns[-1]] * self.n_linear,
            }
        )
        if self.is_additive:
            bends = np.array(self.curves["bends"])
            own |= {"convex": list(X.columns[bends > 0]), "concave": list(X.columns[bends < 0])}
            own["segments"] = self.curves["segments"]
        costs = dict(zip([*X, *Y], self.costs, strict=False))
        result = droreg.fit(
            self.model,
            X,
            Y,
            weights=self.weights,
            cost=costs,
            extend=self.extend,
            time_limit=600,
            tolerance=self.tolerance,
            **self.options,
            **self.loss,
            **self.method,
            **own,
        )
        has_one_fit = result.fit is not None and not self.has_levels
        return result, result.predict(X) / self.y_unit if has_one_fit else None

    def holds(self, fit, predictions):
        """Whether a fit meets the shape options and the edit."""
        if self.is_linear:
            slopes, is_shaped = (
                fit.coef[:, 0] * self.x_unit / self.y_unit[0],
                self.intercept or not fit.intercept.any(),
            )
        elif self.is_additive:
            every = self._scaled_slopes(fit)
            *_, x_scale, y_scale = reference.prepare(self.X, self.Y, self.weights, self.options["scale"])
            slopes = np.array([own[0] for own in every]) * y_scale / x_scale
            bends = zip(self.curves["bends"], every, strict=True)
            is_shaped = all((bend * np.diff(own) > -1e-7).all() for bend, own in bends)
            is_shaped &= not self.is_rising or every[0].min() > -1e-7
            is_shaped &= np.abs(np.concatenate(every)).max() <= (self.cap or np.inf) + 1e-7
        else:
            width = fit.points.shape[1]
            at = np.abs(fit.points / self.x_unit[:width] - self.X[0, :width]).sum(axis=1).argmin()
            every = fit.gradients * self.x_unit / self.y_unit
            *_, x_scale, y_scale = reference.prepare(self.X, self.Y, self.weights, self.options["scale"])
            slopes = every[at]
            value = (fit.values[at] + fit.offset) / self.y_unit[0] + slopes[width:] @ self.X[0, width:]
            is_shaped = np.isclose(value, predictions[0, 0], atol=1e-6)
            if self.returns:
                intercepts = (fit.values - np.vecdot(fit.points, fit.slopes)) / self.y_unit
                row = reference.returns_to_scale(self.returns, fit.curvature, cp.Constant(intercepts))
                is_shaped &= row.value(1e-6)
            is_shaped &= not self.is_rising or every[:, 0].min() > -1e-7
            is_shaped &= np.abs(every * x_scale / y_scale).max() <= (self.cap or np.inf) + 1e-7
        numbers = list(map(cp.Constant, slopes)), cp.Constant((self.Y - predictions)[:, 0].mean())
        return is_shaped and any(
            all(row.value(1e-6) for row in self.constraints(*numbers, choice)) for choice in (0, 1)
        )

    def _scaled_slopes(self, fit):
        """Return those of an additive fit, as a vector for each predictor."""
        *_, x_scale, y_scale = reference.prepare(self.X, self.Y, self.weights, self.options["scale"])
        slopes = [*(curve.slopes for curve in fit.curves.values()), *fit.coef]
        factors = x_scale * self.x_unit / y_scale / self.y_unit
        return [own * factor for own, factor in zip(slopes, factors, strict=True)]

    def objective_of(self, result, predictions):
        """Work the objective out again, from the predictions and the slopes alone."""
        if not self.has_levels:
            return self._objective_of_level(result.fit, predictions, self.loss)
        [(name, levels)] = self.loss.items()
        X = self.X * self.x_unit
        fits = [(part.fit, part.predict(X) / self.y_unit) for part in result.parts.values()]
        if (fits[0][1] > fits[1][1] + 1e-5 * (1 + np.ptp(self.Y, axis=0))).any():
            return np.inf
        return sum(
            self._objective_of_level(*fit, {name: level}) for fit, level in zip(fits, levels, strict=True)
        )

    def _objective_of_level(self, fit, predictions, loss):
        _, _, weights, x_scale, y_scale = reference.prepare(
            self.X, self.Y, self.weights, self.options["scale"]
        )
        p = self.options["norm"]
        to_scaled = np.outer(x_scale * self.x_unit, 1 / y_scale / self.y_unit)
        if self.is_linear:
            rows = np.hstack([-(fit.coef * to_scaled).T, np.eye(len(y_scale))]) / self.costs
            penalty = reference.linear_penalty(self.model, rows, p, **loss).value
        else:
            low, high, _ = reference.slopes_of(**loss)
            if self.is_additive:
                slopes = np.array([[np.abs(own).max() for own in self._scaled_slopes(fit)]])
            else:
                slopes = fit.gradients * to_scaled.T
            penalty = max(-low, high) * np.linalg.norm(slopes / self.costs, reference.dual(p), axis=1).max()
        loss = reference.mean_loss((self.Y - predictions) / y_scale, weights, **loss).value
        return float(loss + self.options["radius"] * penalty)


def verdict(seed, solvers, **method):
    """Return one of FINE, "WRONG", "refused", "no reference" or another status, and the details."""
    case = Case(seed, solvers)
    case.method |= method
    if (
        np.ptp(np.hstack([case.X, case.Y]), axis=0).min() == 0
    ):  # A constant column has no scale to undo a unit.
        case.x_unit, case.y_unit = np.ones_like(case.x_unit), np.ones_like(case.y_unit)
    options = case.options | case.loss | {"linear": case.n_linear, "tolerance": case.tolerance}
    details = f"{seed} {case.model} {case.X.shape} {options} {case.method} {case.edit}"
    try:
        with warnings.catch_warnings(action="ignore"):
            expected = case.expected()
    except cp.SolverError, AssertionError:
        return "no reference", details
    try:
        result, predictions = case.fitted()
    except ValueError as error:
        return "refused", f"{details}: {error}"
    details += f": {result.objective} for {expected}. {result.message}"
    if result.status == "infeasible":
        return "both infeasible" if expected == np.inf else "WRONG", details
    if result.status != "optimal":
        return str(result.status), details
    found = [result.objective, case.objective_of(result, predictions)]
    if any(note.startswith("First tried") for note in result.notes):
        details += FELL_BACK
    if np.allclose(found, expected, rtol=3e-6, atol=2e-7):
        return "agrees", details
    is_bracketed = result.lower_bound - 2e-7 <= expected * (1 + 3e-6)
    if (
        case.tolerance > 1e-6
        and is_bracketed
        and np.allclose(found, expected, case.tolerance, case.tolerance / 10)
    ):
        return "agrees", details
    # Clarabel can stop short on the reference. A better point settles that, if it is shown to be feasible.
    is_better = found[1] < expected and np.isclose(*found, rtol=3e-6)
    is_better = is_better and all(
        case.holds(part.fit, part.predict(case.X * case.x_unit) / case.y_unit)
        for part in result.parts.values() or [result]
    )
    return "beats the reference" if is_better else "WRONG", f"{details} {found[1]}"


def installed():
    """Sorted, so that a seed always draws the same solver."""
    return dict(sorted((solver.name, solver.capabilities) for solver in survey() if solver.version))


if __name__ == "__main__":
    count, first = (*map(int, sys.argv[1:]), *(2000, 0)[len(sys.argv) - 1 :])
    tally, solvers = Counter(), installed()
    for seed in range(first, first + count):
        word, details = verdict(seed, solvers)
        tally[word] += 1
        tally["of all these, by a fallback"] += FELL_BACK in details
        if word not in FINE or FELL_BACK in details:
            print(word, details, flush=True)
    print(dict(tally))
    sys.exit(bool(tally["WRONG"] + tally["refused"]))
