"""Many small problems of one shape, solved together, so that they share the cost of each call to NumPy."""
