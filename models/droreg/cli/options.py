"""The command's flags, made from the fields of `Settings`."""

from collections.abc import Mapping
from typing import Any, get_origin

import click

from droreg.cli.extension import load_extension
from droreg.settings import OptionError, Settings

_FIELDS = {name: field for name, field in Settings.model_fields.items() if name != "model"}


def flag(name: str) -> str:
    """Return the flag for a field."""
    negation = "no-" if name in _FIELDS and _FIELDS[name].default is True else ""
    return f"--{negation}{name.replace('_', '-')}"


def settings_flags() -> list[click.Parameter]:
    """Return a flag for each field: the model's options first, then the solver's."""
    names = sorted(_FIELDS, key=lambda name: name not in Settings.__annotations__)
    return [_option(name) for name in names]


def given_options(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Return the flags that were given, in the shapes that `Settings` takes."""
    options = {name: value for name, value in flags.items() if value not in (None, ())}
    for name in ("cost", "slope"):
        if name in options:
            options[name] = dict(_assignment(name, text) for text in options[name])
    if "extend" in options:
        options["extend"] = load_extension(options["extend"])
    return options


def _option(name: str) -> click.Option:
    field = _FIELDS[name]
    if field.default is True:
        return click.Option(
            [flag(name), name], is_flag=True, flag_value=False, default=None, help=f"Fit with no {name}."
        )
    return click.Option(
        [flag(name), name],
        metavar=Settings.option(name).metavar,
        multiple=get_origin(field.annotation) in (tuple, dict),
        help=f"{field.description}  [default: {field.default}]"
        if field.default not in (None, (), {})
        else field.description,
    )


def _assignment(name: str, text: str) -> tuple[str, object]:
    column, equals, value = text.rpartition("=")
    if not equals or (name == "slope" and value.count(":") != 1):
        raise OptionError(name, f"must be written {Settings.option(name).metavar}, not {text!r}.")
    return column, [side.strip() or None for side in value.split(":")] if name == "slope" else value
