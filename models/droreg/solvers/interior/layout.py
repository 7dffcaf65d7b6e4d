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
from droreg.lazy.matrices import Matrix, row_of_entries

_LARGEST_BLOCK = 128
_ROW_LENGTHS = (2, 8, 32, _LARGEST_BLOCK)
_DENSE_ROW = 32  # linking entries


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
    """The linking columns come first, and then each group. `order` lists the old columns in their new order."""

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
        parts = [np.repeat(group.start + group.size * np.arange(group.count), group.size) for group in self.groups]
        return np.concatenate([np.full(self.n_linking, -1), *parts])


def find_layout(pattern: Matrix, is_lazy: Mask, is_cone: Mask, is_linking: Mask) -> Layout:
    """Lay out the columns of `pattern`, starting from those that the model marks as linking.

    Lazy rows shape the blocks before stated ones do, since more of their kind will come.
    """
    is_linking = is_linking & ~_columns_of_few_dense_rows(pattern, is_linking)
    block_of = _merged(np.arange(len(is_linking)), _entries(pattern[is_cone], ~is_linking))
    is_linking = is_linking | (np.bincount(block_of)[block_of] > _LARGEST_BLOCK)

    inner = _entries(pattern, ~is_linking)
    for is_turn in (is_lazy, ~is_lazy):
        rows = inner[is_turn]
        for longest in _ROW_LENGTHS:
            rows = rows[is_spanning(rows, block_of)]
            merged = _merged(block_of, rows[np.diff(rows.indptr) <= longest])
            is_small = np.bincount(merged)[merged] <= _LARGEST_BLOCK
            block_of = np.unique(np.where(is_small, merged, -1 - block_of), return_inverse=True)[1]

    # A border row costs as much as a linking column does, so take whichever there are fewer of.
    border = inner[is_spanning(inner, block_of)]
    if border.shape[0] > len(columns := np.unique(border.indices)):
        is_linking[columns] = True
    return Layout.of(block_of, is_linking)


def is_spanning(rows: Matrix, block_of: Ints) -> Mask:
    """Mark the rows that have entries in two blocks."""
    owners = row_of_entries(rows)
    blocks = block_of[rows.indices]
    changes = (owners[1:] == owners[:-1]) & (blocks[1:] != blocks[:-1])
    return np.bincount(owners[1:][changes], minlength=rows.shape[0]) > 0


def _columns_of_few_dense_rows(pattern: Matrix, is_linking: Mask) -> Mask:
    """Mark linking columns that outnumber their dense rows, as in a fit of more coefficients than residuals.

    Those rows had better be the border. A column that is in no other row has to go on linking.
    """
    is_dense = pattern @ is_linking >= _DENSE_ROW
    is_in_dense = is_linking & (is_dense @ pattern > 0)
    return np.asarray(is_in_dense & (~is_dense @ pattern > 0) & (is_dense.sum() < is_in_dense.sum()))


def _entries(rows: Matrix, is_kept: Mask) -> Matrix:
    """Return the rows with only their entries in some columns."""
    return sparse.csr_array(rows @ sparse.diags_array(1.0 * is_kept))


def _merged(block_of: Ints, rows: Matrix) -> Ints:
    """Join the blocks that share a row."""
    if not rows.nnz:
        return block_of
    blocks = block_of[rows.indices]
    firsts = blocks[rows.indptr[row_of_entries(rows)]]
    links = sparse.coo_array((np.ones(rows.nnz), (firsts, blocks)), (len(block_of),) * 2)
    return np.asarray(connected_components(links, directed=False)[1][block_of], dtype=np.intp)
