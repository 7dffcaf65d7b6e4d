"""Data for regression: checked datasets, file reading, real examples and synthetic generators."""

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
