"""The cells of a CSV or XLSX file, as spreadsheets save them and people type them."""

import csv
import io
import re
import unicodedata
import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from bridgeseg.errors import InputError
from bridgeseg.files import read_text

MAX_BYTES = 50_000_000
MAX_ROWS = 500_000
MAX_COLUMNS = 200
WORKBOOKS = (".xlsx", ".xlsm")

Cell = str | float
Lines = Iterator[tuple[int, list[Cell]]]  # Each row with its number from 1.


def readings(path: Path) -> Iterator[Lines]:
    """Yield each way to read the file as rows: a workbook's sheets, or a text's possible separators."""
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: a table may hold at most {MAX_BYTES // 10**6} MB.")
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path}: save the table as XLSX or CSV.")
    if path.suffix.lower() in WORKBOOKS:
        yield from _sheets(path)
    else:
        text = read_text(path)
        for separator in ",;\t|":
            yield _text_rows(path, text, separator)


def _text_rows(path: Path, text: str, separator: str) -> Lines:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise InputError(f"{path}, row {reader.line_num}: {error}. Check its quotation marks.") from None


def _sheets(path: Path) -> list[Lines]:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:  # It warns of styles that it drops.
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = []
            for sheet in sorted(book.worksheets, key=lambda sheet: sheet.sheet_state != "visible"):
                sheet.reset_dimensions()  # Some programs state the wrong size.
                rows = islice(sheet.iter_rows(values_only=True), MAX_ROWS + 1)
                sheets.append([[_cell(value) for value in row[:MAX_COLUMNS]] for row in rows])
    except Exception as error:  # A damaged archive fails in any of its zip, XML and style readers.
        raise InputError(f"{path}: not a readable XLSX file ({error}).") from None
    return [enumerate(rows, 1) for rows in sheets]


def _cell(value: object) -> Cell:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value)
    return "" if value is None else str(value).strip()


def text_of(cell: Cell) -> str:
    return cell if isinstance(cell, str) else f"{cell:.15g}"


def number_of(cell: Cell, unit: str) -> float:
    """Read a number with a decimal point or comma, and perhaps its unit. Raises InputError where it is in doubt."""
    if not isinstance(cell, str):
        return cell
    text = "".join(unicodedata.normalize("NFKC", cell).split()).lstrip("'").lower().removesuffix(unit)
    if re.fullmatch(r"\+?[1-9]\d{0,2},\d{3}", text):
        raise InputError(f"{cell!r} could be {text.replace(',', '.')} or {text.replace(',', '')}. Write one of those.")
    if not re.fullmatch(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", text):
        raise InputError(f"{cell!r} is not a number of {unit}.")
    return float(text.replace(",", "."))
