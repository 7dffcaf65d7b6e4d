"""The terms that a fit is a sum of. Each states itself in Pyomo, and is recovered as plain numbers."""
