"""The one table reader: finds the header of a CSV or XLSX file, and gives the cells of the wanted columns."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from bridgeseg.errors import InputError
from bridgeseg.media.cells import MAX_ROWS, UNCALCULATED, WORKBOOKS, Cell, Lines, readings, text_of

EMPTY = ("", "-", "\N{EN DASH}", "\N{EM DASH}", "n/a", "na", "#n/a", "nan", "none", "null")
HEADER_WITHIN_ROWS = 50
_UNDECODED = "\N{REPLACEMENT CHARACTER}"

Columns = list[str | None]  # What each heading stands for; None for one that is not used.


@dataclass(frozen=True, slots=True)
class TableEntry:
    """One row below the header."""

    number: int  # As a spreadsheet counts rows.
    cells: dict[str, Cell]  # By column, without the empty ones.
    ended: bool  # False for a last line with no line end, which may have been cut off.


def plain_heading(heading: str) -> str:
    """Drop case, spaces and punctuation, so that `Distance (m)` is `distance_m`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading).lower())


def read_columns(
    path: Path, columns_of: Callable[[list[str]], Columns | None], wanted: str
) -> tuple[list[TableEntry], list[str]]:
    """Return the rows below the header, and the headings that are not used. Titles above the header are passed over.

    `columns_of` names the columns of a row that is the header, and gives None for any other. `wanted` describes
    that header for the error.
    """
    for lines in readings(path):
        for number, cells, _ in islice(lines, HEADER_WITHIN_ROWS):
            headings = [text_of(cell) for cell in cells]
            try:
                columns = columns_of(headings)
            except InputError as error:
                raise InputError(f"{path}, row {number}: {error}") from None
            if columns is None:
                continue
            for column in filter(None, columns):
                if columns.count(column) > 1:
                    raise InputError(f"{path}, row {number}: two columns give the {column}.")
            unused = [heading for heading, column in zip(headings, columns, strict=True) if heading and not column]
            return list(_entries(path, headings, columns, lines)), unused
    raise InputError(f"{path}: no header row with {wanted}.")


def _entries(path: Path, headings: list[str], columns: Columns, lines: Lines) -> Iterator[TableEntry]:
    is_text = path.suffix.lower() not in WORKBOOKS
    header = dict(zip(columns, headings, strict=True))
    for number, cells, ended in lines:
        if number > MAX_ROWS:
            raise InputError(f"{path}: a table may have at most {MAX_ROWS:,} rows.")
        used = zip(columns, cells, strict=False)
        values = {column: cell for column, cell in used if column and text_of(cell).lower() not in EMPTY}
        is_comment = text_of(cells[0] if cells else "").startswith("# ")
        if is_comment or all(_repeats(header[column], cell) for column, cell in values.items()):
            continue
        if UNCALCULATED in values.values():
            raise InputError(f"{path}, row {number}: a formula has no value yet. Open the workbook and save it.")
        if is_text and (fault := _fault_of(values, cells[len(columns) :])):
            raise InputError(f"{path}, row {number}: {fault}")
        yield TableEntry(number, values, ended)


def _repeats(heading: str, cell: Cell) -> bool:
    """Tell whether a cell is its heading again, or the unit at the heading's end."""
    if not isinstance(cell, str) or cell[0].isdigit():
        return False
    words, ending = (
        [word for word in re.findall(r"[^\W_]+", text.lower()) if word != "per"] for text in (heading, cell)
    )
    return words[-len(ending) :] == ending


def _fault_of(values: dict[str, Cell], beyond_header: list[Cell]) -> str | None:
    """Say why a line of text cannot be trusted."""
    if any(beyond_header):
        return "it has more cells than the header. Put quotes round a value with a comma."
    for text in map(text_of, values.values()):
        if "\n" in text and re.search(r"[,;\t|]", text.partition("\n")[2]):
            return "a cell holds further rows. Is a quotation mark not closed?"
        if _UNDECODED in text:
            return f'{text!r} is not UTF-8 text. Save the table as "CSV UTF-8" or as XLSX.'
    return None
