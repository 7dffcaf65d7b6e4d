"""Three responses of twenty men, beside least squares. Each man is predicted from a fit to the others.

One of them is far heavier than the rest, and another jumps far more. Both pull least squares towards them.
"""

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict

import drodata
from droreg import DROLinearRegressor


def held_out_errors() -> pd.DataFrame:
    """Return mean absolute errors. The radius is cross-validated afresh without the man who is held out."""
    data = drodata.example("linnerud")
    methods = {"least squares": LinearRegression(), "droreg": DROLinearRegressor(cv=3)}
    errors = {
        name: np.abs(data.Y - cross_val_predict(method, data.X, data.Y, cv=LeaveOneOut())).mean()
        for name, method in methods.items()
    }
    return pd.DataFrame(errors).T


if __name__ == "__main__":
    print(held_out_errors().round(2).to_string())
