"""scikit-learn estimators: thin layers on `droreg.fit`."""

import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import r2_score
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from drodata.categories import input_names
from drodata.columns import (
    as_pandas,
    has_names,
    matched_table,
    numeric_columns,
    relabelled,
    require_same_order,
)
from droreg import api
from droreg._util.status import LIMITS, SOLVED
from droreg.aliases import Floats, Model
from droreg.analysis.importances import input_importances
from droreg.errors import OptionError
from droreg.formulations.fits import LevelFits
from droreg.formulations.losses.table import losses_for
from droreg.formulations.sample import Table
from droreg.formulations.table import models_in
from droreg.outliers.screen import note_on
from droreg.results.result import SolveError


@dataclass(eq=False, repr=False, kw_only=True)
class _DRORegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    _model_parameter: ClassVar[str]
    _family: ClassVar[str]

    loss: str = "absolute"
    quantile: float | Sequence[float] | None = None
    expectile: float | Sequence[float] | None = None
    cost: Mapping[str, float] | None = None
    unknown_levels: str = "error"
    outliers: str = "auto"
    interval: float | None = None
    rows: str = "generated"
    time_limit: float | None = None
    tolerance: float = 1e-6
    seed: int = 0
    cv_loss: Callable[..., float] | None = None
    target: Table | None = None
    n_jobs: int = 1
    solver_options: Mapping[str, object] | None = None
    cone: str = "auto"
    threads: int | None = None
    tee: bool = False

    def fit(
        self,
        X: Table,
        y: Table,
        sample_weight: ArrayLike | None = None,
        table: pd.DataFrame | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Choose the radius if none was given, and fit.

        Args:
            X: The predictors, as a table, an array or a sparse matrix.
            y: The responses.
            sample_weight: A weight for each row.
            table: Further columns, which `extend` can read from `model.table`.
            groups: A group for each row. Cross-validation keeps a group together.

        Raises:
            SolveError: The solve found no optimum. A limit that left a valid fit only warns.
        """
        options = {name: value for name, value in self.get_params(deep=False).items() if value is not None}
        models = models_in(self._family)
        model = options.pop(self._model_parameter, None) if self._model_parameter else models[0]
        if model not in models:
            raise OptionError(self._model_parameter, f"must be one of {', '.join(models)}, not {model!r}.")
        require_same_order({"X": X, "y": y, "sample_weight": sample_weight, "table": table, "groups": groups})
        X = _table(X)
        validate_data(self, X, y, skip_check_array=True)
        y = self._responses(y)
        labels = getattr(X, "index", pd.RangeIndex(X.shape[0]))
        y, sample_weight, table, groups = (
            relabelled(each, labels) for each in (y, sample_weight, table, groups)
        )

        result = api.fit(model, X, y, weights=sample_weight, table=table, groups=groups, **options)
        if result.status in LIMITS and result.fit is not None:
            warnings.warn(f"{result.status}: {result.message}", ConvergenceWarning, stacklevel=2)
        elif result.status not in SOLVED:
            raise SolveError(result)
        if result.outliers:
            warnings.warn(note_on(result.outliers), UserWarning, stacklevel=2)
        self.result_ = result
        self.outliers_ = result.outliers
        self.radius_ = result.radius
        self.feature_importances_ = input_importances(result.required_fit, result.spreads)
        self._knows_names = has_names(X)
        self._has_flat_response = np.ndim(y) == 1
        if isinstance(result.fit, LevelFits):
            by_level = list(map(self._attributes, result.fit.fits))
            attributes = {name: np.array([each[name] for each in by_level]) for name in by_level[0]}
        else:
            attributes = self._attributes(result.fit)
        self.__dict__.update(attributes)  # `coef_` has no setter.
        return self

    @property
    def coef_(self) -> Floats:
        """scikit-learn's feature selectors take this to have an entry for each input column, if it exists.

        Where it does not have those, it is hidden from them, and they read `feature_importances_`.
        """
        if "coef_" not in vars(self):
            raise AttributeError("There is no coef_ before fit is called.")
        coef: Floats = vars(self)["coef_"]
        is_by_input = coef.ndim <= 2 and coef.shape[-1] == self.n_features_in_
        is_selector = sys._getframe(1).f_globals.get("__name__", "").startswith("sklearn.feature_selection")
        if is_selector and (self.result_.required_fit.categories or not is_by_input):
            raise AttributeError("coef_ has no entry for each input column. Use feature_importances_.")
        return coef

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def predict(self, X: Table) -> Floats:
        """Return the fit at each row, in the data's units.

        Args:
            X: Rows of predictors. Columns are matched by name where both tables name them, and otherwise by
                position.
        """
        X = self._new_rows(X)
        predictions = self.result_.predict(X)
        is_flat = self._has_flat_response and not isinstance(self.result_.fit, LevelFits)
        return predictions[:, 0] if is_flat else predictions

    def predict_interval(self, X: Table) -> tuple[Floats, Floats]:
        """Return the lower and the upper ends of the prediction interval, which needs `interval`.

        Args:
            X: Rows of predictors, as for `predict`.
        """
        X = self._new_rows(X)
        lower, upper = self.result_.predict_interval(X)
        return (lower[:, 0], upper[:, 0]) if self._has_flat_response else (lower, upper)

    def score(self, X: Table, y: Table, sample_weight: ArrayLike | None = None) -> float:
        """Return R², or under a `quantile` or an `expectile`, minus the model's own loss in scaled units.

        Args:
            X: Rows of predictors, as for `predict`.
            y: Their responses. Several are matched by name where they have the fit's names.
            sample_weight: A weight for each row.
        """
        require_same_order({"X": X, "y": y, "sample_weight": sample_weight})
        predictions = self.predict(X)
        responses = self.result_.required_fit.responses
        y = as_pandas(y)
        is_named = isinstance(y, pd.DataFrame) and set(map(str, y.columns)) == set(responses)
        observed = numeric_columns(y if is_named else np.asarray(y), responses)
        options = self.result_.options
        if not (options.quantile or options.expectile):
            return float(r2_score(observed, predictions, sample_weight=sample_weight))
        check_consistent_length(observed, predictions, sample_weight)
        weights = np.ones(len(observed)) if sample_weight is None else np.asarray(sample_weight, dtype=float)
        scales = [1 if options.is_multiplicative else self.result_.scales[name] for name in responses]
        observed, predictions = map(self.result_.required_fit.link, (observed, predictions))
        by_level = predictions.reshape(*observed.shape, -1)
        return -sum(
            loss.mean((observed - by_level[..., at]) / scales, weights / weights.sum())
            for at, loss in enumerate(losses_for(options))
        )

    def _new_rows(self, X: Table) -> Any:
        check_is_fitted(self, "result_")
        X = _table(X)
        fit = self.result_.required_fit
        inputs = input_names(fit.predictors, fit.categories)
        if isinstance(X, pd.DataFrame) and has_names(X):
            # Unnamed columns were known by their numbers, so other names say nothing of their order.
            if self._knows_names or set(range(len(inputs))) <= set(X.columns):
                return X
            validate_data(self, X, reset=False, skip_check_array=True)
            return X.set_axis(inputs, axis="columns")
        validate_data(self, X, reset=False, skip_check_array=True)
        return matched_table(X, inputs)

    def _responses(self, y: Any) -> Any:
        return _table(y, ensure_2d=False)

    def _attributes(self, fit: Any) -> dict[str, Floats]:
        """Return the fitted attributes. With a list of levels, each gains a first axis for them."""
        raise NotImplementedError


@dataclass(eq=False, repr=False)
class DROLinearRegressor(_DRORegressor):
    """Wasserstein distributionally robust linear regression, of one response or several.

    Args:
        formulation: `"mlr"`, `"decomp"` or `"exact"`.
        radius: The Wasserstein radius in scaled units, or `"cv"` to cross-validate it.
        norm: The p of the ℓp transport norm.
        scale: `"standard"` divides each column by its standard deviation, and `"none"` does not.
        solver: A solver's name, or `"auto"`.
        cv: The number of folds, `"time"`, `"clusters"`, or a scikit-learn splitter.
        extend: A function that edits each model that is built, or a Python file that defines one.
        **options: The other keyword arguments are the fields of `Settings` that have the same names.

    Attributes:
        coef_: The coefficients, with a row for each response if there are several. A category has one for
            each level.
        intercept_: The intercept of each response.
        feature_importances_: How far the fit moves for a typical change in each input column. A category
            counts as one column.
        outliers_: The labels of the rows that were left out as outliers. If there are any, `fit` warns.
        radius_: The radius that was used.
        result_: The whole `Result`.
    """

    _model_parameter = "formulation"
    _family = "linear"

    formulation: str = "mlr"
    radius: float | str = "cv"
    norm: float | str = 2
    scale: str = "standard"
    solver: str = "auto"
    cv: object = 5
    extend: Callable[[Model], object] | str | None = None
    _: KW_ONLY
    intercept: bool = True
    cost_matrix: pd.DataFrame | str | None = None

    def _attributes(self, fit: Any) -> dict[str, Floats]:
        responses = 0 if self._has_flat_response else slice(None)
        return {"coef_": fit.coef.T[responses], "intercept_": fit.intercept[responses]}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


@dataclass(eq=False, repr=False, kw_only=True)
class _ShapedRegressor(_DRORegressor):
    """One response, and slopes that vary."""

    linear: str | Sequence[str] = ()
    increasing: str | Sequence[str] | bool = ()
    decreasing: str | Sequence[str] | bool = ()
    slope: Mapping[str, tuple[float | None, float | None]] | None = None
    max_slope: float | None = None

    def subgradients(self, X: Table) -> Floats:
        """Return the slope in each predictor at each row: marginal products, or prices.

        Args:
            X: Rows of predictors, as for `predict`.
        """
        X = self._new_rows(X)
        return self.result_.subgradients(X)

    def _responses(self, y: Any) -> Any:
        y = super()._responses(y)
        if isinstance(y, pd.DataFrame):
            return y.squeeze("columns")
        return y if y.ndim == 1 else column_or_1d(y, warn=True)


@dataclass(eq=False, repr=False)
class DROConvexRegressor(_ShapedRegressor):
    """Wasserstein distributionally robust convex or concave regression.

    Args:
        shape: `"convex"` or `"concave"`.
        radius: The Wasserstein radius in scaled units, or `"cv"` to cross-validate it.
        norm: The p of the ℓp transport norm.
        scale: `"standard"` divides each column by its standard deviation, and `"none"` does not.
        solver: A solver's name, or `"auto"`.
        cv: The number of folds, `"time"`, `"clusters"`, or a scikit-learn splitter.
        extend: A function that edits each model that is built, or a Python file that defines one.
        **options: The other keyword arguments are the fields of `Settings` that have the same names.

    Attributes:
        points_: The distinct rows of the curved predictors.
        values_: The fit at each of those points.
        slopes_: Its slopes there.
        coef_: The coefficients of any predictors that enter linearly.
        feature_importances_: How far the fit moves for a typical change in each input column. A category
            counts as one column.
        outliers_: The labels of the rows that were left out as outliers. If there are any, `fit` warns.
        radius_: The radius that was used.
        result_: The whole `Result`.
    """

    _model_parameter = "shape"
    _family = "convex"

    shape: str = "convex"
    radius: float | str = "cv"
    norm: float | str = 1
    scale: str = "standard"
    solver: str = "auto"
    cv: object = 5
    extend: Callable[[Model], object] | str | None = None
    _: KW_ONLY
    slopes: str = "canonical"
    returns: str | None = None
    error: str = "additive"

    def _attributes(self, fit: Any) -> dict[str, Floats]:
        return {
            "points_": fit.points,
            "values_": fit.values,
            "slopes_": fit.slopes,
            "coef_": fit.coef.ravel(),
        }


@dataclass(eq=False, repr=False)
class DROAdditiveRegressor(_ShapedRegressor):
    """Wasserstein distributionally robust additive regression, with a shape for each predictor.

    Args:
        radius: The Wasserstein radius in scaled units, or `"cv"` to cross-validate it.
        norm: The p of the ℓp transport norm.
        scale: `"standard"` divides each column by its standard deviation, and `"none"` does not.
        solver: A solver's name, or `"auto"`.
        cv: The number of folds, `"time"`, `"clusters"`, or a scikit-learn splitter.
        extend: A function that edits each model that is built, or a Python file that defines one.
        **options: The other keyword arguments are the fields of `Settings` that have the same names.

    Attributes:
        curves_: The curve of each predictor, by name, with its `knots`, `values` and `slopes`.
        coef_: The coefficients of any predictors that enter linearly.
        intercept_: What the curves and those terms are added to.
        feature_importances_: How far the fit moves for a typical change in each input column. A category
            counts as one column.
        outliers_: The labels of the rows that were left out as outliers. If there are any, `fit` warns.
        radius_: The radius that was used.
        result_: The whole `Result`.
    """

    _model_parameter = ""
    _family = "additive"

    radius: float | str = "cv"
    norm: float | str = 1
    scale: str = "standard"
    solver: str = "auto"
    cv: object = 5
    extend: Callable[[Model], object] | str | None = None
    _: KW_ONLY
    convex: str | Sequence[str] | bool = ()
    concave: str | Sequence[str] | bool = ()
    segments: int = 20

    def _attributes(self, fit: Any) -> dict[str, Any]:
        return {"curves_": fit.curves, "coef_": fit.coef.ravel(), "intercept_": fit.intercept[0]}


def _table(data: Any, ensure_2d: bool = True) -> Any:
    """Keep a table's names and labels. NaN is left for the checks that can name its cell."""
    data = as_pandas(data)
    if isinstance(data, pd.DataFrame) or (isinstance(data, pd.Series) and not ensure_2d):
        return data
    return check_array(data, accept_sparse=ensure_2d, ensure_2d=ensure_2d, ensure_all_finite=False)
