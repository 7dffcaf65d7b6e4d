"""Random fits in wild units, and everything that users take away from them.

Usage: python tests/outputs_campaign.py [COUNT [FIRST_SEED]]

`campaign.py` holds the optimum to a reference. This holds predictions, reports, estimators, the command,
saved fits, embeddings and exports to each other, to the reported loss, and to the same fit in other units. It
uses only public names.

Two findings are listed apart, since they are not wrong numbers: a `Tie`, and a `LoneReader`.
"""

import io
import sys
import traceback
from collections import Counter
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyomo.environ as pyo
from click.testing import CliRunner

import droreg
import reference
from campaign import installed
from droreg.cli import main
from readers import solve_file
from samples import LINEAR, awkward_predictors, drawn_model

TOLERANCE = 1e-6  # as a share of each response's range
# Where the objective is curved, a gap of 1e-8 places the optimum only to its square root.
CURVED_TOLERANCE = 1e-4
EMBEDDING_SOLVERS = ("highs", "cbc", "glpk")
READERS = ("highs", "cbc", "glpk", "gurobi", "cplex", "xpress", "scip")
# These stop at 2,000, 1,000 and 5,000 rows or columns without a licence.
FREE_SIZES = {"gurobi": 2000, "cplex": 1000, "xpress": 2500}
OWN_LOSSES = ("squares", "control", "part")
INFEASIBLE = ("clash", "crossed bounds", "crossed sides")

EXTENSION = '''
import pyomo.environ as pyo

def extend(model):
    """One edit, stated in scaled units so that it is the same edit in any others."""
    edit = {edit!r}
    m = next(each for each in model.block_data_objects() if hasattr(each, "residual"))
    rows, y_scale = list(m.table.index), m.scale["y0"]
    if hasattr(m, "curve"):
        slope = m.curve["x0"].slope[m.curve["x0"].segments.first()]
    elif hasattr(m, "slope"):
        slope = m.slope[min(m.points, key=m.location.get), "x0"]
    else:
        slope = m.coef["x0", "y0"]
    unit = y_scale / m.scale["x0"]
    if edit == "bound":
        slope.setlb(0.5 * unit)
    elif edit == "choice":
        m.choice = pyo.Var(domain=pyo.Binary)
        m.mine = pyo.Constraint(expr=slope == 0.6 * unit * m.choice)
    elif edit == "clash":
        m.mine = pyo.Constraint((-1, 1), rule=lambda _, sign: sign * slope >= unit)
    elif edit == "crossed bounds":
        slope.fix(-0.1 * unit)
        slope.setlb(0)
    elif edit == "crossed sides":
        m.least = pyo.Param(initialize=unit, mutable=True)
        m.mine = pyo.Constraint(expr=(m.least, slope, 0))
    else:
        residuals = {{(i, k): m.residual(i, k) / m.scale[k] for i in rows for k in m.responses}}
        if edit == "control":
            m.gamma = pyo.Var()
            residuals = {{(i, k): r - m.gamma * (1 + i % 3) for (i, k), r in residuals.items()}}
        if edit == "part":  # The slope gets a second role, which no prediction has.
            residuals = {{(i, k): r - slope / unit * (0.1 + i % 3) for (i, k), r in residuals.items()}}
        if {is_extreme}:  # Multiplied out, the squares would lose their digits, and droreg refuses them.
            m.miss = pyo.Var(list(residuals))
            m.mine = pyo.Constraint(list(residuals), rule=lambda _, i, k: m.miss[i, k] == residuals[i, k])
            residuals = m.miss
        m.loss.expr = sum(r**2 for r in residuals.values()) / len(rows)
'''


class Tie(Exception):
    """In other units, a convex fit with linear terms reached another optimum, with the same fitted values."""


class LoneReader(Exception):
    """One reader failed on an export, and all the others found its optimum."""


class Draw:
    """A problem in mild units, and the units, order and weights of the same problem as a user has it."""

    def __init__(self, seed):
        rng = self.rng = np.random.default_rng(seed)
        self.model = drawn_model(rng, seed)
        self.is_linear = self.model in LINEAR
        n, d = rng.integers(8, 45 if self.is_linear else 24), rng.integers(1, 4)
        K = rng.integers(1, 3) if self.is_linear else 1
        self.edit = rng.choice(
            ["none", "bound", "choice", *OWN_LOSSES, *INFEASIBLE], p=[0.6, 0.07, 0.07, 0.11, *[0.03] * 5]
        ).item()
        self.options = self._options(d, K)
        if self.model in ("convex", "concave") and seed % 4 == 1:
            self.options["returns"] = ["constant", "nonincreasing", "nondecreasing"][seed % 3]
        self.X, self.Y = self._data(n, d, K)
        self.weights = rng.exponential(size=n) if rng.random() < 0.3 else np.ones(n)
        self.new = self._rows_in_hull()

        self.order = rng.permutation(n)
        self.weight_factor = 10 ** rng.uniform(-6, 6)
        numbers = self.X.select_dtypes("number").join(self.Y)
        is_wild = rng.random() < 0.7
        self.unit = pd.Series(10 ** rng.uniform(*((-9, 12) if is_wild else (-1, 3)), d + K), numbers.columns)
        spans = 10 ** rng.uniform(0, 6, d + K) * (rng.random(d + K) < 0.3) * self.options.get("intercept", 1)
        spans *= "returns" not in self.options  # Those rows are about the data's own origin.
        self.offset = spans * self.unit * numbers.std()
        self.is_extreme = is_wild or spans.max() > 100
        # An offset rounds the data. The mild problem gets the same rounding, or it would be another problem.
        self.X, self.Y = (self.as_mild(self.as_given(part)) for part in (self.X, self.Y))

    def _options(self, d, K):
        rng = self.rng
        level = rng.choice([0.1, 0.3, 0.8]).item()
        losses = [{}, {"quantile": level}, {"quantile": [level, 0.5]}]
        losses += [{"loss": "squared"}, {"expectile": level}, {"expectile": [level, 0.5]}]
        is_piecewise = self.model == "exact" and K > 1
        options = {} if self.edit in OWN_LOSSES else losses[rng.integers(3 if is_piecewise else 6)]
        options["radius"] = [0, 0.003, 0.03, 0.3, 3, "cv"][
            rng.choice(6, p=[0.15, 0.25, 0.3, 0.15, 0.1, 0.05])
        ]
        if self.edit != "none" and options["radius"] == "cv":
            options["radius"] = 0.03
        options["norm"] = [1, 2, np.inf][rng.integers(3)]
        if rng.random() < 0.15:
            options["cost"] = {"x0": rng.choice([0.5, 3, np.inf]).item()}
        if self.is_linear and rng.random() < 0.15:
            options["intercept"] = False
        if not self.is_linear and d > 1 and rng.random() < 0.3:
            options["linear"] = [f"x{d - 1}"]
        if not self.is_linear and rng.random() < 0.2:
            options["increasing"] = ["x0"]
        if self.model == "additive":
            options["segments"] = rng.choice([2, 5, 20]).item()
            options |= [{}, {"convex": ["x0"]}, {"concave": ["x0"]}][rng.integers(3)]
        return options

    def _data(self, n, d, K):
        rng = self.rng
        X = awkward_predictors(rng, n, d)
        X[:2] = [[-1], [1]]  # A constant column has no scale to undo a unit.
        Z = (X - X.mean(axis=0)) / X.std(axis=0)
        bend = {"convex": 1, "concave": -1, "additive": 1}.get(self.model, 0)
        Y = Z @ rng.standard_normal((d, K)) + bend * (Z**2).sum(axis=1, keepdims=True)
        Y += rng.choice([0.1, 1]) * rng.standard_t(3, (n, K))
        X = pd.DataFrame(X).add_prefix("x")
        if rng.random() < 0.25:
            X["site"] = np.resize(list("abc"), n)
            Y += rng.standard_normal(3)[np.arange(n) % 3, None]
        return X, pd.DataFrame(Y).add_prefix("y")

    def _rows_in_hull(self):
        numbers = self.X.select_dtypes("number")
        shares = self.rng.dirichlet(np.full(len(numbers), 0.3), 3)
        new = pd.DataFrame(shares @ numbers.to_numpy(), columns=numbers.columns)
        return new.assign(site=list("cab")) if "site" in self.X else new

    def as_given(self, table):
        """Return some columns in the user's units."""
        numbers = table.columns.intersection(self.unit.index)
        return table.assign(**{name: table[name] * self.unit[name] + self.offset[name] for name in numbers})

    def as_mild(self, table):
        numbers = table.columns.intersection(self.unit.index)
        return table.assign(**{name: (table[name] - self.offset[name]) / self.unit[name] for name in numbers})

    def __str__(self):
        return f"{self.model} {self.X.shape} {self.options} {self.edit}"


class Trial:
    """One draw, fitted as the user has it. Each check raises `AssertionError` at a fault."""

    def __init__(self, draw, solvers):
        self.draw = draw
        self.solvers = solvers
        self.options = dict(draw.options)
        if draw.edit != "none":
            Path("edit.py").write_text(EXTENSION.format(edit=draw.edit, is_extreme=draw.is_extreme))
            self.options["extend"] = "edit.py"
        self.X, self.Y = (draw.as_given(part).iloc[draw.order] for part in (draw.X, draw.Y))
        self.weights = draw.weight_factor * draw.weights[draw.order]
        self.new = draw.as_given(draw.new)
        self.result = droreg.fit(draw.model, self.X, self.Y, weights=self.weights, **self.options)
        self.levels = list(self.result.parts.values()) or [self.result]

    def checks(self):
        expected = "infeasible" if self.draw.edit in INFEASIBLE else "optimal"
        assert self.result.status == expected, self.result.message
        if self.draw.edit in INFEASIBLE:
            return [self.exports]
        if self.draw.edit in ("control", "part"):
            return [self.refusals, self.exports]
        usual = [self.loss, self.report, self.estimator, self.command, self.embeddings]
        return [*usual, self.other_units, self.exports]

    def assert_same(self, found, expected, subject, tolerance=TOLERANCE):
        """Both have a column for each level of each response."""
        ranges = np.repeat(np.ptp(self.Y.to_numpy(), axis=0), np.shape(expected)[1] // self.Y.shape[1])
        error = np.abs((np.reshape(found, np.shape(expected)) - expected) / ranges).max()
        assert error <= tolerance, f"{subject} is off by {error:.1e} of the range"

    def refusals(self):
        for use in (self.result.predict, lambda X: droreg.by_row(self.result, X)):
            try:
                use(self.new)
            except droreg.InputError:
                continue
            raise AssertionError("it predicts, though the loss did not see those predictions")

    def loss(self):
        *_, weights, _, y_scale = reference.prepare(self.draw.Y, self.Y, self.weights, "standard")
        predictions = self.result.predict(self.X).reshape(*self.Y.shape, -1)
        residuals = (self.Y.to_numpy()[..., None] - predictions) / y_scale[:, None]
        if self.draw.edit == "squares":
            loss = np.square(residuals).sum() / len(residuals)
        else:
            own = [
                {key: each.settings[key] for key in ("loss", "quantile", "expectile")} for each in self.levels
            ]
            loss = sum(
                reference.mean_loss(residuals[..., at], weights, **each).value for at, each in enumerate(own)
            )
        assert np.isclose(loss, self.result.loss, 1e-5, 1e-6), f"the loss is {loss}, not {self.result.loss}"
        by_level = np.stack([each.predict(self.X) for each in self.levels], axis=-1)
        self.assert_same(by_level, self.result.predict(self.X), "a level at the training rows")

    def _fitted_in(self, report):
        columns = report.filter(regex=r"(^|\.)fitted").to_numpy()
        return columns.reshape(len(report), len(self.levels), -1).transpose(0, 2, 1)

    def report(self):
        report = droreg.by_row(self.result, self.new, training=self.X)
        self.assert_same(self._fitted_in(report), self.result.predict(self.new), "by_row")
        if self.draw.edit == "none":
            low, own, high = (
                report.filter(like=f"{name}[").to_numpy() for name in ("_low", "slope", "_high")
            )
            assert ((low <= own) & (own <= high)).all(), "a slope is outside its range"

    def estimator(self):
        kind = droreg.DROLinearRegressor if self.draw.is_linear else droreg.DROConvexRegressor
        kind = (
            droreg.DROAdditiveRegressor if self.draw.model == "additive" else partial(kind, self.draw.model)
        )
        estimator = kind(**self.options).fit(self.X, self.Y, self.weights)
        self.assert_same(estimator.predict(self.new), self.result.predict(self.new), "the estimator")

    def command(self):
        self.X.join(self.Y).assign(w=self.weights).to_csv("data.csv", index=False, float_format="%.17g")
        self.new.to_csv("new.csv", index=False, float_format="%.17g")
        options = self.options | {"cost": None}
        lines = [
            f"{key} = {value!r}".replace("False", "false")
            for key, value in options.items()
            if value is not None
        ]
        lines += [f"cost.{name} = {cost}" for name, cost in self.options.get("cost", {}).items()]
        Path("options.toml").write_text("\n".join(lines))
        columns = " ".join([*(f"-y {name}" for name in self.Y), *(f"-x {name}" for name in self.X)])
        columns += f" --last-row {len(self.X) + 1}"  # A random row can look like a total.
        self.result.save("saved.json")
        expected = self.result.predict(self.new)
        assert np.array_equal(droreg.load("saved.json").predict(self.new), expected), "a loaded fit differs"
        for line in (
            f"fit {self.draw.model} data.csv {columns} --weights w --config options.toml -o fit.json",
            "predict fit.json new.csv",
        ):
            run = CliRunner().invoke(main, line, catch_exceptions=False)
            assert run.exit_code == 0, run.output
        self.assert_same(pd.read_csv(io.StringIO(run.stdout)).to_numpy(), expected, "the command")

    def embeddings(self):
        level = self.levels[-1]
        rows = level.fit.numbers(self.new)
        for solver, row in zip(EMBEDDING_SOLVERS, rows, strict=True):
            if solver in self.solvers:
                found = self._embedded_at(level, row, solver)
                self.assert_same(found, level.predict(row[None]), f"embed on {solver}")

    def _embedded_at(self, level, row, solver):
        plan = pyo.ConcreteModel()
        plan.fit = block = droreg.embed(level)
        x, y = (block.scaled_x, block.scaled_y) if self.draw.is_extreme else (block.x, block.y)
        centre, unit = (
            {name: own[name] if self.draw.is_extreme else plain for name in block.columns}
            for own, plain in ((block.centre, 0), (block.unit, 1))
        )
        at = dict(zip(block.predictors, row.tolist(), strict=True))
        plan.at = pyo.Constraint(block.predictors, rule=lambda _, j: x[j] == (at[j] - centre[j]) / unit[j])
        sense = pyo.maximize if self.draw.model == "concave" else pyo.minimize
        plan.goal = pyo.Objective(expr=sum(y.values()), sense=sense)
        if (
            self.draw.is_extreme and "site" in self.X
        ):  # A search over integers cannot take 1e-9 or 1e16 at all.
            block.conversion.deactivate()
        pyo.assert_optimal_termination(pyo.SolverFactory(solver).solve(plan))
        return [centre[k] + unit[k] * y[k].value for k in block.responses]

    def other_units(self):
        draw = self.draw
        mild = droreg.fit(draw.model, draw.X, draw.Y, weights=draw.weights, **self.options)
        tolerance = CURVED_TOLERANCE if mild.model_class.endswith("SOCP") else TOLERANCE
        self._assert_same_fit(mild, ("radius", "objective", "loss"), draw.X, tolerance)
        try:
            self._assert_same_fit(mild, ("penalty",), draw.new, tolerance)
            self._assert_same_slopes(mild, 100 * tolerance)
        except AssertionError as error:
            if not draw.is_linear and self.levels[0].fit.linear:
                raise Tie(error) from None
            raise

    def _assert_same_fit(self, mild, figures, rows, tolerance):
        draw = self.draw
        for name in figures:
            found, expected = getattr(self.result, name), getattr(mild, name)
            allowed = 10 * (TOLERANCE if name in ("radius", "objective") else tolerance)
            assert np.isclose(found, expected, allowed, allowed / 10), f"{name} {found}, and else {expected}"
        unit, offset = (np.repeat(each[list(draw.Y)], len(self.levels)) for each in (draw.unit, draw.offset))
        expected = mild.predict(rows) * unit.to_numpy() + offset.to_numpy()
        self.assert_same(
            self.result.predict(draw.as_given(rows)), expected, "in other units, the fit", tolerance
        )

    def _assert_same_slopes(self, mild, tolerance):
        """Compare each slope in x0 and its range, over the range of x0 and as a share of the response's."""
        draw = self.draw
        found, expected = (
            droreg.by_row(result, rows).filter(regex=r"slope.*\[x0(,y0)?\]")
            * np.ptp(X["x0"])
            / np.ptp(Y["y0"])
            for result, rows, X, Y in (
                (self.result, self.new, self.X, self.Y),
                (mild, draw.new, draw.X, draw.Y),
            )
        )
        is_same = np.isclose(found, expected, tolerance, tolerance, equal_nan=True)
        assert is_same.all(), f"slopes {found.to_numpy()[~is_same]}, and else {expected.to_numpy()[~is_same]}"

    def exports(self):
        draw = self.draw
        radius = draw.options["radius"] if self.result.radius is None else self.result.radius
        model = droreg.build(
            draw.model, self.X, self.Y, weights=self.weights, **self.options | {"radius": radius}
        )
        expected = np.inf if self.result.status == "infeasible" else self.result.objective
        of_nl = ("scip",) if draw.edit == "choice" else ("scip", "ipopt")
        wrong = {}
        for form in ("lp", "mps", "nl"):
            written = droreg.write(model, f"model.{form}")
            size = max(written.n_rows, written.n_columns)
            for reader in of_nl if form == "nl" else READERS:
                if reader in self.solvers and size <= FREE_SIZES.get(reader, size):
                    found = _optimum_or_nan(reader, f"model.{form}")
                    if not np.isclose(found, expected, 1e-5, 1e-5):
                        wrong[reader, form] = found
        if len({reader for reader, _ in wrong}) == 1 < len(set(READERS) & set(self.solvers)):
            raise LoneReader(f"{wrong}, not {expected}")
        assert not wrong, f"{wrong}, not {expected}"


def _optimum_or_nan(reader, path):
    try:
        return solve_file(reader, path)[0]
    except Exception:  # Each library has its own errors.
        return np.nan


def faults(seed, solvers):
    """Yield the name of each check that fails, with the details."""
    draw = Draw(seed)
    with TemporaryDirectory() as folder, chdir(folder):
        try:
            checks = Trial(draw, solvers).checks()
        except Exception as error:
            yield "fit", f"{seed} {draw}: {error!r:.200}"
            return
        for check in checks:
            try:
                check()
            except (Tie, LoneReader) as finding:
                yield type(finding).__name__, f"{seed} {draw}: {finding}"
            except Exception as error:
                place = traceback.extract_tb(error.__traceback__)[-1].name
                yield check.__name__, f"{seed} {draw}: in {place}, {error!r:.200}"


if __name__ == "__main__":
    count, first = (*map(int, sys.argv[1:]), *(1000, 0)[len(sys.argv) - 1 :])
    tally, solvers = Counter(), installed()
    for seed in range(first, first + count):
        for name, details in faults(seed, solvers):
            tally[name] += 1
            print(name, details, flush=True)
    wrong = tally.total() - tally["Tie"] - tally["LoneReader"]
    print(f"{wrong} faults in {count} draws", dict(tally))
    sys.exit(bool(wrong))
