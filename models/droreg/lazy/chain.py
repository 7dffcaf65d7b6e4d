"""A family whose rows run along a line, and are tight nearly everywhere at an optimum."""

from abc import abstractmethod
from dataclasses import astuple, dataclass

import numpy as np

from droreg.aliases import Ints, Mask
from droreg.lazy.family import Family


@dataclass(frozen=True, eq=False)
class Joints:
    """The links of some chains, in order. Joint t has the rows `rows[t]` and the columns `columns[t]`.

    When it is tight, each row defines its column from the earlier columns of its own joint and those of the
    joint before. `is_end` marks the first and the last joint of a chain. They are never made tight, so their
    rows are ignored.
    """

    rows: Ints
    columns: Ints
    is_end: Mask

    def followed_by(self, other: Joints) -> Joints:
        return Joints(*map(np.concatenate, zip(astuple(self), astuple(other), strict=True)))


class Chain(Family):
    """A family whose rows are all there from the start. Its joints let the `knots` solver skip most."""

    def start(self) -> Ints:
        return self.every()

    @abstractmethod
    def joints(self) -> Joints:
        """Return the joints, by key and by position in `variables`."""
