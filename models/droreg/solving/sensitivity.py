"""The slacks, duals and reduced costs at a point, by the model's own names."""

from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pyomo.core as pyo
from pyomo.common.collections import ComponentMap
from pyomo.core.base.suffix import active_import_suffix_generator

from droreg.aliases import Floats, Ints, Model
from droreg.lazy import Batch, Norms, Rows
from droreg.solving.prices import Prices
from droreg.solving.program import AttachedFamily, Identity, Program
from droreg.solving.quadratic import QuadraticBounds
from droreg.solving.relaxation import Snapshot


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """Plain numbers, with no tie to the model. Without verified prices, duals and reduced costs are NaN.

    `constraints` are the stated ones, and the lazy ones that the solver held. Private ones are left out.
    """

    constraints: list[Identity]
    slacks: Floats
    duals: Floats
    variables: list[Identity]
    values: Floats
    reduced_costs: Floats


def sensitivity(program: Program, values: Floats, held: Snapshot, prices: Prices | None) -> Sensitivity:
    is_public = ~program.private_rows
    constraints = list(compress(program.row_identities, is_public))
    slacks = [_slacks(program.rows.take(is_public), values)]
    duals = [prices.parts[: len(is_public)][is_public] if prices else np.full(len(constraints), np.nan)]
    for number, attached in enumerate(program.families):
        if not attached.name.startswith("_") and len(keys := held.keys_of(number)):
            constraints += attached.identify(keys)
            known = prices.of_family(number, keys) if prices else np.full(len(keys), np.nan)
            for parts, part in zip((slacks, duals), _as_written(attached, keys, values, known), strict=True):
                parts.append(part)

    shown = ~program.private_columns
    reduced = np.where(program.is_folded, np.nan, prices.reduced_costs if prices else np.nan)
    variables = list(compress(program.column_identities, shown))
    return Sensitivity(
        constraints, np.concatenate(slacks), np.concatenate(duals), variables, values[shown], reduced[shown]
    )


def by_component(model: Model, members: list[Identity], numbers: Floats) -> Any:
    """Return the numbers as a `ComponentMap`, less those of lazy constraints, which have no component."""
    components = {name: model.find_component(name) for name in {name for name, _ in members}}
    return ComponentMap(
        (components[name][index or None], number)
        for (name, index), number in zip(members, numbers.tolist(), strict=True)
        if components[name].ctype is not pyo.Block
    )


def fill_suffixes(model: Model, found: Sensitivity | None) -> None:
    """Fill the model's `dual` and `rc` import suffixes, if it has them, or else clear them."""
    for name, suffix in active_import_suffix_generator(model):
        if name in ("dual", "rc"):
            suffix.clear()
        if found and name == "dual":
            suffix.update(by_component(model, found.constraints, found.duals))
        if found and name == "rc":
            suffix.update(by_component(model, found.variables, found.reduced_costs))


def _slacks(batch: Batch, values: Floats) -> Floats:
    slacks = np.maximum(-batch.excess(values), 0.0)
    return np.where(batch.lower == batch.upper, 0.0, slacks) if isinstance(batch, Rows) else slacks


def _as_written(attached: AttachedFamily, keys: Ints, values: Floats, duals: Floats) -> tuple[Floats, Floats]:
    """Return slacks and duals. Those of a quadratic constraint are turned back from those of its norm."""
    batch = attached.batch(keys)
    slacks = _slacks(batch, values)
    if not isinstance(batch, Norms) or not isinstance(attached.family, QuadraticBounds):
        return slacks, duals
    multiples, bounds = attached.family.multiples[keys], batch.bounds.at(values)
    with np.errstate(divide="ignore", invalid="ignore"):  # At a cone's apex there is no such dual.
        return np.abs(multiples) * slacks * (2 * bounds - slacks), duals / (2 * multiples * bounds)
