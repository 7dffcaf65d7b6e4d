"""Chen and Paschalidis's multivariate linear models."""
