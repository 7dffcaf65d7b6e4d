"""Benchmark firms against a 0.9 quantile frontier with constant returns to scale. Writes frontier.png."""

import numpy as np
import pandas as pd

import droreg

INPUTS = ["labour", "capital"]


def firms(count: int = 100) -> pd.DataFrame:
    """Invented firms. Each makes a share, its `true_efficiency`, of a Cobb-Douglas frontier."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(10, 100, (count, 2)), [f"firm {n}" for n in range(count)], INPUTS)
    table["true_efficiency"] = np.exp(-np.abs(rng.normal(0, 0.3, count)))
    table["output"] = table["labour"] ** 0.7 * table["capital"] ** 0.3 * table["true_efficiency"]
    return table


def frontier(table: pd.DataFrame) -> droreg.Result:
    return droreg.fit(
        "concave",
        table[INPUTS],
        table["output"],
        radius=0.001,
        quantile=0.9,
        increasing=True,
        returns="constant",
    )


if __name__ == "__main__":
    table = firms()
    result = frontier(table)
    scores = droreg.by_row(result, table)[["efficiency"]].join(table["true_efficiency"])
    print("The least efficient firms", scores.nsmallest(5, "efficiency").round(3), sep="\n")
    droreg.plot(result, table[INPUTS], table["output"], kinds=["shape", "fitted"], path="frontier.png")
