"""Responses that add up: the predicted spending on food and on everything else sums to the income."""

import pandas as pd
import pyomo.environ as pyo

import drodata
import droreg

TOTAL = "income"


def extend(model: pyo.ConcreteModel) -> None:
    model.shares = pyo.Constraint(model.predictors, rule=lambda m, x: sum(m.coef[x, :]) == int(x == TOTAL))
    model.nothing_over = pyo.Constraint(expr=sum(model.intercept.values()) == 0)


def data() -> tuple[pd.DataFrame, pd.DataFrame]:
    engel = drodata.example("engel")
    return engel.X, engel.Y.assign(other=engel.X[TOTAL] - engel.Y["foodexp"])


def example() -> droreg.Result:
    return droreg.fit("mlr", *data(), radius=0.1, extend=extend)


if __name__ == "__main__":
    print(example())
