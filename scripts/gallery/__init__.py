"""Examples to copy, each with data to try it on. Those with an `extend(model)` suit `--extend` too."""
