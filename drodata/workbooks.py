"""One sheet of a workbook as delimited text, so that titles and footnotes are found as in any other file."""

import csv
import io

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from drodata.columns import DataError, find_column, listed
from drodata.notation import is_ambiguous


def sheet_text(content: bytes, sheet: str | int | None) -> tuple[str, list[str]]:
    """Return a sheet, by name or by number from 1, and notes.

    The default is the first shown that has cells.
    """
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        shown = [meta.name for meta in book.sheets_metadata if meta.visible == SheetVisibleEnum.Visible]
        names = [_chosen(str(sheet), book.sheet_names)] if sheet is not None else shown
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        filled = [found for found in sheets if found.height]
        rows = filled[0].to_python(skip_empty_area=False) if filled else []
    except CalamineError as error:
        raise DataError(f"this is not a workbook that can be read ({error}).") from error
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows([map(_text, row) for row in rows])
    if len(filled) < 2:
        return text.getvalue(), []
    others = listed([found.name for found in filled[1:]])
    return text.getvalue(), [f"Read the sheet {filled[0].name!r}. Choose {others} with --sheet."]


def _chosen(sheet: str, names: list[str]) -> str:
    if sheet not in names and sheet.isdigit() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    return find_column(sheet, names, among="sheets")


def _text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    text = repr(cell).removesuffix(".0")
    return text + "0" if text[-4:-3] == "." and is_ambiguous(text) else text  # 1.2340 cannot be a thousand.
