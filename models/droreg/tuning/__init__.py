"""The choice of radius: a given number, the rule of thumb, or cross-validation."""
