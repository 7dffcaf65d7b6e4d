"""A family whose rows run along a line, and are tight nearly everywhere at an optimum."""

from abc import abstractmethod
from dataclasses import dataclass

from droreg._util.aliases import Ints
from droreg.lazy.family import Family


@dataclass(frozen=True, eq=False)
class Joints:
    """A line of `rows` and of `columns` for each joint, in order along the chain.

    Held tight, each row gives its column from the earlier ones of its own joint and of the joint before.
    The rows of the first and the last joint are never held, and may be any.
    """

    rows: Ints
    columns: Ints


class Chain(Family):
    """All of its rows are there from the start. Stating its joints lets the `knots` solver skip most."""

    def start(self) -> Ints:
        return self.every()

    @abstractmethod
    def joints(self) -> Joints:
        """Return the joints, by key and by position in `variables`."""
