"""Keys name the constraints of a family. They are integer arrays with one entry, or one row, for each."""

from collections.abc import Hashable

import numpy as np

from droreg.aliases import Ints, Mask

# A constraint's index in the Pyomo component that lists it.
type Index = tuple[Hashable, ...]


def ranks(keys: Ints) -> Ints:
    """Number the distinct keys from 0, in sorted order. It is several times quicker than `np.unique`."""
    rows = keys.reshape(len(keys), -1) if len(keys) else keys.reshape(0, 1)
    order = np.lexsort(rows.T[::-1])
    rows = rows[order]
    numbers = np.zeros(len(keys), dtype=np.intp)
    numbers[order[1:]] = np.cumsum((rows[1:] != rows[:-1]).any(axis=1))
    return numbers


def distinct(keys: Ints) -> Ints:
    """Return each key once, in sorted order."""
    numbers = ranks(keys)
    found = np.empty((numbers.max(initial=-1) + 1, *keys.shape[1:]), dtype=np.intp)
    found[numbers] = keys
    return found


def is_among(keys: Ints, others: Ints) -> Mask:
    if not len(keys) or not len(others):
        return np.zeros(len(keys), dtype=bool)
    own, theirs = np.split(ranks(np.concatenate([keys, others])), [len(keys)])
    return np.isin(own, theirs)
