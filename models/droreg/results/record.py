"""The figures of a result, as they are printed and saved."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, computed_field, model_validator

from droreg._util.status import Status
from droreg.formulations.edits import Edits
from droreg.formulations.fits import AnyFit
from droreg.results.path import RadiusPath
from droreg.results.reading import Reading


class Record(BaseModel):
    """How a solve ended. `objective`, `loss`, `penalty` and `fit` are None unless a point met every row.

    Unless it was edited, objective = loss + radius × penalty + extra_cost, in scaled units. `gap` is its
    distance from the proven bound, which `bound_source` says was computed from checked "duals" or taken from
    a MILP "solver". `empirical_loss` is the fit's declared loss on its data, which is `loss` unless an
    edit made that something else. `edits` is None for a fit that was saved before they were recorded.
    `objective_meaning` says how loss + radius × penalty stands to the worst-case expected loss.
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
    scales: dict[str, Annotated[float, Field(gt=0)]] = {}  # Data units per scaled unit.
    spreads: dict[str, Annotated[float, Field(gt=0)]] = {}  # An ordinary change in each column.
    n_samples: int | None = None
    settings: dict[str, Any] = {}
    reading: Reading | None = None
    path: RadiusPath | None = None
    fit: AnyFit | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def missing(self) -> tuple[str, ...]:
        """The tokens that stood for missing values in the command's data."""
        return self.reading.missing if self.reading else ()

    @model_validator(mode="before")
    @classmethod
    def _without_computed_fields(cls, fields: Any) -> Any:
        """A printed result can be read back, though it holds `missing` too."""
        return (
            {name: value for name, value in fields.items() if name != "missing"}
            if isinstance(fields, dict)
            else fields
        )
