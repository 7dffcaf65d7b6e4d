"""Blanchet, Glynn, Yan and Zhou's convex and concave regression."""
