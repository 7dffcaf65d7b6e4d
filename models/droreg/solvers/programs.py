"""Find a solver's program, among those of idaes-pse or on the path."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec

from droreg.errors import SolverMissingError

_ASK_IDAES = "import idaes, json; print(json.dumps([idaes.bin_directory, idaes.cfg.ipopt.options.value()]))"
_LIBRARY_PATHS = ("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
# The exit codes of a program that the loader gave up on: on Linux, macOS (SIGABRT) and Windows.
_CANNOT_LOAD = (126, 127, -6, 0xC0000135)
_SECONDS = 60


@dataclass(frozen=True)
class IdaesSetup:
    """Where `idaes get-extensions` puts its solvers, and the options for Ipopt in IDAES's configuration."""

    folder: str | None = None
    ipopt_options: dict[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Executable:
    """A program, and the environment variables that it needs."""

    path: str
    environment: dict[str, str] = field(default_factory=dict, hash=False)

    def check_starts(self) -> None:
        """Raise the loader's own message, if the program lacks a shared library or is for another machine."""
        try:
            run = _run([self.path, "--version"], os.environ | self.environment)
        except OSError as error:
            raise SolverMissingError(f"{self.path} cannot start: {error.strerror}.") from None
        if run.returncode in _CANNOT_LOAD:
            reason = run.stderr.strip() or f"it ended with code {run.returncode}"
            raise SolverMissingError(f"{self.path} cannot start: {reason.removesuffix('.')}.")


@cache
def ampl_options(executable: Executable) -> frozenset[str]:
    """Return the options that an AMPL solver takes on its command line, which depend on its build."""
    lines = _run([executable.path, "-="], os.environ | executable.environment).stdout.splitlines()
    return frozenset(line.partition(" ")[0] for line in lines)


def find_executable(name: str, prefers_idaes: bool = False) -> Executable | None:
    on_path = shutil.which(name)
    folder = idaes_setup().folder if prefers_idaes or not on_path else None
    if folder and (path := shutil.which(name, path=folder)):
        # Its shared libraries are beside it.
        searched = {key: [os.environ.get(key), folder] for key in _LIBRARY_PATHS}
        return Executable(path, {key: os.pathsep.join(filter(None, both)) for key, both in searched.items()})
    return Executable(on_path) if on_path else None


@cache
def idaes_setup() -> IdaesSetup:
    """Ask IDAES in another process. Imported here, it would close the user's log files and reset PATH."""
    if not find_spec("idaes"):
        return IdaesSetup()
    run = _run([sys.executable, "-P", "-c", _ASK_IDAES], dict(os.environ))
    # It cannot be imported where it has no home folder, and so no solvers either.
    return IdaesSetup() if run.returncode else IdaesSetup(*json.loads(run.stdout.splitlines()[-1]))


def _run(command: list[str], environment: dict[str, str]) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(
        command,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=_SECONDS,
    )
