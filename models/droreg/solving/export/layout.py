"""Spell a program out as one problem, with a name for every row and column."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from droreg.aliases import Ints
from droreg.errors import InputError
from droreg.lazy import Norms, Rows
from droreg.lazy.forms import Polyhedron, form_of
from droreg.lazy.forms.form import Facets
from droreg.lazy.forms.polyhedral import Tangents
from droreg.lazy.listing import MAX_LISTED
from droreg.solving.export.names import Names
from droreg.solving.problem import Problem
from droreg.solving.program import AttachedFamily, Identity, Program, identify
from droreg.solving.relaxation import Snapshot, sources_of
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
        if one is not None:
            rows += len(attached.family) * len(one)
            nonzeros += len(attached.family) * one.matrix.nnz
    if rows > MAX_LISTED or nonzeros > MAX_NONZEROS:
        raise InputError(
            f"The whole problem has {rows:,} rows and about {nonzeros:,} nonzeros, and the limits are "
            f"{MAX_LISTED:,} and {MAX_NONZEROS:,}. Write only the rows that a solve generates, with "
            "--rows generated (in Python, rows='generated')."
        )


class Layout:
    """Has every lazy row, or those that a solver `held`. The program's own columns come first."""

    def __init__(self, program: Program, scaling: Scaling, style: Style, held: Snapshot | None) -> None:
        self.program, self.scaling, self._style, self._held = program, scaling, style, held
        self.names = Names()
        self.column_names = list(self._variable_names())
        self.row_names = [
            name
            for component, group in groupby(identify(program.constraints), key=lambda identity: identity[0])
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
        """The name of a variable that is counted in thousands ends in `.e3`, or in thousandths `.em3`."""
        exponents = np.log10(self.scaling.unit).round().astype(int).tolist()
        members = zip(identify(self.program.columns.variables), exponents, strict=True)
        for (component, exponent), group in groupby(members, key=lambda member: (member[0][0], member[1])):
            suffix = f".e{exponent}".replace("-", "m") if exponent else ""
            yield from self.names.of(component, (index for (_, index), _ in group), suffix)

    def _add_family(self, number: int, attached: AttachedFamily, keys: Ints) -> None:
        batch = attached.batch(keys)
        if isinstance(batch, Rows):
            self._rows.append(self.scaling.rows(batch))
            self.row_names += self.names.of(attached.name, map(attached.family.label, keys))
            return
        form = form_of(self.scaling.norms(batch), self._style.cone, self.problem.width, self._style.accuracy)
        facets, norms = form.facets(), attached.identify(keys)
        if batch.is_curved and isinstance(form, Polyhedron):
            facets = Facets.stack([facets, form.cuts(self._tangents(number, keys))])
        facets = facets.take(np.argsort(facets.owners, kind="stable"))
        self.problem = self.problem.with_columns_of(form)
        self._rows.append(facets.rows)
        self.row_names += self._numbered(attached.name, norms, np.bincount(facets.owners).tolist())
        widths = [form.columns.shape[1]] * len(norms)
        self.column_names += self._numbered(f"{attached.name}_{form.column_name}", norms, widths)
        if form.cones:
            self.cone_names += self.names.of(attached.name, (index for _, index in norms))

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
