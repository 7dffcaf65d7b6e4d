"""The models, in Pyomo. No solver code."""
