"""scikit-learn estimators: thin layers on `droreg.fit`."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from droreg import api
from droreg.aliases import Floats, Model
from droreg.errors import SolveError
from droreg.settings import LinearModel, OptionError, ShapedModel
from droreg.solving.status import Status


class _DRORegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    _model_parameter: str
    _models: tuple[str, ...]

    def _fit(
        self, X: api.Table, y: api.Table, sample_weight: ArrayLike | None, table: pd.DataFrame | None
    ) -> Any:
        options = {name: value for name, value in self.get_params(deep=False).items() if value is not None}
        model = options.pop(self._model_parameter, None)
        if model not in self._models:
            raise OptionError(
                self._model_parameter, f"must be one of {', '.join(self._models)}, not {model!r}."
            )
        X = _table(X)
        validate_data(self, X, y, skip_check_array=True)
        y = _table(y, ensure_2d=False)
        result = api.fit(model, X, y, weights=sample_weight, table=table, **options)
        if result.status is Status.TIME_LIMIT and result.fit is not None:
            warnings.warn(f"{result.status}: {result.message}", ConvergenceWarning, stacklevel=3)
        elif result.status is not Status.OPTIMAL:
            raise SolveError(result)
        self.result_, self.radius_ = result, result.radius
        self._has_flat_response = np.ndim(y) == 1
        return result.fit

    def predict(self, X: api.Table) -> Floats:
        """Predict. Columns are matched by name where both tables name them, and otherwise by position."""
        check_is_fitted(self, "result_")
        X = _table(X)
        if not (isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_")):
            validate_data(self, X, reset=False, skip_check_array=True)
            X = X.set_axis(range(X.shape[1]), axis="columns") if isinstance(X, pd.DataFrame) else X
        predictions = self.result_.predict(X)
        return predictions[:, 0] if self._has_flat_response else predictions


class DROLinearRegressor(_DRORegressor):
    """Wasserstein distributionally robust linear regression, of one response or several.

    `formulation` is "mlr", "decomp" or "exact". The other parameters are fields of `droreg.Settings`.
    After `fit` it has `coef_` (a row per response), `intercept_`, `radius_` and the whole `result_`.
    """

    _model_parameter, _models = "formulation", get_args(LinearModel)

    def __init__(
        self,
        formulation: str = "mlr",
        radius: float | str = "cv",
        norm: float | str = 2,
        scale: str = "standard",
        solver: str = "auto",
        cv: object = 5,
        extend: Callable[[Model], object] | None = None,
        *,
        intercept: bool = True,
        cost: Mapping[str, float] | None = None,
        rows: str = "generated",
        time_limit: float | None = None,
        tolerance: float = 1e-6,
        seed: int = 0,
    ) -> None:
        self.formulation = formulation
        self.radius = radius
        self.norm = norm
        self.scale = scale
        self.solver = solver
        self.cv = cv
        self.extend = extend
        self.intercept = intercept
        self.cost = cost
        self.rows = rows
        self.time_limit = time_limit
        self.tolerance = tolerance
        self.seed = seed

    def fit(
        self,
        X: api.Table,
        y: api.Table,
        sample_weight: ArrayLike | None = None,
        table: pd.DataFrame | None = None,
    ) -> Self:
        """Fit. `table` holds further columns for `extend` to read from `model.table`."""
        fit = self._fit(X, y, sample_weight, table)
        responses = 0 if self._has_flat_response else slice(None)
        self.coef_, self.intercept_ = fit.coef.T[responses], fit.intercept[responses]
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class DROConvexRegressor(_DRORegressor):
    """Wasserstein distributionally robust convex or concave regression.

    `shape` is "convex" or "concave". The other parameters are fields of `droreg.Settings`. After `fit` it
    has the distinct `points_`, the `values_` and `slopes_` there, `radius_` and the whole `result_`.
    """

    _model_parameter, _models = "shape", get_args(ShapedModel)

    def __init__(
        self,
        shape: str = "convex",
        radius: float | str = "cv",
        norm: float | str = 1,
        scale: str = "standard",
        solver: str = "auto",
        cv: object = 5,
        extend: Callable[[Model], object] | None = None,
        *,
        increasing: str | Sequence[str] = (),
        decreasing: str | Sequence[str] = (),
        slope: Mapping[str, tuple[float | None, float | None]] | None = None,
        max_slope: float | None = None,
        slopes: str = "canonical",
        cost: Mapping[str, float] | None = None,
        rows: str = "generated",
        time_limit: float | None = None,
        tolerance: float = 1e-6,
        seed: int = 0,
    ) -> None:
        self.shape = shape
        self.radius = radius
        self.norm = norm
        self.scale = scale
        self.solver = solver
        self.cv = cv
        self.extend = extend
        self.increasing = increasing
        self.decreasing = decreasing
        self.slope = slope
        self.max_slope = max_slope
        self.slopes = slopes
        self.cost = cost
        self.rows = rows
        self.time_limit = time_limit
        self.tolerance = tolerance
        self.seed = seed

    def fit(
        self,
        X: api.Table,
        y: api.Table,
        sample_weight: ArrayLike | None = None,
        table: pd.DataFrame | None = None,
    ) -> Self:
        """Fit. `table` holds further columns for `extend` to read from `model.table`."""
        if y is not None and np.ndim(_table(y, ensure_2d=False)) == 2:
            y = (
                y.iloc[:, 0]
                if isinstance(y, pd.DataFrame) and y.shape[1] == 1
                else column_or_1d(y, warn=True)
            )
        fit = self._fit(X, y, sample_weight, table)
        self.points_, self.values_, self.slopes_ = fit.points, fit.values, fit.slopes
        return self


def _table(data: Any, ensure_2d: bool = True) -> Any:
    """Keep a pandas object's names and labels. NaN is left for the checks that can name its cell."""
    if isinstance(data, pd.DataFrame) or (isinstance(data, pd.Series) and not ensure_2d):
        return data
    return check_array(data, ensure_2d=ensure_2d, ensure_all_finite=False)
