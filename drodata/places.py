"""Columns by their place in a file: `column 1`, `column 2`, and so on.

A column with no name is called by its place. One whose name repeats is called by both, as `Bid (column 2)`,
so that it is not taken for another column in a file of new rows.
"""

import json
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import pandas as pd

_ATTRIBUTE = "places"
_UNNAMED = "unnamed"
_NO_NAME = re.compile(r"\s*|Unnamed: \d+(\.\d+)?")  # The second is how pandas fills a gap.


def place_name(place: int) -> str:
    return f"column {place}"


def told_apart(names: Sequence[str], places: Sequence[int]) -> list[str]:
    """Return the names, with its place added to each that repeats."""
    counts = Counter(names)
    return [
        _with_place(*pair) if counts[pair[0]] > 1 else pair[0] for pair in zip(names, places, strict=True)
    ]


def note_places(table: pd.DataFrame, places: Sequence[int], unnamed: Sequence[str]) -> None:
    """Keep with a table where its columns were in its file, and which of them had no name there."""
    # As strings, since pandas copies the attributes deeply each time that a column is taken.
    table.attrs[_ATTRIBUTE] = json.dumps([table.columns.tolist(), list(places)])
    table.attrs[_UNNAMED] = json.dumps(list(unnamed))


def names_by_place(table: pd.DataFrame) -> dict[str, str]:
    """Return the name of each column by that of its place, unless another column is really called that."""
    names, places = _names_and_places(table)
    taken = {name.casefold() for name in names}
    by_place = zip(map(place_name, places), told_apart(names, places), strict=True)
    return {place: name for place, name in by_place if place not in taken}


def named(choice: str, by_place: Mapping[str, str]) -> str:
    """Return the name of a column that may have been chosen by its place."""
    return by_place.get(" ".join(choice.split()).casefold(), choice)


def with_places_in_names(table: pd.DataFrame, wanted: Collection[str]) -> pd.DataFrame:
    """Rename each column that is `wanted` by its name and place, and the others of that name."""
    if not (wanted := {name for name in wanted if "(column " in name}):
        return table
    pairs = list(zip(*_names_and_places(table), strict=True))
    chosen = {name for name, place in pairs if _with_place(name, place) in wanted}
    names = [_with_place(name, place) if name in chosen else name for name, place in pairs]
    return table.set_axis(names, axis="columns")


def unnamed_columns(table: pd.DataFrame) -> list[str]:
    """Return the columns that have no name, if any other has one."""
    in_file = set(json.loads(table.attrs.get(_UNNAMED, "[]")))
    found = [name for name in table.columns.tolist() if name in in_file or _NO_NAME.fullmatch(name)]
    return found if len(found) < table.shape[1] else []


def _names_and_places(table: pd.DataFrame) -> tuple[list[str], Sequence[int]]:
    """Once columns have been dropped or moved, their places are those in the table."""
    names = list(map(str, table.columns.tolist()))
    in_file, places = json.loads(table.attrs.get(_ATTRIBUTE, "[null, null]"))
    return names, places if in_file == names else range(1, len(names) + 1)


def _with_place(name: str, place: int) -> str:
    return f"{name} ({place_name(place)})"
