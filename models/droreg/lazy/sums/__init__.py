"""Bounds on long sums of absolute values, and how most of their terms are grouped."""
