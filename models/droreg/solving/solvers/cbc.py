"""CBC. It would work by name alone, but for two defaults."""

from droreg.solving.solvers.bridge import Bridge


class Cbc(Bridge):
    how_to_install = "apt install coinor-cbc, brew install cbc, or conda install -c conda-forge coincbc"

    def _options(self, seconds: float) -> dict[str, object]:
        """With free variables, its preprocessing and its stand-in for a missing bound cut off optima."""
        safe = {"dualBound": 1e6, "preprocess": "off"}
        return super()._options(seconds) | safe | {"ratioGap": self.controls.accuracy}
