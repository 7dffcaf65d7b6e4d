"""A point near the optimum, for screening to start from. A poor one costs time, and never accuracy.

It comes from Newton's method. Each step is a small problem with every other constraint of the model, the
analyst's too, but no integrality.

- A long sum of absolute values is smoothed into Huber's loss, and the smoothing narrows from step to step.
- An expectile's loss is a short norm once the signs of its residuals are fixed. When a step changes no sign,
  that is the optimum.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from droreg._util.deadline import Deadline
from droreg._util.status import Status
from droreg.aliases import Floats
from droreg.lazy.family import GivenBatch
from droreg.lazy.matrices import dense
from droreg.lazy.sums.batch import AbsoluteSums
from droreg.lazy.sums.one_sided import OneSidedNorms
from droreg.lazy.sums.screening import gram, is_worth_screening, kept_count, whole_gram
from droreg.lazy.sums.terms import DesignTerms
from droreg.solvers.options import SolverOptions
from droreg.solving.loop import CuttingPlaneLoop
from droreg.solving.planning import plan
from droreg.solving.program import CompiledFamily, Program
from droreg.solving.scaling import scaling_of

_NARROWING = 0.3
_MAX_STEPS = 30
_SETTLED = 0.15  # A step is short if it moves the terms by less than this share of the smoothing width.
_RIDGE = 0.02
_MAX_SIGN_STEPS = 20
_SETTLED_SIGNS = 1e-9  # the squares of the terms whose sign changed, as a share of all positive ones'
_ROUGH = {"clarabel": {"tol_feas": 1e-7, "tol_gap_abs": 1e-8, "tol_gap_rel": 1e-8}}


def initial_estimate(program: Program, deadline: Deadline, near: Floats | None = None) -> Floats | None:
    """Return values in the model's units, or None if nothing is to be screened. `near` is a fair guess."""
    long = [
        a for a in program.families if isinstance(a.example, DesignTerms) and is_worth_screening(a.example)
    ]
    if not long:
        return None
    others = [compiled for compiled in program.families if compiled not in long]
    rest = replace(program.continuous(), families=others)
    batches = [compiled.batch(compiled.family.every()) for compiled in long]
    if one_sided := [batch for batch in batches if isinstance(batch, OneSidedNorms)]:
        return _by_fixed_signs(
            rest, one_sided, scaling_of(program).origin if near is None else near, deadline
        )
    return _by_smoothing(
        rest, [batch for batch in batches if isinstance(batch, AbsoluteSums)], near, deadline
    )


def _by_fixed_signs(
    rest: Program, batches: list[OneSidedNorms], values: Floats, deadline: Deadline
) -> Floats:
    """`rest` is the program without these batches, and `values` are those to start from."""
    variables = rest.columns.variables
    parts = [batch.positive_parts(values) for batch in batches]
    for _ in range(_MAX_SIGN_STEPS):
        norms = (GivenBatch(variables, batch.with_fixed_signs(values)) for batch in batches)
        families = [CompiledFamily("_fixed_signs", family, np.arange(len(variables))) for family in norms]
        program = replace(rest, families=[*rest.families, *families])
        found = CuttingPlaneLoop(program, plan(program, SolverOptions("auto", "auto"))[0]).search(deadline)
        if found.status is not Status.OPTIMAL or found.point is None:
            break
        values = found.point.values
        before, parts = parts, [batch.positive_parts(values) for batch in batches]
        if all(map(_has_same_signs, before, parts, strict=True)):
            break
    return values


def _has_same_signs(before: Floats, after: Floats) -> bool:
    changed = np.square((before + after)[(before > 0) != (after > 0)]).sum()
    return bool(changed <= _SETTLED_SIGNS * np.square(after).sum())


def _by_smoothing(
    rest: Program, batches: list[AbsoluteSums], near: Floats | None, deadline: Deadline
) -> Floats:
    """`rest` is the program without these batches."""
    loop = CuttingPlaneLoop(rest, SolverOptions("clarabel", "native", solver_options=_ROUGH))
    values = loop.scaling.origin if near is None else near
    losses = [_Smoothed(batch, loop, values, is_warm=near is not None) for batch in batches]
    cost = rest.cost.copy()
    for loss in losses:
        cost[loss.sums.bounds] = 0

    for count in range(_MAX_STEPS):
        is_first = not count and near is None
        if (target := _newton_point(loop, cost, losses, values, is_first, deadline)) is None:
            break
        step = target - values
        for loss in losses:
            loss.aim(step)
        share = 1.0 if is_first else _best_share(float(cost @ step), losses)
        values = values + share * step
        is_settled = [loss.move(share) for loss in losses]
        if all(is_settled):
            break
    return values


class _Smoothed:
    """Huber's loss of some sums, each smoothed over the `_share` of its terms that are nearest zero."""

    def __init__(self, sums: AbsoluteSums, loop: CuttingPlaneLoop, values: Floats, is_warm: bool) -> None:
        scaling = loop.scaling
        length = len(sums.weights)
        self.sums = sums
        self._residuals = sums.terms(values)
        self._sizes = scaling.unit[sums.bounds]
        self._prices = np.maximum(loop.program.cost[sums.bounds], 1e-6 * scaling.objective_unit / self._sizes)
        self._last_share = kept_count(sums) / length
        self._share = max(_NARROWING**2, self._last_share) if is_warm else 1.0
        self._gram = whole_gram(sums)
        self._narrow()

    def derivatives(self, is_first: bool) -> tuple[Floats, Floats]:
        """Return each sum's gradient and Hessian. The first Hessian is too large, so its step descends."""
        design = dense(self.sums.design)
        weights = self.sums.weights
        widths = self._widths
        gradients = -((self._residuals / widths).clip(-1, 1) * weights) @ design
        hessians = []
        for residuals, width in zip(self._residuals, widths.ravel(), strict=True):
            if is_first:
                hessians.append(gram(design, weights / np.maximum(np.abs(residuals), width)))
                continue
            inside = np.flatnonzero(np.abs(residuals) <= width)
            ridge = _RIDGE * self._share * self._gram
            hessians.append((gram(design.T[:, inside].T, weights[inside]) + ridge) / width)
        return self._prices[:, None] * gradients, self._prices[:, None, None] * np.array(hessians)

    def aim(self, step: Floats) -> None:
        self._changes = -step[self.sums.columns] @ dense(self.sums.design).T

    def slope(self, share: float) -> float:
        """Return the derivative along the step, this share of the way."""
        signs = ((self._residuals + share * self._changes) / self._widths).clip(-1, 1)
        return float(self._prices @ ((signs * self._changes) @ self.sums.weights))

    def move(self, share: float) -> bool:
        """Take a share of the step, narrow the smoothing if it was short, and return whether to stop."""
        self._residuals += share * self._changes
        moved = float((np.abs(self._changes) @ self.sums.weights / self._widths.ravel()).max())
        is_last = self._share <= self._last_share
        self._narrow(moved * share < 2)
        return is_last and moved * share < _SETTLED

    def _narrow(self, further: bool = True) -> None:
        self._share = max(self._share * (_NARROWING if further else 1), self._last_share)
        rank = min(int(self._share * len(self.sums.weights)), len(self.sums.weights) - 1)
        widths = np.partition(np.abs(self._residuals), rank, axis=1)[:, rank]
        self._widths = np.maximum(widths, 1e-7 * self._sizes)[:, None]


def _newton_point(
    loop: CuttingPlaneLoop,
    cost: Floats,
    losses: list[_Smoothed],
    values: Floats,
    is_first: bool,
    deadline: Deadline,
) -> Floats | None:
    scaling = loop.scaling
    relaxation = loop.relaxation
    gradient = cost.copy()
    entries = []
    for loss in losses:
        gradients, hessians = loss.derivatives(is_first)
        columns = loss.sums.columns
        np.add.at(gradient, columns, gradients)
        entries.append(
            np.reshape(np.broadcast_arrays(hessians, columns[:, :, None], columns[:, None, :]), (3, -1))
        )
    stacked = np.hstack(entries)
    rows, columns = stacked[1].astype(np.intp), stacked[2].astype(np.intp)
    numbers: Floats = stacked[0] * scaling.unit[rows] * scaling.unit[columns] / scaling.objective_unit
    hessian = sparse.csr_array((numbers, (rows, columns)), (len(cost),) * 2)
    if not np.isfinite(numbers).all():
        return None
    relaxation.set_cost(
        gradient * scaling.unit / scaling.objective_unit - hessian @ scaling.to_solver(values)
    )
    while not deadline.has_passed:
        answer = relaxation.backend.solve(replace(relaxation.problem, hessian=hessian), deadline)
        if answer.status is not Status.OPTIMAL or answer.values is None:
            break
        if not loop.separator.add_violated(answer.values, at_least=1e-6):
            return scaling.to_model(answer.values)
    return None


def _best_share(linear: float, losses: list[_Smoothed]) -> float:
    """Return a share of the step near where the slope along it turns, by false position."""

    def slope(share: float) -> float:
        return linear + sum(loss.slope(share) for loss in losses)

    low, at_low = 0.0, slope(0)
    high, at_high = 1.0, slope(1)
    if at_low >= 0 or at_high <= -0.3 * at_low:
        return 1.0
    first = at_low
    for _ in range(20):
        middle = low + (high - low) * min(max(at_low / (at_low - at_high), 0.1), 0.9)
        if abs(at_middle := slope(middle)) < -0.3 * first:
            break
        if at_middle < 0:
            low, at_low = middle, at_middle
        else:
            high, at_high = middle, at_middle
    return middle
