"""Use one of Pyomo's solver interfaces without disturbing the rest of the process."""

import io
import logging
import os
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TextIO

from pyomo.common import dependencies
from pyomo.common.log import LoggingIntercept
from pyomo.common.tee import capture_output
from pyomo.common.tempfiles import TempfileManager

# Pyomo's temporary files and its capture of output are global, and two solves at once can hang.
_one_at_a_time = threading.RLock()


def _use_own_locks() -> None:
    """Pyomo shares its lock with every forked process. One that is killed in it would block the others."""
    global _one_at_a_time
    _one_at_a_time = threading.RLock()
    dependencies.capture_output_lock = threading.Lock()


_use_own_locks()  # This process may be a fork already.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_use_own_locks)


class _Log(io.StringIO):
    def __init__(self, echo: TextIO | None) -> None:
        super().__init__()
        self._echo = echo

    def write(self, text: str) -> int:
        if self._echo:
            self._echo.write(text)
        return super().write(text)


@contextmanager
def pyomo_alone(environment: Mapping[str, str], tee: bool = False) -> Iterator[io.StringIO]:
    """Collect what Pyomo and the solver print, and remove their temporary files however they end.

    The solver's process gets the variables in `environment`.
    """
    with _one_at_a_time:
        log = _Log(sys.stdout if tee else None)
        before = {name: os.environ[name] for name in environment if name in os.environ}
        os.environ.update(environment)
        files = TempfileManager.push()
        try:
            with LoggingIntercept(log, "pyomo", logging.ERROR), capture_output(log):
                yield log
        finally:
            for name in environment:
                del os.environ[name]
            os.environ.update(before)
            while TempfileManager.pop() is not files:
                pass
