"""The kinds of fit that a result can hold. Their fields are what a saved file has."""

from droreg.formulations.fits.additive import AdditiveFit
from droreg.formulations.fits.convex import ConvexFit, MultiplicativeFit
from droreg.formulations.fits.levels import AnyFit, LevelFits, OneFit
from droreg.formulations.fits.linear import LinearFit
from droreg.formulations.fits.sums import FITTED_TERMS, SumFit

__all__ = [
    "FITTED_TERMS",
    "AdditiveFit",
    "AnyFit",
    "ConvexFit",
    "LevelFits",
    "LinearFit",
    "MultiplicativeFit",
    "OneFit",
    "SumFit",
]
