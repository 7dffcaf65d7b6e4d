"""pyarrow is optional, and only Parquet needs it."""

import subprocess
import sys

PROGRAM = """
import sys
sys.modules["pyarrow"] = None

import datetime
from pathlib import Path
import polars as pl
import pytest
from drodata import DataError, Dataset, read_table

Path("data.csv").write_text("side,x,y\\nn,10,3\\ns,21,5\\ns,34,9\\nTotal,65,17\\n")
assert read_table("data.csv")["side"].tolist() == ["n", "s", "s"]

days = [datetime.date(1900, 1, day) for day in (1, 2, 3)]
size = pl.Series(["small", "large", "small"], dtype=pl.Enum(["small", "large"]))
table = pl.DataFrame({"size": size, "side": ["s", "n", "n"], "day": days, "y": [1, 2, None]})
data = Dataset.from_table(table, "y", ["size", "side", "day"], drop_missing=True)
assert data.predictors == ("size=small", "size=large", "side=n", "side=s", "day")
assert data.X.to_numpy().tolist() == [[1, 0, 0, 1, 2], [0, 1, 1, 0, 3]]

table.write_parquet("data.parquet")
with pytest.raises(DataError, match=r'pip install "droreg\\[parquet\\]"'):
    read_table("data.parquet")
"""


def test_text_and_polars_are_read_and_parquet_says_what_to_install(tmp_path):
    run = subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
