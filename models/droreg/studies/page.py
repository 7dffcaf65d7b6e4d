"""The report: one HTML page that needs no other file."""

from base64 import b64encode
from collections.abc import Iterator
from html import escape
from importlib.util import find_spec

import pandas as pd

from droreg.studies.charts import charts
from droreg.studies.measures import SHIFT_SECONDS, by_problem, classes, ranking

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 68rem; margin: 2rem auto; padding: 0 1rem; color: #222
} table { border-collapse: collapse; margin: 1rem 0; font-variant-numeric: tabular-nums; display: block;
overflow-x: auto } th, td { padding: .2rem .7rem; border-bottom: 1px solid #ddd; text-align: left; vertical-
align: top } .figures td + td, .figures th + th { text-align: right } img { max-width: 100% }
"""
_METHOD = (
    "A run succeeds if droreg verified its optimum and no other run found a better point. Its time is "
    "hand-over and solve, and a problem's time is the median of its repetitions. Means are geometric, with a "
    f"shift of {SHIFT_SECONDS:g} s, and a failure is charged the time limit."
)
_HEADINGS = {
    "contender": "Solver",
    "solved": "Solved",
    "problems": "Of",
    "mean": "Mean, s",
    "relative": "Relative",
}
_FLAGGED = ("failed check", "disagrees")


def page(runs: pd.DataFrame) -> str:
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    return (
        f'<!doctype html>\n<html lang="en"><head>{head}<title>Solver comparison</title>'
        f"<style>{_STYLE}</style></head><body>\n{''.join(_parts(runs))}\n</body></html>\n"
    )


def _parts(runs: pd.DataFrame) -> Iterator[str]:
    yield "<h1>Solver comparison</h1>"
    yield f"<p>{len(runs):,} runs of {runs['problem'].nunique():,} problems. {_METHOD}</p>"
    outcomes = pd.crosstab(runs["solver"], runs["outcome"]).rename_axis(index="Solver", columns=None)
    outcomes = outcomes[sorted(outcomes.columns, key=lambda outcome: outcome != "optimal")]
    yield "<h2>Outcomes</h2>" + _table(outcomes.reset_index(), "figures")
    if (flagged := runs["outcome"].isin(_FLAGGED)).any():
        yield f"<p><strong>{flagged.sum()} runs gave an answer that did not stand.</strong></p>"

    for title, part in classes(runs):
        table = ranking(problems := by_problem(part))
        methods = [
            f"rows: {', '.join(part['rows_built'].unique())}",
            f"cones: {', '.join(part['cone'].unique()) or 'none'}",
        ]
        yield f"<h2>{title}</h2><p>{escape('; '.join(methods).capitalize())}.</p>"
        yield _table(table.reset_index().rename(columns=_HEADINGS), "figures")
        if find_spec("matplotlib"):
            picture = b64encode(charts(problems, list(table.index))).decode()
            yield f'<img alt="{title}: profile and times" src="data:image/svg+xml;base64,{picture}">'
        else:
            yield "<p>For the charts, install matplotlib and run <code>droreg report</code>.</p>"

    if not (failures := runs[~runs["success"]]).empty:
        shown = ["outcome", "solver", "instance", "model", "norm", "rows_built", "cone", "message", "run"]
        failures = failures.sort_values(
            "outcome", key=lambda outcomes: ~outcomes.isin(_FLAGGED), kind="stable"
        )
        yield f"<h2>Failures</h2><details{' open' * (len(failures) <= 20)}>"
        yield f"<summary>{len(failures):,} runs</summary>{_table(failures[shown])}</details>"
    limits = {"time_limit": "Time limit, s", "memory_limit": "Memory limit, MiB", "threads": "Threads"}
    facts = {"machine": "Machine", "versions": "Software", **limits}
    yield "<h2>Machine</h2>" + _table(runs[list(facts)].drop_duplicates().rename(columns=facts))
    solvers = runs[["solver", "solver_version"]].drop_duplicates()
    yield _table(solvers.set_axis(["Solver", "Version"], axis="columns"))


def _table(table: pd.DataFrame, style: str | None = None) -> str:
    return table.to_html(
        index=False, border=0, classes=style, na_rep="", float_format=_figure, justify="left"
    )


def _figure(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"
