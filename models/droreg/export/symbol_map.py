"""The side file of an export: what its names and numbers stand for, and how the model was built."""

import os
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from droreg.errors import InputError
from droreg.results.reading import Reading


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class MappedColumn(_Frozen):
    """The model's `component[index]`, in `unit`, is `factor` times column `number` of the file."""

    component: str
    index: tuple[int | str, ...]
    number: int
    factor: float
    unit: str | None


class SymbolMap(_Frozen):
    """The model's objective is `objective_sign` times the file's, which is always minimised.

    `labels` holds the original of each label that had to be changed to make a legal name. `outliers` has
    the labels of the rows that were left out as such.
    """

    format: Literal["droreg-export"] = "droreg-export"
    version: Literal[1] = 1
    kind: Literal["whole problem", "relaxation"]
    model: str
    cone: str | None
    objective_sign: int
    n_rows: int
    n_columns: int
    n_nonzeros: int
    radius: float | None = None
    settings: dict[str, Any] = {}
    data: Reading | None = None
    scale: dict[str, float] = {}
    outliers: tuple[int | str, ...] = ()
    edited: tuple[str, ...] = ()
    constraints: tuple[str, ...]
    labels: dict[str, str]
    variables: dict[str, MappedColumn]

    @classmethod
    def read(cls, export: str | os.PathLike[str]) -> Self:
        """Read the side file of the export at this path."""
        path = side_file_path(export)
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError as invalid:
            fault = invalid.errors()[0]
            where = ".".join(map(str, fault["loc"]))
            raise InputError(
                f"{path} is damaged, or is from a newer droreg. {where}: {fault['msg']}."
            ) from None

    def __repr__(self) -> str:
        return f"SymbolMap(kind={self.kind!r}, n_rows={self.n_rows}, n_columns={self.n_columns})"

    __str__ = __repr__


def side_file_path(export: str | os.PathLike[str]) -> Path:
    return Path(f"{os.fspath(export)}.json")
