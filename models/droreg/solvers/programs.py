"""Find a solver's program, among those of idaes-pse or on the path."""

import errno
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.util import find_spec

_ASK_IDAES = """import idaes, json
print(json.dumps([idaes.bin_directory, idaes.cfg.use_idaes_solvers, idaes.cfg.ipopt.options.value()]))"""
_LIBRARY_PATHS = ("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
# The exit codes of a program that the loader gave up on: on Linux, macOS (SIGABRT) and Windows.
_CANNOT_LOAD = (126, 127, -6, 0xC0000135)
_SECONDS = 60


@dataclass(frozen=True)
class IdaesSetup:
    """Where `idaes get-extensions` puts its solvers, and what IDAES's configuration says of them."""

    folder: str | None = None
    comes_first: bool = True
    ipopt_options: dict[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Executable:
    """A program, and the environment variables that it needs."""

    path: str
    environment: dict[str, str] = field(default_factory=dict, hash=False)

    @cached_property
    def fault(self) -> str:
        """The loader's own message, if the program lacks a shared library or is for another machine."""
        try:
            _check_that_it_starts(self)
        except OSError as error:
            return str(error.strerror)
        return ""


@cache
def _check_that_it_starts(executable: Executable) -> None:
    """An error is not cached, so a program that is mended while Python runs is found."""
    run = _run([executable.path, "--version"], os.environ | executable.environment)
    if run.returncode in _CANNOT_LOAD:
        fault = run.stderr.strip().removesuffix(".") or f"it ended with code {run.returncode}"
        raise OSError(errno.ENOEXEC, fault)


@cache
def ampl_options(executable: Executable) -> frozenset[str]:
    """Return the options that an AMPL solver takes on its command line, which depend on its build."""
    lines = _run([executable.path, "-="], os.environ | executable.environment).stdout.splitlines()
    return frozenset(line.partition(" ")[0] for line in lines)


def find_executable(name: str, prefers_idaes: bool = False) -> Executable | None:
    """Return the first program of this name that starts. If none does, the first is left to say why."""
    on_path = Executable(path) if (path := shutil.which(name)) else None
    if on_path and not prefers_idaes and not on_path.fault:
        return on_path
    of_idaes = _in_idaes_folder(name)
    in_order = (of_idaes, on_path) if idaes_setup().comes_first else (on_path, of_idaes)
    found = [each for each in in_order if each]
    return next((each for each in found if not each.fault), found[0] if found else None)


def _in_idaes_folder(name: str) -> Executable | None:
    folder = idaes_setup().folder
    if not (folder and (path := shutil.which(name, path=folder))):
        return None
    # Its shared libraries are beside it.
    searched = {key: [os.environ.get(key), folder] for key in _LIBRARY_PATHS}
    return Executable(path, {key: os.pathsep.join(filter(None, both)) for key, both in searched.items()})


@cache
def idaes_setup() -> IdaesSetup:
    """Ask IDAES in another process. Imported here, it would close the user's log files and reset PATH."""
    if not find_spec("idaes"):
        return IdaesSetup()
    run = _run([sys.executable, "-P", "-c", _ASK_IDAES], dict(os.environ))
    # It cannot be imported where it has no home folder, and so no solvers either.
    return IdaesSetup() if run.returncode else IdaesSetup(*json.loads(run.stdout.splitlines()[-1]))


def _run(command: list[str], environment: dict[str, str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=_SECONDS,
    )
