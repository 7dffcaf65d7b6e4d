"""Write a problem with HiGHS's writer, which needs no Python object for a row, and add what that lacks."""

import errno
import mmap
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from io import BufferedIOBase
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np

from droreg.export.portable import PortableProblem
from droreg.lazy import Rows
from droreg.solvers.highs import Highs
from droreg.solvers.options import SolverOptions

Format = Literal["lp", "mps"]
_COMMENT = {"lp": "\\", "mps": "*"}
# CBC takes HiGHS's short names for variables, and so drops integrality. glpsol knows no `semi`, even empty.
_SECTIONS = {b"bin": b"binary\n", b"gen": b"general\n", b"semi": b""}
_CHUNK = 2**24


def write_problem(
    source: PortableProblem, form: Format, comments: Sequence[str], output: BufferedIOBase
) -> None:
    problem = source.problem
    row_names = source.row_names
    if form == "mps" and source.cone_names:  # There, a cone is a row with no linear terms.
        blanks = Rows.of(np.zeros((len(source.cone_names), 0), dtype=np.intp), 0.0, upper=0)
        problem = replace(problem, rows=Rows.stack([problem.rows, blanks]))
        row_names = row_names + source.cone_names
    with TemporaryDirectory() as folder:
        draft = Path(folder, f"model.{form}")
        Highs(SolverOptions()).write(problem, source.column_names, row_names, draft)
        with draft.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
            if not text[-16:].rstrip().endswith(b"end" if form == "lp" else b"ENDATA"):
                # HiGHS reports success even on a full disk.
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), folder)
            output.write("".join(f"{_COMMENT[form]} {line}\n" for line in comments).encode("ascii"))
            output.writelines(_lp(text, source) if form == "lp" else _mps(text, source))


def _lp(text: mmap.mmap, source: PortableProblem) -> Iterator[bytes]:
    bounds = text.rfind(b"\nbounds") + 1
    yield from _chunks(text, text.find(b"\nmin") + 1, bounds)
    for name, head, tail in _cones(source):
        # SCIP allows no space around the caret.
        squares = "".join(f"  + {entry}^2\n" for entry in tail)
        yield f" {name}: [ - {head}^2\n{squares}  ] <= 0\n".encode()
    yield from (_SECTIONS.get(line.rstrip(), line) for line in text[bounds:].splitlines(keepends=True))


def _mps(text: mmap.mmap, source: PortableProblem) -> Iterator[bytes]:
    yield b"NAME droreg FREE\n"  # Without the last word, CBC guesses the format from each line.
    yield from _chunks(text, text.find(b"ROWS"), text.rfind(b"ENDATA"))
    for name, head, tail in _cones(source):
        squares = "".join(f"    {entry} {entry} 1\n" for entry in tail)
        yield f"QCMATRIX {name}\n    {head} {head} -1\n{squares}".encode()
    yield b"ENDATA\n"


def _chunks(text: mmap.mmap, start: int, end: int) -> Iterator[bytes]:
    return (text[at : min(at + _CHUNK, end)] for at in range(start, end, _CHUNK))


def _cones(source: PortableProblem) -> Iterator[tuple[str, str, list[str]]]:
    names = iter(source.cone_names)
    columns = source.column_names
    for cones in source.problem.cones:
        for head, tail in zip(cones.heads.tolist(), cones.tails.tolist(), strict=True):
            yield next(names), columns[head], [columns[entry] for entry in tail]
