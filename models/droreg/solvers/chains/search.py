"""An active-set method: change the knots and regroup the terms, until neither improves the optimum."""

import numpy as np

from droreg._util.deadline import Deadline
from droreg._util.status import Status
from droreg.aliases import Floats, Ints, Mask
from droreg.lazy import Rows
from droreg.lazy.chain import Joints
from droreg.lazy.matrices import Matrix, scale_columns
from droreg.solvers.backend import SOLVER_TOLERANCE, Backend, SolverResult
from droreg.solvers.chains.absolute import SplitEquations
from droreg.solvers.chains.step import GroupedLP, grouped
from droreg.solvers.chains.straightening import Links, Straightened
from droreg.solvers.problem import Problem

_FIRST_KNOTS = 24
_CELLS_PER_PIECE = 3
_FIRST_SINGLETONS = 5
_MAX_ROUNDS = 200


class KnotSearch:
    """Starts from the knots and the values of an `earlier` solve of the same chain, if there is one."""

    def __init__(
        self, problem: Problem, joints: Joints, backend: Backend, earlier: KnotSearch | None
    ) -> None:
        self._backend = backend
        self._terms = terms = SplitEquations(problem)
        self._rest = terms.rest
        count = len(joints.rows)
        self._joints = Joints(
            np.searchsorted(terms.other_rows, joints.rows),
            np.searchsorted(terms.other_columns, joints.columns),
            joints.is_end,
        )
        self._links = Links(terms.rest, self._joints)
        self._joint_of_column = np.zeros(terms.rest.width, dtype=np.intp)
        self._joint_of_column[self._joints.columns] = np.arange(count)[:, None]
        in_chain = np.isin(np.arange(terms.rest.width), self._joints.columns)
        on_chain = scale_columns(abs(terms.design), in_chain.astype(np.float64))
        self._joint_of_term = (
            self._joint_of_column[on_chain.argmax(axis=1)] if len(terms.rows) else terms.rows
        )
        self._side_of_term = _sides(terms.design[:, ~in_chain])
        self._is_end = joints.is_end

        first_knots = np.linspace(0, count - 1, _FIRST_KNOTS * int(joints.is_end.sum()) // 2).round()
        self.is_knot = joints.is_end | np.isin(np.arange(count), first_knots)
        self.values = np.zeros(terms.rest.width)
        if earlier is not None:
            self.is_knot = earlier.is_knot
            self.values[: len(earlier.values)] = earlier.values[: len(self.values)]
        self._singletons = _FIRST_SINGLETONS
        self._cost = np.inf
        self._least_cost = np.inf

    def until_done(self, deadline: Deadline) -> SolverResult:
        self._backend.log(
            "knots, droreg's method for chains\n    round    knots             cost      gap     dual"
        )
        for count in range(_MAX_ROUNDS):
            if deadline.has_passed:
                return SolverResult(Status.TIME_LIMIT, self._terms.whole(self.values), iterations=count)
            chain = Straightened(self._links, self.is_knot)
            if (found := self._step(chain, deadline)) is None:
                if deadline.has_passed or self._relax():
                    continue
                break
            duals, infeasibility, gap = self._priced(chain, found)
            self._backend.log(
                f"{count:9}{self.is_knot.sum():9}{self._cost:17.8e}{gap:9.1e}{infeasibility.max():9.1e}"
            )
            new = self._new_knots(chain, infeasibility)
            if not len(new) and gap <= self._backend.options.accuracy / 10:
                return SolverResult(
                    Status.OPTIMAL, self._terms.whole(self.values), duals, iterations=count + 1
                )
            self._update_knots(new)
        return SolverResult(
            Status.ERROR, iterations=count + 1, message=f"knots found no optimum in {count + 1} rounds."
        )

    @property
    def _has_improved(self) -> bool:
        return bool(self._cost < self._least_cost - SOLVER_TOLERANCE * (1 + abs(self._cost)))

    def _step(self, chain: Straightened, deadline: Deadline) -> Floats | None:
        """Move to the optimum for these knots, and return the duals that `GroupedLP` gives."""
        terms = self._terms
        start = chain.map @ self.values[chain.kept] + chain.offset
        residuals = terms.residuals(start)
        groups = grouped(residuals, self._cells(chain), self._singletons)
        design = terms.design @ chain.map
        step = GroupedLP(self._around(start, chain), design, residuals, terms.weights, groups)
        if (answer := step.solve(deadline)).values is None:
            return None
        self.values = start + chain.map @ answer.values
        self._cost = float(
            self._rest.cost @ self.values + terms.weights @ np.abs(terms.residuals(self.values))
        )
        if self._has_improved:
            return answer.duals
        # With tied data the duals are not unique, and those at a vertex often have wrong signs between knots.
        larger = step.with_larger_duals(np.isin(chain.other_rows, self._joints.rows), deadline)
        return answer.duals if larger.duals is None else larger.duals

    def _priced(self, chain: Straightened, found: Floats) -> tuple[Floats, Floats, float]:
        """Return every row's dual, each joint's dual infeasibility, and the gap left by groups of mixed sign.

        The last two are in units of a typical term's weight.
        """
        terms = self._terms
        rest = self._rest
        duals = np.zeros(len(self._rest.rows))
        signs, duals[chain.other_rows] = np.split(found, [len(terms.rows)])
        term_duals = terms.weights * signs
        residuals = terms.residuals(self.values)
        reduced_costs = rest.cost - term_duals @ terms.design - duals @ rest.matrix
        duals[chain.tight_rows], infeasibility = chain.duals(reduced_costs)
        every = np.empty(len(duals) + len(term_duals))
        every[terms.other_rows] = duals
        every[terms.rows] = terms.tilts + term_duals
        total = float(terms.weights.sum()) or 1.0
        gap = float(terms.weights @ (np.abs(residuals) - signs * residuals)) / total
        # Moving all of the chain's slack to the worst joint would gain about this much.
        self._backend.report_gap(gap * total + float(infeasibility.max() * self._slacks().sum()))
        return every, infeasibility * max(len(signs), 1) / total, gap

    def _cells(self, chain: Straightened) -> Ints:
        """Class each term by its stretch of the chain, and by its side in the other columns."""
        knots = np.flatnonzero(chain.is_knot)
        along = np.interp(self._joint_of_term, knots, np.arange(len(knots)))
        n_sides = int(self._side_of_term.max(initial=0)) + 1
        return (along * _CELLS_PER_PIECE).astype(np.intp) * n_sides + self._side_of_term

    def _around(self, start: Floats, chain: Straightened) -> Problem:
        """Return the problem of the best change of the kept columns from `start`, less the terms."""
        rest = self._rest
        kept = chain.kept
        rows = rest.rows.take(chain.other_rows)
        activity = rows.matrix @ start
        return Problem(
            np.asarray(rest.cost @ chain.map),
            rest.lower[kept] - start[kept],
            rest.upper[kept] - start[kept],
            rest.integer[kept],
            Rows(rows.matrix @ chain.map, rows.lower - activity, rows.upper - activity),
        )

    def _new_knots(self, chain: Straightened, infeasibility: Floats) -> Ints:
        """Return each piece's joint that is furthest outside its bounds, or else has the worst dual."""
        outside = np.maximum(self._rest.lower - self.values, self.values - self._rest.upper)
        outside = np.where(chain.is_knot, 0, outside[self._joints.columns].max(axis=1))
        violations = outside if outside.max() > 10 * SOLVER_TOLERANCE else infeasibility
        worst = np.maximum.reduceat(violations, np.flatnonzero(chain.is_knot))[chain.piece_of]
        found = np.flatnonzero((violations == worst) & (violations > SOLVER_TOLERANCE))
        return found[np.unique(chain.piece_of[found], return_index=True)[1]]

    def _update_knots(self, new: Ints) -> None:
        """Add knots. Those that do not bend go only after the cost has fallen, which rules out cycling."""
        is_knot = self.is_knot.copy()
        if self._has_improved:
            self._least_cost = self._cost
            is_knot &= self._is_end | self._is_bent()
        elif not len(new):
            self._singletons *= 2
        is_knot[new] = True
        self.is_knot = is_knot

    def _slacks(self) -> Floats:
        links = self._links
        columns = self._joints.columns
        slacks = np.abs(links.matrix @ self.values[columns.ravel()] - links.sides).reshape(columns.shape)
        return np.asarray(slacks * ~self._is_end[:, None])

    def _is_bent(self) -> Mask:
        """Mark the joints that have a slack row, or rest on a bound."""
        slack = self._slacks()
        columns = self._joints.columns
        room = np.minimum(self.values - self._rest.lower, self._rest.upper - self.values)[columns]
        return np.asarray(((slack > SOLVER_TOLERANCE) | (room < SOLVER_TOLERANCE)).any(axis=1))

    def _relax(self) -> bool:
        """After a round with no optimum, make a knot of each joint that another row touches, or ungroup."""
        others = np.delete(np.arange(len(self._rest.rows)), self._joints.rows[~self._is_end].ravel())
        touched = self._joint_of_column[self._rest.matrix[others].indices]
        self._least_cost = -np.inf
        if not self.is_knot[touched].all():
            self.is_knot = self.is_knot | np.isin(np.arange(len(self.is_knot)), touched)
            return True
        was = self._singletons
        self._singletons = len(self._terms.rows) + 1
        return was < self._singletons


def _sides(others: Matrix) -> Ints:
    """Class each term by the column outside the chain in which it is most unusual, and by the direction.

    If groups mixed these, their means would not show what a change in those columns costs.
    """
    entries = others[:, np.unique(others.indices)].toarray()
    if not entries.size:
        return np.zeros(len(entries), dtype=np.intp)
    scores = (entries - entries.mean(axis=0)) / np.maximum(entries.std(axis=0), SOLVER_TOLERANCE)
    return np.asarray(np.hstack([scores, -scores]).argmax(axis=1))
