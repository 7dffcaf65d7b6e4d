"""The command's flags, made from the fields of `Settings`."""

import tomllib
from collections.abc import Collection, Mapping
from typing import Any, get_origin

import click

from droreg.errors import OptionError
from droreg.options.configuration import read_config
from droreg.options.settings import Settings, SolveSettings

_FIELDS = {name: field for name, field in Settings.model_fields.items() if Settings.has_flag(name)}


def flag(name: str) -> str:
    """Return the flag for a field."""
    negation = "no-" if name in _FIELDS and _FIELDS[name].default is True else ""
    return f"--{negation}{name.replace('_', '-').replace('options', 'option')}"


def settings_flags(
    only: Collection[str] = _FIELDS, without: Collection[str] = (), helps: Mapping[str, str] = {}
) -> list[click.Parameter]:
    """Return a flag for each field, the model's first and then the solver's, and `--config`."""
    names = sorted(
        (name for name in only if name not in without),
        key=lambda name: (name in SolveSettings.model_fields, name != "radius"),
    )
    config = click.Option(["--config"], metavar="FILE.toml", help="Options from a file. Flags override them.")
    return [*(_option(name, helps.get(name)) for name in names), config]


def given_options(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options of `--config` and of the flags that were given, as `Settings` takes them."""
    options = read_config(flags["config"]) if flags["config"] else {}
    for name in _FIELDS:
        if (value := flags.get(name)) in (None, ()):
            continue
        if get_origin(_FIELDS[name].annotation) is dict:
            earlier = options.get(name)
            value = (earlier if isinstance(earlier, dict) else {}) | dict(_assignment(name, t) for t in value)
        elif Settings.option(name).repeats and len(value) == 1:
            value = value[0]
        options[name] = value
    return options


def input_files(flags: Mapping[str, Any], options: Mapping[str, Any]) -> tuple[str | None, ...]:
    matrix = options.get("cost_matrix") if isinstance(options.get("cost_matrix"), str) else None
    return flags["config"], options.get("extend"), options.get("target"), matrix


def _option(name: str, text: str | None) -> click.Option:
    field = _FIELDS[name]
    spelling = [flag(name), name]
    if isinstance(field.default, bool):
        text = f"Fit with no {name}." if field.default else field.description
        return click.Option(spelling, is_flag=True, flag_value=not field.default, default=None, help=text)
    default = "" if field.default in (None, (), {}) else f"  [default: {field.default}]"
    return click.Option(
        spelling,
        metavar=Settings.option(name).metavar,
        multiple=Settings.option(name).repeats or get_origin(field.annotation) in (tuple, dict),
        help=text or f"{field.description}{default}",
    )


def _assignment(name: str, text: str) -> tuple[str, object]:
    # A column's name may hold "=", and so may a native option's value.
    key, equals, value = text.partition("=") if name == "solver_options" else text.rpartition("=")
    if not equals or (name == "slope" and value.count(":") != 1):
        raise OptionError(name, f"must be written {Settings.option(name).metavar}, not {text!r}.")
    if name == "slope":
        return key, [side.strip() or None for side in value.split(":")]
    return key, _typed(value) if name == "solver_options" else value


def _typed(text: str) -> object:
    """Read a number or a truth value as TOML does. Anything else is text."""
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except ValueError:
        return text
    return value if isinstance(value, int | float) else text
