"""A study's problems as MPS files with their optima, for other benchmarks."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from droreg import api
from droreg.errors import InputError
from droreg.exporting import write
from droreg.files import write_atomically
from droreg.spreadsheets import as_csv
from droreg.studies.conduct import radius_of
from droreg.studies.grid import Problem


def write_instances(problems: list[Problem], runs: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """Write `instances/`, and return its `optima.csv`. An optimum is there if a run verified it."""
    (target := folder / "instances").mkdir(exist_ok=True)
    optima, rows = runs[runs["success"]].groupby("problem")["objective"].min(), []
    for problem in problems:
        radius = radius_of(problem, folder)
        name = re.sub(r"[^\w-]+", "_", f"{problem.instance[:60]}-{problem.model}-{problem.key[:8]}") + ".mps"
        options: dict[str, Any] = problem.options | {"radius": radius}
        try:
            write(api.build(problem.model, problem.data, **options), target / name)
            written = {"file": name, "note": ""}
        except InputError as error:
            written = {"file": "", "note": str(error)}
        rows.append(written | problem.description | {"radius": radius, "optimum": optima.get(problem.key)})
    table = pd.DataFrame(rows)
    table = table[[*table.columns.drop("note"), "note"]]
    write_atomically(target / "optima.csv", as_csv(table, index=False))
    return table
