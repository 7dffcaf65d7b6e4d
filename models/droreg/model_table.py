"""The regression models, by name.

Functions are named and not imported, so that `droreg --help` stays quick.
"""

from typing import NamedTuple


class Entry(NamedTuple):
    """`declare(model)` states the maths, and `recover(model, point)` reads a fit off a solver's point."""

    declare: str
    recover: str
    is_linear: bool


MODELS = {
    "decomp": Entry("droreg.formulations.linear:decomp", "droreg.recovery.linear:decomp", is_linear=True),
    "mlr": Entry("droreg.formulations.linear:mlr", "droreg.recovery.linear:mlr", is_linear=True),
    "exact": Entry("droreg.formulations.linear:exact", "droreg.recovery.linear:exact", is_linear=True),
    "convex": Entry("droreg.formulations.convex:drcr", "droreg.recovery.convex:drcr", is_linear=False),
    "concave": Entry("droreg.formulations.convex:drcr", "droreg.recovery.convex:drcr", is_linear=False),
}
