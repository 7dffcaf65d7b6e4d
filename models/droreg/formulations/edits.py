"""What an analyst has changed in a regression model, and the changes that no solve could honour."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from typing import Any, Self

import pyomo.core as pyo
from pydantic import BaseModel, ConfigDict

from drodata import Dataset
from droreg.aliases import Component, Expression, Model
from droreg.errors import InputError
from droreg.formulations.part import name_within, own_components
from droreg.formulations.sample import Sample
from droreg.lazy.component import Lazy
from droreg.lazy.fingerprint import Fingerprint
from droreg.options.settings import SolveSettings

_FIXED_ATTRIBUTES = ("location", "point_of")
# Adding one of these changes nothing until a constraint or the objective uses it.
_INERT = (pyo.Var, pyo.BooleanVar, pyo.Param, pyo.Set, pyo.RangeSet, pyo.SetOf, pyo.Expression, pyo.Suffix)


class Edits(BaseModel):
    """How a solved model differed from the one that its options describe.

    Attributes:
        had_extension: Whether it was built with `extend`.
        components: The names of the components that were added, changed or removed.
        replaces_loss: Whether the objective no longer minimises the declared loss.
        controls: Variables of your own that such a loss adds to the fit. Predictions cannot include them.
        sees_predictions: Whether that loss holds the fit's own variables only as `predict` combines them.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    had_extension: bool = False
    components: tuple[str, ...] = ()
    replaces_loss: bool = False
    controls: tuple[str, ...] = ()
    sees_predictions: bool = True

    @classmethod
    def of_whole(cls, shared: tuple[str, ...], parts: Mapping[str, Self]) -> Self:
        """Join those of a model's blocks, by name. Each of them lists the model's `shared` edits too."""
        own = [f"{block}.{name}" for block in parts for name in parts[block].components if name not in shared]
        return cls(
            had_extension=any(each.had_extension for each in parts.values()),
            components=(*shared, *own),
            replaces_loss=any(each.replaces_loss for each in parts.values()),
            controls=tuple(dict.fromkeys(name for each in parts.values() for name in each.controls)),
            sees_predictions=all(each.sees_predictions for each in parts.values()),
        )

    @property
    def obstacle(self) -> str:
        """Why predictions would not be those of the loss, and what to do. It is empty if they would be."""
        if self.controls:
            return (
                f"The edited loss adds {', '.join(self.controls)} to the fit, and predictions cannot include "
                "that. Make those columns predictors, and take the whole fit from model.residual."
            )
        if not self.sees_predictions:
            return (
                "The edited loss does not take the fit as droreg predicts it, so predictions would be wrong. "
                "Take the whole fit from model.residual, and transform columns before you build."
            )
        return ""

    def __bool__(self) -> bool:
        return self.had_extension or bool(self.components)


class Declaration:
    """A block as its formulation declared it."""

    def __init__(self, block: Model, data: Dataset) -> None:
        self._data = data
        self._fingerprints = {name_within(block, each): Fingerprint(each) for each in own_components(block)}
        self._attributes = {name: vars(block)[name] for name in _FIXED_ATTRIBUTES if name in vars(block)}
        self.loss: Expression = getattr(block.component("loss"), "expr", None)
        block.table = block.table.copy()  # An edit must not reach the data that it is compared with.

    def declares(self, component: Component) -> bool:
        return self.name_of(component) is not None

    def name_of(self, component: Component) -> str | None:
        """Return a component's name within the block, if it was declared there."""
        return next((name for name, each in self._fingerprints.items() if each.component is component), None)

    def edited_components(self, block: Model) -> tuple[str, ...]:
        """Return their names within the block. An edit that cannot be honoured raises `InputError`."""
        changed = [name for name, fingerprint in self._fingerprints.items() if not fingerprint.is_unchanged]
        for name in changed:
            self._refuse_if_lost(block, name, changed)
        self._refuse_changed_data(block)
        added = (name_within(block, each) for each in self._added(block))
        return tuple(dict.fromkeys([*changed, *added]))

    def _added(self, block: Model) -> Iterator[Component]:
        """Yield what was added, also inside a lazy block, and the lazy blocks that were edited."""
        for component in (each for each in own_components(block) if each.active):
            if not self.declares(component):
                owner = component.parent_block()
                if component.ctype not in _INERT and (
                    owner is block or self.declares(owner.parent_component())
                ):
                    yield component
            elif isinstance(component, Lazy):
                if component.is_edited:
                    yield component
                placeholders = set(map(id, component.placeholders))
                inside = component.component_objects(active=True, descend_into=False)
                yield from (
                    each for each in inside if id(each) not in placeholders and each.ctype not in _INERT
                )

    def _refuse_changed_data(self, block: Model) -> None:
        advice = "Build the model again from the data that you want."
        for name, original in self._attributes.items():
            if getattr(block, name, None) is not original:
                raise InputError(f"model.{name} was replaced, but the rows were built from it. {advice}")
        data = self._data
        table = block.table
        if not data.table.index.equals(getattr(table, "index", None)):
            raise InputError(
                f"The rows of model.table were changed, but the loss holds the old ones. {advice}"
            )
        # Other columns are there for the analyst. Those that gave the weights are known by their values.
        numeric = data.table.drop(columns=[*data.predictors, *data.responses]).select_dtypes(
            ["number", "bool"]
        )
        weights = [name for name, column in numeric.items() if (column == data.weights).all()]
        levels = [name for name in data.categories if name in data.table]
        for name in map(str, (*data.predictors, *data.responses, *levels, *weights)):
            if name not in table or not data.table[name].equals(table[name]):
                raise InputError(
                    f"Column {name!r} of model.table was changed, but the loss holds the old values. {advice}"
                )

    def _refuse_if_lost(self, block: Model, name: str, changed: Collection[str]) -> None:
        fingerprint = self._fingerprints[name]
        component = fingerprint.component
        if component.ctype is pyo.Expression:
            is_replaced = component.parent_block() is None and block.component(name) is not None
            if is_replaced and "objective" not in changed:
                raise InputError(
                    f"{name} was replaced by a new component, which the objective does not hold. "
                    f"Assign to model.{name}.expr instead."
                )
        elif component.ctype is pyo.Block and not isinstance(component, Lazy):
            raise InputError(f"A block of {name} was deactivated or removed, and the fit depends on it.")
        elif component.ctype in _INERT and not (fingerprint.is_in_place and _may_grow(block, component)):
            raise InputError(
                f"{name} was removed or replaced, or its members were, and the fit depends on it. "
                "Fix variables and deactivate constraints instead, and add points with point_at."
            )


def _may_grow(block: Model, component: Component) -> bool:
    """The only sets that can gain members are those of points, and only through `point_at`."""
    if component.ctype is not pyo.Set:
        return True
    return component.local_name.endswith("points") and all(point in block.location for point in component)


class Declared(ABC):
    """What droreg keeps about a block that it declared. It is the block's attribute `droreg`."""

    sample: Sample
    declaration: Declaration | None = None

    @property
    @abstractmethod
    def block(self) -> Model:
        """Pyomo can move components to another block, so this follows one of them."""

    @abstractmethod
    def recorded_settings(self, solved_with: SolveSettings) -> dict[str, Any]:
        """Return the options that the model was built and solved with, as JSON holds them."""

    def keep_declaration(self) -> None:
        """Note the block as it is now, so that later edits can be found."""
        self.declaration = Declaration(self.block, self.sample.data)

    def edited_components(self) -> tuple[str, ...]:
        return self.declaration.edited_components(self.block) if self.declaration else ()


def declared_in(model: Model) -> list[Declared]:
    """Return those of the model itself and of its active blocks."""
    found = (getattr(block, "droreg", None) for block in model.block_data_objects(active=True))
    return [each for each in found if isinstance(each, Declared)]
