"""Labels as JSON can hold them."""

from collections.abc import Hashable, Iterable
from numbers import Integral


def plain_labels(labels: Iterable[Hashable]) -> tuple[int | str, ...]:
    return tuple(int(label) if isinstance(label, Integral) else str(label) for label in labels)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
