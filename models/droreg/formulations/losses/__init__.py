"""The losses. Each states itself in Pyomo, and measures residuals in NumPy."""
