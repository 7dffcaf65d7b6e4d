"""Spell a program out as one problem, with a name for every row and column."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby

import numpy as np

from droreg.aliases import Ints
from droreg.errors import InputError
from droreg.lazy import Deviations, Norms, Rows
from droreg.lazy.forms import Polyhedron, form_of
from droreg.lazy.forms.form import Facets
from droreg.lazy.forms.partition import Partition
from droreg.lazy.forms.polyhedral import Tangents
from droreg.lazy.listing import MAX_LISTED
from droreg.solving.export.names import Names
from droreg.solving.loop import Session
from droreg.solving.problem import Problem
from droreg.solving.program import AttachedFamily, Identity, Program
from droreg.solving.relaxation import sources_of
from droreg.solving.scaling import Scaling

MAX_NONZEROS = 100_000_000


@dataclass(frozen=True)
class Style:
    """The form of a curved norm, and the accuracy of a lifted one."""

    cone: str
    accuracy: float


def refuse_if_too_large(program: Program, style: Style) -> None:
    """Count the whole problem from one constraint of each family."""
    rows, nonzeros = len(program.rows), program.rows.matrix.nnz
    for attached in program.families:
        if isinstance(one := attached.sample, Norms):
            one = form_of(one, style.cone, len(program.cost), style.accuracy).facets().rows
        if isinstance(one, Deviations):
            rows += len(attached.family) * (len(one.weights) + 1)
            nonzeros += len(attached.family) * (one.design.size + 4 * len(one.weights))
        elif one is not None:
            rows += len(attached.family) * len(one)
            nonzeros += len(attached.family) * one.matrix.nnz
    if rows > MAX_LISTED or nonzeros > MAX_NONZEROS:
        raise InputError(
            f"The whole problem has {rows:,} rows and about {nonzeros:,} nonzeros, and the limits are "
            f"{MAX_LISTED:,} and {MAX_NONZEROS:,}. Write only the rows that a solve generates, with "
            "--rows generated (in Python, rows='generated')."
        )


class Layout:
    """Has every lazy row, or those that a `solved` session ended with. The program's columns come first."""

    def __init__(self, program: Program, scaling: Scaling, style: Style, solved: Session | None) -> None:
        self.program, self.scaling, self._style, self._solved = program, scaling, style, solved
        self._held = held = solved.relaxation.now if solved else None
        self.names = Names()
        self.column_names = list(self._variable_names())
        self.row_names = [
            name
            for component, group in groupby(program.row_identities, key=lambda identity: identity[0])
            for name in self.names.of(component, (index for _, index in group))
        ]
        self.cone_names: list[str] = []
        self._rows = [scaling.rows(program.rows)]
        lower, upper = scaling.to_solver(program.lower), scaling.to_solver(program.upper)
        self.problem = Problem(program.cost * scaling.unit, lower, upper, program.integer, self._rows[0])
        for number, attached in enumerate(program.families):
            if len(attached.family) and len(
                keys := held.keys_of(number) if held else attached.family.every()
            ):
                self._add_family(number, attached, keys)
        self.problem = replace(self.problem, rows=Rows.stack(self._rows))
        self._rows.clear()

    def _variable_names(self) -> Iterator[str]:
        members = zip(self.program.column_identities, self.scaling.unit.tolist(), strict=True)
        for (component, unit), group in groupby(members, key=lambda member: (member[0][0], member[1])):
            yield from self.names.of(component, (index for (_, index), _ in group), _suffix(unit))

    def _add_family(self, number: int, attached: AttachedFamily, keys: Ints) -> None:
        batch = attached.batch(keys)
        if isinstance(batch, Rows):
            self._rows.append(self.scaling.rows(batch))
            self.row_names += self.names.of(attached.name, map(attached.family.label, keys))
            return
        if isinstance(batch, Deviations):
            self._add_deviations(number, batch, attached.identify(keys))
            return
        form = form_of(self.scaling.norms(batch), self._style.cone, self.problem.width, self._style.accuracy)
        facets, norms = form.facets(), attached.identify(keys)
        if batch.is_curved and isinstance(form, Polyhedron):
            facets = Facets.stack([facets, form.cuts(self._tangents(number, keys))])
        facets = facets.take(np.argsort(facets.owners, kind="stable"))
        self.problem = self.problem.with_columns(form.lower.ravel(), cones=form.cones)
        self._rows.append(facets.rows)
        self.row_names += self._numbered(attached.name, norms, np.bincount(facets.owners).tolist())
        widths = [form.columns.shape[1]] * len(norms)
        self.column_names += self._numbered(f"{attached.name}_{form.column_name}", norms, widths)
        if form.cones:
            self.cone_names += self.names.of(attached.name, (index for _, index in norms))

    def _add_deviations(self, number: int, sums: Deviations, identities: Sequence[Identity]) -> None:
        terms = np.arange(len(sums.weights))
        screens = self._solved.generator.screens if self._solved else []
        screen = next((screen for screen in screens if screen.sources[0].family == number), None)
        for r, (name, index) in enumerate(identities):
            parts = np.unique(screen.partitions[r].group_of, return_inverse=True)[1] if screen else terms
            partition = Partition(sums, r, self.scaling.unit, self.scaling.origin)
            split, indices = (
                partition.split(terms, parts, self.problem.width),
                [(*index, g) for g in range(parts.max() + 1)],
            )
            self.problem = self.problem.with_columns(split.lower)
            self._rows.append(split.rows)
            self.row_names += self.names.of(name, [*indices, index])
            sides = (self.names.of(side, indices, _suffix(partition.size)) for side in ("above", "below"))
            self.column_names += chain.from_iterable(zip(*sides, strict=True))

    def _numbered(self, component: str, norms: Sequence[Identity], counts: Sequence[int]) -> list[str]:
        pairs = zip(norms, counts, strict=True)
        return self.names.of(component, ((*index, k) for (_, index), count in pairs for k in range(count)))

    def _tangents(self, number: int, keys: Ints) -> Tangents:
        assert self._held is not None
        position = {source.key: at for at, source in enumerate(sources_of(number, keys))}
        cuts = [
            (position[s.key], *s.tangent)
            for s in self._held.sources
            if s and s.family == number and s.tangent
        ]
        owners, entries, ratios = np.array(cuts).reshape(-1, 3).T
        return Tangents(owners.astype(np.intp), entries.astype(np.intp), ratios)


def _suffix(unit: float) -> str:
    """The name of a variable that is counted in thousands ends in `.e3`, or in thousandths `.em3`."""
    return f".e{exponent}".replace("-", "m") if (exponent := round(math.log10(unit))) else ""
