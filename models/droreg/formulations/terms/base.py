"""A term as it is stated on the model."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import ClassVar, Protocol

from droreg.aliases import Component, Expression, Floats, Mask, Model, Variable
from droreg.formulations.design import Design
from droreg.formulations.sample import Sample
from droreg.formulations.terms.fitted import FittedTerm
from droreg.lazy.batch import Batch, Rows
from droreg.lazy.component import Lazy
from droreg.lazy.expressions import Point


class OptimalFace(Protocol):
    """The solved model, for a term that chooses among its optima. Arrays are in the model's units."""

    lower: Floats
    upper: Floats
    rows: Rows
    is_pinned: Mask
    """The columns that are in the objective, or are integer."""

    def has_time(self) -> bool:
        """Whether to go on. Once it has said no, the solve ends at its time limit."""

    def normalised(self, rows: Rows) -> Rows:
        """Divide each row by its size, as the verification does."""

    def has_family(self, component: Lazy | None) -> bool:
        """Whether a lazy family is in force, and was not read as explicit rows."""

    def broken(self, before: Point, after: Point, ignoring: Sequence[Lazy]) -> Iterator[Batch]:
        """Yield the lazy constraints that `after` violates by more than `before` does."""

    def allows(self, before: Point, after: Point, ignoring: Sequence[Lazy]) -> bool:
        """Whether `after` violates no constraint, lazy or stated, by more than `before` does."""

    def is_free(self, variable: Variable) -> bool:
        """Whether a variable can change at no cost."""


class Term(ABC):
    """A function of some predictors, which no other term of the fit has. It is linear in its variables."""

    name: ClassVar[str]
    """What the components that the penalty adds for it are named after."""
    variables: ClassVar[tuple[str, ...]]
    """The variables that it is read from."""
    heights: ClassVar[tuple[str, ...]] = ()
    """Those among them that set the height of the fit, of which every residual holds one."""
    coefficients: ClassVar[tuple[str, ...]] = ()
    """Those among them that a penalty or a bound can hold at exactly zero."""
    defining_rows: ClassVar[tuple[str, ...]] = ()
    """The constraints without which those variables describe no one function."""
    units: ClassVar[Mapping[str, str]] = {}
    """The unit of each of its components, or of some members, as in `convexity[left]`, for tables of duals.

    {0} and {1} stand for the entries of an index, {x} for its first predictor and {y} for the first response.
    """
    is_pointwise: ClassVar[bool] = False
    """Whether it has a value and a slope at each distinct row of its predictors. Only a first term may."""

    is_reweightable: ClassVar[bool] = False
    """Whether other weights leave its rows as they are, and each of its variables but the `heights` is in
    proportion to its slopes. Such a variable is indexed by its predictors first, if it has several."""

    curvature: int | None = None
    """1 if it is convex, −1 if it is concave, 0 if it is linear, and None if it may be none of those."""
    design: Design
    """Its value at the observations, once it is declared."""

    def __init__(self, predictors: Sequence[str]) -> None:
        self.predictors = tuple(predictors)

    @abstractmethod
    def declare(self, m: Model) -> None:
        """Declare its variables and rows, and set its `design`."""

    @abstractmethod
    def gradient(self, m: Model, *piece: Hashable) -> list[Expression]:
        """Return its slope in each of its predictors on one of its `pieces`, in the data's units."""

    @abstractmethod
    def recover(self, m: Model, point: Point) -> tuple[FittedTerm, Floats]:
        """Read it off a solver's point, which it may repair. Return it, and its value at each row."""

    def block(self, m: Model) -> Model:
        """Return the block that has its components. It is the one that `pieces` and `gradient` are given."""
        return m

    def width(self, sample: Sample) -> int:
        """Return at most how many columns its `design` will have, if it is not pointwise."""
        return len(self.predictors)

    def pieces(self, m: Model) -> Component | None:
        """Return the set of the linear pieces that can be its steepest, unless it has just one."""
        return None

    def fitted(self, i: int, k: int) -> Expression:
        """Return its value at observation i, for the response of number k."""
        return self.design.expression(i, k)

    def check_columns(self, n_responses: int, subject: str) -> None:
        """Refuse more columns than it can take."""
        return

    def tie_variables(self, m: Model, point: Point) -> None:
        """If some of its variables follow from the others, set them so."""
        return

    def canonical(self, m: Model, point: Point, face: OptimalFace) -> tuple[Point, tuple[str, ...]]:
        """Return the optimum whose slopes it prefers, with notes on any way in which it falls short."""
        return point, ()


def curvature_of_sum(terms: Sequence[Term | FittedTerm]) -> int | None:
    curvatures = {term.curvature for term in terms} - {0}
    return None if len(curvatures) > 1 else next(iter(curvatures), 0)
