"""Solve a linear Pyomo model that has lazy families, and verify the answer. No regression here."""
