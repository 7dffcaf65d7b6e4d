"""CBC. Pyomo's interface is used with two defaults changed, and with more digits than CBC prints."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pyomo.common.tempfiles import TempfileManager
from pyomo.solvers.plugins.solvers.CBCplugin import CBCSHELL

from droreg.solvers.backend import Capabilities, SolverResult
from droreg.solvers.pyomo_backend import PyomoBackend

_NODES = re.compile(r"^Enumerated nodes: +(\d+)", re.MULTILINE)


class Cbc(PyomoBackend):
    capabilities = Capabilities(integers=True)
    how_to_install = "apt install coinor-cbc, brew install cbc, or conda install -c conda-forge coincbc"
    _program = "cbc"

    def _interface(self) -> Any:
        return _WithEveryDigit()

    def _options(self, seconds: float) -> dict[str, object]:
        """Its preprocessing, and its default bound on free variables, can cut off the optimum."""
        safe = {"dualBound": 1e6, "preprocess": "off"}
        return super()._options(seconds) | safe | {"ratioGap": self.options.accuracy}

    def _with_log(self, answer: SolverResult, log: str) -> SolverResult:
        return replace(answer, nodes=int(found[1])) if (found := _NODES.search(log)) else answer


class _WithEveryDigit(CBCSHELL):  # type: ignore[misc]
    """Also has CBC save its solution in binary, which ends with the columns' values and reduced costs."""

    def create_command_line(self, executable: str, problem_files: list[str]) -> Any:
        command = super().create_command_line(executable, problem_files)
        self._binary = Path(TempfileManager.create_tempfile(".bin"))
        command.cmd += ["-saveSolution", str(self._binary)]
        return command

    def process_soln_file(self, results: Any) -> None:
        super().process_soln_file(results)
        columns = list(results.solution(0).variable.values()) if len(results.solution) else []
        values = np.fromfile(self._binary)[-2 * len(columns) :][: len(columns)]
        printed = [column["Value"] for column in columns]
        if len(values) == len(printed) and np.allclose(values, printed, 1e-6, 1e-6):
            for column, value in zip(columns, values.tolist(), strict=True):
                column["Value"] = value
