"""The regression models, by name.

Classes are named and not imported, so that `droreg --help` stays quick.
"""

from typing import NamedTuple


class Entry(NamedTuple):
    """Where a `Formulation` is, and its `family`, which estimators and reports group it under."""

    location: str
    family: str


MODELS = {
    "decomp": Entry("droreg.formulations.linear.formulation:Decomp", "linear"),
    "mlr": Entry("droreg.formulations.linear.formulation:Mlr", "linear"),
    "exact": Entry("droreg.formulations.linear.formulation:Exact", "linear"),
    "convex": Entry("droreg.formulations.convex.formulation:Convex", "convex"),
    "concave": Entry("droreg.formulations.convex.formulation:Concave", "convex"),
}


def models_in(family: str) -> list[str]:
    return [name for name, entry in MODELS.items() if entry.family == family]
