"""Shadow prices of emissions, with their ranges and an interval for their mean. Writes shadow_prices.png.

A plant's shadow price is the output that it would give up for one tonne less: the fit's slope in emissions.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import droreg

PRICES = ["slope_low[emissions]", "slope[emissions]", "slope_high[emissions]"]


def plants(count: int = 80) -> pd.DataFrame:
    """Invented plants, whose `true_price` falls as they emit more. Age is a control."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"emissions": rng.uniform(5, 50, count), "age": rng.uniform(0, 30, count)})
    table["output"] = 40 * np.sqrt(table["emissions"]) - table["age"] + rng.normal(0, 4, count)
    return table.assign(true_price=20 / np.sqrt(table["emissions"]))


def prices(table: pd.DataFrame, draws: int = 199) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return each plant's price and its range, and the intervals."""
    X, y = table[["emissions", "age"]], table["output"]
    result = droreg.fit("concave", X, y, radius=0.01, loss="squared", linear="age", increasing=True)
    return droreg.by_row(result, X)[PRICES], droreg.bootstrap(result, X, y, draws=draws)


def draw(table: pd.DataFrame, found: pd.DataFrame) -> Figure:
    figure = Figure(layout="constrained")
    axes = figure.add_subplot(xlabel="Emissions", ylabel="Shadow price")
    low, price, high = found.to_numpy().T
    axes.errorbar(table["emissions"], price, [price - low, high - price], fmt=".", label="fit, and its range")
    axes.plot(table.set_index("emissions")["true_price"].sort_index(), label="truth")
    axes.legend()
    return figure


if __name__ == "__main__":
    table = plants()
    found, intervals = prices(table)
    print(found.head().round(2), intervals.attrs["note"], intervals.round(2), sep="\n")
    draw(table, found).savefig("shadow_prices.png")
