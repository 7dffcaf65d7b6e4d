"""CBC. It would work by name alone, but for one default."""

from droreg.solving.solvers.bridge import Bridge


class Cbc(Bridge):
    how_to_install = "apt install coinor-cbc, brew install cbc, or conda install -c conda-forge coincbc"

    def _options(self, seconds: float) -> dict[str, object]:
        """Its integer preprocessing can cut off the optimum, and then the bound that it reports is wrong."""
        return super()._options(seconds) | {"preprocess": "off", "ratioGap": self.controls.accuracy}
