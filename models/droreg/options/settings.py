"""Every option, defined once. The command's flags are made from these fields."""

import difflib
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    ValidationError,
    field_serializer,
    model_validator,
)

from droreg.errors import InputError, OptionError
from droreg.options.cost_matrix import as_entries, with_square_names
from droreg.options.extension import Extension

DEFAULT_TOLERANCE = 1e-6

UnknownLevels = Literal["error", "average"]

_Finite = Annotated[float, Field(allow_inf_nan=False)]
_Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda names: (names,) if isinstance(names, str) else names)
]
_SolverName = Annotated[str, AfterValidator(str.lower)]
_CREDENTIAL = re.compile("password|secret|token|key|access|licen[sc]e", re.IGNORECASE)


@dataclass(frozen=True)
class Option:
    """What an option takes, as an error says it, and how the command spells its value and if it `repeats`."""

    takes: str
    metavar: str = ""
    repeats: bool = False


def _splits(cv: object) -> object:
    if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise ValueError("neither a splitter nor splits")
    return list(cv) if isinstance(cv, Iterator) else cv  # An interval goes through them a second time.


def _not_zero(count: int) -> int:
    if not count:
        raise ValueError("zero")
    return count


def _rising(levels: tuple[float, ...]) -> tuple[float, ...]:
    if not levels or len(set(levels)) < len(levels):
        raise ValueError("empty, or with a repeat")
    return tuple(sorted(levels))


_Level = Annotated[float, Field(gt=0, lt=1)]
_Levels = Annotated[
    Annotated[tuple[_Level, ...], AfterValidator(_rising)] | _Level | None,
    Option("a number between 0 and 1, or a list of different ones", "T", repeats=True),
]
_Predictors = Annotated[
    _Names | StrictBool, Option("names of predictors, or true for all", "COL", repeats=True)
]
_CostMatrix = Annotated[
    Literal["mahalanobis"] | Annotated[dict[str, dict[str, _Finite]], Field(min_length=1)] | None,
    BeforeValidator(as_entries),
    AfterValidator(with_square_names),
    Option("'mahalanobis', a square table of finite numbers, or its file", "FILE|mahalanobis"),
]
_Splits = Annotated[Any, AfterValidator(_splits)]
_Extend = Annotated[
    Callable[[Any], object],
    BeforeValidator(lambda given: Extension(given) if isinstance(given, str | os.PathLike) else given),
]


def function_name(function: object, default: str = "cv_loss") -> str:
    name = getattr(function, "__name__", "")
    return name if name.isidentifier() else default


def unknown_option(name: str, known: Sequence[str]) -> OptionError:
    likely = difflib.get_close_matches(name, known, n=1)
    advice = f"Did you mean {likely[0]}?" if likely else f"They are: {', '.join(known)}."
    return OptionError(name, f"is not an option. {advice}")


def with_native_tables(options: dict[str, Any]) -> dict[str, Any]:
    """File bare native options under the chosen solver, so that no other solver is ever given them."""
    given = options.get("solver_options")
    if not isinstance(given, Mapping):
        return options
    tables = {name: table for name, table in given.items() if isinstance(table, Mapping)}
    if bare := {name: value for name, value in given.items() if name not in tables}:
        solver = str(options.get("solver", "auto")).lower()
        if solver == "auto":
            raise OptionError("solver_options", "needs a named solver, since each has its own words.")
        tables[solver] = {**tables.get(solver, {}), **bare}
    return options | {"solver_options": tables}


class _Options(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", ser_json_inf_nan="strings", coerce_numbers_to_str=True
    )

    @classmethod
    def checked(cls, options: Mapping[str, object]) -> Self:
        """Validate options. An error names the option and what it takes."""
        try:
            return cls.model_validate(options)
        except ValidationError as invalid:
            error = invalid.errors()[0]
            if isinstance(cause := error.get("ctx", {}).get("error"), InputError):
                raise cause from cause.__cause__
            name = str(error["loc"][0])
            if name not in cls.model_fields:
                raise unknown_option(name, list(cls.model_fields)) from None
            raise OptionError(name, f"must be {cls.option(name).takes}, not {options[name]!r}.") from None

    @classmethod
    def among(cls, record: Mapping[str, object]) -> Self:
        """Take these options, and no others, from those that a file recorded."""
        return cls.checked({name: value for name, value in record.items() if name in cls.model_fields})

    def recorded(self) -> dict[str, Any]:
        """Return the options as JSON holds them."""
        return dict(json.loads(self.model_dump_json()))  # This route spells out infinities.

    @classmethod
    def option(cls, name: str) -> Option:
        return next(note for note in cls.model_fields[name].metadata if isinstance(note, Option))


class ModelOptions(_Options):
    """The options that, with the model, the data and the radius, say which fit it is."""

    loss: Annotated[str, Option("'absolute' or 'squared'", "absolute|squared")] = Field(
        "absolute", description="The loss: absolute fits the median, and squared the mean."
    )
    quantile: _Levels = Field(None, description="Fit this quantile. Several are fitted so as not to cross.")
    expectile: _Levels = Field(None, description="Fit this expectile, or several.")
    norm: Annotated[float | None, Option("a number of at least 1, or inf", "1|2|inf|P")] = Field(
        None, ge=1, description="The transport norm. The default is 2 for the linear models, else 1."
    )
    scale: Annotated[Literal["standard", "none"], Option("'standard' or 'none'", "standard|none")] = Field(
        "standard", description="Whether each column is divided by its standard deviation."
    )
    cost: Annotated[
        dict[str, Annotated[float, Field(gt=0)]], Option("a positive cost by column", "COL=C")
    ] = Field(
        {}, description="The cost of moving a column by one scaled unit, if not 1. inf pins the column."
    )
    cost_matrix: _CostMatrix = Field(
        None,
        description="Linear models: a matrix W over the scaled columns, so that a move d costs sqrt(d'Wd).",
    )
    intercept: Annotated[bool, Option("true or false")] = Field(
        True, description="Linear models: whether there is an intercept."
    )
    linear: Annotated[_Names, Option("names of predictors", "COL")] = Field(
        (), description="Shaped models: a predictor that enters linearly, as categories always do."
    )
    increasing: _Predictors = Field((), description="Shaped models: a predictor that the fit never falls in.")
    decreasing: _Predictors = Field((), description="Shaped models: a predictor that the fit never rises in.")
    convex: _Predictors = Field((), description="Additive model: a predictor whose curve is convex.")
    concave: _Predictors = Field((), description="Additive model: a predictor whose curve is concave.")
    segments: Annotated[int, Option("a whole number of at least 1", "M")] = Field(
        20, ge=1, description="Additive model: the most straight pieces that a curve has."
    )
    slope: Annotated[
        dict[str, tuple[float | None, float | None]],
        Option("a low and a high bound by predictor", "COL=LO:HI"),
    ] = Field(
        {}, description="Shaped models: bounds on a slope, in the data's units. Either may be left out."
    )
    max_slope: Annotated[float | None, Option("a number of at least 0", "C")] = Field(
        None, ge=0, description="Shaped models: a cap on the size of every slope, in scaled units."
    )
    returns: Annotated[
        Literal["constant", "nonincreasing", "nondecreasing"] | None,
        Option("'constant', 'nonincreasing' or 'nondecreasing'", "constant|nonincreasing|nondecreasing"),
        BeforeValidator(lambda given: None if given == "variable" else given),
    ] = Field(None, description="Convex models: the returns to scale. By default they are variable.")
    error: Annotated[
        Literal["additive", "multiplicative"],
        Option("'additive' or 'multiplicative'", "additive|multiplicative"),
    ] = Field("additive", description="Convex models: multiplicative takes the loss of ln y − ln fit.")
    direction: Annotated[
        dict[str, Annotated[_Finite, Field(ge=0)]], Option("a number of at least 0 by column", "COL=G")
    ] = Field(
        {}, description="Distance model: the step in which it is measured. By default, the outputs' means."
    )
    unknown_levels: Annotated[UnknownLevels, Option("'error' or 'average'", "error|average")] = Field(
        "error",
        description="What a new level of a category predicts: nothing, or the mean of the levels' effects.",
    )

    @model_validator(mode="after")
    def _name_one_loss(self) -> Self:
        if self.quantile is not None and self.is_squared:
            raise OptionError("quantile", "has a loss of its own. Give it no expectile and no squared loss.")
        if (self.quantile or self.expectile) and self.loss not in ("absolute", "squared"):
            raise OptionError("loss", f"cannot be {self.loss!r} with a quantile or an expectile.")
        return self

    def is_given(self, name: str) -> bool:
        """Whether an option differs from its default."""
        return bool(getattr(self, name) != type(self).model_fields[name].default)

    def with_columns(self, name_of: Callable[[str], str]) -> Self:
        """Return these options with each column that they name put through a function."""
        update: dict[str, object] = {}
        for option in ("linear", "increasing", "decreasing", "convex", "concave"):
            if isinstance(names := getattr(self, option), tuple):
                update[option] = tuple(map(name_of, names))
        for option in ("cost", "slope", "direction"):
            update[option] = {name_of(name): value for name, value in getattr(self, option).items()}
        if isinstance(matrix := self.cost_matrix, dict):
            rows = {name_of(name): row.items() for name, row in matrix.items()}
            update["cost_matrix"] = {i: {name_of(j): entry for j, entry in row} for i, row in rows.items()}
        return self.model_copy(update=update)

    @property
    def is_squared(self) -> bool:
        return self.loss == "squared" or self.expectile is not None

    @property
    def is_distance(self) -> bool:
        """Only a distance has a direction, and one that was not given is filled in before the fit."""
        return bool(self.direction)

    @property
    def is_multiplicative(self) -> bool:
        return self.error == "multiplicative"

    @property
    def bounds_slopes(self) -> bool:
        return bool(self.increasing or self.decreasing or self.slope) or self.max_slope is not None

    @property
    def level_option(self) -> str:
        return "expectile" if self.is_squared else "quantile"

    @property
    def has_list_of_levels(self) -> bool:
        return isinstance(getattr(self, self.level_option), tuple)

    @property
    def levels(self) -> tuple[float, ...]:
        """The quantiles or expectiles to fit. The absolute and the squared loss are those at ½."""
        given = getattr(self, self.level_option)
        return given if isinstance(given, tuple) else (given or 0.5,)


class SolveSettings(_Options):
    """The options that `solve` takes."""

    solver: Annotated[_SolverName, Option("a solver's name", "NAME")] = Field(
        "auto",
        description="auto, one that `droreg solvers` lists, or any other that Pyomo knows.",
    )
    solver_options: Annotated[
        dict[_SolverName, dict[str, bool | int | float | str]],
        Option("native options by name, or a table of them for each solver", "KEY=VALUE"),
    ] = Field({}, description="An option in the solver's own words.")
    cone: Annotated[
        Literal["auto", "native", "cuts", "lifted"],
        Option("'auto', 'native', 'cuts' or 'lifted'", "native|cuts|lifted"),
    ] = Field(
        "auto", description="How a curved norm reaches the solver: as a cone, as tangents or as a polyhedron."
    )
    threads: Annotated[int | None, Option("a whole number of at least 1", "N")] = Field(
        None, ge=1, le=1024, description="The most threads that the solver may use. By default it chooses."
    )
    tee: Annotated[bool, Option("true or false")] = Field(
        False, description="Show the solver's own log. The command puts it on standard error."
    )
    time_limit: Annotated[float | None, Option("a positive number of seconds", "SECONDS")] = Field(
        None, gt=0, description="A limit on the whole call, cross-validation included."
    )
    tolerance: Annotated[float, Option("a number from 1e-8 to 0.01", "NUMBER")] = Field(
        DEFAULT_TOLERANCE,
        ge=1e-8,
        le=0.01,
        description="The relative gap that an optimum may have. Rows hold to 1e-6 or less.",
    )
    slopes: Annotated[
        Literal["canonical", "solver"], Option("'canonical' or 'solver'", "canonical|solver")
    ] = Field(
        "canonical", description="Convex models: the optimal slopes nearest the trend, or the solver's own."
    )

    @model_validator(mode="before")
    @classmethod
    def _file_native_options(cls, options: dict[str, Any]) -> dict[str, Any]:
        return with_native_tables(options)

    @field_serializer("solver_options", when_used="json")
    def _hide_credentials(self, tables: Mapping[str, Mapping[str, object]]) -> dict[str, object]:
        return {
            solver: {name: "hidden" if _CREDENTIAL.search(name) else value for name, value in table.items()}
            for solver, table in tables.items()
        }


class Settings(ModelOptions, SolveSettings):
    """The options of `build`, `fit`, the estimators, TOML files and the command."""

    model: Annotated[str, Option("the name of a model")] = Field(
        description="decomp, mlr, exact, convex, concave, additive or distance."
    )
    radius: Annotated[
        Annotated[_Finite, Field(ge=0)] | Literal["cv", "rule"],
        Option("a finite number of at least 0, 'cv' or 'rule'", "NUMBER|cv|rule"),
    ] = Field(
        "cv",
        description="The Wasserstein radius, in scaled units. 'rule' is for the convex models.",
    )
    rows: Annotated[Literal["generated", "all"], Option("'generated' or 'all'", "generated|all")] = Field(
        "generated", description="Generate rows as they are needed, or build all of them."
    )
    extend: Annotated[_Extend | None, Option("a function of the model, or a Python file", "FILE.py")] = Field(
        None, exclude=True, description="Calls extend(model) on every model that is built, each fold's too."
    )
    cv: Annotated[
        Annotated[int, Field(ge=2)] | Literal["time", "clusters"] | _Splits,
        Option(
            "a whole number of at least 2, 'time', 'clusters', or in Python a splitter or a list of splits",
            "FOLDS|time|clusters",
        ),
    ] = Field(5, description="How many random folds. 'time' tests on later rows, and 'clusters' on far ones.")
    target: Annotated[Any, Option("a table of new rows, or its file", "FILE")] = Field(
        None, description="The rows that will be predicted. The radius is chosen for a shift towards them."
    )
    cv_loss: Annotated[Callable[..., Any] | None, Option("a function of (y, prediction)")] = Field(
        None, description="What cross-validation minimises, in place of the model's own loss."
    )
    outliers: Annotated[
        Literal["auto", "drop", "keep"], Option("'auto', 'drop' or 'keep'", "auto|drop|keep")
    ] = Field(
        "auto",
        description="Whether to leave out bad leverage points. 'auto' does for a cross-validated median fit.",
    )
    interval: Annotated[_Level | None, Option("a number between 0 and 1", "LEVEL")] = Field(
        None, description="Add a prediction interval that holds this share of new rows, such as 0.9."
    )
    n_jobs: Annotated[int, AfterValidator(_not_zero), Option("a whole number other than 0", "N")] = Field(
        1,
        description="How many folds or draws are fitted at once, each in a process. -1 is one for each core.",
    )
    seed: Annotated[int, Option("a whole number from 0 to 2³² − 1", "N")] = Field(
        0, ge=0, lt=2**32, description="Seeds the folds, any subsample, and a bootstrap."
    )

    @classmethod
    def has_flag(cls, name: str) -> bool:
        """Whether the command and a TOML file can give this option."""
        return name not in ("model", "cv_loss")

    @model_validator(mode="after")
    def _split_one_way(self) -> Self:
        is_default_cv = isinstance(self.cv, int) and not self.is_given("cv")
        if self.target is not None and not (self.radius == "cv" and is_default_cv):
            raise OptionError(
                "target", "chooses the radius by a split of its own. Give it no radius and no cv."
            )
        return self

    @model_validator(mode="after")
    def _price_moves_one_way(self) -> Self:
        if self.cost_matrix and self.cost:
            raise OptionError("cost_matrix", "sets the cost of every column. Give it no cost.")
        if self.cost_matrix and self.norm not in (None, 2):
            raise OptionError("cost_matrix", f"is for the transport norm 2, not {self.norm:g}.")
        return self

    @field_serializer("target", when_used="json-unless-none")
    def _hide_the_rows(self, target: object) -> bool:
        return True

    @field_serializer("cv", when_used="json")
    def _name_the_splitter(self, cv: object) -> int | str:
        return cv if isinstance(cv, int | str) else type(cv).__name__

    @field_serializer("cv_loss", when_used="json-unless-none")
    def _name_the_function(self, function: object) -> str:
        return function_name(function)

    def part[Part: _Options](self, kind: type[Part]) -> Part:
        """Return the options of one kind."""
        return kind.model_construct(**{name: getattr(self, name) for name in kind.model_fields})
