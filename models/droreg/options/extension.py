"""An analyst's extension file."""

import os
import runpy
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from droreg.errors import InputError


class Extension:
    """The `extend(model)` of a Python file, which is run once. A fault in it is reported with its line."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fspath(path)
        if not Path(path).is_file():
            raise InputError(f"There is no extension file {path}.")
        with self._blamed():
            function = runpy.run_path(self.path).get("extend")
        if not callable(function):
            raise InputError(f"{path} must define a function extend(model).")
        self._extend = function

    def __call__(self, model: Any) -> object:
        with self._blamed():
            return self._extend(model)

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return type(self), (self.path,)

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == self.path]
            where = f"{self.path}, line {lines[-1]}" if lines else self.path
            raise InputError(f"{where}: {type(error).__name__}: {error}") from error
