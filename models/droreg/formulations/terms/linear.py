"""Linear terms: B'x beside a term that sets the fit's height, or with an intercept of its own."""

from collections.abc import Hashable, Sequence
from typing import ClassVar, Literal, Self

import numpy as np
import pyomo.core as pyo
from pydantic import model_validator

from droreg.aliases import Expression, Floats, Ints, Model, Variable
from droreg.formulations.design import Design
from droreg.formulations.hints import mark_linking, state_size
from droreg.formulations.limits import MAX_LINEAR, check_coefficients, refuse_above
from droreg.formulations.part import regression_of
from droreg.formulations.predictors import beside_constant
from droreg.formulations.sample import Sample
from droreg.formulations.terms.base import Term
from droreg.formulations.terms.fitted import Array, Embedding, FittedTerm, significant_terms
from droreg.lazy.expressions import Point, dot, variable_bounds
from droreg.lazy.matrices import AnyMatrix, dense


class Linear(Term):
    """B'x, or if it `is_centred`, B'(x − mean x)."""

    name = "coef"
    variables: ClassVar[tuple[str, ...]] = ("coef",)
    coefficients = ("coef",)
    units: ClassVar = {"coef": "{1} per {0}"}
    curvature = 0
    is_reweightable = True

    def __init__(self, predictors: Sequence[str], is_centred: bool = False) -> None:
        super().__init__(predictors)
        self._is_centred = is_centred

    def declare(self, m: Model) -> None:
        regression = regression_of(m)
        predictors = getattr(m, "linear_predictors", m.predictors)
        m.coef = pyo.Var(predictors, m.responses, doc="The coefficients, in the data's units")
        for j, bounds in regression.allowed_planes.finite_bounds(self).items():
            for k in m.responses:
                m.coef[j, k].bounds = bounds
        state_size(m, m.coef, regression.units.of_predictors(self.predictors).slope_spread)
        mark_linking(m, m.coef)
        X = regression.sample.columns(self.predictors)
        self._means = np.zeros(len(self.predictors))
        if self._is_centred:
            X = dense(X)
            # Measuring from one row makes a constant column exactly zero.
            self._means = X[0] + regression.sample.weights @ (X - X[0])
            X = X - self._means
        self.design = Design(X, list(m.coef.values()))

    def gradient(self, m: Model, *piece: Hashable) -> list[Expression]:
        return list(m.coef.values())

    def recover(self, m: Model, point: Point) -> tuple[FittedTerm, Floats]:
        coef = point[m.coef].reshape(len(self.predictors), len(m.responses))
        fitted = FittedLinear(predictors=self.predictors, coef=coef, intercept=0 - self._means @ coef)
        return fitted, np.asarray(self.design.matrix @ coef)

    def check_columns(self, n_responses: int, subject: str) -> None:
        advice = "Choose fewer, or merge levels."
        refuse_above(MAX_LINEAR, len(self.predictors), subject, "linear terms", advice)


class Affine(Linear):
    """intercept + B'x, which is stated as level + B'(x − centre).

    From x = 0, a column of timestamps would swamp the residuals.
    """

    variables = ("coef", "intercept", "level")
    heights = ("intercept", "level")
    defining_rows = ("level_definition",)
    units: ClassVar = Linear.units | dict.fromkeys(["intercept", "level", "level_definition"], "{0}")

    def declare(self, m: Model) -> None:
        super().declare(m)
        regression = regression_of(m)
        x, y = regression.units.of_predictors(self.predictors).x, regression.units.y
        self._centre = x.centre
        m.intercept = pyo.Var(m.responses, doc="The fit at x = 0, in the data's units. Never penalised")
        m.level = pyo.Var(m.responses, doc="The fit at the centre of the data")
        m.level_definition = pyo.Constraint(
            m.responses, rule=self.level_definition, doc="level = intercept + B' centre"
        )
        if not regression.options.intercept:
            m.intercept.fix(0)
        state_size(m, m.level, y.spread, origin=y.centre)
        state_size(m, m.intercept, y.spread * np.abs(x.centre / x.spread).max(initial=1), origin=y.centre)
        mark_linking(m, m.level)
        self.design = Design(
            beside_constant(self.design.matrix, centre=x.centre), [*m.level.values(), *m.coef.values()]
        )

    def level_definition(self, m: Model, k: str) -> Expression:
        coef = [m.coef[j, k] for j in self.predictors]
        return m.level[k] == m.intercept[k] + dot(self._centre.tolist(), coef)

    def recover(self, m: Model, point: Point) -> tuple[FittedTerm, Floats]:
        """The intercept follows the level, since far from x = 0 its tolerance would spoil the fit."""
        coef = point[m.coef].reshape(len(self.predictors), len(m.responses))
        level = point[m.level]
        at_centre = self._centre @ coef
        lower, upper = np.transpose([variable_bounds(variable) for variable in m.intercept.values()])
        point[m.intercept] = intercept = np.clip(level - at_centre, lower, upper)
        point[m.level] = level = np.where(intercept == level - at_centre, level, intercept + at_centre)
        values = np.vstack([level, coef]).T @ self.design.matrix.T
        return FittedLinear(predictors=self.predictors, coef=coef, intercept=intercept), values.T

    def check_columns(self, n_responses: int, subject: str) -> None:
        check_coefficients(len(self.predictors), n_responses)

    def width(self, sample: Sample) -> int:
        return 1 + len(self.predictors)

    def tie_variables(self, m: Model, point: Point) -> None:
        point[m.level] = point[m.intercept] + self._centre @ point[m.coef].reshape(
            len(self.predictors), len(m.responses)
        )


class FittedLinear(FittedTerm):
    """intercept + coef'x. `coef` has a row for each predictor, and a column for each response."""

    embeds_exactly = True

    kind: Literal["linear"] = "linear"
    coef: Array
    intercept: Array

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        if (
            self.coef.shape != (shape := (len(self.predictors), self.intercept.size))
            or self.intercept.ndim != 1
        ):
            raise ValueError(f"coef must have shape {shape}, with a column for each intercept")
        return self

    @property
    def curvature(self) -> int:
        return 0

    @property
    def gradients(self) -> Floats:
        return self.coef[None]

    def evaluate(self, X: AnyMatrix) -> Floats:
        return np.asarray(self.intercept + np.asarray(X @ self.coef))

    def pieces_at(self, X: Floats) -> Ints:
        return np.zeros(len(X), dtype=np.intp)

    def slopes_at(self, X: Floats) -> Floats:
        return np.broadcast_to(self.coef, (len(X), *self.coef.shape))

    def piece_heights(self, X: Floats, pieces: Ints) -> Floats:
        return self.evaluate(X)

    def in_units(self, x_centre: Floats, x_unit: Floats, y_centre: Floats, y_unit: Floats) -> Self:
        intercept = (self.evaluate(x_centre[None])[0] - y_centre) / y_unit
        return self.model_copy(update={"coef": self.coef * x_unit[:, None] / y_unit, "intercept": intercept})

    def embed(self, block: Model, x: Sequence[Variable], y: Sequence[Expression], how: Embedding) -> None:
        block.equation = pyo.Constraint(block.responses)
        for k, own, value in zip(block.responses, y, self.embedded(block, x, how), strict=True):
            block.equation[k] = own == value

    def embedded(self, block: Model, x: Sequence[Variable], how: Embedding) -> list[Expression]:
        intercepts = self.intercept.tolist()
        return [a + significant_terms(b, x) for a, b in zip(intercepts, self.coef.T, strict=True)]
