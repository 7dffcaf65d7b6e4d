"""The figures of a result, as they are printed and saved."""

from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    computed_field,
    field_serializer,
    model_validator,
)

from droreg._util.labels import plain_labels
from droreg._util.status import Status
from droreg.formulations.edits import Edits
from droreg.formulations.fits import AnyFit
from droreg.options.settings import ModelOptions
from droreg.results.path import RadiusPath
from droreg.results.prediction_interval import PredictionInterval
from droreg.results.reading import Reading


class Record(BaseModel):
    """The figures of a result. Those of the fit are None unless a point met every row.

    Attributes:
        status: How the solve ended.
        message: The same, in a sentence.
        notes: Anything else to know, such as rows that were left out or a solver that was passed over.
        fit: The fitted function: a `LinearFit`, a `ConvexFit`, or for several quantiles `LevelFits`.
        objective: `loss` + `radius` × `penalty` + `extra_cost`, in scaled units, unless you replaced it.
        objective_meaning: Whether that is the worst-case expected loss, or an upper bound on it.
        loss: The model's loss at the fit.
        empirical_loss: The declared loss on the data. It differs from `loss` only if you edited that.
        penalty: How fast the loss can grow as the data moves.
        extra_cost: The value of your own objective terms.
        radius: The Wasserstein radius, in scaled units.
        path: The radii that cross-validation tried, and their held-out errors.
        interval: The margins of `predict_interval`, if an `interval` was asked for.
        outliers: The labels of the rows that the screen left out. A saved fit has a date's label as text.
        outlier_fingerprints: A number for the predictors and one for the responses of each of those rows, by
            which the analyses know them. It is None if the screen did not run.
        variables: The values of your own variables, by name. Those that start with `_` are left out.
        edits: How the model was edited. It is None in a fit that was saved in format 1 or 2.
        lower_bound: What the objective was proved to be no less than.
        bound_source: `"duals"` if droreg computed that bound from the solver's duals. `"highs duals"` or
            `"clarabel duals"` if the solver gave none, and a second solve did. `"solver"` if it is from a
            search over integers.
        gap: The distance from the objective to the proven bound.
        gaps: The gap after each round or step. The last is `gap`, and the others are estimates.
        max_violation: The worst violation of any constraint, in units that suit the data.
        conflict: For an infeasible model, constraints that cannot hold together.
        model: The model's name.
        model_class: `LP`, `SOCP`, `POW` (a general ℓp norm) or `NLP`, after `MI` if it has integers.
        solver: The solver that ran.
        cone: The form that a curved norm was given.
        settings: The options that the model was built and solved with.
        rounds: How often the solver ran, with lazy rows added in between.
        iterations: Its iterations in all those rounds, or 0 if it reports none.
        seconds: The time of the whole call.
        n_samples: The number of rows that were fitted.
        n_groups: The number of their groups, if they had any.
        scales: Each column's data units per scaled unit.
        centres: The middle of each column, or 0 in a fit with no intercept.
        spreads: A typical change in each column. The summary shows 0 for a coefficient below 1e-8 in those
            units.
        reading: How the data was read, so that `droreg predict` reads new rows in the same way.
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
    bound_source: Literal["duals", "highs duals", "clarabel duals", "solver"] | None = None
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
    objective_meaning: Literal["worst case", "upper bound"] | None = None
    radius: float | None = None
    variables: dict[str, float] = {}
    edits: Edits | None = None
    scales: dict[str, Annotated[float, Field(gt=0)]] = {}
    centres: dict[str, FiniteFloat] = {}
    spreads: dict[str, Annotated[float, Field(gt=0)]] = {}
    n_samples: int | None = None
    n_groups: int | None = None
    outliers: list[Any] = []
    outlier_fingerprints: tuple[tuple[FiniteFloat, FiniteFloat], ...] | None = None
    interval: PredictionInterval | None = None
    settings: dict[str, Any] = {}
    reading: Reading | None = None
    path: RadiusPath | None = None
    fit: AnyFit | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def missing(self) -> tuple[str, ...]:
        """The tokens that stood for missing values in the command's data."""
        return self.reading.missing if self.reading else ()

    @property
    def options(self) -> ModelOptions:
        """Those of `settings` that say which fit it is."""
        return ModelOptions.among(self.settings)

    @field_serializer("outliers")
    def _as_json_holds_them(self, labels: list[Any]) -> list[int | str]:
        return list(plain_labels(labels))

    @model_validator(mode="before")
    @classmethod
    def _without_computed_fields(cls, fields: Any) -> Any:
        """A printed result can be read back, though it holds `missing` too."""
        return (
            {name: value for name, value in fields.items() if name != "missing"}
            if isinstance(fields, dict)
            else fields
        )
