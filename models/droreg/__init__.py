"""Pyomo models for Wasserstein distributionally robust regression."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from droreg.analysis.adversary import worst_case as worst_case
    from droreg.analysis.guarantees import bounds as bounds
    from droreg.analysis.plotting import plot as plot
    from droreg.analysis.stress_curve import stress as stress
    from droreg.api import build as build
    from droreg.api import fit as fit
    from droreg.api import solve as solve
    from droreg.configuration import read_config as read_config
    from droreg.embedding import embed as embed
    from droreg.errors import InputError as InputError
    from droreg.errors import SolveError as SolveError
    from droreg.estimators import DROConvexRegressor as DROConvexRegressor
    from droreg.estimators import DROLinearRegressor as DROLinearRegressor
    from droreg.exporting import write as write
    from droreg.formulations.conjugate import conjugate as conjugate
    from droreg.formulations.signs import kappa as kappa
    from droreg.importing import verify as verify
    from droreg.norms import column_norm as column_norm
    from droreg.result import Result as Result
    from droreg.settings import Settings as Settings
    from droreg.solving.status import Status as Status
    from droreg.storage import load as load

# Each name is imported when it is first used, so that `droreg --help` waits for no library.
_HOMES = {
    "DROConvexRegressor": "estimators",
    "DROLinearRegressor": "estimators",
    "InputError": "errors",
    "Result": "result",
    "Settings": "settings",
    "SolveError": "errors",
    "Status": "solving.status",
    "bounds": "analysis.guarantees",
    "build": "api",
    "column_norm": "norms",
    "conjugate": "formulations.conjugate",
    "embed": "embedding",
    "fit": "api",
    "kappa": "formulations.signs",
    "load": "storage",
    "plot": "analysis.plotting",
    "read_config": "configuration",
    "solve": "api",
    "stress": "analysis.stress_curve",
    "verify": "importing",
    "worst_case": "analysis.adversary",
    "write": "exporting",
}

if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'droreg' has no attribute {name!r}")
        return getattr(import_module(f"droreg.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
