"""Plain rows of a long sheet, as SpreadsheetML. Column by column, this is several times quicker than cell by cell."""

import re
from collections.abc import Callable, Sequence
from xml.sax.saxutils import escape

from xlsxwriter.format import Format
from xlsxwriter.utility import xl_col_to_name

from bridgeseg.report.columns import Cell

StyleOf = Callable[[Cell], Format]  # A column's format, given a cell's value.

_MOST_LETTERS = 32_767  # Of a cell.
# What XML cannot hold is written as _xHHHH_, and so is the underscore of a text that looks like such a code.
_TO_ENCODE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9a-fA-F]{4}_)")


def rows_xml(first_row: int, left: int, columns: Sequence[tuple[Sequence[Cell], StyleOf]]) -> str:
    """Return the <row> elements of some columns' cells. Rows and columns count from 0."""
    numbers = [str(first_row + 1 + place) for place in range(len(columns[0][0]))]
    starts, ends = [f'<row r="{number}">' for number in numbers], ["</row>"] * len(numbers)
    cells = (_cells_xml(xl_col_to_name(place), numbers, *column) for place, column in enumerate(columns, left))
    return "".join(map("".join, zip(starts, *cells, ends, strict=True)))


def _cells_xml(letters: str, numbers: list[str], values: Sequence[Cell], style_of: StyleOf) -> list[str]:
    rests = {value: _after_reference(value, style_of) for value in set(values) if value is not None}
    return [
        "" if value is None else f'<c r="{letters}{number}{rests[value]}'
        for number, value in zip(numbers, values, strict=True)
    ]


def _after_reference(value: str | float, style_of: StyleOf) -> str:
    style = style_of(value)._get_xf_index()
    if not isinstance(value, str):
        return f'" s="{style}"><v>{value}</v></c>'
    text = escape(_TO_ENCODE.sub(lambda found: f"_x{ord(found[0]):04X}_", value[:_MOST_LETTERS]))
    return f'" s="{style}" t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>'
