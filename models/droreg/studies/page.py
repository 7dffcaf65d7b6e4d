"""The report: one HTML page that needs no other file. `report.html` beside this is its template."""

from base64 import b64encode
from importlib.util import find_spec

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from droreg.studies.charts import charts
from droreg.studies.measures import by_problem, classes, ranking
from droreg.studies.runs import PROBLEM_COLUMNS

_HEADINGS = {
    "contender": "Solver",
    "solved": "Solved",
    "tried": "Tried",
    "refused": "Refused",
    "mean": "Mean, s",
    "relative": "Relative",
}
_MACHINE_HEADINGS = {
    "machine": "Machine",
    "versions": "Software",
    "time_limit": "Time limit, s",
    "memory_limit": "Memory limit, MiB",
    "threads": "Threads",
}
_FAILURE_COLUMNS = [
    "outcome",
    "solver",
    *PROBLEM_COLUMNS,
    "rows_built",
    "cone",
    "tolerance",
    "message",
    "run",
]
_WRONG_ANSWERS = ("failed check", "disagrees")


def page(runs: pd.DataFrame) -> str:
    environment = Environment(
        loader=PackageLoader("droreg.studies", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"table": _table, "count": "{:,}".format}
    outcomes = pd.crosstab(runs["solver"], runs["outcome"]).rename_axis(index="Solver", columns=None)
    failures = runs.loc[~runs["success"], _FAILURE_COLUMNS]
    return environment.get_template("report.html").render(
        n_runs=len(runs),
        n_problems=runs["problem"].nunique(),
        n_wrong=runs["outcome"].isin(_WRONG_ANSWERS).sum(),
        shift=f"{runs['shift'].iloc[0]:g}",
        outcomes=outcomes[sorted(outcomes.columns, key=lambda outcome: outcome != "optimal")].reset_index(),
        sections=[_section(title, part) for title, part in classes(runs)],
        failures=failures.sort_values(
            "outcome", key=lambda names: ~names.isin(_WRONG_ANSWERS), kind="stable"
        ),
        machines=runs[list(_MACHINE_HEADINGS)].drop_duplicates().rename(columns=_MACHINE_HEADINGS),
        solvers=runs[["solver", "solver_version"]]
        .drop_duplicates()
        .set_axis(["Solver", "Version"], axis="columns"),
    )


def _section(title: str, runs: pd.DataFrame) -> dict[str, object]:
    problems = by_problem(runs)
    table = ranking(problems)
    return {
        "title": title,
        "rows": ", ".join(runs["rows_built"].unique()),
        "cones": ", ".join(runs["cone"].unique()) or "none",
        "second_solves": _second_solves(runs),
        "ranking": table.reset_index().rename(columns=_HEADINGS),
        "picture": b64encode(charts(problems, list(table.index))).decode() if find_spec("matplotlib") else "",
    }


def _second_solves(runs: pd.DataFrame) -> dict[object, str]:
    """Return the median seconds of the solves that proved a bound for a solver that gave no duals."""
    medians = runs[runs["bound_seconds"] > 0].groupby("solver")["bound_seconds"].median()
    return {solver: _figure(seconds) for solver, seconds in medians.items()}


def _table(table: pd.DataFrame, style: str | None = None) -> Markup:
    """pandas escapes the cells."""
    return Markup(
        table.to_html(index=False, border=0, classes=style, na_rep="", float_format=_figure, justify="left")
    )


def _figure(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"
