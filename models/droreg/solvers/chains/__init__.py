"""A method for LPs that have a long chain of rows, nearly all of them tight, and many absolute values."""
