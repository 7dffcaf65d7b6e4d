"""Refuse, before any model is built, data that a model cannot take."""

from droreg.errors import InputError

MAX_COEFFICIENTS = 20_000
MAX_CELLS = 500_000_000
MAX_MATRIX_COLUMNS = 500
MAX_CURVED = 100
MAX_LINEAR = 1000
MAX_KNOTS = 10_000
MAX_OBSERVATIONS = 1_000_000
# `structured` takes about 4.5 kB for each point, times 3 more than the predictors. Under a tighter tolerance
# than this it also needs a dense factor, which takes 5 GB at `MAX_EXACT_POINTS`.
MAX_ENTRIES = 2_500_000
LOOSE_TOLERANCE = 1e-3
MAX_EXACT_POINTS = 50_000


def refuse_above(limit: int, count: int, subject: str, things: str, advice: str) -> None:
    if count > limit:
        raise InputError(f"{subject} is limited to {limit:,} {things}, and this has {count:,}. {advice}")


def check_coefficients(n_predictors: int, n_responses: int) -> None:
    advice = "Use fewer predictors, or fewer responses at once."
    refuse_above(MAX_COEFFICIENTS, n_predictors * n_responses, "A linear fit", "coefficients", advice)


def check_points(n_points: int, width: int, n_observations: int, subject: str, tolerance: float) -> None:
    """For a term with a plane at each point, of `width` predictors."""
    if width > 1:
        advice = "Fit a sample of the rows, or round the predictors, since equal points are merged."
        of_width = f"{subject} of {width} predictors"
        refuse_above(MAX_ENTRIES // (width + 3), n_points, of_width, "distinct points", advice)
        if tolerance < LOOSE_TOLERANCE:
            advice = f"A tolerance of {LOOSE_TOLERANCE:g} or more would take them all. Or {advice.lower()}"
            refuse_above(
                MAX_EXACT_POINTS, n_points, f"{of_width}, at this tolerance,", "distinct points", advice
            )
    advice = "Fit a sample, or round the columns."
    refuse_above(MAX_OBSERVATIONS, n_observations, subject, "distinct rows", advice)


def check_cells(n_rows: int, n_columns: int, subject: str) -> None:
    """Sparse data can be far larger than any table that has to be filled in."""
    refuse_above(MAX_CELLS, n_rows * n_columns, subject, "cells", "Use fewer rows or predictors.")
