"""The rows that a model is built on: sorted, with equal rows merged, so that their order cannot matter."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from drodata import Dataset
from droreg._util.labels import counted
from droreg.aliases import Floats, Ints, Mask
from droreg.errors import InputError
from droreg.formulations.predictors import lexical_keys, positions, predictor_matrix
from droreg.lazy.matrices import AnyMatrix, dense
from droreg.options.settings import ModelOptions

type Table = pd.DataFrame | ArrayLike


@dataclass(frozen=True, eq=False)
class Sample:
    """`matrix`, `Y` and `weights` have one entry per *observation*, a distinct row. The weights sum to 1.

    `matrix` has the predictors, and may be sparse. `X` has the same as an array.

    `data` keeps the original rows that have weight, and `observation_of` maps them to observations.
    A *point* is a distinct value of the `point_predictors`, which are those of a term that is pointwise.
    `outliers` has the rows that the screen left out, or is None if it did not run. In a bootstrap's draw,
    `weights_before_draw` are those of the fit itself. If it `is_log`, `Y` has the responses' logarithms.
    """

    data: Dataset
    matrix: AnyMatrix
    Y: Floats
    weights: Floats
    observation_of: Ints
    point_predictors: tuple[str, ...] = ()
    is_log: bool = False
    outliers: Dataset | None = None
    weights_before_draw: Floats | None = None

    @classmethod
    def of(
        cls,
        data: Dataset,
        point_predictors: tuple[str, ...] = (),
        is_sparse: bool | None = False,
        is_log: bool = False,
    ) -> Self:
        """With `is_sparse` None, the data decides."""
        data = data if data.weights.all() else data.take(data.weights > 0)
        X = predictor_matrix(data.X, is_sparse)
        Y = _logarithms(data) if is_log else data.Y.to_numpy()
        first = np.argsort(~np.isin(data.predictors, point_predictors), kind="stable")
        keys = (X[:, at] for at in first) if isinstance(X, np.ndarray) else lexical_keys(X[:, first])
        order, is_first = _sorted_rows(chain(keys, Y.T), data.weights)
        observation_of = np.empty(len(order), dtype=np.intp)
        observation_of[order] = numbers = np.cumsum(is_first) - 1
        weights = np.bincount(numbers, data.weights[order])
        distinct = order[is_first]
        matrix = _taken(X, distinct) if isinstance(X, np.ndarray) else X[distinct]
        return cls(
            data,
            matrix,
            _taken(Y, distinct),
            weights / weights.sum(),
            observation_of,
            point_predictors,
            is_log,
        )

    def of_rows(self, data: Dataset) -> Self:
        """Return a sample of the same kind, of other rows."""
        return self.of(data, self.point_predictors, not isinstance(self.matrix, np.ndarray), self.is_log)

    def weights_from(self, row_weights: Floats) -> Floats:
        """Return the `weights` that the observations would have if the rows of `data` had these."""
        order = np.argsort(row_weights)  # so that the order of the rows cannot change how a sum is rounded
        weights = np.bincount(self.observation_of[order], row_weights[order])
        return np.asarray(weights / weights.sum())

    @cached_property
    def X(self) -> Floats:
        return dense(self.matrix)

    def columns(self, predictors: Sequence[str]) -> AnyMatrix:
        """Return some columns of `matrix`."""
        if predictors == self.data.predictors:
            return self.matrix
        return self.X[:, positions(self.data.predictors, predictors)]

    @property
    def point_columns(self) -> Floats:
        return dense(self.columns(self.point_predictors))

    @cached_property
    def point_numbers(self) -> Ints:
        """Number each observation's point, from 0."""
        X = self.point_columns
        return np.cumsum(np.append(False, (X[1:] != X[:-1]).any(axis=1)))

    def first_of_each_X(self) -> Ints:
        """Return one observation for each distinct row of X."""
        return np.flatnonzero(np.append(True, (self.X[1:] != self.X[:-1]).any(axis=1)))

    @property
    def n_points(self) -> int:
        return int(self.point_numbers[-1]) + 1

    @property
    def outlier_labels(self) -> list[Hashable]:
        return self.outliers.table.index.tolist() if self.outliers else []

    def independent_units(self) -> Ints:
        """Number each row's group, or else the row itself, in a way that the rows' order does not affect."""
        if self.data.groups is not None:
            return pd.factorize(self.data.groups, sort=True)[0]
        return np.argsort(np.lexsort((self.data.weights, self.observation_of)))

    def observation_at(self, row: Hashable) -> int:
        """Return the observation of the row with this label."""
        return int(self.observation_of[self.data.table.index.get_loc(row)])

    def observed(self, observation: int, response: str) -> float:
        return float(self.Y.item(observation, self.data.responses.index(response)))

    def __len__(self) -> int:
        return len(self.weights)


def as_dataset(
    X: Table | Dataset,
    Y: Table | None,
    weights: str | ArrayLike | None,
    table: pd.DataFrame | None = None,
    groups: str | ArrayLike | None = None,
) -> Dataset:
    """Take the data as the public functions do: a `Dataset` alone, or its parts."""
    if isinstance(X, Dataset):
        if not (Y is None and weights is None and table is None and groups is None):
            raise InputError("A Dataset holds its own Y, weights, table and groups. Give it alone.")
        return X
    if Y is None:
        raise InputError("Y is missing. Give X and Y, or a drodata.Dataset.")
    return Dataset.from_arrays(X, Y, weights=weights, table=table, groups=groups)


def with_linear(predictors: Sequence[str], linear: str | Sequence[str]) -> list[str]:
    """Return the predictors that were chosen among a file's columns, and then those that are `linear`."""
    return [*predictors, *ModelOptions.checked({"linear": linear}).linear]


def _logarithms(data: Dataset) -> Floats:
    [name] = data.responses
    y = data.Y[name]
    if len(faulty := y[y <= 0]):
        raise InputError(
            f"A multiplicative error needs a positive response, and {name!r} is {faulty.iloc[0]:g} in row "
            f"{faulty.index[0]}. Leave out the {counted(len(faulty), 'such row')}, or fit an additive error."
        )
    return np.asarray(np.log(data.Y.to_numpy()))


def _taken(X: Floats, rows: Ints) -> Floats:
    """Return some rows, with each column contiguous."""
    return np.take(X.T, rows, axis=1, mode="clip").T


def _sorted_rows(columns: Iterable[Floats], weights: Floats) -> tuple[Ints, Mask]:
    """Return the rows' lexical order, and mark each that differs from the one before it.

    Only rows that tie so far are sorted by the next column. Weight comes last, to fix the order of its sums.
    """
    order = np.arange(len(weights))
    is_first = np.arange(len(weights)) == 0
    for column in chain(columns, [None]):
        tied = np.flatnonzero(~(is_first & np.append(is_first[1:], True)))
        if not len(tied):
            break
        keys = (weights if column is None else column)[order[tied]]
        runs = np.cumsum(is_first[tied])
        within = np.argsort(keys)
        if runs[-1] > 1:
            within = within[np.argsort(runs[within], kind="stable")]
        order[tied] = order[tied[within]]
        if column is not None:
            is_first[tied[1:]] |= keys[within[1:]] != keys[within[:-1]]
    return order, is_first
