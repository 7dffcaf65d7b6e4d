"""Options from a TOML file."""

import os
import tomllib
from pathlib import Path
from typing import Any

from droreg.errors import InputError
from droreg.options.cost_matrix import file_beside
from droreg.options.settings import Settings, unknown_option, with_native_tables


def read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return a file's tables, with any - in its outer keys read as _."""
    try:
        document = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    return {key.replace("-", "_"): value for key, value in document.items()}


def read_config(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the options in a TOML file, as keyword arguments for `fit` or `build`.

    Args:
        path: The file. Its keys are the fields of `Settings`, spelt with hyphens or underscores.
    """
    options = read_toml(path)
    known = [name for name in Settings.model_fields if Settings.has_flag(name)]
    for name in options:
        if name not in known:
            raise InputError(f"{path}: {unknown_option(name, known)}")
    # Bare native options are for this file's solver, even if a flag then chooses another.
    if str(options.get("solver", "auto")).lower() != "auto":
        options = with_native_tables(options)
    for name in options.keys() & {"extend", "target"}:
        options[name] = str(Path(path).parent / str(options[name]))
    return options | file_beside(Path(path).parent, options)
