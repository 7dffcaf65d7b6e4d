"""A batch written out in full, with an index for every row and new column. Listing and export share this."""

from collections.abc import Hashable, Iterable, Iterator, Sequence

import numpy as np

from droreg.aliases import Ints
from droreg.lazy.batch import Batch, Cones, NewColumns, Piece, Rows, Style
from droreg.lazy.scaling import Scaling

type Index = tuple[Hashable, ...]


class Statement:
    """A sink that keeps every piece of one batch. Its `rows` are in the order of their constraints."""

    def __init__(self, batch: Batch, first_free_column: int, scaling: Scaling, style: Style) -> None:
        self.width = first_free_column
        self.columns: list[NewColumns] = []
        self._pieces: list[Piece] = []
        batch.write(self, scaling, style)

        pieces = self._pieces
        self.rows = pieces[0].rows if len(pieces) == 1 else Rows.stack([piece.rows for piece in pieces])
        self._owners = np.concatenate([piece.owners for piece in pieces])
        self._is_head = np.concatenate([np.broadcast_to(piece.is_head, len(piece.rows)) for piece in pieces])
        if (np.diff(self._owners) < 0).any():
            order = np.argsort(self._owners, kind="stable")
            self.rows = self.rows.take(order)
            self._owners = self._owners[order]
            self._is_head = self._is_head[order]
        pieces.clear()

    def add(self, piece: Piece) -> None:
        self._pieces.append(piece)
        if piece.columns:
            self.columns.append(piece.columns)
            self.width += len(piece.columns.lower)

    @property
    def cones(self) -> tuple[Cones, ...]:
        """These have one cone for each constraint."""
        return tuple(cones for columns in self.columns for cones in columns.cones)

    def row_indices(self, indices: Iterable[Index]) -> Iterable[Index]:
        """Given the constraints' indices, return the rows'. A row that is one part of several is numbered."""
        if self._is_head.all():
            return indices
        known = list(indices)
        numbered = zip(_numbered(self._owners, known), self._is_head.tolist(), strict=True)
        return (index[:-1] if is_head else index for index, is_head in numbered)


def column_indices(columns: NewColumns, indices: Sequence[Index]) -> list[Index]:
    """Given the constraints' indices, return those of their new columns, or of each side of those."""
    return list(_numbered(columns.owners[:: len(columns.sides) or 1], indices))


def _numbered(owners: Ints, indices: Sequence[Index]) -> Iterator[Index]:
    """Yield each owner's index, with a count of its earlier entries. The owners are sorted."""
    numbers = np.arange(len(owners)) - np.searchsorted(owners, owners)
    return (
        (*indices[owner], number) for owner, number in zip(owners.tolist(), numbers.tolist(), strict=True)
    )
