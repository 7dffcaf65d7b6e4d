"""Saved fits: versioned JSON, which holds numbers and names and never code. Old ones are migrated here."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from pydantic import TypeAdapter, ValidationError

from droreg._util.files import write_atomically
from droreg.errors import InputError
from droreg.formulations.fits import AnyFit
from droreg.results.reading import Reading

FORMAT = "droreg-fit"
VERSION = 3

Document: TypeAlias = dict[str, Any]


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
    return document if version == VERSION else _from_version_2(document)


def _from_version_2(document: Document) -> Document:
    """Version 1 is version 2 without some fields that have defaults."""
    missing = document.pop("missing", ())
    document["empirical_loss"] = document.get("loss")
    if document.get("reading") is None:
        with suppress(ValidationError):  # A damaged fit is reported when the whole result is validated.
            fit = TypeAdapter(AnyFit).validate_python(document.get("fit"))
            document["reading"] = Reading.of(fit, missing=missing)
    return document
