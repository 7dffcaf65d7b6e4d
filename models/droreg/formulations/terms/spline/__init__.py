"""A continuous, piecewise linear curve of one predictor, which is a term of an additive fit."""
