"""Data for regression: checked datasets, file reading, real examples and synthetic generators.

A file becomes a `Dataset` in these steps. `reading` runs the first two, `tables` the next three, and
`dataset` the last.

1. Bytes and text: `files`.
2. A grid of cells (`grids`): `delimited` or `workbooks`. Parquet and Stata are tables already: `typed`.
3. The header: `top_rows` finds it, and `header` names the columns.
4. Numbers: `parsing`, with the decimal marks from `marks`.
5. The rows that are data: `footnotes`, `second_tables` and `summaries`, with `labels` and `coincidence`.
6. The columns' roles: `kinds`, `roles`, `categories` and `dates`.

All steps share `options`, `columns` and `places` for names and errors, and `cells` and `notation` for
what a cell holds.
"""

from drodata.bundled import EXAMPLES, example
from drodata.columns import DataError, find_column, numeric_columns
from drodata.dataset import Dataset
from drodata.reading import read_table
from drodata.synthetic import ConvexExperiment, LinearExperiment, convex_experiment, linear_experiment

__all__ = [
    "EXAMPLES",
    "ConvexExperiment",
    "DataError",
    "Dataset",
    "LinearExperiment",
    "convex_experiment",
    "example",
    "find_column",
    "linear_experiment",
    "numeric_columns",
    "read_table",
]
