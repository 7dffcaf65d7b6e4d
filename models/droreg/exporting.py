"""Write a model as an LP or MPS file."""

import gzip
import os
import re
from contextlib import nullcontext
from typing import Any, cast

import pyomo.core as pyo

from droreg.aliases import Model
from droreg.catalogue import edits_of, is_regression, solve_settings
from droreg.errors import InputError, SolveError
from droreg.files import replacing
from droreg.formulations.unit_names import unit_name
from droreg.legend import Column, Legend, legend_path, plain_index
from droreg.memory import collector_paused
from droreg.reading import Reading
from droreg.reporting import recorded_settings, report
from droreg.running import Runner
from droreg.settings import OptionError, SolveSettings
from droreg.solving.compiling import compile_model
from droreg.solving.deadline import Deadline
from droreg.solving.export.layout import Layout, Style, refuse_if_too_large
from droreg.solving.export.sheet import Sheet, sheet_of
from droreg.solving.export.units import DecimalScaling
from droreg.solving.export.writer import Format, write_sheet
from droreg.solving.loop import Session
from droreg.solving.program import Program
from droreg.solving.scaling import Scaling
from droreg.solving.status import Status

_SUFFIX = re.compile(r"\.(lp|mps)(\.gz)?$", re.IGNORECASE)
# How many powers of ten a size may be from 1 before it is given another unit, by the `scale` option.
_DECADES = {"standard": 1, "none": 6}
_GZIP_LEVEL = 3


def write(model: Model, path: str | os.PathLike[str], *, rows: str = "all", **options: Any) -> Legend:
    """Write a model as it is now to a .lp or .mps file, or either with .gz, and its legend to `path`.json.

    The file is the whole problem, and nothing is solved. With `rows="generated"` the model is solved, and
    the file is a relaxation with the same optimal value. The options are those of `solve`.
    The file holds the training data, both predictors and responses.
    """
    return export(model, path, rows, solve_settings(model, options))


def export(
    model: Model,
    path: str | os.PathLike[str],
    rows: str,
    settings: SolveSettings,
    reading: Reading | None = None,
) -> Legend:
    """As `write`. `reading` is how the command read the data."""
    form, is_gzipped = file_format(path)
    with replacing(legend_path(path)) as side_file, replacing(path) as file:
        edits = edits_of(model)
        program = compile_model(model)
        style = checked_style(program, rows, settings)
        solved = _solved(model, settings) if rows == "generated" else None
        decades = _DECADES[model.settings.scale if is_regression(model) else "none"]
        with collector_paused():
            layout = Layout(program, DecimalScaling.near(Scaling.of(program), decades), style, solved)
            sheet = sheet_of(layout)
            legend = _legend(layout, sheet, style, rows, settings, reading)
            legend = legend.model_copy(update={"edited": edits.components})
        del layout  # HiGHS is about to make a copy too.
        # With no name or time in it, the same input gives the same bytes.
        with (
            gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0) if is_gzipped else nullcontext(file) as output
        ):
            write_sheet(sheet, form, _comments(legend, bool(program.integer.any())), output)
        side_file.write(legend.model_dump_json(indent=1).encode() + b"\n")
        side_file.flush()
    return legend


def file_format(path: str | os.PathLike[str]) -> tuple[Format, bool]:
    """Return the format that a name stands for, and whether it is gzipped."""
    if not (match := _SUFFIX.search(os.fspath(path))):
        raise InputError(f"The name {path} must end in .lp, .mps, .lp.gz or .mps.gz.")
    return cast(Format, match[1].lower()), bool(match[2])


def checked_style(program: Program, rows: str, settings: SolveSettings) -> Style:
    """Return the form for the program's curved norms, if the program can be written that way."""
    if rows not in ("all", "generated"):
        raise OptionError("rows", f"must be 'all' or 'generated', not {rows!r}.")
    cone = settings.cone if settings.cone != "auto" else "lifted" if rows == "all" else "cuts"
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


def _solved(model: Model, settings: SolveSettings) -> Session:
    settings, deadline = (
        settings.model_copy(update={"cone": "cuts", "slopes": "solver"}),
        Deadline(settings.time_limit),
    )
    attempt = Runner(model, settings).run(deadline)
    if attempt.status is not Status.OPTIMAL:
        raise SolveError(report(attempt, settings, deadline))
    return attempt.session


def _legend(
    layout: Layout, sheet: Sheet, style: Style, rows: str, settings: SolveSettings, reading: Reading | None
) -> Legend:
    program, model = layout.program, layout.program.model
    data, fields = None, {}
    if is_regression(model):
        data = reading or Reading.of(model.sample.data)
        fields = {
            "radius": pyo.value(model.radius),
            "settings": recorded_settings(model, settings) | {"rows": rows},
            "scale": model.scale.extract_values(),
        }
    members, variables = program.column_identities, {}
    for number, (name, origin) in enumerate(zip(sheet.column_names, sheet.origins.tolist(), strict=True), 1):
        if origin < len(members):
            component, index = members[origin]
            unit = (
                unit_name(
                    component, index, model.sample.data.predictors, data.responses, model.settings.is_linear
                )
                if data
                else None
            )
            factor = layout.scaling.unit[origin]
            variables[name] = Column(
                component=component, index=plain_index(index), number=number, factor=factor, unit=unit
            )
    return Legend(
        kind="whole problem" if rows == "all" else "relaxation",
        model=model.name,
        cone=style.cone if program.curved_orders else None,
        objective_sign=int(program.sense),
        n_rows=len(sheet.row_names) + len(sheet.cone_names),
        n_columns=len(sheet.column_names),
        n_nonzeros=sheet.problem.rows.matrix.nnz,
        data=data,
        constraints=program.constraint_names,
        labels=layout.names.labels.changed() | layout.names.components.changed(),
        variables=variables,
        **fields,
    )


def _comments(legend: Legend, has_integers: bool) -> list[str]:
    """None of the user's own text goes into these."""
    comments = ["Written by droreg. The .json file beside this one explains its names and units."]
    if legend.kind == "relaxation":
        comments.append(
            "RELAXATION: it has the model's optimal value, but its solutions need not be the model's."
        )
    if legend.objective_sign < 0:
        comments.append("The model maximises. This file minimises the negative of its objective.")
    if has_integers:
        comments.append("Give CBC 2.10 the options dualBound 1e6 preprocess off, or it can miss the optimum.")
    return comments
