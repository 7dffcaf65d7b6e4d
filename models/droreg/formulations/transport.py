"""What it costs the adversary to move a row z = (x, y), and the dual norm that this puts on gradients.

All is in scaled units. With a cost c_j for each column, a move Δ costs ‖c ∘ Δ‖, and the dual norm of a
gradient g is ‖g / c‖_*. Under a cost matrix W it costs √(Δ'WΔ), and the dual norm is √(g'W⁻¹g). That is
‖F (g / c)‖₂, where F'F is W⁻¹ scaled to a unit diagonal.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyomo.core as pyo

from drodata import Dataset, find_column
from drodata.categories import indicator_names
from droreg.aliases import Expression, Floats
from droreg.errors import OptionError
from droreg.formulations.fit import Fit
from droreg.formulations.limits import MAX_MATRIX_COLUMNS, refuse_above
from droreg.formulations.predictors import medians, positions
from droreg.formulations.sample import Sample
from droreg.formulations.units import standard_deviations
from droreg.lazy.norms.lp import dual_order, norm_gradient, vector_norms
from droreg.lazy.sums.screening import with_unit_diagonal
from droreg.options.settings import ModelOptions

_ROUNDING = 1e-12  # beside the unit diagonal of a matrix
_ASYMMETRY = 1e-8  # the same, for a matrix that was computed as an inverse


@dataclass(frozen=True, eq=False)
class Transport:
    """`norm` is the p of the ℓp norm, and `factor` is F. An infinite entry of `costs` pins its column."""

    columns: tuple[str, ...]
    norm: float
    costs: Floats
    factor: Floats | None = None

    @classmethod
    def of(cls, names: Dataset | Fit, options: ModelOptions, norm: float, moves_responses: bool) -> Self:
        """Take the `cost` of each column. That of a category is each of its indicators'."""
        columns = names.predictors + names.responses
        movable = columns if moves_responses else names.predictors
        costs = dict.fromkeys(columns, np.inf) | dict.fromkeys(movable, 1.0)
        for name, cost in options.cost.items():
            column = find_column(name, [*movable, *names.categories], "transported columns")
            levels = names.categories.get(column)
            costs |= dict.fromkeys(indicator_names(column, levels) if levels else [column], cost)
        return cls(columns, norm, np.array(list(costs.values())))

    def with_matrix(self, matrix: str | Mapping[str, Mapping[str, float]], sample: Sample) -> Self:
        """Take up a `cost_matrix`."""
        advice = "Give a cost for each column instead."
        refuse_above(MAX_MATRIX_COLUMNS, len(self.columns), "A cost matrix", "columns", advice)
        if isinstance(matrix, str):
            inverse = np.eye(len(self.columns))
            width = len(sample.data.predictors)
            inverse[:width, :width] = _correlations(sample)
        else:
            inverse = _inverse(matrix, self.columns)
        correlations, deviations = with_unit_diagonal(inverse)
        values, vectors = np.linalg.eigh(correlations)
        is_kept = values > _ROUNDING
        # A triangular factor has half the entries.
        factor = np.linalg.qr(np.sqrt(values[is_kept, None]) * vectors.T[is_kept], mode="r")
        factor[np.abs(factor) < _ROUNDING] = 0
        return type(self)(self.columns, self.norm, self.costs / deviations, factor)

    @property
    def dual_order(self) -> float:
        return dual_order(self.norm)

    def prices(self, columns: Sequence[str]) -> Floats:
        """Return the dual norm of a gradient of 1 in each of these columns alone."""
        return 1 / self.costs[positions(self.columns, columns)]

    def priced(self, gradients: Floats) -> Floats:
        """Return the vectors whose plain norm, of the `dual_order`, is these gradients' dual norm."""
        vectors = gradients / self.costs
        return vectors if self.factor is None else vectors @ self.factor.T

    def priced_expressions(self, gradient: Mapping[str, Expression]) -> list[Expression]:
        """As `priced`, for one gradient in Pyomo. It is zero in any column that it does not name."""
        named = positions(self.columns, tuple(gradient))
        costs = self.costs[named].tolist()
        vector = [entry / cost for entry, cost in zip(gradient.values(), costs, strict=True)]
        if self.factor is None:
            return vector
        return [
            pyo.quicksum(weight * entry for weight, entry in zip(row, vector, strict=True) if weight)
            for row in self.factor[:, named].tolist()
        ]

    def steepest_moves(self, gradients: Floats) -> Floats:
        """Return, for each gradient g, the move Δ of unit cost that has the largest ⟨g, Δ⟩."""
        moves = norm_gradient(self.priced(gradients), self.dual_order)
        return (moves if self.factor is None else moves @ self.factor) / self.costs

    def rough_cost(self, move: Floats) -> float:
        """Return the cost of a move of the predictors. It leaves out `factor`, and any that are pinned."""
        costs = self.costs[: len(move)]
        return float(vector_norms(move * np.where(np.isinf(costs), 0, costs), self.norm))


def _correlations(sample: Sample) -> Floats:
    """Return the predictors' correlation matrix. A constant one is correlated with no other."""
    X = sample.X - medians(sample.matrix)  # Makes a constant column exactly zero.
    deviations = standard_deviations(X, sample.weights)
    X = (X - sample.weights @ X) / np.where(deviations > 0, deviations, 1.0)
    return np.asarray(X.T @ (sample.weights[:, None] * X) + np.diag(deviations == 0))


def _inverse(matrix: Mapping[str, Mapping[str, float]], columns: tuple[str, ...]) -> Floats:
    """Return W⁻¹, in the order of these columns."""
    given = {find_column(name, columns, "transported columns"): name for name in matrix}
    if lacking := [name for name in columns if name not in given]:
        raise OptionError(
            "cost_matrix", f"must cover every predictor and response, and lacks {lacking[0]!r}."
        )
    if len(given) < len(matrix):
        raise OptionError("cost_matrix", "names one column twice.")
    W = np.array([[matrix[given[i]][given[j]] for j in columns] for i in columns])
    # With a unit diagonal, the tests do not depend on how dear each column is.
    W, roots = with_unit_diagonal(W)
    if (asymmetry := np.abs(W - W.T)).max() > _ASYMMETRY:
        i, j = (columns[at] for at in np.unravel_index(asymmetry.argmax(), W.shape))
        raise OptionError(
            "cost_matrix", f"must be symmetric, and its two entries for {i!r} and {j!r} differ."
        )
    if np.linalg.eigvalsh(W)[0] <= _ROUNDING:
        raise OptionError("cost_matrix", "must be positive definite, so that every move has a cost.")
    return np.asarray(np.linalg.inv(W) / np.outer(roots, roots))
