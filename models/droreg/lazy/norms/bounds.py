"""Declare `‖entries‖ ≤ bound` once, in Pyomo expressions. Each solve gives it a form."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial

import numpy as np
from pyomo.core.expr.numeric_expr import MaxExpression

from droreg.aliases import Component, Expression, Floats, Ints, Model, Variable
from droreg.errors import InputError
from droreg.lazy.component import Lazy
from droreg.lazy.expressions import Columns, to_affine
from droreg.lazy.family import GivenBatch, Relaxed, Usage
from droreg.lazy.keys import Index
from droreg.lazy.norms.batch import Norms
from droreg.lazy.norms.lp import checked_order
from droreg.lazy.rules import Rule, shortened

type BoundedVector = tuple[Sequence[Expression], Expression]


def to_norms(bounded: Iterable[BoundedVector], order: float, columns: Columns) -> Norms:
    """Compile (entries, bound) pairs."""
    vectors, bounds = zip(*bounded, strict=True)
    if len({len(vector) for vector in vectors}) > 1:
        raise InputError("The vectors of one norm bound must all have the same length.")
    entries = to_affine((("An entry of a norm", entry) for vector in vectors for entry in vector), columns)
    return Norms(entries, to_affine((("The bound on a norm", bound) for bound in bounds), columns), order)


class NormRule(Rule):
    """Its function returns `(entries, bound)`, which stands for `‖entries‖ ≤ bound`."""

    def __init__(self, function: Callable[..., BoundedVector], order: float) -> None:
        super().__init__(function)
        self.order = order

    def relation(self, block: Model, index: Index) -> Expression:
        entries, bound = self.function(block, *index)
        sizes = [abs(entry) for entry in entries]
        if self.order == np.inf:
            return MaxExpression(sizes) <= bound
        return sum(size**self.order for size in sizes) ** (1 / self.order) <= bound

    def row_text(self, block: Model, index: Index) -> str:
        entries, bound = self.function(block, *index)
        return f"norm_{self.order:g}({shortened(', '.join(map(str, entries)))})  <=  {bound}"


class NormBounds(GivenBatch):
    """One norm bound for each member of a set."""

    def __init__(
        self,
        model: Model,
        index: Component | None,
        rule: Callable[..., BoundedVector],
        order: float,
        start: Sequence[Hashable] | None,
    ) -> None:
        members = [()] if index is None else [(member,) for member in index]
        columns = Columns()
        norms = to_norms((rule(model, *member) for member in members), order, columns)
        super().__init__(columns.variables, norms, () if index is None else list(index))
        self._norms = norms
        self._start = start

    def start(self) -> Ints:
        if self._start is None:
            return self.every()
        return np.flatnonzero([member in self._start for member in self._labels])

    def relaxed(self, usage: Usage) -> Relaxed | None:
        bounds = self._norms.bounds.matrix
        own = np.unique(bounds.indices)
        is_one_variable = len(own) == 1 and bounds.nnz == len(self) and (bounds.data == 1).all()
        if not is_one_variable or own.item() in self._norms.entries.matrix.indices:
            return None
        column = usage.columns.position(self.variables[own.item()])
        is_free = usage.upper[column] == np.inf and not usage.is_used(apart_from=[])[column]
        return _NoBounds(self.variables, self._norms, own.item()) if is_free else None


class _NoBounds(Relaxed):
    """Stands for norms whose bound is one variable that can rise at no cost, as a penalty can at radius 0."""

    def __init__(self, variables: Sequence[Variable], norms: Norms, column: int) -> None:
        self.variables = variables
        self.linking, self.unused = np.arange(0), np.array([column])
        self._norms = norms

    def __len__(self) -> int:
        return 0

    def batch(self, keys: Ints) -> Norms:
        return self._norms.take(keys)

    def restore(self, values: Floats) -> None:
        values[self.unused] += max(self._norms.excess(values).max(), 0)


def norm_bound(
    index: Component | None = None,
    *,
    rule: Callable[..., BoundedVector],
    order: float,
    start: Sequence[Hashable] | None = None,
    doc: str = "",
) -> Lazy:
    """Return a component that demands ‖entries‖ ≤ bound, to add to a model.

    Args:
        index: A set of the model, with one such constraint for each member. Without it there is just one.
        rule: `rule(model, member)`, or `rule(model)` if there is no index. It returns a list of linear
            expressions for the entries, and one for the bound.
        order: The p of the ℓp norm.
        start: The members to state from the first round, if not all.
        doc: A description, which `pprint` shows.
    """
    order = checked_order(order)
    family = partial(NormBounds, index=index, rule=rule, order=order, start=start)
    return Lazy(family, doc, rule=NormRule(rule, order))
