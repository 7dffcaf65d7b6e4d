"""The study file."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

import drodata
from drodata.bundled import EXAMPLE_PREFIX, read_source
from drodata.options import FileOptions
from droreg.errors import InputError
from droreg.formulations.sample import with_linear
from droreg.options.configuration import read_toml
from droreg.options.settings import DEFAULT_TOLERANCE
from droreg.studies.runs import SHIFT_SECONDS

_GENERATORS: dict[str, Callable[..., drodata.Dataset]] = {
    "linear": lambda size, **arguments: drodata.linear_experiment(size, 1, **arguments).train,
    "convex": lambda size, **arguments: drodata.convex_experiment(size, **arguments).data,
}

_listed = BeforeValidator(lambda given: given if isinstance(given, list) else [given])
_Names = Annotated[tuple[str, ...], _listed]
_Values = Annotated[tuple[float | str, ...], _listed]
_Counts = Annotated[tuple[Annotated[int, Field(ge=0)], ...], _listed]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=False)


class ProblemGrid(_Table):
    """The lists whose product is a grid of problems. An instance's own lists replace the study's."""

    models: _Names = ()
    norms: _Values = ()
    radii: _Values = ()
    extensions: _Names = ()


class Instance(ProblemGrid):
    """A file or an example in `data`, or a `generator` with its `sizes`, `seeds` and other `arguments`."""

    name: str | None = None
    options: dict[str, Any] = {}

    data: str | None = None
    responses: _Names = ()
    predictors: _Names = ()
    categorical: _Names = ()
    weights: str | None = None
    missing: _Names = ()
    drop_missing: bool = False
    sheet: str | int | None = None
    decimal: str | None = None
    separator: str | None = None
    header_row: int | str | None = None
    last_row: int | None = None

    generator: Literal["linear", "convex"] | None = None
    sizes: _Counts = ()
    seeds: _Counts = (0,)
    arguments: dict[str, float | int] = {}

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.data is None) == (self.generator is None) or bool(self.generator) != bool(self.sizes):
            raise ValueError("give either data, or a generator and its sizes")
        return self

    def datasets(self, folder: Path) -> Iterator[tuple[str, drodata.Dataset]]:
        """Yield each data set, with its name. Paths start from `folder`."""
        if self.data is not None:
            name = self.name or Path(self.data.removeprefix(EXAMPLE_PREFIX)).stem
            yield name, self._read(self.data, folder)
        for size in self.sizes:
            for seed in self.seeds:
                try:
                    data = _GENERATORS[str(self.generator)](size, seed=seed, **self.arguments)
                except TypeError as error:
                    raise InputError(
                        f"The {self.generator} generator cannot take these arguments: {error}"
                    ) from None
                yield f"{self.name or self.generator}-n{size}-s{seed}", data

    def _read(self, source: str, folder: Path) -> drodata.Dataset:
        file, example = read_source(source, FileOptions.among(dict(self)), folder)
        responses = self.responses or (example.responses if example else ())
        chosen = self.model_dump(include={"weights", "categorical", "drop_missing"})
        linear = self.options.get("linear", ())
        predictors = self.predictors and with_linear(self.predictors, linear)
        return drodata.Dataset.from_table(file.table, responses, predictors or None, **chosen)


class Solver(_Table):
    """A `label` tells apart two entries of one solver. `options` are in the solver's own words."""

    name: str
    label: str | None = None
    options: dict[str, bool | int | float | str] = {}

    @property
    def title(self) -> str:
        return self.label or self.name


class Limits(_Table):
    """For each run.

    It is killed `grace` seconds after its time limit, or when it holds `memory_limit` MiB. Before that time
    starts, its process has `startup_limit` seconds to load Python, droreg and the solver.
    """

    time_limit: float = Field(60, gt=0, allow_inf_nan=False)
    grace: float = Field(10, ge=0, allow_inf_nan=False)
    startup_limit: float = Field(300, gt=0, allow_inf_nan=False)
    memory_limit: float = Field(4096, gt=0)
    threads: int = Field(1, ge=1)


class Study(ProblemGrid, Limits):
    """By default every solver gets the whole model, with any ℓ2 norm lifted into the same linear rows."""

    instances: tuple[Instance, ...] = Field(min_length=1)
    solvers: Annotated[
        tuple[Annotated[Solver, BeforeValidator(lambda s: {"name": s} if isinstance(s, str) else s)], ...],
        Field(min_length=1),
    ]
    rows: _Names = ("all",)
    cones: Annotated[tuple[Literal["native", "cuts", "lifted"], ...], _listed] = ()
    tolerances: Annotated[
        tuple[Annotated[float, Field(ge=1e-8, le=0.01)], ...], _listed, Field(min_length=1)
    ] = (DEFAULT_TOLERANCE,)
    repetitions: int = Field(1, ge=1)
    shift: float = Field(SHIFT_SECONDS, ge=0, allow_inf_nan=False)

    @model_validator(mode="after")
    def _labels_differ(self) -> Self:
        title, count = Counter(solver.title for solver in self.solvers).most_common(1)[0]
        if count > 1:
            raise ValueError(f"two solvers are called {title!r}. Give each a label")
        return self

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        try:
            return cls.model_validate(read_toml(path))
        except ValidationError as invalid:
            faults = invalid.errors()
            fault = next((fault for fault in faults if fault["type"] == "extra_forbidden"), faults[0])
            where = " ".join(str(part + 1 if isinstance(part, int) else part) for part in fault["loc"])
            text = "there is no such key" if fault["type"] == "extra_forbidden" else fault["msg"]
            place = f"{path}: {where}" if where else path
            raise InputError(f"{place}: {text.removeprefix('Value error, ')}.") from None
