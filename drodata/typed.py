"""Files that keep their columns' names and types: Parquet and Stata."""

import io
import struct

import pandas as pd
from pandas.api.types import infer_dtype

from drodata.columns import DataError


def read_parquet(content: bytes) -> pd.DataFrame:
    try:
        table = pd.read_parquet(io.BytesIO(content))
    except (ValueError, OSError) as error:
        raise DataError(f"this Parquet file cannot be read ({error}).") from error
    is_counter = isinstance(table.index, pd.RangeIndex) and table.index.name is None
    table.attrs = {"notes": () if is_counter else ("The saved index labels the rows, and is not a column.",)}
    return table


def read_stata(content: bytes) -> pd.DataFrame:
    """Labelled values are categories. Where only some numbers have a label, those are bad cells."""
    try:
        table = pd.read_stata(io.BytesIO(content))
    except (ValueError, OSError, KeyError, IndexError, struct.error) as error:
        raise DataError(f"this Stata file cannot be read ({' '.join(str(error).split())}).") from error
    for name in table.select_dtypes("category"):
        if infer_dtype(table[name].cat.categories) != "string":
            table[name] = table[name].astype(object).infer_objects()
    table = table.mask(table.isin([""]))  # This is Stata's missing text.
    table.index = pd.RangeIndex(1, len(table) + 1)
    table.attrs = {"notes": ()}
    return table
