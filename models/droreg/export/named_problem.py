"""Write a program out as one problem, with a name for every row and column."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, groupby

from droreg.aliases import Ints
from droreg.errors import InputError
from droreg.export.names import Names
from droreg.lazy.batch import Rows, Style
from droreg.lazy.listing import MAX_LISTED, RowCollector, column_indices
from droreg.lazy.scaling import Scaling
from droreg.solving.program import CompiledFamily, Program
from droreg.solving.relaxation import Snapshot

MAX_NONZEROS = 100_000_000


def refuse_if_too_large(program: Program, style: Style) -> None:
    """Count the whole problem from one constraint of each family."""
    rows, nonzeros = program.rows.written_size(style)
    for compiled in program.families:
        if compiled.example is not None:
            own_rows, own_nonzeros = compiled.example.written_size(style)
            rows += len(compiled.family) * own_rows
            nonzeros += len(compiled.family) * own_nonzeros
    if rows > MAX_LISTED or nonzeros > MAX_NONZEROS:
        raise InputError(
            f"The whole problem has {rows:,} rows and about {nonzeros:,} nonzeros, and the limits are "
            f"{MAX_LISTED:,} and {MAX_NONZEROS:,}. Write only the rows that a solve generates, with "
            "--rows generated (in Python, rows='generated')."
        )


class NamedProblem:
    """Has every lazy row, or those in a solve's last `relaxation`. The program's columns come first."""

    def __init__(self, program: Program, scaling: Scaling, style: Style, relaxation: Snapshot | None) -> None:
        self.program = program
        self.scaling = scaling
        self.names = Names()
        self.column_names = list(self._variable_names())
        self.row_names = [
            name
            for component, group in groupby(program.row_identities, key=lambda identity: identity[0])
            for name in self.names.of(component, (index for _, index in group))
        ]
        self.cone_names: list[str] = []
        self.problem = program.stated_problem(scaling)
        rows = [self.problem.rows]
        for number, compiled in enumerate(program.families):
            if not len(compiled.family):
                continue
            keys = relaxation.sources.keys_of(number) if relaxation else compiled.family.every()
            if len(keys):
                own = replace(style, tags=relaxation.sources.tags_of(number)) if relaxation else style
                rows.append(self._add_family(compiled, keys, own))
        self.problem = replace(self.problem, rows=Rows.stack(rows))

    def _variable_names(self) -> Iterator[str]:
        members = zip(self.program.column_identities, self.scaling.unit.tolist(), strict=True)
        for (component, unit), group in groupby(members, key=lambda member: (member[0][0], member[1])):
            yield from self.names.of(component, (index for (_, index), _ in group), _suffix(unit))

    def _add_family(self, compiled: CompiledFamily, keys: Ints, style: Style) -> Rows:
        """Add a family's new columns and all of its names, and return its rows."""
        collector = RowCollector(compiled.batch(keys), self.problem.width, self.scaling, style)
        self.row_names += self.names.of(
            compiled.name, collector.row_indices(map(compiled.family.label, keys))
        )
        indices = list(map(compiled.family.label, keys)) if collector.columns else []
        for columns in collector.columns:
            self.problem = self.problem.with_columns(columns.lower, cones=columns.cones)
            own = column_indices(columns, indices)
            stems = columns.sides or [f"{compiled.name}_{columns.name}"]
            names = (self.names.of(stem, own, _suffix(columns.unit)) for stem in stems)
            self.column_names += chain.from_iterable(zip(*names, strict=True))
        if collector.cones:
            self.cone_names += self.names.of(compiled.name, indices)
        return collector.rows


def _suffix(unit: float) -> str:
    """The name of a variable that is counted in thousands ends in `.e3`, or in thousandths `.em3`."""
    return f".e{exponent}".replace("-", "m") if (exponent := round(math.log10(unit))) else ""
