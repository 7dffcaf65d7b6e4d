"""What an analyst has changed in a regression model, and the changes that no solve could honour."""

from collections import Counter
from collections.abc import Iterator

import pyomo.core as pyo
from pydantic import BaseModel, ConfigDict
from pyomo.core.expr import PowExpression, ProductExpression, identify_variables

from droreg.aliases import Component, Expression, Model, Variable
from droreg.errors import InputError
from droreg.lazy.component import Lazy
from droreg.lazy.fingerprint import Fingerprint

# The variables that a fit is read from, and those among them that every residual holds.
FIT_VARIABLES = ("coef", "intercept", "level", "value", "slope")
_HEIGHTS = ("intercept", "level", "value")
_FIXED_ATTRIBUTES = ("sample", "settings", "units", "location", "point_of", "curvature", "design")
_INERT = (pyo.Var, pyo.Param, pyo.Set, pyo.RangeSet, pyo.SetOf, pyo.Expression, pyo.Suffix)
_ROWS_OF_ONE_RESIDUAL = 2  # An absolute value takes two.


class Edits(BaseModel):
    """How a solved model differed from the one that its options describe.

    `components` were added, changed or removed. `controls` are the analyst's own variables that a replaced
    loss adds to the fit, and that the fit's predictions therefore lack.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    had_extension: bool = False
    components: tuple[str, ...] = ()
    controls: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.had_extension or bool(self.components)


class Declaration:
    """A model as its formulation declared it."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._fingerprints = {
            c.local_name: Fingerprint(c) for c in model.component_objects(descend_into=False)
        }
        self._attributes = {name: getattr(model, name, None) for name in _FIXED_ATTRIBUTES}
        self.loss: Expression = model.loss.expr
        model.table = model.table.copy()  # An edit must not reach the data that it is compared with.

    def declares(self, component: Component) -> bool:
        fingerprint = self._fingerprints.get(component.name)
        return fingerprint is not None and fingerprint.component is component

    def edits(self) -> Edits:
        """Return the edits so far. One that cannot be honoured raises `InputError`."""
        changed = [name for name, fingerprint in self._fingerprints.items() if not fingerprint.is_unchanged]
        self._refuse_changed_data()
        for name in changed:
            self._refuse_if_lost(self._fingerprints[name], is_objective_changed="objective" in changed)
        names = tuple(dict.fromkeys([*changed, *self._added_or_relisted()]))
        may_have_controls = not {"loss", "objective", "_residuals"}.isdisjoint(names)
        return Edits(
            had_extension=self._model.settings.extend is not None,
            components=names,
            controls=self._controls() if may_have_controls else (),
        )

    def _added_or_relisted(self) -> Iterator[str]:
        for component in self._model.component_objects(active=True, descend_into=False):
            if not self.declares(component):
                if component.ctype not in _INERT:
                    yield component.name
            elif isinstance(component, Lazy):
                if component.is_edited:
                    yield component.name
                stand_ins = set(map(id, component.stand_ins))
                inside = component.component_objects(active=True, descend_into=False)
                yield from (c.name for c in inside if id(c) not in stand_ins and c.ctype not in _INERT)

    def _refuse_changed_data(self) -> None:
        model, advice = self._model, "Build the model again from the data and the options that you want."
        for name, original in self._attributes.items():
            if getattr(model, name, None) is not original:
                raise InputError(f"model.{name} was replaced, but the rows were built from it. {advice}")
        data, table = model.sample.data, model.table
        if not data.table.index.equals(getattr(table, "index", None)):
            raise InputError(
                f"The rows of model.table were changed, but the loss holds the old ones. {advice}"
            )
        # Other columns are there for the analyst. Those that gave the weights are known by their values.
        weights = [n for n, c in data.table.items() if c.dtype.kind in "fiub" and (c == data.weights).all()]
        for name in (*data.predictors, *data.responses, *data.categories, *weights):
            if name not in table or not data.table[name].equals(table[name]):
                raise InputError(
                    f"Column {name!r} of model.table was changed, but the loss holds the old values. {advice}"
                )

    def _refuse_if_lost(self, fingerprint: Fingerprint, is_objective_changed: bool) -> None:
        name, component = fingerprint.name, fingerprint.component
        if component.ctype is pyo.Expression:
            is_replaced = component.parent_block() is None and self._model.component(name) is not None
            if is_replaced and not is_objective_changed:
                raise InputError(
                    f"{name} was replaced by a new component, which the objective does not hold. "
                    f"Assign to model.{name}.expr instead."
                )
        elif component.ctype in _INERT:
            is_new_point = "points" in name and len(self._model.points) == len(self._model.location)
            has_grown = component.ctype is pyo.Set and not is_new_point
            if has_grown or not fingerprint.is_in_place:
                raise InputError(
                    f"{name} was removed or replaced, or its members were, and the fit depends on it. "
                    "Fix variables and deactivate constraints instead, and add points with point_at."
                )

    def _controls(self) -> tuple[str, ...]:
        """Find the continuous variables that stand beside the fit in several residuals, and cost nothing."""
        model, squares, priced = self._model, [], set[int]()
        for objective in model.component_data_objects(pyo.Objective, active=True):
            for term in _terms(objective.expr):
                if term.polynomial_degree() == 1:
                    priced.update(map(id, identify_variables(term)))
                else:
                    squares.append(term)
        rows = [row.expr for row in model.component_data_objects(pyo.Constraint, active=True)]
        # A row that defines a residual also holds a variable for it.
        beside = [self._beside_the_fit(square) for square in squares]
        beside += [others for others in map(self._beside_the_fit, rows) if len(others) > 1]
        counts = Counter(id(variable) for others in beside for variable in others)
        found = (
            variable.parent_component()
            for others in beside
            for variable in others
            if counts[id(variable)] > _ROWS_OF_ONE_RESIDUAL
            and id(variable) not in priced
            and not variable.is_integer()
        )
        return tuple(dict.fromkeys(component.name for component in found if not self.declares(component)))

    def _beside_the_fit(self, expression: Expression) -> list[Variable]:
        """Return an expression's other variables, if it holds the height of the fit."""
        variables = [(v, v.parent_component().name) for v in identify_variables(expression)]
        if not any(name in _HEIGHTS for _, name in variables):
            return []
        return [variable for variable, name in variables if name not in FIT_VARIABLES]


def _terms(expression: Expression) -> Iterator[Expression]:
    """Yield the linear parts of an expression, and its squares and products of variables one by one."""
    degree = expression.polynomial_degree() if hasattr(expression, "polynomial_degree") else 0
    if degree == 0:
        return
    is_product = isinstance(expression, ProductExpression) and all(map(_is_variable, expression.args))
    if degree == 1 or is_product or isinstance(expression, PowExpression):
        yield expression
        return
    for argument in expression.args:
        yield from _terms(argument)


def _is_variable(expression: Expression) -> bool:
    return not pyo.is_fixed(expression)
