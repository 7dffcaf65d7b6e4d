"""The regression models: their equations in Pyomo, and what each knows of its own fit. No solver code."""
