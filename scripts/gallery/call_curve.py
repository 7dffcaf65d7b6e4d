"""An arbitrage-free curve of call prices from noisy quotes, beside a smoothing spline that is not.

Prices must fall in the strike, by at most the discount factor, and be convex in it: a butterfly, which is
long two strikes and twice short the one between, never pays less than nothing and so cannot cost less.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.interpolate import make_smoothing_spline
from scipy.stats import norm

import droreg
from droreg.aliases import Model

Floats = NDArray[np.float64]
SPOT, RATE, VOLATILITY = 100.0, 0.02, 0.15  # One year to expiry.
DISCOUNT = float(np.exp(-RATE))
STRIKES = np.linspace(60, 160, 81)


def black_scholes(strikes: Floats) -> Floats:
    upper = (np.log(SPOT / strikes) + RATE) / VOLATILITY + VOLATILITY / 2
    return np.asarray(SPOT * norm.cdf(upper) - DISCOUNT * strikes * norm.cdf(upper - VOLATILITY))


def quotes() -> pd.DataFrame:
    """Model prices with heavy-tailed noise, as stale quotes have."""
    noise = 0.15 * np.random.default_rng(0).standard_t(3, len(STRIKES))
    return pd.DataFrame({"strike": STRIKES, "price": black_scholes(STRIKES) + noise})


def never_negative(model: Model) -> None:
    """The curve is the largest of its planes, so one that is flat at 0 holds it up at every strike."""
    worthless = model.point_at([10 * STRIKES.max()])
    model.value[worthless].fix(0)
    model.slope[worthless, "strike"].fix(0)


def cheapest_butterfly(prices: Floats) -> float:
    return float(np.diff(prices, 2).min())


def compare() -> pd.DataFrame:
    table = quotes()
    result = droreg.fit(
        "convex", table[["strike"]], table[["price"]], slope={"strike": (-DISCOUNT, 0)}, extend=never_negative
    )
    curves = {
        "quotes": table["price"].to_numpy(),
        "smoothing spline": np.asarray(make_smoothing_spline(STRIKES, table["price"].to_numpy())(STRIKES)),
        "droreg": result.predict(STRIKES).ravel(),
    }
    figures = {
        name: (cheapest_butterfly(prices), np.abs(prices - black_scholes(STRIKES)).mean())
        for name, prices in curves.items()
    }
    return pd.DataFrame(figures, ["cheapest butterfly", "mean error"]).T


if __name__ == "__main__":
    print((compare().round(4) + 0.0).to_string())
