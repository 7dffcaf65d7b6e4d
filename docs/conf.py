"""Sphinx's settings. `make docs` builds the site into build/docs."""

from importlib import metadata
from typing import Any

from sphinx.util.docutils import SphinxDirective

from droreg.cli.options import flag
from droreg.options.settings import ModelOptions, Settings, SolveSettings

project = "droreg"
release = metadata.version("droreg")
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_click"]
html_theme = "furo"
html_title = "droreg"
html_show_copyright = False
default_role = "code"
myst_enable_extensions = ["deflist", "dollarmath"]
myst_heading_anchors = 3
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_use_ivar = True

_GROUPS = {
    "problem": ["radius", *ModelOptions.model_fields, "outliers", "interval", "extend", "rows"],
    "solving": list(SolveSettings.model_fields),
}
_GROUPS["tuning"] = [
    name for name in Settings.model_fields if name not in ("model", *_GROUPS["problem"], *_GROUPS["solving"])
]


class OptionList(SphinxDirective):
    """Lists one group of the fields of `Settings`."""

    required_arguments = 1

    def run(self) -> list[Any]:
        lines = []
        for name in _GROUPS[self.arguments[0]]:
            field, option = Settings.model_fields[name], Settings.option(name)
            spelling = f"{flag(name)} {option.metavar}".strip()
            default = "" if field.default in (None, (), {}) else f" The default is `{field.default!r}`."
            lines.append(f"`{name}`" + f", `{spelling}`" * Settings.has_flag(name))
            lines.append(f": {field.description} It takes {option.takes}.{default}\n")
        return list(self.parse_text_to_nodes("\n".join(lines)))


def setup(app: Any) -> None:
    app.add_directive("option-list", OptionList)
