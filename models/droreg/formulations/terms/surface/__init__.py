"""A convex or concave term: a surface over several predictors, or a curve over one."""
