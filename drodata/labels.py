"""What the label of a row hints at. The row's values have the last word."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_SUMS = (
    "totals?|totale[ns]?|totaal|totalt|totais|totaux|sum|summe|summa|suma|soma|somme|somma|gesamt|insgesamt"
    "|razem|ogółem|celkem|yhteensä|összesen|toplam|i alt|итого|всего|σύνολο|合計|合计|总计|小計|小计|합계"
)
_OTHERS = (
    "all|overall|average|avg|mean|median|mittelwert|durchschnitt|moyenne|médiane|promedio|média|mediana"
    "|gemiddelde|średnia|среднее|平均"
)
_SUM = rf"(?:grand |sub-?|sous-|zwischen|gesamt)?(?:{_SUMS})"
_STARTS_OR_ENDS = re.compile(rf"(?is)\W*(?:{_SUM}|{_OTHERS})\b.*|.*\b(?:{_SUM}|{_OTHERS})\W*")
_ENDS_WITH_SUM = re.compile(rf"(?is).*\b{_SUM}\W*(?:\(.*\))?")


def summary_labels(column: pd.Series[Any]) -> dict[str, NDArray[np.intp]]:
    """Return the positions of each label that starts or ends with a word for a summary."""
    texts = column.astype("string[pyarrow]").reset_index(drop=True)
    # This search is quick, and leaves few labels for the slow one.
    likely = texts[texts.str.contains(f"{_SUMS}|{_OTHERS}", case=False, na=False)]
    places = likely.groupby(likely, sort=False).indices
    return {
        str(label): likely.index.to_numpy()[at]
        for label, at in places.items()
        if _STARTS_OR_ENDS.fullmatch(str(label))
    }


def says_total(label: str) -> bool:
    """Whether a label is like "Total" or "North total", and not like "Total Foods" or "average"."""
    return bool(_ENDS_WITH_SUM.fullmatch(label))


def is_unlike(label: Any, others: pd.Series[Any]) -> bool:
    """Whether a label is new where the others all repeat, or lacks the shape that they share."""
    if others.duplicated(keep=False).all() and not others.isin([label]).any():
        return True
    shapes = set(map(_shape, others))
    return _shape(label) not in shapes and (len(shapes) == 1 or pd.isna(label))


def _shape(label: Any) -> str:
    """Return what labels of one series share: "Farm 7" and "Farm 12" both give "Aa 0"."""
    if not isinstance(label, str):
        return "" if pd.isna(label) else "0"
    for pattern, sign in ((r"[^\W\dA-Z]+", "a"), ("[A-Z]+", "A"), (r"\d+", "0")):
        label = re.sub(pattern, sign, label)
    return str(label)
