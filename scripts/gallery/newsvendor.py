"""How much to stock, given the day's features. Writes newsvendor.png.

If a unit too few costs b and a unit too many costs h, the best order is the b / (b + h) quantile of demand.
"""

import numpy as np
import pandas as pd

import droreg

SHORTAGE_COST = 4.0
SURPLUS_COST = 1.0
FEATURES = ["temperature", "day"]


def days(count: int, seed: int) -> pd.DataFrame:
    """Invented demand, which is higher and less certain when it is warm."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"temperature": rng.uniform(5, 35, count)})
    table["day"] = rng.choice(["weekday", "weekend"], count, p=[5 / 7, 2 / 7])
    mean = 50 + 4 * table["temperature"] + 30 * (table["day"] == "weekend")
    return table.assign(demand=mean + table["temperature"] * rng.standard_normal(count))


def policies(past: pd.DataFrame) -> dict[str, droreg.Result]:
    X, y = past[FEATURES], past["demand"]
    return {
        "order the quantile": droreg.fit(
            "mlr", X, y, quantile=SHORTAGE_COST / (SHORTAGE_COST + SURPLUS_COST)
        ),
        "order the mean": droreg.fit("mlr", X, y, loss="squared"),
    }


def daily_cost(policy: droreg.Result, future: pd.DataFrame) -> float:
    short = future["demand"].to_numpy() - policy.predict(future).ravel()
    return float(np.maximum(SHORTAGE_COST * short, -SURPLUS_COST * short).mean())


if __name__ == "__main__":
    past = days(150, seed=0)
    fitted = policies(past)
    for name, policy in fitted.items():
        print(f"{name}: {daily_cost(policy, days(10_000, seed=1)):.1f} a day")
    chosen = fitted["order the quantile"]
    droreg.plot(chosen, past[FEATURES], past["demand"], kinds=["fitted", "path"], path="newsvendor.png")
