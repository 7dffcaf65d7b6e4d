"""An interior-point method for LPs whose variables fall into many small blocks and some that link them."""
