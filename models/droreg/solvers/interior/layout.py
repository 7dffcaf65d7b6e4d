"""Sort the columns into small blocks, and linking columns that tie those together.

Most rows then lie in one block, apart from their linking entries. The few that span blocks are the *border*.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from droreg.aliases import Ints, Mask
from droreg.lazy.matrices import Matrix, row_of_entries, without_entries

_MAX_BLOCK_SIZE = 128
_ROW_LENGTHS = (2, 8, 32, _MAX_BLOCK_SIZE)  # Short rows merge blocks first.
_DENSE_ROW = 32  # linking entries
_FEW_ROWS = 4
_COLUMNS_PER_BORDER_ROW = 4
_OVERHEAD = 1e8  # A border costs about this many operations in each step, however small it is.


@dataclass(frozen=True)
class BlockGroup:
    """`count` blocks of one `size`, which follow one another from the column `start`."""

    start: int
    count: int
    size: int

    @property
    def columns(self) -> slice:
        return slice(self.start, self.start + self.count * self.size)


@dataclass(frozen=True, eq=False)
class Layout:
    """The linking columns come first, and then each group. `order` lists the old columns in that order."""

    order: Ints
    n_linking: int
    groups: tuple[BlockGroup, ...]

    @classmethod
    def of(cls, block_of: Ints, is_linking: Mask) -> Self:
        sizes = np.where(is_linking, 0, np.bincount(block_of, ~is_linking).astype(np.intp)[block_of])
        order = np.lexsort((block_of * ~is_linking, sizes))
        distinct, starts, widths = np.unique(sizes[order], return_index=True, return_counts=True)
        each = zip(distinct.tolist(), starts.tolist(), widths.tolist(), strict=True)
        groups = tuple(BlockGroup(start, width // size, size) for size, start, width in each if size)
        return cls(order, int(is_linking.sum()), groups)

    @cached_property
    def first_of_block(self) -> Ints:
        """For each new column, the first column of its block. A linking one has −1."""
        parts = [
            np.repeat(group.start + group.size * np.arange(group.count), group.size) for group in self.groups
        ]
        return np.concatenate([np.full(self.n_linking, -1), *parts])


def find_layout(pattern: Matrix, is_lazy: Mask, is_hinted: Mask, is_head: Mask) -> Layout:
    """Lay out the columns of `pattern`. Those that the model hints at usually link, and cones' heads do.

    Lazy rows shape the blocks before stated ones do, since more of their kind will come.
    """
    is_unlinked, is_border = _dense_rows_as_border(pattern, is_hinted)
    is_linking = (is_hinted & ~is_unlinked) | is_head
    inner = _entries(pattern, ~is_linking)
    block_of = np.arange(len(is_linking))
    for is_in_pass in (is_lazy, ~is_lazy):
        rows = inner[is_in_pass & ~is_border]
        for longest in _ROW_LENGTHS:
            rows = rows[is_spanning(rows, block_of)]
            merged = _merged(block_of, rows[np.diff(rows.indptr) <= longest])
            is_small = np.bincount(merged)[merged] <= _MAX_BLOCK_SIZE
            block_of = np.unique(np.where(is_small, merged, -1 - block_of), return_inverse=True)[1]

    # Rows across blocks are the border only if they are few. Otherwise their columns link.
    border = inner[is_spanning(inner, block_of) & ~is_border]
    if border.shape[0] > max(len(columns := np.unique(border.indices)) / _COLUMNS_PER_BORDER_ROW, _FEW_ROWS):
        is_linking[columns] = True
    return Layout.of(block_of, is_linking)


def is_spanning(rows: Matrix, block_of: Ints) -> Mask:
    """Mark the rows that have entries in two blocks."""
    owners = row_of_entries(rows)
    blocks = block_of[rows.indices]
    changes = (owners[1:] == owners[:-1]) & (blocks[1:] != blocks[:-1])
    return np.bincount(owners[1:][changes], minlength=rows.shape[0]) > 0


def _dense_rows_as_border(pattern: Matrix, is_hinted: Mask) -> tuple[Mask, Mask]:
    """Return the hinted columns to put in blocks instead, and the rows to put in the border, if any.

    That saves work in a linear fit with about as many coefficients as residuals, or more. Each response's
    rows are a *panel*, of n rows and p columns.
    """
    is_dense = pattern @ is_hinted >= _DENSE_ROW
    is_in_dense = is_hinted & (is_dense @ pattern > 0)
    neither = np.zeros(len(is_hinted), dtype=bool), np.zeros(len(is_dense), dtype=bool)
    if not is_dense.any():
        return neither
    dense = _entries(pattern[is_dense], is_hinted)
    panel_of = _merged(np.arange(len(is_hinted)), dense)
    n = np.bincount(panel_of[dense.indices[dense.indptr[:-1]]], minlength=len(panel_of)).astype(float)
    p = np.bincount(panel_of, is_in_dense, len(n))

    # The ties are the other rows that would join two panels' columns in one block.
    others = np.asarray(~is_dense @ pattern)
    is_unlinked = is_hinted & (others > 0) & (is_in_dense | (others <= _FEW_ROWS))
    inner = _entries(pattern, ~is_hinted | is_unlinked)
    is_short = (np.diff(inner.indptr) <= _ROW_LENGTHS[0]) & (inner @ is_in_dense == 1) & ~is_dense
    panel_of = _merged(panel_of, inner[is_short])
    ties = is_spanning(_entries(inner, np.isin(panel_of, panel_of[is_in_dense])), panel_of) & ~is_dense
    # A block whose rows were all in the border would be singular.
    q = ties.sum() if ((~is_dense & ~ties) @ pattern)[is_unlinked].all() else np.inf

    # The operations that one factorisation takes under each layout.
    as_linking = n @ p**2 + p.sum() ** 3 / 3
    with_ties_in_blocks = n.sum() ** 2 * p.max() + n.sum() ** 3 / 3
    with_ties_in_border = n**2 @ (p + n / 3) + q * (n @ n) + q**2 * (n.sum() + q / 3)
    if as_linking <= min(with_ties_in_blocks, with_ties_in_border) + _OVERHEAD:
        return neither
    return is_unlinked, is_dense | (ties & (with_ties_in_border < with_ties_in_blocks))


def _entries(rows: Matrix, is_kept: Mask) -> Matrix:
    """Return the rows with only their entries in some columns."""
    return without_entries(rows, ~is_kept[rows.indices])


def _merged(block_of: Ints, rows: Matrix) -> Ints:
    """Join the blocks that share a row."""
    if not rows.nnz:
        return block_of
    blocks = block_of[rows.indices]
    firsts = blocks[rows.indptr[row_of_entries(rows)]]
    links = sparse.coo_array((np.ones(rows.nnz), (firsts, blocks)), (len(block_of),) * 2)
    return np.asarray(connected_components(links, directed=False)[1][block_of], dtype=np.intp)
