"""Refuse, before any model is built, data that a model cannot take."""

from droreg.errors import InputError

MAX_COEFFICIENTS = 20_000
MAX_CELLS = 500_000_000


def refuse_above(limit: int, count: int, subject: str, things: str, advice: str) -> None:
    if count > limit:
        raise InputError(f"{subject} is limited to {limit:,} {things}, and this has {count:,}. {advice}")


def check_coefficients(n_predictors: int, n_responses: int) -> None:
    advice = "Use fewer predictors, or fewer responses at once."
    refuse_above(MAX_COEFFICIENTS, n_predictors * n_responses, "A linear fit", "coefficients", advice)


def check_cells(n_rows: int, n_columns: int, subject: str) -> None:
    """Sparse data can be far larger than any table that has to be filled in."""
    refuse_above(MAX_CELLS, n_rows * n_columns, subject, "cells", "Use fewer rows or predictors.")
