"""A cost frontier with multiplicative error: cost = f(outputs) × exp(ε), where f is convex and increasing.

Least squares on the logarithms is not convex in f, so Ipopt solves it, to a local optimum.
"""

import numpy as np
import pandas as pd
import pyomo.environ as pyo

import droreg


def extend(model: pyo.ConcreteModel) -> None:
    cost = model.table[model.responses.first()]
    model.slope.setlb(0)
    model.value.setlb(cost.min() / 100)  # A logarithm needs a positive argument.
    errors = [np.log(cost[row]) - pyo.log(model.value[model.point_of[row]]) for row in cost.index]
    model.loss.expr = sum(error**2 for error in errors) / len(errors)


def data(size: int = 60) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Made-up electricity distributors. Their costs scatter by about 15%, whatever their size."""
    rng = np.random.default_rng(0)
    scale = rng.lognormal(0, 0.8, size)
    energy, length = (mean * scale * rng.lognormal(0, 0.4, size) for mean in (400, 3000))
    cost = (500 + np.hypot(9 * energy, 1.2 * length)) * rng.lognormal(0, 0.15, size)
    return pd.DataFrame({"energy": energy, "length": length}), pd.DataFrame({"cost": cost})


def example() -> droreg.Result:
    return droreg.fit("convex", *data(), radius=0.001, extend=extend)


if __name__ == "__main__":
    print(example())
