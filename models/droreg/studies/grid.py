"""The runs of a study. Each is named by a digest of everything that could change its outcome."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from drodata import Dataset
from droreg.errors import InputError, OptionError
from droreg.fitting.refitting import solver_version
from droreg.formulations.formulation import formulation_for, settings_for
from droreg.options.cost_matrix import file_beside
from droreg.options.settings import ModelOptions, Settings
from droreg.studies.machine import versions
from droreg.studies.study import Instance, Limits, Solver, Study

_INSTANCE_OPTIONS = {*ModelOptions.model_fields, "cv", "seed", "outliers"} - {"norm"}


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class StudyProblem:
    """One optimisation problem. `options` are those of `build`, and their radius may still be "cv"."""

    instance: str
    data: Dataset
    model: str
    options: dict[str, Any]
    extension: str

    def settings(self, **more: object) -> Settings:
        return settings_for(self.data, Settings.checked({"model": self.model, **self.options, **more}))

    @cached_property
    def key(self) -> str:
        data = self.data
        extension = self.options.get("extend")
        cells = pd.util.hash_pandas_object(data.table).to_numpy().tobytes() + data.weights.tobytes()
        content = hashlib.sha256(cells + (Path(extension).read_bytes() if extension else b"")).hexdigest()
        options = self.options | {"extend": self.extension}
        columns = list(data.table.columns), data.predictors, data.responses
        return digest(self.instance, content, columns, self.model, options, versions())

    @property
    def description(self) -> dict[str, object]:
        return {
            "instance": self.instance,
            "model": self.model,
            "norm": self.options["norm"],
            "radius": self.options["radius"],
            "extension": self.extension,
        }


@dataclass(frozen=True, eq=False)
class Run:
    """`cone` is empty where the problem has no curved norm."""

    problem: StudyProblem
    rows: str
    cone: str
    tolerance: float
    solver: Solver
    repetition: int
    limits: Limits

    @cached_property
    def key(self) -> str:
        solver = dict(self.solver), solver_version(self.solver.name)
        limits = self.limits.model_dump(exclude={"startup_limit"})  # It changes no figure of a run.
        return digest(self.problem.key, self.rows, self.cone, self.tolerance, solver, self.repetition, limits)

    @property
    def description(self) -> dict[str, object]:
        method = {"rows_built": self.rows, "cone": self.cone, "tolerance": self.tolerance}
        return (
            self.problem.description | method | {"solver": self.solver.title, "repetition": self.repetition}
        )


def problems_of(study: Study, folder: Path) -> list[StudyProblem]:
    """Read the data and check every option, so that a slip in the file shows before anything runs."""
    problems = [problem for instance in study.instances for problem in _problems(instance, study, folder)]
    described, count = Counter(tuple(p.description.values()) for p in problems).most_common(1)[0]
    if count > 1:
        raise InputError(f"The study has {described[0]!r} twice with the same settings. Give each a name.")
    return problems


def runs_of(study: Study, problems: list[StudyProblem]) -> list[Run]:
    """Repetitions are far apart, so that a slow spell of the machine does not fall on one solver."""
    limits = Limits(**study.model_dump(include=set(Limits.model_fields)))
    return [
        Run(problem, rows, cone, tolerance, solver, repetition, limits)
        for repetition, problem in product(range(1, study.repetitions + 1), problems)
        for rows, cone, tolerance, solver in product(
            dict.fromkeys(study.rows), _cones(study, problem), dict.fromkeys(study.tolerances), study.solvers
        )
    ]


def _problems(instance: Instance, study: Study, folder: Path) -> Iterator[StudyProblem]:
    models = instance.models or study.models
    radii = instance.radii or study.radii
    if not (models and radii):
        raise InputError(f"Give {'radii' if models else 'models'}, for the study or for each instance.")
    if others := sorted(set(instance.options) - _INSTANCE_OPTIONS):
        raise InputError(
            f"An instance has no option {others[0]!r}. It has: {', '.join(sorted(_INSTANCE_OPTIONS))}."
        )
    norms = instance.norms or study.norms or [None]
    extensions = instance.extensions or study.extensions or [""]
    for (name, data), model, norm, radius, extension in product(
        instance.datasets(folder), models, norms, radii, extensions
    ):
        options = instance.options | ({"extend": str((folder / extension).resolve())} if extension else {})
        options |= file_beside(folder, options)
        try:
            for rows in study.rows:
                checked = Settings.checked(
                    options | {"model": model, "norm": norm, "radius": radius, "rows": rows}
                )
            formulation = formulation_for(checked)
        except OptionError as error:
            raise InputError(f"In the study, for {name}: {error}") from None
        settled: dict[str, object] = {"norm": formulation.norm, "radius": checked.radius}
        if checked.cost_matrix:  # Its numbers identify the problem, and not the name of their file.
            settled["cost_matrix"] = checked.cost_matrix
        yield StudyProblem(name, data, model, options | settled, extension)


def _cones(study: Study, problem: StudyProblem) -> list[str]:
    """A squared loss is an ℓ2 norm, and an extension may bring one too."""
    norm = problem.options["norm"]
    if norm in (1, math.inf) and not (problem.extension or ModelOptions.among(problem.options).is_squared):
        return [""]
    return list(dict.fromkeys(study.cones)) or ["lifted" if norm in (1, 2, math.inf) else "cuts"]
