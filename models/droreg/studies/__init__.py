"""Solver comparisons: a study file becomes a grid of runs, each in its own process, and then a report."""
