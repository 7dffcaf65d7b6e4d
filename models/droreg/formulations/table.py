"""The regression models, by name.

Presets are named and not imported, so that `droreg --help` stays quick.
"""

from typing import NamedTuple


class Entry(NamedTuple):
    """Where a `Preset` is, and its `family`, which estimators and reports group it under."""

    location: str
    family: str


MODELS = {
    "decomp": Entry("droreg.formulations.presets:DECOMP", "linear"),
    "mlr": Entry("droreg.formulations.presets:MLR", "linear"),
    "exact": Entry("droreg.formulations.presets:EXACT", "linear"),
    "convex": Entry("droreg.formulations.presets:CONVEX", "convex"),
    "concave": Entry("droreg.formulations.presets:CONCAVE", "convex"),
    "additive": Entry("droreg.formulations.presets:ADDITIVE", "additive"),
    "distance": Entry("droreg.formulations.presets:DISTANCE", "distance"),
}


def models_in(family: str) -> list[str]:
    return [name for name, entry in MODELS.items() if entry.family == family]
