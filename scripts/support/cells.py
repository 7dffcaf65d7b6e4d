"""The cells of the sweep: a model, a loss, a norm, a size and shape of data, an edit, an interface
and the work that is asked for.
"""

import math
from contextlib import redirect_stdout
from dataclasses import dataclass
from importlib import import_module
from io import StringIO
from itertools import product
from json import loads
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import click
import numpy as np
import pandas as pd
import pyomo.environ as pyo
from scipy import sparse

import droreg
from droreg.aliases import Floats, Model
from droreg.cli import main as command
from support import plain_cvxpy

LOSSES: list[dict[str, Any]] = [{}, {}, {"quantile": 0.9}, {"loss": "squared"}, {"expectile": 0.8}]
SHAPES = ["plain", "wide", "sparse", "wide sparse", "tied", "gridded", "heavy-tailed", "noise-free"]
EDITS = ["none", "none", "none", "signs", "zero mean", "ridge", "integers"]
INTERFACES = ["model", "estimator", "command"]
WORKS = ["fit", "fit", "fit", "tuned", "interval", "report"]
_DRAWS = 39
_RIDGE = 0.01
_LARGEST_SLOPE = 20


@dataclass(frozen=True)
class Cell:
    seed: int
    model: str
    loss: dict[str, Any]
    norm: float
    radius: float
    shape: str
    rows: int
    predictors: int
    responses: int
    edit: str
    interface: str
    work: str

    @classmethod
    def drawn(cls, seed: int, size: float = 1.0) -> Self:
        """`size` scales the most rows that a cell can have."""
        rng = np.random.default_rng(seed)

        def pick(*choices: Any) -> Any:
            return choices[rng.integers(len(choices))]

        def between(low: float, high: float) -> int:
            return round(math.exp(rng.uniform(math.log(low), math.log(max(high, low)))))

        model = pick("mlr", "mlr", "decomp", "exact", "convex", "convex", "convex")
        loss, shape, edit = pick(*LOSSES), pick(*SHAPES), pick(*EDITS)
        is_squared = bool(loss) and "quantile" not in loss
        responses = 1 if model == "convex" or (model == "exact" and is_squared) else pick(1, 1, 3, 6)
        if model == "convex":
            predictors = between(8, 20) if "wide" in shape else pick(1, 2, 3, 5)
            rows = between(30, size * (150 if edit == "integers" else 1500))
        elif "wide" in shape:
            rows = between(20, size * (200 if shape == "wide" else 600))
            predictors = rows * between(1, 8)
        else:
            predictors = between(70, 600) if shape == "sparse" else between(2, 80)
            rows = between(50, size * (1000 if edit == "integers" else 30_000))
        norm, radius = pick(1, 2, math.inf), pick(0, 0.001, 0.01, 0.01, 0.1)
        interface = pick(*INTERFACES[: 3 if edit == "none" else 2])
        work = pick(*WORKS) if edit != "integers" else "fit"
        if work != "fit":  # It takes dozens of fits, and only an estimator keeps the edit for them all.
            rows, interface = max(rows // 4, 30), "estimator"
        return cls(seed, model, loss, norm, radius, shape, rows, predictors, responses, edit, interface, work)

    def __str__(self) -> str:
        loss = ", ".join(f"{name} {value}" for name, value in self.loss.items()).removeprefix("loss ")
        size = f"{self.rows:,} × {self.predictors}" + f" × {self.responses}" * (self.responses > 1)
        parts = [
            f"`{self.model}`",
            loss,
            f"norm {self.norm:g}",
            f"radius {self.radius:g}",
            f"{self.shape} {size}",
        ]
        return ", ".join(filter(None, [*parts, self.edit * (self.edit != "none"), self.interface, self.work]))

    def data(self) -> tuple[Floats, Floats]:
        rng = np.random.default_rng(self.seed)
        size = self.rows, self.predictors
        X = rng.standard_t(2, size) if self.shape == "heavy-tailed" else rng.standard_normal(size)
        if "sparse" in self.shape:
            X *= rng.random(size) < (
                0.5 if self.model == "convex" else max(4 / self.predictors, 2 / self.rows)
            )
        elif self.shape == "gridded":
            X = rng.integers(-3, 4, size) / 2
        Y = X @ rng.standard_normal((self.predictors, self.responses))
        if self.model == "convex":
            Y = Y + np.sqrt(1 + np.square(X).sum(axis=1, keepdims=True))
        Y = Y / Y.std(axis=0)
        if self.shape != "noise-free":
            Y = Y + 0.3 * rng.standard_t(2 if self.shape == "heavy-tailed" else 10, Y.shape)
        return (X.round(), Y.round()) if self.shape == "tied" else (X, Y)

    def by_droreg(self, X: Floats, Y: Floats, radius: float, solver: str) -> float:
        """Return the optimum, or NaN if there is no verified one."""
        options = {"radius": radius, "norm": self.norm, "scale": "none", "solver": solver, **self.loss}
        x, y = pd.DataFrame(X).add_prefix("x"), pd.DataFrame(Y).add_prefix("y")
        try:
            if self.interface == "command":
                return self._by_command(x, y, options)
            if self.interface == "estimator":
                kind = droreg.DROConvexRegressor if self.model == "convex" else droreg.DROLinearRegressor
                tuning: dict[str, Any] = {"radius": "cv"} if self.work == "tuned" else {}
                extend = None if self.edit == "none" else self.extend
                fitted = kind(self.model, extend=extend, **options | tuning).fit(x, y)
                result = fitted.result_
                if self.work == "interval":
                    droreg.bootstrap(fitted, x, y, draws=_DRAWS, solver=solver)
                elif self.work == "report":
                    droreg.by_row(fitted, x, y)
            else:
                model = droreg.build(self.model, x, y, **options)
                self.extend(model)
                result = droreg.solve(model)
        except droreg.InputError, droreg.SolveError:
            return math.nan
        return float(result.objective or 0.0) if result.status == "optimal" else math.nan

    def _by_command(self, x: pd.DataFrame, y: pd.DataFrame, options: dict[str, Any]) -> float:
        """The command runs in this process, so that its imports are not timed."""
        with TemporaryDirectory() as folder, redirect_stdout(output := StringIO()):
            x.join(y).to_parquet(path := Path(folder, "data.parquet"))
            flags = [f"--{name}={value}" for name, value in options.items()] + [f"-y{name}" for name in y]
            try:
                command(["fit", self.model, str(path), "--json", *flags], standalone_mode=False)
            except click.ClickException, SystemExit:
                return math.nan
        fields = loads(output.getvalue())
        return float(fields["objective"]) if fields["status"] == "optimal" else math.nan

    def extend(self, m: Model) -> None:
        slopes = m.slope if self.model == "convex" else m.coef
        first = list(m.predictors)[:3]
        of_first = {j: list(slopes[:, j] if self.model == "convex" else slopes[j, :]) for j in first}
        m.edit = pyo.ConstraintList()
        if self.edit == "signs":
            for slope in of_first[first[0]]:
                m.edit.add(slope >= 0)
        elif self.edit == "zero mean":
            m.edit.add(sum(m.residual(row, "y0") for row in m.table.index) == 0)
        elif self.edit == "ridge":
            m.extra_cost.expr = _RIDGE / len(of_first[first[0]]) * sum(slope**2 for slope in slopes.values())
        elif self.edit == "integers":
            m.is_used = pyo.Var(first, domain=pyo.Binary)
            m.extra_cost.expr = 0.05 * sum(m.is_used.values())
            for j in first:
                for slope, sign in product(of_first[j], (1, -1)):
                    m.edit.add(sign * slope <= _LARGEST_SLOPE * m.is_used[j])

    def by_cvxpy(self, X: Floats, Y: Floats, radius: float) -> float:
        cp = import_module("cvxpy")

        def edit(slopes: Any, mean_residual: Any) -> tuple[Any, list[Any]]:
            if self.edit == "ridge":
                return _RIDGE / slopes.shape[0] * cp.sum_squares(slopes), []
            if self.edit == "integers":
                is_used = cp.Variable(min(slopes.shape[1], 3), boolean=True)
                limits = [cp.abs(slopes[:, j]) <= _LARGEST_SLOPE * is_used[j] for j in range(is_used.size)]
                return 0.05 * cp.sum(is_used), limits
            return 0, {"signs": [slopes[:, 0] >= 0], "zero mean": [mean_residual == 0]}.get(self.edit, [])

        matrix = sparse.csr_array(X) if "sparse" in self.shape and self.model != "convex" else X
        try:
            return plain_cvxpy.optimum(matrix, Y, radius, self.model, self.norm, edit=edit, **self.loss)
        except cp.SolverError:
            return math.nan
