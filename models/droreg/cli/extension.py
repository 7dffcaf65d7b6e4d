"""The analyst's `--extend` file."""

import runpy
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from droreg.errors import InputError


def load_extension(path: str) -> Callable[[Any], None]:
    """Run a Python file and return its `extend`. A fault in it becomes a message with its line."""
    if not Path(path).is_file():
        raise InputError(f"--extend: there is no file {path}.")
    with _blamed_on(path):
        function = runpy.run_path(path).get("extend")
    if not callable(function):
        raise InputError(f"{path} must define a function extend(model).")

    def extend(model: Any) -> None:
        with _blamed_on(path):
            function(model)

    return extend


@contextmanager
def _blamed_on(path: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path
        ]
        where = f"{path}, line {lines[-1]}" if lines else path
        raise InputError(f"{where}: {type(error).__name__}: {error}") from error
