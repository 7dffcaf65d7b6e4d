"""A sparse matrix whose dense parts, such as the design of each response, are held as dense arrays."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from droreg import thresholds
from droreg._util.threads import POOLS
from droreg.aliases import Floats, Ints
from droreg.lazy.matrices import Matrix, row_of_entries, scale_rows, stacked, without_entries

_LONG_ROW = 8
_MIN_FILL = 0.25


@dataclass(frozen=True, eq=False)
class DensePanel:
    rows: Ints
    columns: Ints
    entries: Floats

    @cached_property
    def transposed(self) -> Floats:
        """SciPy would make this copy for each product."""
        return np.ascontiguousarray(self.entries.T)

    @cached_property
    def at_rows(self) -> Ints | slice:
        return _as_index(self.rows)


@dataclass(frozen=True, eq=False)
class PanelRows:
    """Some whole rows: a panel, and the `rest` of their entries."""

    panel: DensePanel
    rest: Matrix


@dataclass(frozen=True, eq=False)
class PanelMatrix:
    """The sum of `rest` and some dense `panels`, no two of which share a row."""

    rest: Matrix
    panels: tuple[DensePanel, ...] = ()

    @classmethod
    def of(cls, matrix: Matrix) -> Self:
        is_long = np.diff(matrix.indptr) >= _LONG_ROW
        if matrix.nnz < thresholds.DENSE_PANEL_MIN_ENTRIES or is_long.sum() < 2:
            return cls(matrix)
        height, width = matrix.shape
        owners = row_of_entries(matrix)
        is_shared = (
            is_long[owners] & (np.bincount(matrix.indices, is_long[owners], width) > 1)[matrix.indices]
        )
        links = without_entries(matrix, ~is_shared)
        graph = sparse.csr_array(
            (np.ones(links.nnz), links.indices + height, np.pad(links.indptr, (0, width), "edge")),
            (height + width,) * 2,
        )
        row_parts, column_parts = np.split(connected_components(graph, directed=False)[1], [height])
        fills = np.bincount(links.indices, minlength=width)

        panels = []
        is_row, is_column = np.zeros(height, dtype=bool), np.zeros(width, dtype=bool)
        for part in np.flatnonzero(np.bincount(column_parts, fills) >= thresholds.DENSE_PANEL_MIN_ENTRIES):
            rows = np.flatnonzero(row_parts == part)
            columns = np.flatnonzero(column_parts == part)
            if fills[columns].mean() < _MIN_FILL * len(rows):
                columns = columns[fills[columns] >= _MIN_FILL * len(rows)]
            if fills[columns].sum() >= thresholds.DENSE_PANEL_MIN_ENTRIES:
                panels.append(DensePanel(rows, columns, links[rows][:, columns].toarray()))
                is_row[rows] = is_column[columns] = True
        return cls(
            without_entries(matrix, is_shared & is_row[owners] & is_column[matrix.indices]), tuple(panels)
        )

    def followed_by(self, other: Self) -> Self:
        height = self.rest.shape[0]
        moved = tuple(replace(panel, rows=panel.rows + height) for panel in other.panels)
        return type(self)(stacked([self.rest, other.rest]), self.panels + moved)

    def times(self, x: Floats) -> Floats:
        product = np.asarray(self.rest @ x)
        for panel in self.panels:
            product[panel.at_rows] += panel.entries @ x[panel.columns]
        return product

    def transpose_times(self, y: Floats) -> Floats:
        product = np.asarray(self._rest_transposed @ y)
        for panel in self.panels:
            product[panel.columns] += panel.entries.T @ y[panel.at_rows]
        return product

    def gram(self, weights: Floats) -> Floats:
        """Return A' diag(weights) A."""
        weighted = scale_rows(self.rest, weights)
        is_filled = np.diff(weighted.indptr) > 0
        gram = (self._rest_transposed @ weighted).toarray()
        for panel in self.panels:
            square = np.ix_(panel.columns, panel.columns)
            with POOLS.shared(panel.entries.size * len(panel.columns)):
                gram[square] += (panel.entries.T * weights[panel.rows]) @ panel.entries
            if is_filled[panel.rows].any():
                mixed = np.asarray(weighted[panel.rows].T @ panel.entries)
                gram[:, panel.columns] += mixed
                gram[panel.columns] += mixed.T
        return gram

    def pieces(self) -> list[PanelRows]:
        """Split the rows: those of each panel, and then any others."""
        is_in_panel = np.zeros(self.rest.shape[0], dtype=bool)
        for panel in self.panels:
            is_in_panel[panel.rows] = True
        others = np.flatnonzero(~is_in_panel)
        panels = [*self.panels, DensePanel(others, np.arange(0), np.zeros((len(others), 0)))]
        return [PanelRows(each, self.rest[each.rows]) for each in panels if len(each.rows)]

    @cached_property
    def _rest_transposed(self) -> sparse.csc_array[np.float64]:
        return self.rest.T


def _as_index(positions: Ints) -> Ints | slice:
    """Return rising positions as a slice if they have no gap, which is quicker to index by."""
    is_run = len(positions) and positions[-1] - positions[0] == len(positions) - 1
    return slice(positions[0], positions[-1] + 1) if is_run else positions
