"""From a solver's point to a fit, with the residuals and the penalty recomputed from the data."""
