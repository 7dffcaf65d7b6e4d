"""Write a model as an LP, MPS or NL file."""

import gzip
import os
import re
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any, Literal, cast

import pyomo.core as pyo

from droreg._util.deadline import Deadline
from droreg._util.files import replacing
from droreg._util.labels import plain_labels
from droreg._util.memory import collector_paused
from droreg._util.status import SOLVED
from droreg.aliases import Model
from droreg.errors import InputError, OptionError
from droreg.export.named_problem import NamedProblem, refuse_if_too_large
from droreg.export.nl_writer import write_nl
from droreg.export.portable import PortableProblem, portable
from droreg.export.restating import centre_heights, split_free_columns, uncross
from droreg.export.symbol_map import MappedColumn, SymbolMap, side_file_path
from droreg.export.units import DecimalScaling
from droreg.export.writer import Format, write_problem
from droreg.fitting.declaring import solve_settings
from droreg.fitting.inspection import inspected, starts_for
from droreg.fitting.model_solver import ModelSolver
from droreg.fitting.reporting import report
from droreg.fitting.tables import UnitNames
from droreg.formulations.edits import Declared, Edits
from droreg.formulations.regression import Regression, regressions_in
from droreg.lazy.batch import Style
from droreg.options.settings import SolveSettings
from droreg.results.reading import Reading
from droreg.results.result import SolveError
from droreg.solving.program import Program
from droreg.solving.relaxation import Snapshot
from droreg.solving.scaling import scaling_of

_SUFFIX = re.compile(r"\.(lp|mps|nl)(\.gz)?$", re.IGNORECASE)
# How many powers of ten a size may be from 1 before it is given another unit, by the `scale` option.
_DECADES = {"standard": 1, "none": 6}
_GZIP_LEVEL = 3
_AnyFormat = Format | Literal["nl"]


def write(model: Model, path: str | os.PathLike[str], *, rows: str = "all", **options: Any) -> SymbolMap:
    """Write a model as it is now to a file that other tools can solve.

    A side file, named like the first with `.json` added, explains its names and units. The file holds the
    training data, both predictors and responses.

    Args:
        model: A model from `build`, with any edits.
        path: A name that ends in `.lp`, `.mps` or `.nl`, perhaps with `.gz`. Nonlinear edits need `.nl`.
        rows: `"all"` writes the whole problem. `"generated"` solves it, and writes only the rows that the
            solve needed, which is a relaxation with the same optimal value.
        **options: As for `solve`. `cone` chooses the form of an ℓ2 norm.

    Returns:
        What the side file holds.
    """
    return export(model, path, rows, options)


def export(
    model: Model,
    path: str | os.PathLike[str],
    rows: str,
    options: Mapping[str, object],
    reading: Reading | None = None,
) -> SymbolMap:
    """As `write`. `reading` is how the command read the data."""
    settings = solve_settings(model, options)
    form, is_gzipped = file_format(path)
    with replacing(side_file_path(path)) as side_file, replacing(path) as file:
        program, edits = inspected(model)
        style = _checked_style(program, form, rows, settings)
        relaxation = _last_relaxation(model, settings) if rows == "generated" else None
        if program.definitions:
            program = starts_for(program, edits, settings.threads, Deadline(settings.time_limit))[0]
        decades = min((_DECADES[each.options.scale] for each in edits), default=_DECADES["none"])
        # With no name or time in it, the same input gives the same bytes.
        zipped = gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0) if is_gzipped else nullcontext(file)
        with zipped as output, collector_paused():
            named = NamedProblem(
                program, DecimalScaling.near(scaling_of(program), decades), style, relaxation
            )
            uncross(named)
            centre_heights(named, edits)
            if program.integer.any() and not (form == "nl" or named.problem.cones):  # CBC reads neither.
                split_free_columns(named)
            source = (
                write_nl(portable(named, is_reordered=False), output) if form == "nl" else portable(named)
            )
            symbol_map = SymbolMap(
                kind="whole problem" if rows == "all" else "relaxation",
                cone=style.cone if program.curved_orders else None,
                edited=edited_names(model, edits),
                **_contents(named, source, UnitNames(edits)),
                **_origin(model, rows, settings, reading),
            )
            del named  # HiGHS is about to make a copy too.
            if form != "nl":
                write_problem(source, form, _comments(symbol_map), output)
        side_file.write(symbol_map.model_dump_json(indent=1).encode() + b"\n")
        side_file.flush()
    return symbol_map


def check_writable(model: Model, path: str | os.PathLike[str], rows: str) -> None:
    """Raise what `write` would for the size of a model or the form of its terms."""
    _checked_style(inspected(model)[0], file_format(path)[0], rows, solve_settings(model, {}))


def edited_names(model: Model, edits: Mapping[Regression, Edits]) -> tuple[str, ...]:
    return tuple(
        name if regression.block is model else f"{name} of {regression.block.name}"
        for regression, own in edits.items()
        for name in own.components
    )


def file_format(path: str | os.PathLike[str]) -> tuple[_AnyFormat, bool]:
    """Return the format that a name stands for, and whether it is gzipped."""
    if not (match := _SUFFIX.search(os.fspath(path))):
        raise InputError(f"The name {path} must end in .lp, .mps or .nl, or in one of those and .gz.")
    return cast(_AnyFormat, match[1].lower()), bool(match[2])


def _checked_style(program: Program, form: _AnyFormat, rows: str, settings: SolveSettings) -> Style:
    """Return the form for the program's curved norms, if the program can be written that way."""
    if rows not in ("all", "generated"):
        raise OptionError("rows", f"must be 'all' or 'generated', not {rows!r}.")
    if program.definitions and form != "nl":
        raise InputError(
            f"{program.definitions.reason}, so an {form.upper()} file cannot hold it. "
            "Give a name that ends in .nl."
        )
    usual = "cuts" if rows == "generated" else "lifted"
    cone = usual if settings.cone == "auto" else settings.cone
    if program.curved_orders - {2} and (rows, cone) != ("generated", "cuts"):
        raise InputError(
            "No file can hold the whole of an ℓp norm, but for p = 1, 2 and inf. Write the cuts that a solve "
            "generates, with --rows generated (in Python, rows='generated')."
        )
    if program.curved_orders and (rows, cone) == ("all", "cuts"):
        raise OptionError("cone", "'cuts' needs generated rows, since only a solve finds the cuts.")
    style = Style(cone, accuracy=settings.tolerance / 10)
    if rows == "all":
        refuse_if_too_large(program, style)
    return style


def _last_relaxation(model: Model, settings: SolveSettings) -> Snapshot:
    settings = settings.model_copy(update={"cone": "cuts", "slopes": "solver"})
    deadline = Deadline(settings.time_limit)
    attempt = ModelSolver(model, settings).run(deadline)
    if attempt.status not in SOLVED:
        raise SolveError(report(attempt, settings, deadline))
    return attempt.loop.relaxation.now


def _contents(named: NamedProblem, source: PortableProblem, units: UnitNames) -> dict[str, Any]:
    """Return the fields of the symbol map that say what the file holds."""
    members = named.program.column_identities
    variables = {}
    columns = zip(source.column_names, source.origins.tolist(), strict=True)
    for number, (name, origin) in enumerate(columns, 1):
        if origin < len(members):
            component, index = members[origin]
            variables[name] = MappedColumn(
                component=component,
                index=plain_labels(index),
                number=number,
                factor=named.scaling.unit[origin],
                unit=units.of(component, index),
            )
    return {
        "objective_sign": int(named.program.sense),
        "n_rows": source.n_rows,
        "n_columns": len(source.column_names),
        "n_nonzeros": source.problem.rows.matrix.nnz,
        "constraints": named.program.constraint_names,
        "labels": named.names.labels.changed() | named.names.components.changed(),
        "variables": variables,
    }


def _origin(model: Model, rows: str, settings: SolveSettings, reading: Reading | None) -> dict[str, Any]:
    """Return the fields that say how the model was built, if `build` made it."""
    declared = getattr(model, "droreg", None)
    if not isinstance(declared, Declared):
        return {"model": model.name}
    regression = regressions_in(model)[0]
    return {
        "model": regression.formulation.name,
        "radius": pyo.value(model.radius),
        "settings": declared.recorded_settings(settings) | {"rows": rows},
        "data": reading or Reading.of(regression.formulation.as_given(declared.sample.data)),
        "outliers": plain_labels(declared.sample.outlier_labels),
        "scale": regression.block.scale.extract_values(),
    }


def _comments(symbol_map: SymbolMap) -> list[str]:
    """None of the user's own text goes into these."""
    comments = ["Written by droreg. The .json file beside this one explains its names and units."]
    if symbol_map.kind == "relaxation":
        comments.append(
            "RELAXATION: it has the model's optimal value, but its solutions need not be the model's."
        )
    if symbol_map.objective_sign < 0:
        comments.append("The model maximises. This file minimises the negative of its objective.")
    return comments
