"""Tell dates by their spelling or type, and count them in days."""

import datetime
import re
import warnings
from collections.abc import Sequence
from typing import Any

import pandas as pd

from drodata.columns import CellError, DataError, find_column

# Spreadsheets count from this day, so a date and the number that a spreadsheet keeps for it agree.
EPOCH = pd.Timestamp("1899-12-30")
_EARLY_DAYS = 10_000  # Until 1927
_LATEST_DAY = 150_000  # In 2310
_YEARS = (1800, 2200)

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DATE_OR_TIME = re.compile(
    rf"\d{{1,4}}([-/.])\d\d?\1(?:\d{{4}}|\d\d?)(?:[ T,].*)?|\d\d?:\d\d\b.*"
    r"|(?:19|20)\d\d(?:[-/ ]?(?:Q\d|[MW]\d\d?)|[-/]\d\d)|Q\d[-/ ](?:19|20)\d\d"
    rf"|\d\d?/\d{{4}}|(?:\w+,? )?(?:\d\d?[-/. ]*)?{_MONTH}[-/ ,]+\d.*|\d+[-/. ]+{_MONTH}",
    re.IGNORECASE,
)
_COMPACT = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:\d{4}|\d{6})?")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})(.*)")
_MONTH_AND_YEAR = re.compile(r"(\d\d?)/(\d{4})")
_HAS_YEAR = re.compile(rf"(?<!\d)[12]\d{{3}}(?!\d)|^\d\d?[-/ ]{_MONTH}[-/ ]\d\d$", re.IGNORECASE)


def is_date(cell: object) -> bool:
    """Whether a cell is a date or a time, or is spelt as one."""
    if isinstance(cell, str):
        return bool(_DATE_OR_TIME.fullmatch(cell))
    return isinstance(cell, datetime.date | datetime.time | datetime.timedelta | pd.Period)


def is_year(number: float) -> bool:
    return number % 1 == 0 and _YEARS[0] <= number <= _YEARS[1]


def is_compact_date(number: float) -> bool:
    """Whether a number is a date with its digits run together, as 20210315 is."""
    return 1e7 < number < 1e14 and number % 1 == 0 and bool(_COMPACT.fullmatch(str(int(number))))


def with_days(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Return the table with the dates in these columns counted in days."""
    found = [find_column(name, table.columns) for name in names]
    return table.assign(**{name: days(table[name]) for name in found}) if found else table


def days(column: pd.Series[Any]) -> pd.Series[float]:
    """Count the days since `EPOCH`, or the length of a duration. Other numbers are days already."""
    if column.dtype.kind == "m":
        return pd.to_timedelta(column) / pd.Timedelta(days=1)
    if column.dtype.kind == "M":
        return (pd.to_datetime(column, utc=True).dt.tz_localize(None) - EPOCH) / pd.Timedelta(days=1)
    cells = column.dropna().drop_duplicates()
    _refuse_other_counts(cells)
    is_day_first = _is_day_first(cells)
    counts = {}
    for row, cell in cells.items():
        try:
            counts[cell] = _days(cell, is_day_first)
        except ValueError, TypeError:
            raise CellError(
                f"Column {column.name!r}, row {row}: {str(cell)!r} is not a date with a year of four digits, "
                "such as 2021-03-15."
            ) from None
    return column.map(counts).astype(float)


def _refuse_other_counts(cells: pd.Series[Any]) -> None:
    """Refuse numbers that stand for dates in another way than days do, such as 2021, 202103 or seconds."""
    counts = {row: cell for row, cell in cells.items() if isinstance(cell, int | float)}
    early = {row: count for row, count in counts.items() if count < _EARLY_DAYS}
    # Days from about 1905 look like years, but then they come with other early days.
    years = early if all(map(is_year, early.values())) else {}
    late = {row: count for row, count in counts.items() if count > _LATEST_DAY and not is_compact_date(count)}
    if unlikely := years | late:
        row, count = next(iter(unlikely.items()))
        raise CellError(
            f"Column {cells.name!r}, row {row}: {count:.15g} is not a date, and is unlikely to count the "
            f"days since {EPOCH.date()}. Write it as a date, such as 2021-03-15."
        )


def _is_day_first(cells: pd.Series[Any]) -> bool:
    """Whether 01/02/2021 is in February. Only a day past the 12th in the same column can tell."""
    pairs = {cell: (int(parts[1]), int(parts[2])) for cell in cells if (parts := _YEAR_LAST.match(str(cell)))}
    if any(max(pair) > 12 for pair in pairs.values()):
        return any(first > 12 for first, _ in pairs.values())
    for row, cell in cells.items():
        if len(set(pairs.get(cell, ()))) > 1:
            raise DataError(
                f"Column {cells.name!r}, row {row}: {cell!r} is ambiguous, since the day or the month may "
                "come first. Write the dates with the year first, as in 2021-03-15."
            )
    return True


def _days(cell: Any, is_day_first: bool) -> float:
    if isinstance(cell, int | float):
        if not is_compact_date(cell):
            return cell
        cell = str(int(cell))
    if isinstance(cell, datetime.timedelta):
        return cell / datetime.timedelta(days=1)
    if isinstance(cell, str):
        cell = _year_first(cell.strip(), is_day_first)
    with warnings.catch_warnings(action="ignore"):  # pandas warns of spellings that it parses slowly.
        moment = cell.start_time if isinstance(cell, pd.Period) else pd.Timestamp(cell)
    return (moment.tz_convert(None) - EPOCH if moment.tzinfo else moment - EPOCH) / pd.Timedelta(days=1)


def _year_first(cell: str, is_day_first: bool) -> str:
    if parts := _YEAR_LAST.fullmatch(cell):
        day, month = (parts[1], parts[2]) if is_day_first else (parts[2], parts[1])
        return f"{datetime.date(int(parts[3]), int(month), int(day))}{parts[4]}"
    if parts := _MONTH_AND_YEAR.fullmatch(cell):
        return f"{parts[2]}-{parts[1]}-01"
    if not (_COMPACT.fullmatch(cell) or (is_date(cell) and _HAS_YEAR.search(cell))):
        raise ValueError(cell)
    return re.sub(r"^(\d{4})M", r"\1-", cell)
