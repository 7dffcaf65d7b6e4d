"""The rule of a lazy family, which states one of its constraints in Pyomo."""

import inspect
import textwrap
from collections.abc import Callable
from functools import partial
from typing import Any

from droreg.aliases import Expression, Model
from droreg.lazy.keys import Index

_LONGEST_ROW = 240  # characters


class Rule:
    """`function(block, *index)` returns a constraint, as the rule of an indexed `Constraint` does."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def relation(self, block: Model, index: Index) -> Expression:
        return self.function(block, *index)

    def row_text(self, block: Model, index: Index) -> str:
        return shortened(self.relation(block, index))

    @property
    def source(self) -> str:
        function = self.function.func if isinstance(self.function, partial) else self.function
        try:
            return textwrap.dedent(inspect.getsource(function)).rstrip()
        except OSError, TypeError:  # It was typed at a prompt.
            return repr(self.function)


def shortened(expression: Expression) -> str:
    text = str(expression)
    half = _LONGEST_ROW // 2
    return text if len(text) <= _LONGEST_ROW else f"{text[:half]} ... {text[-half:]}"
