"""How much each input matters to a fit, for scikit-learn's feature selectors."""

from collections.abc import Mapping

import numpy as np

from drodata.categories import indicator_names, input_names
from droreg.aliases import Floats
from droreg.formulations.fit import Fit
from droreg.formulations.term_sum import TermSum


def input_importances(fit: Fit, spreads: Mapping[str, float]) -> Floats:
    """Return how far the fit moves, in spreads of each response, for a typical change in each input.

    A number changes by its spread. A category changes from the middle of its levels' effects to either end.
    """
    return np.asarray(np.mean([_importances(each, spreads) for each in fit.by_level], axis=0))


def _importances(fit: TermSum, spreads: Mapping[str, float]) -> Floats:
    x_spreads, y_spreads = (
        np.array([spreads[name] for name in own]) for own in (fit.predictors, fit.responses)
    )
    typical = fit.slope_sizes(np.ones(len(x_spreads)), y_spreads)
    slopes = dict(zip(fit.predictors, fit.mean_slopes / typical, strict=True))
    # The slopes on the two sides of a valley must not cancel.
    sizes = fit.by_predictor(lambda term: np.abs(term.gradients).mean(axis=0)) / typical
    moves = dict(zip(fit.predictors, sizes * x_spreads[:, None], strict=True))
    for name, levels in fit.categories.items():
        moves[name] = np.ptp([slopes[indicator] for indicator in indicator_names(name, levels)], axis=0) / 2
    return np.array([moves[name].sum() for name in input_names(fit.predictors, fit.categories)])
