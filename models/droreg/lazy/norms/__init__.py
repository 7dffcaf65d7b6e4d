"""Bounds on ℓp norms, and their forms: tangent cuts, a polyhedral lifting, or a true cone."""
