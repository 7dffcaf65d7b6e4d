"""Bounds on the root mean square of the positive parts of many terms, which an expectile's loss needs.

Stated in full, each term gets a column that is at least the term and zero, and a norm bounds those. Given an
estimate of the solution, tangents do instead: for any u ≥ 0 whose root mean square is 1, the mean of
u × terms is at most the root mean square of their positive parts.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from droreg.aliases import Floats, Ints
from droreg.lazy.batch import Batch, Piece, Refiner, Rows, Sink, Style
from droreg.lazy.matrices import ROUNDING, Affine, added, fixed_width_matrix, spread_over, stacked
from droreg.lazy.norms.batch import Norms
from droreg.lazy.scaling import Scaling
from droreg.lazy.sums.screening import gram, is_worth_screening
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
        if style.tags is not None and all(own and isinstance(own[0], _Tangent) for own in style.tags):
            _OneSidedCuts(self, scaling, sink).add_again(style.tags)
            return None
        if style.estimate is not None and is_worth_screening(self):
            tangents = _OneSidedCuts(self, scaling, sink)
            tangents.add(np.arange(len(self)), style.estimate)
            return tangents
        parts = _Parts(self, scaling, sink)
        return self._norms_of_parts(sink.width).write(parts, parts.scaling, style)

    def written_size(self, style: Style) -> tuple[int, int]:
        length = len(self.weights)
        return len(self) * (2 * length + 1), len(self) * (self.design.size + 3 * length)

    def auxiliary_values(self, values: Floats) -> Floats:
        parts = self.positive_parts(values).ravel()
        return np.append(parts, self._norms_of_parts(len(values)).auxiliary_values(np.append(values, parts)))

    def with_signs_held(self, values: Floats) -> Norms:
        """Return the bounds on the terms that are positive at `values`, whatever sign they take elsewhere."""
        assert isinstance(self.design, np.ndarray)
        matrices, constants = [], []
        for parts, columns in zip(self.positive_parts(values), self.columns, strict=True):
            rows = np.flatnonzero(parts)
            products = gram(
                np.vstack([-self.sign * self.design.T[:, rows], parts[rows]]).T, self.weights[rows]
            )
            sizes = np.sqrt(np.where(products.diagonal() > 0, products.diagonal(), 1.0))
            squares, axes = np.linalg.eigh(products / np.outer(sizes, sizes))
            root = np.sqrt(np.maximum(squares, 0))[:, None] * axes.T * sizes
            matrices.append(spread_over(root[:, :-1], columns))
            constants.append(root[:, -1] - root[:, :-1] @ values[columns])
        return Norms(Affine(stacked(matrices), np.concatenate(constants)), self._bounds(), 2.0)

    def _norms_of_parts(self, first_column: int) -> Norms:
        columns = first_column + np.arange(self.targets.size)[:, None]
        matrix = fixed_width_matrix(columns, np.tile(np.sqrt(self.weights), len(self))[:, None])
        return Norms(Affine(matrix, np.zeros(len(columns))), self._bounds(), 2.0)

    def _bounds(self) -> Affine:
        return Affine(fixed_width_matrix(self.bounds[:, None], 1.0), np.zeros(len(self)))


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
            rows = Rows.stack([self._rows, piece.rows])
            piece = Piece(
                rows, np.append(self._owners, piece.owners), np.append(zeros, piece.shifts), columns
            )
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
        self.add(violated, values)
        return len(violated)

    def add(self, owners: Ints, values: Floats) -> None:
        norms = self._norms.take(owners)
        tags: list[list[Hashable]] = [[] for _ in range(len(self._norms))]
        for owner, parts, targets in zip(owners, norms.positive_parts(values), norms.targets, strict=True):
            u = norms.sign * norms.weights * parts / (np.sqrt(norms.weights @ parts**2) or 1.0)
            tags[owner].append(_Tangent(tuple((-u @ norms.design).tolist()), -float(u @ targets)))
        self.add_again(tags)

    def add_again(self, tags: Sequence[Sequence[Hashable]]) -> None:
        """Add the tangents of each bound in turn."""
        if not (tangents := [tag for own in tags for tag in own if isinstance(tag, _Tangent)]):
            return
        owners = np.repeat(np.arange(len(tags)), list(map(len, tags)))
        columns = np.column_stack([self._norms.columns[owners], self._norms.bounds[owners]])
        coefficients = [(*tangent.coefficients, -1) for tangent in tangents]
        piece = Rows.of(columns, coefficients, upper=[tangent.limit for tangent in tangents]).piece(
            self._scaling
        )
        self._sink.add(replace(piece, owners=owners, is_head=False, tags=tangents))
