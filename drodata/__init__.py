"""Data for regression: checked datasets, file reading, real examples and synthetic generators.

A file becomes a `Dataset` in these steps:

1. `reading` unpacks and decodes it. Parquet and Stata are tables already, and skip to step 6.
2. `grids` splits text, or a sheet of a workbook, into cells.
3. `header` finds the row of names.
4. `parsing` reads the numbers, and settles their decimal marks.
5. `tables` keeps the rows that are data, and `summaries` finds the totals and means among them.
6. `dataset` gives the columns their `roles`, and turns `categories` and `dates` into numbers.

All steps share `options`, `cells` for what one cell holds, and `columns` for names and errors.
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
