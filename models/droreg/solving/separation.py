"""Separation: bring a program's lazy constraints into its relaxation as they are needed."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from droreg.aliases import Floats, Ints, Mask
from droreg.lazy.batch import Batch, Piece, Refiner, Rows, Style
from droreg.lazy.chain import Chain, Joints
from droreg.lazy.keys import is_among
from droreg.lazy.scaling import Scaling
from droreg.solvers.backend import SOLVER_TOLERANCE
from droreg.solvers.options import SolverOptions
from droreg.solving.program import CompiledFamily
from droreg.solving.relaxation import Relaxation
from droreg.solving.sources import Sources

_LOOKAHEAD_PASSES = 3


class _RelaxationSink:
    """Passes the rows of one batch to the relaxation, each with the constraint that it came from."""

    def __init__(self, relaxation: Relaxation, family: int, keys: Ints) -> None:
        self._relaxation = relaxation
        self._family = family
        self._keys = keys

    @property
    def width(self) -> int:
        return self._relaxation.width

    def add(self, piece: Piece) -> None:
        if piece.columns:
            self._relaxation.add_columns(piece.columns.lower, piece.columns.cones)
        self._relaxation.add_rows(piece.rows, Sources.of(self._family, self._keys, piece))


class Separator:
    """Adds the families' first rows when it is made, and more at each call of `add_violated`."""

    def __init__(
        self,
        families: Sequence[CompiledFamily],
        scaling: Scaling,
        relaxation: Relaxation,
        options: SolverOptions,
        estimate: Floats | None,
    ) -> None:
        self._families = families
        self._scaling = scaling
        self._relaxation = relaxation
        self._tolerance = options.row_tolerance
        self._style = Style(options.cone, options.row_accuracy, estimate, is_shifted=True)
        self._capabilities = relaxation.backend.capabilities
        self._refiners: list[Refiner] = []
        # By family, the keys whose rows can never leave the relaxation.
        self._kept: list[list[Ints]] = [[] for _ in self._families]
        for number, compiled in enumerate(self._families):
            if isinstance(compiled.family, Chain) and self._capabilities.needs_chain:
                joints = compiled.family.joints()
                first_row = len(relaxation.problem.rows)
                relaxation.mark_chain(
                    Joints(first_row + joints.rows, compiled.columns[joints.columns], joints.is_end)
                )
            if len(compiled.start):
                self._add(number, compiled.start, compiled.batch(compiled.start))

    def add_violated(self, values: Floats, at_least: float = 0.0) -> int:
        """Add constraints that `values`, in the solver's units, violate. Return how many there were."""
        # Add only rows that are violated by more than the solver's own rows are. It would ignore the rest.
        worst = float(self._relaxation.problem.rows.excess(values).max(initial=SOLVER_TOLERANCE))
        tolerance = max(2 * worst, at_least)
        added = sum(
            refiner.refine(values, tolerance) for refiner in self._refiners if not refiner.offers_rows
        )
        # With a row callback, the solver has seen every linear row already.
        if self._capabilities.row_callback:
            tolerance = max(tolerance, self._tolerance)
        added += sum(refiner.refine(values, tolerance) for refiner in self._refiners if refiner.offers_rows)

        in_model_units = self._scaling.to_model(values)
        for number, compiled in self._incomplete_families():
            if len(keys := self._not_in_relaxation(number, compiled.find(in_model_units))):
                batch = compiled.batch(keys)
                violated = np.flatnonzero(batch.violations(in_model_units, self._scaling) > tolerance)
                if len(violated):
                    self._add(number, keys[violated], batch.take(violated))
                    added += len(violated)
        if added and self._relaxation.problem.definitions:
            self._add_tightest(in_model_units)
        return added

    def _add_tightest(self, in_model_units: Floats) -> None:
        """A round of a nonlinear solver is dear, so it also gets the rows that may be violated next."""
        for number, compiled in self._incomplete_families():
            for _ in range(_LOOKAHEAD_PASSES if compiled.is_linear else 0):
                present = self._relaxation.now.sources.keys_by_row(number)
                if len(keys := compiled.family.nearest(in_model_units[compiled.columns], present)):
                    self._add(number, keys, compiled.batch(keys))

    def add_nearby(self, values: Floats, choose: Callable[[Rows], Mask]) -> list[Rows]:
        """Offer rows that are nearly violated, then add and return the chosen. No columns can be added."""
        offering = (refiner for refiner in self._refiners if refiner.offers_rows)
        added = [refiner.offer(values, SOLVER_TOLERANCE, choose) for refiner in offering]
        in_model_units = self._scaling.to_model(values)
        for number, compiled in self._incomplete_families():
            if not compiled.is_linear:
                continue
            present = np.concatenate(self._kept[number] or [compiled.start])
            keys = compiled.family.nearest(in_model_units[compiled.columns], present)
            if len(keys) and (rows := compiled.batch(keys).linear_rows):
                scaled = rows.scaled(self._scaling)
                if (chosen := choose(scaled)).any():
                    self._add(number, keys[chosen], rows.take(chosen))
                    added.append(scaled.take(chosen))
        return [rows for rows in added if rows]

    def _incomplete_families(self) -> Iterator[tuple[int, CompiledFamily]]:
        for number, compiled in enumerate(self._families):
            if sum(map(len, self._kept[number])) < len(compiled.family):
                yield number, compiled

    def _not_in_relaxation(self, number: int, keys: Ints) -> Ints:
        return keys[~is_among(keys, self._relaxation.now.sources.keys_by_row(number))]

    def _add(self, number: int, keys: Ints, batch: Batch) -> None:
        sink = _RelaxationSink(self._relaxation, number, keys)
        if refiner := batch.write(sink, self._scaling, self._style):
            self._refiners.append(refiner)
        if self._capabilities.row_callback or batch.linear_rows is None:
            self._kept[number].append(keys)
