"""Give a solver the relaxed forms of a program's families, and map the solver's points back."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from droreg.aliases import Component, Floats, Ints, Mask
from droreg.lazy.family import Relaxed
from droreg.lazy.matrices import Matrix
from droreg.solving.program import CompiledFamily, Program


class RelaxedFamilies:
    """The `families` and the `linking` columns that a solver is given: the program's, unless it `relaxes`."""

    def __init__(self, program: Program, relaxes: bool) -> None:
        self.families = list(program.families)
        self.linking = program.linking
        self._relaxed: list[tuple[Relaxed, Ints]] = []
        for number, compiled in enumerate(program.families if relaxes else ()):
            if (family := compiled.family.relaxed(_ProgramUsage(program, compiled))) is not None:
                columns = program.columns.known(family.variables)
                self.families[number] = replace(compiled, family=family, columns=columns)
                self.linking = np.union1d(
                    np.setdiff1d(self.linking, columns[family.unused]), columns[family.linking]
                )
                self._relaxed.append((family, columns))

    def __bool__(self) -> bool:
        return bool(self._relaxed)

    @property
    def reads_coefficients(self) -> bool:
        return any(family.reads_coefficients for family, _ in self._relaxed)

    def restored(self, values: Floats) -> Floats:
        """Return values that meet the program's own families, given ones that meet these."""
        values = values.copy()
        for family, columns in self._relaxed:
            own = values[columns]
            family.restore(own)
            values[columns] = own
        return values


class _ProgramUsage:
    def __init__(self, program: Program, own: CompiledFamily) -> None:
        self._program = program
        self._own = own
        self.columns = program.columns
        self.lower = program.lower
        self.upper = program.upper

    def coefficients(self, constraint: Component) -> Matrix:
        is_own = np.array([row.parent_component() is constraint for row in self._program.constraints], bool)
        return self._program.rows.take(is_own).matrix

    def is_used(self, apart_from: Sequence[Component]) -> Mask:
        program = self._program
        excepted = set(map(id, apart_from))
        is_used: Mask = (program.cost != 0) | program.integer
        is_counted = np.array(
            [id(row.parent_component()) not in excepted for row in program.constraints], bool
        )
        is_used[program.rows.take(is_counted).used_columns()] = True
        for compiled in program.families:
            if compiled is not self._own and id(compiled.component) not in excepted:
                is_used[compiled.used_columns()] = True
        return is_used
