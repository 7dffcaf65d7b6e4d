"""Which solvers are installed here."""

from dataclasses import dataclass

from droreg.errors import InputError
from droreg.solvers.backend import Capabilities
from droreg.solvers.options import SolverOptions
from droreg.solvers.table import SOLVERS, backend_for


@dataclass(frozen=True)
class Installation:
    """`version` is None for a solver that is missing or broken, and `remark` then says what to do."""

    name: str
    version: str | None
    capabilities: Capabilities
    remark: str


def survey() -> list[Installation]:
    return list(map(_look_for, SOLVERS))


def _look_for(name: str) -> Installation:
    backend = backend_for(name)(SolverOptions(name))
    try:
        version = backend.version()
    except InputError as error:
        return Installation(name, None, backend.capabilities, f"does not work. {error}")
    remark = backend.remark() if version else f"is missing. To get it: {backend.how_to_install}"
    return Installation(name, version, backend.capabilities, remark)
