"""The Lipschitz constant of the loss where the adversary moves only x:  L max_x ‖∇f(x)‖_*.

No two terms share a predictor, and ‖(u, v)‖_* = ‖(u, ‖v‖_*)‖_*. So each term but the first needs only one
entry in that norm, a bound on its own steepest slope. With a surface and controls, the penalty is
L max_i ‖(ξ_i, ‖β‖_*)‖_*.
"""

from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np
import pyomo.core as pyo

from drodata import Dataset
from droreg.aliases import Model, Variable
from droreg.errors import InputError
from droreg.formulations.hints import mark_linking, state_size
from droreg.formulations.part import regression_of
from droreg.formulations.penalties.base import Meaning, Penalty, penalty_spread
from droreg.formulations.terms.base import Term
from droreg.formulations.terms.fitted import FittedTerm
from droreg.lazy.expressions import Point
from droreg.lazy.norms.bounds import BoundedVector, norm_bound
from droreg.lazy.norms.lp import vector_norms


class SteepestSlope(Penalty):
    moves_responses = False
    precedes_loss = True

    def declare(self, m: Model) -> None:
        first, *others = regression_of(m).terms
        self.other_norms = [
            self._bound(m, term, f"{term.name}_norm", f"{term.name}_bound") for term in others
        ]
        self._bound(m, first, "penalty", "penalty_bound", beside=self.other_norms)

    def _bound(self, m: Model, term: Term, name: str, rows: str, beside: Sequence[Variable] = ()) -> Variable:
        """Declare a variable that is at least L ‖(slope, beside)‖_* on every piece of a term."""
        allowed = regression_of(m).allowed_planes.of_term(term)
        bound = pyo.Var(domain=pyo.NonNegativeReals, doc="At least L times the steepest slope, in dual norm")
        block = term.block(m)
        block.add_component(name, bound)
        prices = (self.loss.lipschitz_factor * allowed.prices).tolist()
        rule = partial(_priced_slope, term, prices, beside, bound)
        doc = f"L ‖slope‖_* ≤ {name}"
        block.add_component(rows, norm_bound(term.pieces(block), rule=rule, order=allowed.order, doc=doc))
        state_size(m, bound, penalty_spread(m))
        mark_linking(m, bound)
        return bound

    def recover(self, m: Model, point: Point, terms: Sequence[FittedTerm]) -> None:
        allowed = regression_of(m).allowed_planes
        norms = self.loss.lipschitz_factor * np.array([allowed.piece_norms(term).max() for term in terms])
        point[m.penalty] = vector_norms(norms, allowed.order)
        for variable, norm in zip(self.other_norms, norms[1:], strict=True):
            point[variable] = norm

    def check(self, data: Dataset, subject: str, has_cost_matrix: bool) -> None:
        if len(data.responses) != 1:
            raise InputError(f"{subject} takes one response, not {len(data.responses)}.")

    def meaning(self, n_responses: int) -> Meaning:
        return "worst case"


def _priced_slope(
    term: Term, prices: list[float], beside: Sequence[Variable], bound: Variable, m: Model, *piece: Hashable
) -> BoundedVector:
    entries = [price * slope for price, slope in zip(prices, term.gradient(m, *piece), strict=True)]
    return [*entries, *beside], bound
