"""Files that keep their columns' names and types: Parquet and Stata."""

import io
import re
import struct

import pandas as pd
from pandas.api.types import infer_dtype

from drodata.columns import DataError, listed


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
        table, by_code = _read_stata(content)
    except (ValueError, OSError, KeyError, IndexError, struct.error) as error:
        raise DataError(f"this Stata file cannot be read ({' '.join(str(error).split())}).") from error
    for name in table.drop(columns=by_code).select_dtypes("category"):
        if infer_dtype(table[name].cat.categories) != "string":
            table[name] = table[name].astype(object).infer_objects()
    table = table.mask(table.isin([""]))  # This is Stata's missing text.
    table.index = pd.RangeIndex(1, len(table) + 1)
    note = f"Read as codes, since several of those share a label: {listed(by_code)}."
    table.attrs = {"notes": (note,) if by_code else ()}
    return table


def _read_stata(content: bytes) -> tuple[pd.DataFrame, list[str]]:
    """pandas refuses a whole file for one column whose labels repeat. Return such columns' names too."""
    codes = pd.read_stata(io.BytesIO(content), convert_categoricals=False)
    by_code: list[str] = []
    while others := [name for name in codes.columns if name not in by_code]:
        try:
            labelled = pd.read_stata(io.BytesIO(content), columns=others)
        except ValueError as error:
            if not (repeats := re.search(r"labels for column (\S+) are not unique", str(error))):
                raise
            by_code.append(repeats[1])
        else:
            codes[others] = labelled
            break
    return codes.astype(dict.fromkeys(by_code, "category")), by_code
