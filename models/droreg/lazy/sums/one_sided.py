"""Bounds on the root mean square of the positive parts of many terms, which an expectile's loss needs.

Stated in full, each term gets a column that is at least the term and zero, and a norm bounds those. Given an
estimate of the solution, tangents do instead: for any u ≥ 0 whose root mean square is 1, the mean of
u × terms is at most the root mean square of their positive parts.
"""

from dataclasses import dataclass, replace

import numpy as np

from droreg.aliases import Floats, Ints
from droreg.lazy.batch import Batch, Piece, Refiner, Rows, Sink, Style
from droreg.lazy.matrices import ROUNDING, Affine, added, fixed_width_matrix, spread_over, stacked
from droreg.lazy.norms.batch import Norms
from droreg.lazy.scaling import Scaling
from droreg.lazy.sums.screening import gram, is_worth_screening, with_unit_diagonal
from droreg.lazy.sums.terms import DesignTerms


@dataclass(frozen=True, eq=False)
class OneSidedNorms(DesignTerms, Batch):
    """The constraints `√(weights @ max(sign × terms[r], 0)²) ≤ x[bounds[r]]`."""

    row_name = "facet"

    sign: float = 1.0

    @property
    def curved_order(self) -> float:
        return 2.0

    def positive_parts(self, values: Floats) -> Floats:
        return np.maximum(self.sign * self.terms(values), 0)

    def excess(self, values: Floats) -> Floats:
        norms = np.sqrt(np.square(self.positive_parts(values)) @ self.weights)
        return np.asarray((1 - ROUNDING) * norms - values[self.bounds])

    def write(self, sink: Sink, scaling: Scaling, style: Style) -> Refiner | None:
        cuts = _OneSidedCuts(self, scaling, sink)
        if style.tags is not None and all(own and isinstance(own[0], _Tangent) for own in style.tags):
            cuts.add(*style.flat_tags())
            return None
        if style.estimate is not None and is_worth_screening(self):
            cuts.add_at(np.arange(len(self)), style.estimate)
            return cuts
        parts = _Parts(self, scaling, sink)
        return self._norms_of_parts(sink.width).write(parts, parts.scaling, style)

    def written_size(self, style: Style) -> tuple[int, int]:
        length = len(self.weights)
        return len(self) * (2 * length + 1), len(self) * (self.design.size + 3 * length)

    def auxiliary_values(self, values: Floats) -> Floats:
        parts = self.positive_parts(values).ravel()
        return np.append(parts, self._norms_of_parts(len(values)).auxiliary_values(np.append(values, parts)))

    def with_fixed_signs(self, values: Floats) -> Norms:
        """Return the bounds on the terms that are positive at `values`, whatever sign they take elsewhere."""
        assert isinstance(self.design, np.ndarray)
        matrices, constants = [], []
        for parts, columns in zip(self.positive_parts(values), self.columns, strict=True):
            rows = np.flatnonzero(parts)
            terms = np.vstack([-self.sign * self.design.T[:, rows], parts[rows]]).T
            products, sizes = with_unit_diagonal(gram(terms, self.weights[rows]))
            squares, axes = np.linalg.eigh(products)
            root = np.sqrt(np.maximum(squares, 0))[:, None] * axes.T * sizes
            matrices.append(spread_over(root[:, :-1], columns))
            constants.append(root[:, -1] - root[:, :-1] @ values[columns])
        entries = Affine(stacked(matrices), np.concatenate(constants))
        return Norms(entries, Affine.of_columns(self.bounds), 2.0)

    def _norms_of_parts(self, first_column: int) -> Norms:
        columns = first_column + np.arange(self.targets.size)
        entries = Affine.of_columns(columns, np.tile(np.sqrt(self.weights), len(self)))
        return Norms(entries, Affine.of_columns(self.bounds), 2.0)


class _Parts:
    """A sink that puts the columns and rows of the positive parts before the first piece that it is given."""

    def __init__(self, norms: OneSidedNorms, scaling: Scaling, sink: Sink) -> None:
        self._sink = sink
        self._owners = np.repeat(np.arange(len(norms)), len(norms.weights))
        self.width = sink.width + len(self._owners)
        self.scaling = scaling.extended(sink.width, scaling.unit[norms.bounds][self._owners])
        terms = stacked([spread_over(norms.design, columns) for columns in norms.columns])
        own = fixed_width_matrix(np.arange(sink.width, self.width)[:, None], 1.0)
        matrix = added(norms.sign * terms, own)
        lower = norms.sign * norms.targets.ravel()
        self._rows: Rows | None = Rows(matrix, lower, np.full(len(lower), np.inf)).scaled(self.scaling)

    def add(self, piece: Piece) -> None:
        if self._rows is not None and piece.columns:
            zeros = np.zeros(len(self._owners))
            columns = replace(
                piece.columns,
                lower=np.append(zeros, piece.columns.lower),
                owners=np.append(self._owners, piece.columns.owners),
            )
            piece = replace(Piece.stack([Piece(self._rows, self._owners, zeros), piece]), columns=columns)
            self._rows = None
        self._sink.add(piece)


@dataclass(frozen=True)
class _Tangent:
    """coefficients @ x[columns] − x[bound] ≤ limit"""

    coefficients: tuple[float, ...]
    limit: float


class _OneSidedCuts(Refiner):
    def __init__(self, norms: OneSidedNorms, scaling: Scaling, sink: Sink) -> None:
        self._norms = norms
        self._scaling = scaling
        self._sink = sink

    def refine(self, values: Floats, tolerance: float) -> int:
        values = self._scaling.to_model(values)
        violated = np.flatnonzero(self._norms.violations(values, self._scaling) > tolerance)
        self.add_at(violated, values)
        return len(violated)

    def add_at(self, owners: Ints, values: Floats) -> None:
        """Add the tangent at `values` to each of these bounds."""
        norms = self._norms.take(owners)
        tangents = []
        for parts, targets in zip(norms.positive_parts(values), norms.targets, strict=True):
            u = norms.sign * norms.weights * parts / (np.sqrt(norms.weights @ parts**2) or 1.0)
            tangents.append(_Tangent(tuple((-u @ norms.design).tolist()), -float(u @ targets)))
        self.add(owners, tangents)

    def add(self, owners: Ints, tangents: list[_Tangent]) -> None:
        if not tangents:
            return
        columns = np.column_stack([self._norms.columns[owners], self._norms.bounds[owners]])
        coefficients = [(*tangent.coefficients, -1) for tangent in tangents]
        rows = Rows.of(columns, coefficients, upper=[tangent.limit for tangent in tangents])
        shifts = 1 / rows.sizes(self._scaling)
        self._sink.add(Piece(rows.scaled(self._scaling), owners, shifts, tags=tangents, removable=True))
