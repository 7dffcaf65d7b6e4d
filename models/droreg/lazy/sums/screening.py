"""Screening: which terms of a long sum of absolute values get rows of their own."""

import numpy as np

from droreg import thresholds
from droreg._util.blocks import blocks
from droreg.aliases import Floats, Ints
from droreg.lazy.batch import Refiner, Sink
from droreg.lazy.matrices import dense
from droreg.lazy.scaling import Scaling
from droreg.lazy.sums.partition import Partition
from droreg.lazy.sums.terms import DesignTerms

_KEPT_PER_COLUMN = 6  # terms that get a row of their own at first


class Screen(Refiner):
    """Gives a row to each term that is near zero at an estimate, and groups the others by their sign."""

    def __init__(
        self, sums: DesignTerms, partitions: list[Partition], scaling: Scaling, sink: Sink, estimate: Floats
    ) -> None:
        self._sums = sums
        self._partitions = partitions
        self._scaling = scaling
        self._sink = sink
        self._root_leverages = _root_leverages(sums)
        for partition, terms in zip(partitions, sums.terms(estimate), strict=True):
            self._split(partition, terms)

    def refine(self, values: Floats, tolerance: float) -> int:
        """Split the groups whose terms differ in sign. Return how many sums that changed."""
        changed = 0
        residuals = self._sums.terms(self._scaling.to_model(values))
        for partition, terms in zip(self._partitions, residuals, strict=True):
            if 2 * np.minimum(*_signed_sums(partition, terms)).sum() > tolerance * partition.size:
                self._split(partition, terms)
                changed += 1
        return changed

    def _split(self, partition: Partition, residuals: Floats) -> None:
        terms, parts = _refinement(partition, residuals, self._root_leverages, kept_count(self._sums))
        self._sink.add(partition.split(terms, parts, self._sink.width))


def is_worth_screening(sums: DesignTerms) -> bool:
    """A sparse design is not, since a group's row would be dense."""
    length, width = sums.design.shape
    return (
        isinstance(sums.design, np.ndarray)
        and is_tall(length, width)
        and length * len(sums) > thresholds.SCREENING_MIN_RESIDUALS
    )


def is_tall(length: int, width: int) -> bool:
    return length > thresholds.SCREENING_MIN_ROWS_PER_COLUMN * width


def kept_count(sums: DesignTerms) -> int:
    length, width = sums.design.shape
    return int(_KEPT_PER_COLUMN * width + np.sqrt(length) / 4)


def gram(design: Floats, weights: Floats) -> Floats:
    """Return A' diag(weights) A, without a copy of A."""
    total = np.zeros((design.shape[1],) * 2)
    for rows in blocks(len(design), design.shape[1]):
        part = design[rows[0] : rows[-1] + 1]
        total += (part.T * weights[rows]) @ part
    return total


def with_unit_diagonal(products: Floats) -> tuple[Floats, Floats]:
    """Return a Gram matrix as if its columns had length 1, and their lengths."""
    sizes = np.sqrt(np.where(products.diagonal() > 0, products.diagonal(), 1.0))
    return products / np.outer(sizes, sizes), sizes


def whole_gram(sums: DesignTerms) -> Floats:
    if "gram" not in sums.cache:
        sums.cache["gram"] = gram(dense(sums.design), sums.weights)
    return sums.cache["gram"]


def _root_leverages(sums: DesignTerms) -> Floats:
    """Return how far each term moves for a typical change of the variables: the root of its leverage."""
    if "root_leverages" in sums.cache:
        return sums.cache["root_leverages"]
    design = dense(sums.design)
    products, sizes = with_unit_diagonal(whole_gram(sums))
    inverse = np.linalg.pinv(products, 1e-10, hermitian=True) / np.outer(sizes, sizes)
    parts = (design[rows[0] : rows[-1] + 1] for rows in blocks(len(design), design.shape[1]))
    squares = np.concatenate([np.einsum("ji,ji->i", inverse @ part.T, part.T) for part in parts])
    return sums.cache.setdefault("root_leverages", np.sqrt(np.maximum(squares, np.finfo(np.float64).tiny)))


def _refinement(
    partition: Partition, residuals: Floats, root_leverages: Floats, count: int
) -> tuple[Ints, Ints]:
    """Return terms and their new parts, after which each group has one sign.

    About `count` terms near zero get a part each. So do those of the rarer sign in a group, if they are few.
    """
    group_of = partition.group_of
    above, below = _signed_sums(partition, residuals)
    is_alone = (np.bincount(group_of) == 1)[group_of]
    has_rarer_sign = np.where((above < below)[group_of], residuals > 0, residuals < 0)
    distances = np.where(is_alone, np.inf, np.abs(residuals) / root_leverages)
    budget = max(count, int(is_alone.sum()))
    if (n_rarer := int(has_rarer_sign.sum())) <= budget:
        distances[has_rarer_sign] = 0
        budget = n_rarer + count // (2 if is_alone.any() else 1)
    is_kept = np.zeros(len(residuals), dtype=bool)
    is_kept[np.argpartition(distances, min(budget, len(distances) - 1))[:budget]] = True
    is_kept &= ~is_alone

    terms = np.flatnonzero((np.bincount(group_of, is_kept | has_rarer_sign) > 0)[group_of])
    codes = 2 * group_of[terms] + has_rarer_sign[terms]
    is_kept = is_kept[terms]
    is_used = np.bincount(codes[~is_kept], minlength=codes.max(initial=0) + 1) > 0
    return terms, np.where(is_kept, is_used.sum() + np.cumsum(is_kept), np.cumsum(is_used)[codes]) - 1


def _signed_sums(partition: Partition, residuals: Floats) -> tuple[Floats, Floats]:
    """Return the weighted sums of each group's positive and negative terms."""
    weighted = partition.weights * residuals
    above, below = (np.bincount(partition.group_of, np.maximum(sign * weighted, 0)) for sign in (1, -1))
    return above.astype(np.float64), below.astype(np.float64)
