"""The matrix G, split by the layout: its linking columns, each group of blocks, and the border."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from droreg.aliases import Floats, Ints, Mask
from droreg.lazy.matrices import Matrix, row_of_entries, stacked, without_entries
from droreg.solvers.interior.layout import BlockGroup, Layout, is_spanning
from droreg.solvers.interior.panels import PanelMatrix
from droreg.solvers.interior.products import ThreadedMatrix


@dataclass(frozen=True, eq=False)
class Pairs:
    """The pairs of a block and a linking column that share a row, sorted by block.

    `gather[pair, row]` is that row's entry in the pair's column.
    """

    blocks: Ints
    columns: NDArray[np.int32]
    gather: Matrix


@dataclass(frozen=True, eq=False)
class GroupRows:
    """The `rows` that lie in one group. Each is in one of its `blocks`, with the entries `local` there.

    `matrix` has the same entries, over all the group's columns. `links` has their linking entries.
    """

    group: BlockGroup
    rows: Ints
    blocks: Ints
    local: Floats
    matrix: Matrix
    links: Matrix

    @classmethod
    def of(cls, group: BlockGroup, inner: Matrix, linking: Matrix) -> Self:
        matrix = inner[:, group.columns]
        rows = np.flatnonzero(np.diff(matrix.indptr))
        matrix = matrix[rows]
        local = np.zeros((len(rows), group.size))
        local[row_of_entries(matrix), matrix.indices % group.size] = matrix.data
        blocks = (matrix.indices[matrix.indptr[:-1]] // group.size).astype(np.intp)
        return cls(group, rows, blocks, local, matrix, linking[rows])

    def followed_by(self, other: Self, height: int) -> Self:
        if not len(other.rows):
            return self
        return type(self)(
            self.group,
            np.append(self.rows, other.rows + height),
            np.append(self.blocks, other.blocks),
            np.vstack([self.local, other.local]),
            stacked([self.matrix, other.matrix]),
            stacked([self.links, other.links]),
        )

    @cached_property
    def products(self) -> ThreadedMatrix:
        return ThreadedMatrix(self.matrix)

    @cached_property
    def is_only_link(self) -> Mask:
        """Mark each row that is the only one in its block to have linking entries."""
        has_links = np.diff(self.links.indptr) > 0
        return np.asarray(has_links & (np.bincount(self.blocks, has_links) == 1)[self.blocks])

    @cached_property
    def pairs(self) -> Pairs:
        """Those of the rows that are not lone."""
        width = self.links.shape[1]
        owners = row_of_entries(self.links)
        entries = np.flatnonzero(~self.is_only_link[owners])
        codes = self.blocks[owners[entries]] * width + self.links.indices[entries]
        order = np.argsort(codes, kind="stable")
        entries, codes = entries[order], codes[order]
        starts = np.flatnonzero(np.diff(codes, prepend=-1))
        arrays = self.links.data[entries], owners[entries], np.append(starts, len(codes))
        gather = sparse.csr_array(arrays, (len(starts), len(self.rows)))
        return Pairs(self.blocks[owners[entries[starts]]], self.links.indices[entries[starts]], gather)


@dataclass(frozen=True, eq=False)
class SplitRows:
    """The rows at the positions `border_rows` are in `border`, and are empty in the other parts."""

    layout: Layout
    linking: PanelMatrix
    groups: tuple[GroupRows, ...]
    border_rows: Ints
    border: PanelMatrix

    @classmethod
    def of(cls, G: Matrix, layout: Layout) -> Self:
        inner = without_entries(G, G.indices < layout.n_linking)
        is_border = is_spanning(inner, layout.first_of_block)
        linking = G[:, : layout.n_linking]
        if is_border.any():
            inner, linking = (
                without_entries(part, is_border[row_of_entries(part)]) for part in (inner, linking)
            )
        groups = tuple(GroupRows.of(group, inner, linking) for group in layout.groups)
        return cls(
            layout, PanelMatrix.of(linking), groups, np.flatnonzero(is_border), PanelMatrix.of(G[is_border])
        )

    def __len__(self) -> int:
        return self.linking.rest.shape[0]

    def followed_by(self, other: Self) -> Self:
        pairs = zip(self.groups, other.groups, strict=True)
        return type(self)(
            self.layout,
            self.linking.followed_by(other.linking),
            tuple(own.followed_by(theirs, len(self)) for own, theirs in pairs),
            np.append(self.border_rows, other.border_rows + len(self)),
            self.border.followed_by(other.border) if len(other.border_rows) else self.border,
        )

    def times(self, u: Floats) -> Floats:
        """Return Gu."""
        product = self.linking.times(u[: self.layout.n_linking])
        for part in self.groups:
            product[part.rows] += part.products.times(u[part.group.columns])
        if len(self.border_rows):
            product[self.border_rows] = self.border.times(u)
        return product

    def transpose_times(self, z: Floats) -> Floats:
        """Return G'z."""
        parts = (part.products.transpose_times(z[part.rows]) for part in self.groups)
        product = np.concatenate([self.linking.transpose_times(z), *parts])
        return (
            product + self.border.transpose_times(z[self.border_rows]) if len(self.border_rows) else product
        )
