"""A fit that is any sum of terms, as an analyst's own model may be."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, SerializeAsAny

from droreg.formulations.term_sum import TermSum
from droreg.formulations.terms.fitted import FittedTerm
from droreg.formulations.terms.linear import FittedLinear
from droreg.formulations.terms.spline.fitted import FittedSpline
from droreg.formulations.terms.surface.fitted import FittedSurface

# The terms that a `SumFit` can load, by their `kind`.
FITTED_TERMS: dict[str, type[FittedTerm]] = {
    "linear": FittedLinear,
    "convex": FittedSurface,
    "concave": FittedSurface,
    "additive": FittedSpline,
}


def _loaded(term: object) -> object:
    if not isinstance(term, dict):
        return term
    if (kind := str(term.get("kind"))) not in FITTED_TERMS:
        raise ValueError(f"{kind!r} is no kind of term that this droreg knows")
    return FITTED_TERMS[kind].model_validate(term)


class SumFit(TermSum):
    """Any sum of terms.

    Attributes:
        summands: The terms.
    """

    kind: Literal["sum"] = "sum"
    summands: tuple[Annotated[SerializeAsAny[FittedTerm], BeforeValidator(_loaded)], ...]

    @classmethod
    def of(cls, columns: Mapping[str, Any], terms: Sequence[FittedTerm]) -> Self:
        return cls(**columns, summands=tuple(terms))

    @property
    def terms(self) -> Sequence[FittedTerm]:
        return self.summands
