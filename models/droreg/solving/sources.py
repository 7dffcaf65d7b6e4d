"""Which lazy constraint each of a solver's rows is, or is part of."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from droreg.aliases import Floats, Ints, Mask
from droreg.lazy.batch import Piece
from droreg.lazy.keys import distinct, ranks


@dataclass(frozen=True, eq=False)
class Sources:
    """`families` has each row's family, or −1 for a row that the model states.

    `keys[family]` has a key for each of that family's rows in turn. A row's tag, if it is not None, tells it
    from the other parts of its constraint. A row's side moves by `shifts[row]` when that of its constraint
    moves by one of the model's units. A row that `is_removable` can be generated again.
    """

    families: Ints
    tags: NDArray[Any]
    shifts: Floats
    is_removable: Mask
    keys: Mapping[int, Ints]

    @classmethod
    def stated(cls, shifts: Floats) -> Self:
        count = len(shifts)
        return cls(np.full(count, -1), np.full(count, None), shifts, np.full(count, False), {})

    @classmethod
    def of(cls, family: int, keys: Ints, piece: Piece) -> Self:
        """`keys` are those of the batch that the piece is part of."""
        count = len(piece.rows)
        tags = np.full(count, None) if piece.tags is None else np.fromiter(piece.tags, object, count)
        is_removable = np.full(count, piece.removable)
        return cls(np.full(count, family), tags, piece.shifts, is_removable, {family: keys[piece.owners]})

    @classmethod
    def stack(cls, parts: Sequence[Self]) -> Self:
        numbers = {family for part in parts for family in part.keys}
        keys = {at: np.concatenate([part.keys[at] for part in parts if at in part.keys]) for at in numbers}
        return cls(
            np.concatenate([part.families for part in parts]),
            np.concatenate([part.tags for part in parts]),
            np.concatenate([part.shifts for part in parts]),
            np.concatenate([part.is_removable for part in parts]),
            keys,
        )

    def take(self, is_kept: Mask) -> Self:
        keys = {family: own[is_kept[self.families == family]] for family, own in self.keys.items()}
        return type(self)(
            self.families[is_kept], self.tags[is_kept], self.shifts[is_kept], self.is_removable[is_kept], keys
        )

    def keys_by_row(self, family: int) -> Ints:
        return self.keys.get(family, np.arange(0))

    def keys_of(self, family: int) -> Ints:
        """Return the keys that a family has here, in order."""
        return distinct(self.keys_by_row(family))

    def tags_of(self, family: int) -> list[list[Hashable]]:
        """Return the tags of the rows of each of `keys_of`."""
        numbers = ranks(self.keys_by_row(family))
        tags: list[list[Hashable]] = [[] for _ in range(numbers.max(initial=-1) + 1)]
        for number, tag in zip(numbers.tolist(), self.tags[self.families == family], strict=True):
            if tag is not None:
                tags[number].append(tag)
        return tags

    def totals(self, family: int, numbers: Floats) -> Floats:
        """Add up a number for each row, by each of `keys_of`."""
        return np.asarray(
            np.bincount(ranks(self.keys_by_row(family)), numbers[self.families == family]), float
        )
