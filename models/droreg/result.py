"""The outcome of a solve."""

import math
import os
from typing import Annotated, Any, Literal, Protocol, Self

import pandas as pd
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field, InstanceOf, model_validator
from pyomo.core.base.block import BlockData

from droreg import tables
from droreg.aliases import Floats
from droreg.edits import Edits
from droreg.errors import InputError, SolveError
from droreg.fits import ConvexFit, Fit
from droreg.reading import Reading
from droreg.solving.sensitivity import Sensitivity
from droreg.solving.status import Status


class RadiusPath(BaseModel):
    """The radii that cross-validation tried, largest first, and the held-out error of each.

    `losses`, `penalties` and `coefficients` are means over the folds' own fits. Coefficients are in the
    data's units, and for a convex fit are its mean slopes. `subsample` is the rows in a fold's fit, if it was
    thinned. `skipped` are the radii at which the solver gave some fold no fit, and `n_outliers` counts
    the held-out rows that the score left out.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    radii: tuple[float, ...]
    errors: tuple[float, ...]
    measure: str = "mean absolute error, scaled"
    skipped: tuple[float, ...] = ()
    n_outliers: int = 0
    folds: int
    repeats: int = 1
    standard_errors: tuple[float, ...] = ()
    losses: tuple[float, ...] = ()
    penalties: tuple[float, ...] = ()
    coefficients: tuple[tuple[tuple[float, ...], ...], ...] = ()
    subsample: int | None = None

    @model_validator(mode="after")
    def _lengths_agree(self) -> Self:
        optional = self.standard_errors, self.losses, self.penalties, self.coefficients
        if {len(self.errors), *(len(part) for part in optional if part)} != {len(self.radii)}:
            raise ValueError("must have one entry for each radius")
        return self

    @property
    def table(self) -> pd.DataFrame:
        """The figures, with a row for each radius."""
        columns = {
            "error": self.errors,
            "standard_error": self.standard_errors,
            "loss": self.losses,
            "penalty": self.penalties,
        }
        return pd.DataFrame(
            {name: c for name, c in columns.items() if c}, pd.Index(self.radii, name="radius")
        )


class Result(BaseModel):
    """How a solve ended. `objective`, `loss`, `penalty` and `fit` are None unless a point met every row.

    Unless it was edited, objective = loss + radius × penalty + extra_cost, in scaled units. `gap` is its
    distance from the proven bound, which `bound_source` says was computed from checked "duals" or taken from
    a MILP "solver". `empirical_loss` is the fit's mean absolute error on its data, which is `loss` unless an
    edit made that something else. `edits` is None for a fit that was saved before they were recorded.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", protected_namespaces=())

    status: Status
    message: str
    model: str
    solver: str
    model_class: str | None = None
    cone: str | None = None
    conflict: tuple[str, ...] = ()
    objective: float | None = None
    lower_bound: float | None = None
    gap: float | None = None
    bound_source: Literal["duals", "solver"] | None = None
    max_violation: float | None = None
    gaps: tuple[float, ...] = ()
    rounds: int = 0
    iterations: int = 0
    seconds: float = 0.0
    notes: tuple[str, ...] = ()

    loss: float | None = None
    penalty: float | None = None
    extra_cost: float | None = None
    empirical_loss: float | None = None
    radius: float | None = None
    edits: Edits | None = None
    spreads: dict[str, Annotated[float, Field(gt=0)]] = {}  # An ordinary change in each column.
    n_samples: int | None = None
    settings: dict[str, Any] = {}
    missing: tuple[str, ...] = ()  # The tokens that stood for missing values in the command's data.
    reading: Reading | None = None
    path: RadiusPath | None = None
    fit: Annotated[Fit, Field(discriminator="kind")] | None = None
    sensitivity: InstanceOf[Sensitivity] | None = Field(default=None, exclude=True)

    @property
    def slacks(self) -> pd.DataFrame:
        """How far each constraint is from its nearer side."""
        return tables.slacks(self._sensitivity(), self.fit)

    @property
    def duals(self) -> pd.DataFrame:
        """How the objective changes as each constraint's side rises."""
        return tables.duals(self._sensitivity(needs_duals=True), self.fit)

    @property
    def reduced_costs(self) -> pd.DataFrame:
        """Each variable's value, and how the objective changes as the bound that it rests on rises."""
        return tables.reduced_costs(self._sensitivity(needs_duals=True), self.fit)

    def _sensitivity(self, needs_duals: bool = False) -> Sensitivity:
        if self.objective is None or (needs_duals and self.status is not Status.OPTIMAL):
            raise SolveError(self)
        if self.sensitivity is None:
            raise InputError("A saved fit keeps no slacks or duals. Solve the model for them.")
        if needs_duals and self.bound_source != "duals":
            raise InputError("There are no duals with integer variables. Fix those, and solve again.")
        return self.sensitivity

    @property
    def required_fit(self) -> Fit:
        """`fit`, or a `SolveError` that says why there is none."""
        if self.fit is None:
            raise SolveError(self)
        return self.fit

    @property
    def whole_fit(self) -> Fit:
        """`required_fit`, if its predictions are the model's. Otherwise an `InputError` says why not."""
        fit = self.required_fit
        if self.edits and self.edits.controls:
            raise InputError(
                f"The edited loss adds {', '.join(self.edits.controls)} to the fit, and predictions cannot "
                "include that. Make those columns predictors, or use result.fit.predict for the rest alone."
            )
        return fit

    def predict(self, X: pd.DataFrame | ArrayLike) -> Floats:
        """Return a row for each row of X and a column per response, in the data's units."""
        return self.whole_fit.predict(X)

    def subgradients(self, X: pd.DataFrame | ArrayLike) -> Floats:
        """Return a convex or concave fit's slope in each predictor, at each row of X, in the data's units."""
        if not isinstance(fit := self.required_fit, ConvexFit):
            raise InputError(
                "Subgradients are for the convex models. A linear fit's slopes are its coefficients."
            )
        return fit.subgradients(X)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the result as JSON, for `droreg.load`.

        A convex or concave fit holds the training predictors, and most of the responses.
        """
        from droreg.storage import save  # which imports this module

        save(self, path)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Result) and self.model_dump() == other.model_dump()

    def __str__(self) -> str:
        from droreg.summary import summarise  # which imports this module

        return summarise(self)

    def _repr_html_(self) -> str:
        from droreg.summary import summarise_as_html

        return summarise_as_html(self)

    def __repr__(self) -> str:
        return f"Result(model={self.model!r}, status='{self.status}', objective={self.objective})"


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
