"""The outcome of a solve."""

import math
import os
from typing import Any, Protocol, runtime_checkable

import pandas as pd
from numpy.typing import ArrayLike
from pydantic import Field, InstanceOf, ValidationError
from pyomo.core.base.block import BlockData

from drodata.columns import listed
from droreg._util.status import SOLVED, Status
from droreg.aliases import Floats
from droreg.errors import InputError, NotApplicableError
from droreg.formulations.fits import AnyFit, LevelFits
from droreg.formulations.sample import Sample
from droreg.formulations.term_sum import TermSum
from droreg.results.reading import Reading
from droreg.results.record import Record
from droreg.results.storage import read_saved_fit, write_saved_fit
from droreg.results.summary import summarise, summarise_as_html

_NEEDED_SETTINGS = ("radius", "norm", "scale")


@runtime_checkable
class SensitivityTables(Protocol):
    @property
    def has_duals(self) -> bool: ...

    def slacks(self) -> pd.DataFrame: ...

    def duals(self) -> pd.DataFrame: ...

    def reduced_costs(self) -> pd.DataFrame: ...


class Result(Record):
    """How a solve ended, with its fit. `print` gives a summary, and so does a notebook.

    Attributes:
        parts: For a model that holds several fits, each one's own result, by the name of its block.
    """

    parts: dict[str, Result] = Field(default_factory=dict)
    tables: InstanceOf[SensitivityTables] | None = Field(default=None, exclude=True)
    # In a bootstrap, the reweighted rows that this was fitted to.
    draw: InstanceOf[Sample] | None = Field(default=None, exclude=True)

    @property
    def slacks(self) -> pd.DataFrame:
        """How far each constraint is from its nearer side."""
        return self._tables().slacks()

    @property
    def duals(self) -> pd.DataFrame:
        """How the objective changes as each constraint's side rises."""
        return self._tables(needs_duals=True).duals()

    @property
    def reduced_costs(self) -> pd.DataFrame:
        """Each variable's value, and how the objective changes as the bound that it rests on rises."""
        return self._tables(needs_duals=True).reduced_costs()

    def _tables(self, needs_duals: bool = False) -> SensitivityTables:
        if self.objective is None or (needs_duals and self.status not in SOLVED):
            raise SolveError(self)
        if self.tables is None:
            raise InputError(
                "A saved fit, or one part of a model, keeps no slacks or duals. Solve the model for them."
            )
        if needs_duals and not self.tables.has_duals:
            if self.model_class == "NLP":
                raise InputError(f"{self.solver} gives no duals for a nonlinear model. Use ipopt.")
            raise InputError("There are no duals with integer variables. Fix those, and solve again.")
        return self.tables

    @property
    def required_fit(self) -> AnyFit:
        """`fit`, or an error that says why there is none."""
        if self.fit is None:
            raise self._why_no_fit()
        return self.fit

    def _why_no_fit(self) -> Exception:
        if self.parts and self.objective is not None:
            return InputError(
                f"This model holds its fits in blocks. Choose among result.parts: {listed(list(self.parts))}."
            )
        return SolveError(self)

    @property
    def whole_fit(self) -> AnyFit:
        """`required_fit`, if its predictions are the model's. Otherwise an `InputError` says why not."""
        fit = self.required_fit
        if self.edits and self.edits.obstacle:
            raise InputError(
                f"{self.edits.obstacle} Or work from the parts, in result.fit and result.variables."
            )
        return fit

    @property
    def levels(self) -> dict[str, Result]:
        """The result of each quantile or expectile, by its name. A single fit has an empty name."""
        return self.parts if isinstance(self.whole_fit, LevelFits) else {"": self}

    def one_level(self, subject: str) -> TermSum:
        """Return `whole_fit`, for a purpose that cannot take several levels."""
        if isinstance(fit := self.whole_fit, LevelFits):
            raise NotApplicableError(
                f"{subject} for one {fit.kind}, and this fit has {len(fit.levels)}. Fit one alone, or in "
                f"Python choose one, such as result.parts[{fit.part_names[-1]!r}]."
            )
        return fit

    @property
    def required_reading(self) -> Reading:
        """How the data of `required_fit` was read."""
        if self.fit is None or self.reading is None:
            raise self._why_no_fit()
        return self.reading

    def predict(self, X: pd.DataFrame | ArrayLike) -> Floats:
        """Return a row for each row of X and a column per response, in the data's units.

        Args:
            X: Rows of predictors. The columns of a pandas, Polars or Arrow table are matched by name, and
                those of an array by position.
        """
        return self.whole_fit.predict(X)

    def predict_interval(self, X: pd.DataFrame | ArrayLike) -> tuple[Floats, Floats]:
        """Return the lower and the upper ends of the prediction interval, each with a column per response.

        Args:
            X: Rows of predictors, as for `predict`.
        """
        fit = self.whole_fit
        if self.interval is None:
            raise InputError("This fit has no prediction interval. Fit it with one, such as interval=0.9.")
        lower, upper = self.interval.around(fit.evaluate(fit.matrix(X)))
        return fit.inverse_link(lower), fit.inverse_link(upper)

    def subgradients(self, X: pd.DataFrame | ArrayLike) -> Floats:
        """Return a convex or concave fit's slope in each predictor, in the data's units.

        Args:
            X: Rows of predictors, as for `predict`.
        """
        return self.one_level("Subgradients are").subgradients(X)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the result as JSON, for `load`. The file is replaced whole or not at all.

        A convex or concave fit holds the training predictors, and most of the responses.

        Args:
            path: The file to write.
        """
        if not self._with_fits():
            raise SolveError(self)
        derived: dict[str, Any] = {"missing": True, "parts": {"__all__": {"missing"}}}
        if isinstance(self.fit, LevelFits):
            derived["fit"] = True  # `load` joins it again from the parts.
        write_saved_fit(path, self.model_dump(mode="json", exclude=derived))

    def _with_fits(self) -> list[Result]:
        return [result for result in (self, *self.parts.values()) if result.fit is not None]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Result) and self.model_dump() == other.model_dump()

    def __str__(self) -> str:
        return summarise(self, self.parts)

    def _repr_html_(self) -> str:
        return summarise_as_html(self, self.parts)

    def __repr__(self) -> str:
        return f"Result(model={self.model!r}, status='{self.status}', objective={self.objective})"


class SolveError(RuntimeError):
    """A fit was needed, and the solve gave none that can be trusted.

    Args:
        result: How the solve ended. It is kept as the attribute `result`.
    """

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        return f"{self.result.status}: {self.result.message}"


def load(path: str | os.PathLike[str]) -> Result:
    """Read a result that `Result.save` or `droreg fit -o` wrote. Loading runs no code.

    Args:
        path: The JSON file, from this release or any earlier one.
    """
    try:
        result = Result.model_validate(read_saved_fit(path))
    except ValidationError as invalid:
        fault = invalid.errors()[0]
        raise InputError(f"{path} is damaged. {'.'.join(map(str, fault['loc']))}: {fault['msg']}.") from None
    if not (fitted := result._with_fits()):
        raise InputError(f"{path} is damaged. It holds no fit.")
    if lacking := [name for each in fitted for name in _NEEDED_SETTINGS if name not in each.settings]:
        raise InputError(f"{path} is damaged. Its settings have no {lacking[0]}.")
    if result.interval and len(result.interval.margins) != len(fitted[0].required_fit.responses):
        raise InputError(f"{path} is damaged. Its interval does not have one margin for each response.")
    options = result.options
    if not options.has_list_of_levels:
        return result
    if len(fitted) != len(options.levels):
        raise InputError(f"{path} is damaged. It lacks the fit of one {options.level_option}.")
    fit = LevelFits.of(options.level_option, options.levels, [part.required_fit for part in fitted])
    return result.model_copy(update={"fit": fit})


class Estimator(Protocol):
    result_: Result


Fitted = Result | Estimator


def result_of(fitted: Fitted) -> Result:
    """Return a result as it is, or that of a fitted estimator."""
    result = getattr(fitted, "result_", fitted)
    if isinstance(result, Result):
        return result
    advice = (
        "Solve it, and give the result." if isinstance(fitted, BlockData) else "If it is one, fit it first."
    )
    raise InputError(
        f"A Result or a fitted droreg estimator is needed, not a {type(fitted).__name__}. {advice}"
    )


class ConjugateResult(Result):
    """The result of one of Theorem II.3's LPs. A feasible dual gives a `certificate` w, with θ = B̃'w."""

    certificate: tuple[float, ...] | None = None

    @property
    def conjugate(self) -> float:
        """h*(θ): 0, or infinity where the dual is infeasible or the primal unbounded."""
        if self.status in (Status.INFEASIBLE, Status.UNBOUNDED):
            return math.inf
        if self.status is not Status.OPTIMAL or self.objective is None:
            raise SolveError(self)
        return self.objective
