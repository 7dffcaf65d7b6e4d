"""A call-price curve with no arbitrage: convex in the strike, never negative, with a slope from −1 to 0."""

import numpy as np
import pandas as pd
import pyomo.environ as pyo
from scipy.special import ndtr

import droreg


def extend(model: pyo.ConcreteModel) -> None:
    # A bound on `value` would hold only at the points. A flat plane at 0 is under the curve at every strike.
    strike = model.predictors.first()
    worthless = model.point_at([10 * model.table[strike].max()])
    model.value[worthless].fix(0)
    model.slope[worthless, strike].fix(0)
    model.slope.setlb(-1)


def data() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Made-up quotes: Black and Scholes's prices at a spot of 100 and no interest, with noise."""
    strike, volatility = np.linspace(50, 160, 45), 0.2
    above = np.log(100 / strike) / volatility + volatility / 2
    price = 100 * ndtr(above) - strike * ndtr(above - volatility)
    noise = np.random.default_rng(0).normal(0, 1.5, len(strike))
    return pd.DataFrame({"strike": strike}), pd.DataFrame({"price": price + noise})


def example() -> droreg.Result:
    return droreg.fit("convex", *data(), radius=0.001, extend=extend)


if __name__ == "__main__":
    print(example())
