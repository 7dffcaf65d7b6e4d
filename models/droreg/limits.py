"""Refuse, before any model is built, data that a model cannot take."""

from drodata import Dataset
from drodata.columns import listed
from droreg.errors import InputError
from droreg.formulations.signs import count_corners
from droreg.sample import Sample
from droreg.settings import Settings

MAX_POINTS = 24_000  # Their dense matrix takes 4.6 GB, and `structured` has room left for an analyst's rows.
MAX_CONVEX_PREDICTORS = 100
MAX_OBSERVATIONS = 1_000_000  # of a convex fit
MAX_COEFFICIENTS = 20_000


def checked_sample(data: Dataset, settings: Settings) -> Sample:
    if settings.is_linear:
        _check_linear(data, settings)
        return Sample.of(data)
    if data.categories:
        raise InputError(
            f"A {settings.model} fit takes no categories, as in {listed(list(data.categories))}. "
            "Choose the predictors (with -x, in the command), or fit each category on its own."
        )
    subject, count = f"A {settings.model} fit", len(data.predictors)
    _at_most(MAX_CONVEX_PREDICTORS, count, subject, "predictors", "Choose fewer, or use a linear model.")
    sample = Sample.of(data)
    advice = "Fit a sample of the rows, or round the predictors, since equal points are merged."
    if count > 1:
        _at_most(MAX_POINTS, sample.n_points, f"{subject} of several predictors", "distinct points", advice)
    _at_most(MAX_OBSERVATIONS, len(sample), subject, "distinct rows", "Fit a sample, or round the columns.")
    return sample


def _check_linear(data: Dataset, settings: Settings) -> None:
    if settings.model == "exact":
        count_corners(len(data.responses))
    check_coefficients(len(data.predictors), len(data.responses))


def check_coefficients(n_predictors: int, n_responses: int) -> None:
    advice = "Use fewer predictors, or fewer responses at once."
    _at_most(MAX_COEFFICIENTS, n_predictors * n_responses, "A linear fit", "coefficients", advice)


def _at_most(limit: int, count: int, subject: str, things: str, advice: str) -> None:
    if count > limit:
        raise InputError(f"{subject} is limited to {limit:,} {things}, and this has {count:,}. {advice}")
