"""The slacks, duals and reduced costs at a point, by the model's own names."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pyomo.core as pyo
from pyomo.common.collections import ComponentMap
from pyomo.core.base.suffix import active_import_suffix_generator

from droreg.aliases import Floats, Ints, Model
from droreg.solving.duals import Duals
from droreg.solving.program import CompiledFamily, Identity, Program, is_private
from droreg.solving.quadratic import QuadraticBounds
from droreg.solving.relaxation import Snapshot


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """Plain numbers, with no tie to the model. Without a verified optimum, duals and reduced costs are NaN.

    `constraints` are the stated ones, and the lazy ones in the relaxation. Private ones are left out.
    """

    stated: list[Identity]
    generated: list[tuple[str, Iterable[Iterable[Hashable]]]]
    slacks: Floats
    duals: Floats
    variables: list[Identity]
    values: Floats
    reduced_costs: Floats

    @property
    def constraints(self) -> list[Identity]:
        return self.stated + [(name, tuple(label)) for name, labels in self.generated for label in labels]


def sensitivity(program: Program, values: Floats, snapshot: Snapshot, proven: Duals | None) -> Sensitivity:
    is_public = ~program.private_rows
    constraints = list(compress(program.row_identities, is_public))
    generated = []
    slacks = [program.rows.slacks(values)[is_public]]
    duals = [proven.parts[: len(is_public)][is_public] if proven else np.full(len(constraints), np.nan)]
    for number, compiled in enumerate(program.families):
        if not is_private(compiled.name) and len(keys := snapshot.sources.keys_of(number)):
            generated.append((compiled.name, compiled.family.labels(keys)))
            known = proven.of_family(number) if proven else np.full(len(keys), np.nan)
            for parts, part in zip((slacks, duals), _as_written(compiled, keys, values, known), strict=True):
                parts.append(part)

    shown = ~program.private_columns
    reduced = np.where(program.is_folded, np.nan, proven.reduced_costs if proven else np.nan)
    variables = list(compress(program.column_identities, shown))
    return Sensitivity(
        constraints,
        generated,
        np.concatenate(slacks),
        np.concatenate(duals),
        variables,
        values[shown],
        reduced[shown],
    )


def by_component(model: Model, members: list[Identity], numbers: Floats) -> Any:
    """Return the numbers as a `ComponentMap`, less those of lazy constraints, which have no component."""
    components = {name: model.model().find_component(name) for name in {name for name, _ in members}}
    return ComponentMap(
        (components[name][index or None], number)
        for (name, index), number in zip(members, numbers.tolist(), strict=True)
        if components[name].ctype is not pyo.Block
    )


def fill_suffixes(model: Model, found: Sensitivity | None) -> None:
    """Fill the model's `dual` and `rc` import suffixes, if it has them, or else clear them."""
    suffixes = (
        each for block in model.block_data_objects() for each in active_import_suffix_generator(block)
    )
    for name, suffix in suffixes:
        if name in ("dual", "rc"):
            suffix.clear()
        if found and name == "dual":
            suffix.update(by_component(model, found.constraints, found.duals))
        if found and name == "rc":
            suffix.update(by_component(model, found.variables, found.reduced_costs))


def _as_written(compiled: CompiledFamily, keys: Ints, values: Floats, duals: Floats) -> tuple[Floats, Floats]:
    """Return slacks and duals. Those of a quadratic constraint are turned back from those of its norm."""
    batch = compiled.batch(keys)
    slacks = batch.slacks(values)
    if isinstance(compiled.family, QuadraticBounds):
        return compiled.family.as_written(keys, values[compiled.columns], slacks, duals)
    return slacks, duals
