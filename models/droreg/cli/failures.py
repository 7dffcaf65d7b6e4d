"""Turn what can go wrong into a message and a non-zero exit."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from droreg.cli.options import flag
from droreg.cli.startup import import_libraries
from droreg.errors import InputError, OptionError


@contextmanager
def reported(if_missing: str = "", if_text: str = "") -> Iterator[None]:
    """Report bad input and file errors without a traceback, and with advice on a bad cell."""
    import_libraries()
    from drodata.columns import CellError, DataError
    from droreg.results.result import SolveError

    try:
        yield
    except OptionError as error:
        raise click.ClickException(f"{flag(error.option)} {error.fault}") from error
    except CellError as error:
        raise click.ClickException(
            f"{error} {if_missing if error.is_missing else if_text}".strip()
        ) from error
    except (DataError, InputError, SolveError) as error:
        raise click.ClickException(str(error)) from error
    except MemoryError:
        raise click.ClickException(
            "The memory ran out. Use fewer rows, or let the rows be generated."
        ) from None
    except BrokenPipeError:
        raise  # click ends quietly when the reader has gone.
    except OSError as error:
        raise click.ClickException(f"{error.filename or 'Output'}: {error.strerror}.") from error


def check_outputs(outputs: Sequence[Path | None], *inputs: str | Path | None) -> None:
    """Refuse, before any work, an output that cannot be written or that would replace another file in use."""
    for at, output in enumerate(outputs):
        if output is not None:
            _check_output(output, [*inputs, *outputs[:at]])


def _check_output(output: Path, inputs: Sequence[str | Path | None]) -> None:
    if output.is_file() or not output.exists():  # A file is replaced through its folder, and a pipe is not.
        folder = output.resolve().parent
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise InputError(f"Cannot write {output}: its folder is missing or read-only.")
    if any(_is_same_file(output, Path(path)) for path in inputs if path):
        raise InputError(f"{output} is also an input, or another output. Choose another name.")


def _is_same_file(one: Path, other: Path) -> bool:
    return one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()
