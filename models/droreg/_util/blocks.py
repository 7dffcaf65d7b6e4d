"""Work on a large array in pieces that fit the processor's cache."""

from collections.abc import Iterator

import numpy as np

from droreg.aliases import Ints

_BLOCK_ENTRIES = 2**17


def blocks(count: int, width: int) -> Iterator[Ints]:
    """Split range(count) into blocks small enough to be given `width` numbers each."""
    step = max(_BLOCK_ENTRIES // max(width, 1), 1)
    return (np.arange(start, min(start + step, count)) for start in range(0, count, step))
