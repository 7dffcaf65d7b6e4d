"""A study's problems as MPS files with their optima, for other benchmarks."""

import re
from pathlib import Path

import pandas as pd

from droreg._util.files import write_atomically
from droreg._util.spreadsheets import as_csv
from droreg.errors import InputError
from droreg.export.writing import write
from droreg.fitting.declaring import declare
from droreg.formulations.formulation import formulation_for
from droreg.studies.conduct import radius_of
from droreg.studies.grid import StudyProblem


def write_instances(problems: list[StudyProblem], runs: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """Write `instances/`, and return its `optima.csv`. An optimum is there if a run verified it."""
    (target := folder / "instances").mkdir(exist_ok=True)
    optima = runs[runs["success"]].groupby("problem")["objective"].min()
    rows = []
    for problem in problems:
        radius = radius_of(problem, folder)
        name = re.sub(r"[^\w-]+", "_", f"{problem.instance[:60]}-{problem.model}-{problem.key[:8]}") + ".mps"
        settings = problem.settings(radius=radius)
        try:
            sample = formulation_for(settings).checked_sample(problem.data)
            write(declare(sample, settings, radius), target / name)
            written = {"file": name, "note": ""}
        except InputError as error:
            written = {"file": "", "note": str(error)}
        rows.append(written | problem.description | {"radius": radius, "optimum": optima.get(problem.key)})
    table = pd.DataFrame(rows)
    table = table[[*table.columns.drop("note"), "note"]]
    write_atomically(target / "optima.csv", as_csv(table, index=False))
    return table
