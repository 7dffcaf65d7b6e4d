"""A model as an LP or MPS file, and the way back from another tool's solution."""
