"""Which terms of a long sum of absolute values get rows of their own."""

import numpy as np

from droreg.aliases import Floats, Ints
from droreg.blocks import blocks
from droreg.lazy.batches import Deviations
from droreg.lazy.forms.partition import Partition
from droreg.solving.relaxation import Relaxation, Source
from droreg.solving.scaling import Scaling

# In multiples of the design's width: how many terms are kept at first, and how few are not worth screening.
_KEPT = 6
_FEWEST = 25
_FEWEST_IN_ALL = 600


class Screen:
    """Keeps some sums in a relaxation. With no pilot, or with few terms, every term has its own row."""

    def __init__(
        self,
        sums: Deviations,
        sources: list[Source],
        scaling: Scaling,
        relaxation: Relaxation,
        pilot: Floats | None,
    ) -> None:
        self._sums, self.sources, self._relaxation = sums, sources, relaxation
        self.partitions = [
            Partition(sums, r, scaling.unit, scaling.origin, is_shifted=True) for r in range(len(sums))
        ]
        self._reaches = _reaches(sums) if pilot is not None and is_worth_screening(sums) else None
        if pilot is None or self._reaches is None:
            every = np.arange(len(sums.weights))
            for number in range(len(sums)):
                self._split(number, every, every, is_root=True)
            return
        for number, residuals in enumerate(sums.residuals(pilot)):
            terms, parts = _refinement(self.partitions[number], residuals, self._reaches, kept_count(sums))
            self._split(number, terms, parts, is_root=True)

    def refine(self, values: Floats, tolerance: float) -> int:
        """Split the groups whose signs differ at the model's `values`. Return how many sums that changed."""
        if self._reaches is None:
            return 0
        changed = 0
        for number, residuals in enumerate(self._sums.residuals(values)):
            partition = self.partitions[number]
            if 2 * np.minimum(*_masses(partition, residuals)).sum() > tolerance * partition.size:
                self._split(number, *_refinement(partition, residuals, self._reaches, kept_count(self._sums)))
                changed += 1
        return changed

    def _split(self, number: int, terms: Ints, parts: Ints, is_root: bool = False) -> None:
        partition, relaxation = self.partitions[number], self._relaxation
        split = partition.split(terms, parts, relaxation.problem.width)
        shifts = np.zeros(len(split.rows))
        shifts[-1] = is_root / partition.size
        relaxation.add_columns(split.lower)
        relaxation.add_rows(split.rows, [self.sources[number]] * len(shifts), shifts, removable=False)


def is_worth_screening(sums: Deviations) -> bool:
    length, width = sums.design.shape
    return bool(length > _FEWEST * width and length * len(sums) > _FEWEST_IN_ALL)


def kept_count(sums: Deviations) -> int:
    length, width = sums.design.shape
    return int(_KEPT * width + np.sqrt(length) / 4)


def gram(design: Floats, weights: Floats) -> Floats:
    """Return A' diag(weights) A, without a copy of A."""
    total = np.zeros((design.shape[1],) * 2)
    for rows in blocks(len(design), design.shape[1]):
        part = design[rows[0] : rows[-1] + 1]
        total += (part.T * weights[rows]) @ part
    return total


def whole_gram(sums: Deviations) -> Floats:
    if "gram" not in sums.known:
        sums.known["gram"] = gram(sums.design, sums.weights)
    return sums.known["gram"]


def _reaches(sums: Deviations) -> Floats:
    """Return how far each term moves for an ordinary change of the variables: its leverage's root."""
    if "reaches" in sums.known:
        return sums.known["reaches"]
    design, products = sums.design, whole_gram(sums)
    sizes = np.sqrt(np.where(products.diagonal() > 0, products.diagonal(), 1.0))
    inverse = np.linalg.pinv(products / np.outer(sizes, sizes), 1e-10, hermitian=True) / np.outer(
        sizes, sizes
    )
    parts = (design[rows[0] : rows[-1] + 1] for rows in blocks(len(design), design.shape[1]))
    squares = np.concatenate([np.einsum("ji,ji->i", inverse @ part.T, part.T) for part in parts])
    return sums.known.setdefault("reaches", np.sqrt(np.maximum(squares, np.finfo(np.float64).tiny)))


def _refinement(partition: Partition, residuals: Floats, reach: Floats, count: int) -> tuple[Ints, Ints]:
    """Return terms and their new parts, after which each group has one sign.

    About `count` terms near zero get a part each. So do those of the rarer sign in a group, if they are few.
    """
    group_of = partition.group_of
    above, below = _masses(partition, residuals)
    is_alone = (np.bincount(group_of) == 1)[group_of]
    is_odd = np.where((above < below)[group_of], residuals > 0, residuals < 0)
    distances = np.where(is_alone, np.inf, np.abs(residuals) / reach)
    budget = max(count, int(is_alone.sum()))
    if (odd := int(is_odd.sum())) <= budget:
        distances[is_odd], budget = 0, odd + count // (2 if is_alone.any() else 1)
    is_kept = np.zeros(len(residuals), dtype=bool)
    is_kept[np.argpartition(distances, min(budget, len(distances) - 1))[:budget]] = True
    is_kept &= ~is_alone

    terms = np.flatnonzero((np.bincount(group_of, is_kept | is_odd) > 0)[group_of])
    codes, is_kept = 2 * group_of[terms] + is_odd[terms], is_kept[terms]
    is_used = np.bincount(codes[~is_kept], minlength=codes.max(initial=0) + 1) > 0
    return terms, np.where(is_kept, is_used.sum() + np.cumsum(is_kept), np.cumsum(is_used)[codes]) - 1


def _masses(partition: Partition, residuals: Floats) -> tuple[Floats, Floats]:
    """Return the weighted sums of each group's positive and negative terms."""
    weighted = partition.weights * residuals
    above, below = (np.bincount(partition.group_of, np.maximum(sign * weighted, 0)) for sign in (1, -1))
    return above.astype(np.float64), below.astype(np.float64)
