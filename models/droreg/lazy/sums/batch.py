"""Bounds on long sums of absolute values as a batch, and the rule that states one."""

from collections.abc import Callable
from typing import Any

import numpy as np

from droreg.aliases import Expression, Floats, Model
from droreg.lazy.batch import Batch, Refiner, Sink, Style
from droreg.lazy.keys import Index
from droreg.lazy.matrices import ROUNDING
from droreg.lazy.rules import Rule, shortened
from droreg.lazy.scaling import Scaling
from droreg.lazy.sums.partition import Partition
from droreg.lazy.sums.screening import Screen, is_worth_screening
from droreg.lazy.sums.terms import DesignTerms

_TERMS_SHOWN = 2


class AbsoluteSums(DesignTerms, Batch):
    """The constraints `weights @ |terms[r]| ≤ x[bounds[r]]`."""

    row_name = "term"

    def excess(self, values: Floats) -> Floats:
        sums = np.array([(self.weights * np.abs(terms)).sum() for terms in self.terms(values)])
        return np.asarray((1 - ROUNDING) * sums - values[self.bounds])

    def write(self, sink: Sink, scaling: Scaling, style: Style) -> Refiner | None:
        partitions = [Partition(self, number, scaling, style.is_shifted) for number in range(len(self))]
        if style.estimate is not None and is_worth_screening(self):
            return Screen(self, partitions, scaling, sink, style.estimate)
        every = np.arange(len(self.weights))
        for number, partition in enumerate(partitions):
            parts = every if style.tags is None else style.tags[number][0].parts()
            sink.add(partition.split(every, parts, sink.width))
        return None

    def written_size(self, style: Style) -> tuple[int, int]:
        length = len(self.weights)
        return len(self) * (length + 1), len(self) * (self.design.size + 4 * length)

    def auxiliary_values(self, values: Floats) -> Floats:
        terms = self.terms(values)
        return np.maximum(np.stack([terms, -terms], axis=-1), 0).ravel()


class SumRule(Rule):
    """Its function takes one more argument, `terms`: the numbers of the terms to add up.

    So a sum of a million terms can be shown without being built.
    """

    def __init__(self, function: Callable[..., Any], length: int) -> None:
        super().__init__(function)
        self._length = length

    def relation(self, block: Model, index: Index) -> Expression:
        return self.function(block, *index, range(self._length))

    def row_text(self, block: Model, index: Index) -> str:
        if self._length <= _TERMS_SHOWN:
            return super().row_text(block, index)
        first, bound = self.function(block, *index, range(_TERMS_SHOWN)).args
        return f"{shortened(first)} + {self._length - _TERMS_SHOWN:,} more terms  <=  {bound}"
