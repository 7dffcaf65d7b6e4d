"""Saved fits: versioned JSON, which holds numbers and names and never code."""

import json
import os
from pathlib import Path

from pydantic import ValidationError

from droreg.errors import InputError, SolveError
from droreg.files import write_atomically
from droreg.result import Result

FORMAT = "droreg-fit"
VERSION = 3
_NEEDED_SETTINGS = ("radius", "norm", "scale")
_READABLE = (1, 2, 3)


def save(result: Result, path: str | os.PathLike[str]) -> None:
    """Write a result that has a fit."""
    if result.fit is None:
        raise SolveError(result)
    document = {"format": FORMAT, "version": VERSION, **result.model_dump(mode="json")}
    write_atomically(path, json.dumps(document, ensure_ascii=False, allow_nan=False) + "\n")


def load(path: str | os.PathLike[str]) -> Result:
    """Read a result that `Result.save` or `droreg fit -o` wrote."""
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a saved fit, or is damaged: it is not JSON ({error}).") from error
    if not isinstance(document, dict) or document.pop("format", None) != FORMAT:
        raise InputError(f"{path} is not a saved fit. Write one with `droreg fit -o` or `Result.save`.")
    if (version := document.pop("version", None)) not in _READABLE:
        raise InputError(
            f"{path} has format version {version}, and this droreg reads up to {VERSION}. "
            "If a newer droreg wrote it, upgrade."
        )
    if version < 3:  # Apart from this, earlier versions only lack fields that have defaults.
        document["empirical_loss"] = document.get("loss")
    try:
        result = Result.model_validate(document)
    except ValidationError as invalid:
        fault = invalid.errors()[0]
        raise InputError(f"{path} is damaged. {'.'.join(map(str, fault['loc']))}: {fault['msg']}.") from None
    if result.fit is None:
        raise InputError(f"{path} is damaged. It holds no fit.")
    if lacking := [name for name in _NEEDED_SETTINGS if name not in result.settings]:
        raise InputError(f"{path} is damaged. Its settings have no {lacking[0]}.")
    return result
