"""One benchmark in each module. `scripts/benchmark.py` runs them."""
