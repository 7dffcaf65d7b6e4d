"""Saved fits: versioned JSON, which holds numbers and names and never code. Old ones are migrated here."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from droreg._util.files import write_atomically
from droreg.errors import InputError
from droreg.formulations.fits import OneFit
from droreg.formulations.term_sum import TermSum
from droreg.results.reading import Reading

FORMAT = "droreg-fit"
VERSION = 4

type Document = dict[str, Any]


def write_saved_fit(path: str | os.PathLike[str], fields: Document) -> None:
    document = {"format": FORMAT, "version": VERSION, **fields}
    write_atomically(path, json.dumps(document, ensure_ascii=False, allow_nan=False) + "\n")


def read_saved_fit(path: str | os.PathLike[str]) -> Document:
    """Return a file's fields as the present version has them."""
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a saved fit, or is damaged: it is not JSON ({error}).") from error
    if not isinstance(document, dict) or document.pop("format", None) != FORMAT:
        raise InputError(f"{path} is not a saved fit. Write one with `droreg fit -o` or `Result.save`.")
    if (version := document.pop("version", None)) not in range(1, VERSION + 1):
        raise InputError(
            f"{path} has format version {version}, and this droreg reads up to {VERSION}. "
            "If a newer droreg wrote it, upgrade."
        )
    if version <= 2:
        document = _from_version_2(document)
    return _from_version_3(document) if version <= 3 else document


def _from_version_2(document: Document) -> Document:
    """Version 1 is version 2 without some fields that have defaults."""
    missing = document.pop("missing", ())
    document["empirical_loss"] = document.get("loss")
    if document.get("reading") is None and (fit := _fit_in(document)):
        with suppress(ValidationError):
            document["reading"] = Reading.of(fit, missing=missing)
    return document


def _from_version_3(document: Document) -> Document:
    """It has no `centres`, and earlier versions no `spreads`. They are estimated from each fit."""
    parts = document.get("parts")
    for result in [document, *(parts.values() if isinstance(parts, dict) else ())]:
        if isinstance(result, dict) and (fit := _fit_in(result)):
            for name, sizes in zip(("centres", "spreads"), _sizes_of(fit), strict=True):
                result.setdefault(name, dict(zip(fit.predictors + fit.responses, sizes, strict=True)))
    return document


def _fit_in(result: Document) -> TermSum | None:
    """A damaged fit is reported when the whole result is validated."""
    with suppress(ValidationError):
        fit: TermSum = TypeAdapter(OneFit).validate_python(result.get("fit"))
        return fit
    return None


def _sizes_of(fit: TermSum) -> tuple[list[float], list[float]]:
    """Return centres and spreads. A predictor that has no points gets the spread that makes its slope 1."""
    y_spread = float(np.ptp(getattr(fit, "values", 0.0))) or 1.0
    slopes = np.abs(fit.mean_slopes).max(axis=1)
    centres, spreads = np.zeros(len(slopes)), y_spread / np.where(slopes > 0, slopes, y_spread)
    for term in fit.terms:
        if (points := term.training_points) is not None:
            centres[fit.columns(term)] = np.median(points, axis=0)
            spreads[fit.columns(term)] = np.where((spans := np.ptp(points, axis=0)) > 0, spans, 1.0)
    at_centre = fit.evaluate(centres[None]).ravel()
    return [*centres, *at_centre], [*spreads, *[y_spread] * len(at_centre)]
