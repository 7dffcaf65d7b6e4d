"""The least entry in each row of a matrix product that is too large to hold."""

import math

import numpy as np

from droreg._util.blocks import map_blocks
from droreg.aliases import Floats, Ints

_TILE = 4096  # columns


def least_products(left: Floats, right: Floats, skipped: Ints | None = None) -> tuple[Ints, Floats]:
    """Return the column of each row's least entry of `left @ right`, and that entry.

    `skipped` lists places (row, column) to pass over. A row that has no other gets infinity.
    """
    places = np.zeros(len(left), dtype=np.intp)
    least = np.full(len(left), np.inf)
    width = math.ceil(right.shape[1] / math.ceil(right.shape[1] / _TILE))
    tiles = [
        np.ascontiguousarray(right[:, first : first + width]) for first in range(0, right.shape[1], width)
    ]
    # Sorted by tile and then by row, the skipped places of one product are a run.
    down, across = np.zeros((2, 0), dtype=np.intp) if skipped is None else skipped.T
    codes = np.sort((across // width * len(left) + down) * width + across % width)

    def search(rows: Ints) -> None:
        own = slice(rows[0], rows[-1] + 1)
        firsts = (np.arange(len(tiles)) * len(left) + rows[0]) * width
        runs = np.searchsorted(codes, [firsts, firsts + len(rows) * width]).T.tolist()
        found = np.empty((len(tiles), len(rows)), dtype=np.intp)
        entries = np.empty(found.shape)
        products = np.empty((len(rows), width), dtype=left.dtype)
        for at, (tile, (start, end)) in enumerate(zip(tiles, runs, strict=True)):
            if tile.shape[1] < width:
                products[:, tile.shape[1] :] = np.inf
            np.matmul(left[own], tile, out=products[:, : tile.shape[1]])
            products.put(codes[start:end] - firsts[at], np.inf)
            found[at] = products.argmin(axis=1)
            entries[at] = products[rows - rows[0], found[at]]
        best = entries.argmin(axis=0), rows - rows[0]
        places[own], least[own] = best[0] * width + found[best], entries[best]

    map_blocks(search, len(left), width)
    return places, least
