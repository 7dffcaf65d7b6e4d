"""What a fit says beyond its predictions: bounds, the worst case, a stress curve and plots."""
