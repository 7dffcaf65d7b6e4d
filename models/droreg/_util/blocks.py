"""Work on a large array in pieces that fit the processor's cache."""

from collections.abc import Callable, Iterator

import numpy as np

from droreg._util.threads import map_threads
from droreg.aliases import Ints

_BLOCK_ENTRIES = 2**17
_WORTH_THREADS = 4_000_000  # entries


def blocks(count: int, width: int) -> Iterator[Ints]:
    """Split range(count) into blocks small enough to be given `width` numbers each."""
    step = max(_BLOCK_ENTRIES // max(width, 1), 1)
    return (np.arange(start, min(start + step, count)) for start in range(0, count, step))


def map_blocks[Found](function: Callable[[Ints], Found], count: int, width: int) -> list[Found]:
    """Apply a function to each of those blocks, on several threads if there are many."""
    is_large = count * width >= _WORTH_THREADS
    # Larger blocks let the threads wait less for one another.
    return map_threads(function, blocks(count, width // 4 if is_large else width), is_large)
