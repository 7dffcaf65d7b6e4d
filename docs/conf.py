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
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_use_ivar = True

_GROUPS = {
    "problem": ["radius", *ModelOptions.model_fields, "extend", "rows"],
    "solving": list(SolveSettings.model_fields),
}
_GROUPS["tuning"] = [
    name for name in Settings.model_fields if name not in ("model", *_GROUPS["problem"], *_GROUPS["solving"])
]


class OptionTable(SphinxDirective):
    """Lists one group of the fields of `Settings`."""

    required_arguments = 1

    def run(self) -> list[Any]:
        lines = ["| In Python | Flag | Default | Meaning | Takes |", "|---|---|---|---|---|"]
        for name in _GROUPS[self.arguments[0]]:
            field, option = Settings.model_fields[name], Settings.option(name)
            spelling = f"`{flag(name)} {option.metavar}".strip() + "`" if Settings.has_flag(name) else ""
            default = "" if field.default in (None, (), {}) else f"`{field.default!r}`"
            cells = [f"`{name}`", spelling, default, str(field.description), option.takes]
            lines.append("|" + "|".join(cell.replace("|", r"\|") for cell in cells) + "|")
        return list(self.parse_text_to_nodes("\n".join(lines)))


def setup(app: Any) -> None:
    app.add_directive("option-table", OptionTable)
