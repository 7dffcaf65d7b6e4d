"""Pyomo models for Wasserstein distributionally robust regression."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from droreg._util.status import Status as Status
    from droreg.analysis.bounds import bounds as bounds
    from droreg.analysis.embedding import embed as embed
    from droreg.analysis.intervals import bootstrap as bootstrap
    from droreg.analysis.plotting import plot as plot
    from droreg.analysis.row_report import by_row as by_row
    from droreg.analysis.stoned import efficiency as efficiency
    from droreg.analysis.stress_curve import stress as stress
    from droreg.analysis.worst_case import worst_case as worst_case
    from droreg.api import build as build
    from droreg.api import fit as fit
    from droreg.api import solve as solve
    from droreg.errors import InputError as InputError
    from droreg.estimators import DROAdditiveRegressor as DROAdditiveRegressor
    from droreg.estimators import DROConvexRegressor as DROConvexRegressor
    from droreg.estimators import DROLinearRegressor as DROLinearRegressor
    from droreg.export.verifying import verify as verify
    from droreg.export.writing import write as write
    from droreg.formulations.conjugate import conjugate as conjugate
    from droreg.formulations.penalties.signs import kappa as kappa
    from droreg.lazy.norms.lp import column_norm as column_norm
    from droreg.options.configuration import read_config as read_config
    from droreg.options.settings import Settings as Settings
    from droreg.results.result import Result as Result
    from droreg.results.result import SolveError as SolveError
    from droreg.results.result import load as load

# Each name is imported when it is first used, so that `droreg --help` waits for no library.
_HOMES = {
    "DROAdditiveRegressor": "estimators",
    "DROConvexRegressor": "estimators",
    "DROLinearRegressor": "estimators",
    "InputError": "errors",
    "Result": "results.result",
    "Settings": "options.settings",
    "SolveError": "results.result",
    "Status": "_util.status",
    "bootstrap": "analysis.intervals",
    "bounds": "analysis.bounds",
    "build": "api",
    "by_row": "analysis.row_report",
    "column_norm": "lazy.norms.lp",
    "conjugate": "formulations.conjugate",
    "efficiency": "analysis.stoned",
    "embed": "analysis.embedding",
    "fit": "api",
    "kappa": "formulations.penalties.signs",
    "load": "results.result",
    "plot": "analysis.plotting",
    "read_config": "options.configuration",
    "solve": "api",
    "stress": "analysis.stress_curve",
    "verify": "export.verifying",
    "worst_case": "analysis.worst_case",
    "write": "export.writing",
}

if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'droreg' has no attribute {name!r}")
        return getattr(import_module(f"droreg.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
