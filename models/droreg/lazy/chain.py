"""A family whose rows run along a line, and are tight nearly everywhere at an optimum."""

from abc import abstractmethod
from dataclasses import dataclass

from droreg.aliases import Ints
from droreg.lazy.family import Family


@dataclass(frozen=True, eq=False)
class Joints:
    """The links of a chain, in order. Joint t has the rows `rows[t]` and the columns `columns[t]`.

    When it is tight, each row defines its column from the earlier columns of its own joint and those of the
    joint before. The first and the last joint are never held tight, so their rows are ignored.
    """

    rows: Ints
    columns: Ints


class Chain(Family):
    """A family whose rows are all there from the start. Its joints let the `knots` solver skip most."""

    def start(self) -> Ints:
        return self.every()

    @abstractmethod
    def joints(self) -> Joints:
        """Return the joints, by key and by position in `variables`."""
