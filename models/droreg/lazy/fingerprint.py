"""Tell whether a Pyomo component has been edited."""

from operator import attrgetter, is_

import pyomo.core as pyo

from droreg.aliases import Component

# What makes up each member of a component. A variable's public properties are twenty times slower.
_ATTRIBUTES = {
    pyo.Var: ("_lb", "_ub", "_domain", "_fixed"),
    pyo.Constraint: ("expr", "active"),
    pyo.Objective: ("expr", "active", "sense"),
    pyo.Expression: ("expr",),
    pyo.Block: ("active",),
}


class Fingerprint:
    """A component as it is now. The values of free variables and of parameters are no part of it."""

    def __init__(self, component: Component) -> None:
        self.component = component
        self.name: str = component.local_name
        self._members = _members(component)
        self._state = _state(component, self._members)

    @property
    def is_in_place(self) -> bool:
        """Whether it is still on its block, and has lost none of its members."""
        members = _members(self.component) if self.component.parent_block() is not None else None
        return members is not None and _same(members[: len(self._members)], self._members)

    @property
    def is_unchanged(self) -> bool:
        members = _members(self.component)
        if self.component.parent_block() is None or not _same(members, self._members):
            return False
        return all(map(_same, _state(self.component, members), self._state, strict=False))


def _members(component: Component) -> list[object]:
    if component.ctype is pyo.Set:
        return list(component)
    return list(component.values()) if component.ctype in _ATTRIBUTES else []


def _state(component: Component, members: list[Component]) -> list[list[object]]:
    state = [list(map(attrgetter(name), members)) for name in _ATTRIBUTES.get(component.ctype, ())]
    if component.ctype is pyo.Var:
        state.append([variable.value for variable in members if variable._fixed])
    return state


def _same(these: list[object], those: list[object]) -> bool:
    """Compare Pyomo's objects by identity, since `==` on them makes a constraint."""
    if len(these) != len(those):
        return False
    return all(map(is_, these, those, strict=True)) or all(
        this is that
        or (not hasattr(this, "is_expression_type") and type(this) is type(that) and this == that)
        for this, that in zip(these, those, strict=True)
    )
