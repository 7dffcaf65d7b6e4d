"""GLPK, through its `glpsol` program."""

from droreg.solvers.pyomo_backend import PyomoBackend


class Glpk(PyomoBackend):
    how_to_install = "apt install glpk-utils, brew install glpk, or conda install -c conda-forge glpk"

    def _options(self, seconds: float) -> dict[str, object]:
        """It has one thread. Pyomo drops its bound when it stops at a gap, so it is given none."""
        return {"nopresol": ""}  # Its presolver loosens the tolerance on rows.
