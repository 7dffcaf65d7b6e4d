"""Parity: every group has the same mean residual, in each fold and in the final fit.

The column that names the groups is not a predictor, so the fit can be used without knowing it.
"""

import numpy as np
import pandas as pd
import pyomo.environ as pyo

import droreg
from drodata import Dataset

GROUP = "region"


def extend(model: pyo.ConcreteModel) -> None:
    members = model.table.groupby(GROUP).groups
    model.mean_residual = pyo.Var(model.responses)
    model.parity = pyo.Constraint(
        list(members),
        model.responses,
        rule=lambda m, g, y: (
            sum(m.residual(row, y) for row in members[g]) / len(members[g]) == m.mean_residual[y]
        ),
    )


def data() -> pd.DataFrame:
    """Made-up wages. The north has more schooling, and a premium that no predictor explains."""
    rng = np.random.default_rng(0)
    north = np.arange(120) % 2
    schooling, experience = rng.normal(11 + 3 * north, 2), rng.uniform(0, 30, len(north))
    wage = 5 + schooling + 0.3 * experience + 3 * north + rng.standard_t(3, len(north))
    region = np.where(north, "north", "south")
    return pd.DataFrame({"schooling": schooling, "experience": experience, GROUP: region, "wage": wage})


def example() -> droreg.Result:
    wages = Dataset.from_table(data(), ["wage"], ["schooling", "experience"])
    return droreg.fit("mlr", wages, radius="cv", extend=extend)


if __name__ == "__main__":
    print(example())
