"""A workbook with its cell formats, and the ways in which its sheets are filled. Users' text is never a formula."""

import io
import math
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.format import Format
from xlsxwriter.worksheet import Worksheet

from bridgeseg.files import write_atomic
from bridgeseg.report.columns import DARK_STATES, STATE_COLOURS, Cell, Column, cells_of
from bridgeseg.report.pictures import jpeg
from bridgeseg.report.summary import Summary
from bridgeseg.report.tables import Table
from bridgeseg.report.units import Unit
from bridgeseg.report.xlsx_rows import rows_xml

THUMBNAIL_PX = (160, 120)
_THUMBNAIL = (128, 96)  # As it is shown.
_BATCH = 1000
_NARROWEST, _WIDEST = 11, 60  # Of a column, in letters.
_RULED_ROWS = 2000  # Further down, an empty cell is not worth its border.
_LINE_POINTS, _TALLEST_POINTS = 15, 409
_FRONT_WIDTHS = (24, *[13] * 9)


@contextmanager
def open_book(path: Path, summary: Summary) -> Iterator["Book"]:
    """Yield a book that keeps its rows in scratch files, and save it. A full disk is an ordinary OSError."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        workbook = Workbook(packed := io.BytesIO(), {"constant_memory": True, "tmpdir": scratch})
        try:
            yield Book(workbook, summary)
            workbook.close()
        except FileCreateError as error:
            raise error.args[0] from None
        finally:
            for sheet in workbook.worksheets():  # Or each would fail again, aloud, when it is collected.
                for file in filter(None, (sheet.fh, sheet.row_data_fh)):
                    with suppress(OSError):
                        file.close()
    write_atomic(path, packed.getvalue())


class Book:
    """Rows must be written from the top down, since each goes to disk when the next begins."""

    def __init__(self, workbook: Workbook, summary: Summary) -> None:
        self.workbook, self.summary, self.report = workbook, summary, summary.report
        workbook.set_properties({"title": self.report.title, "company": self.report.structure.firm})
        add, cell = workbook.add_format, {"valign": "vcenter", "bottom": 1, "bottom_color": "#dbe0e6"}
        head = {"bold": True, "font_color": "white", "bg_color": "#16283c", "text_wrap": True, "valign": "top"}
        self.head, self._number_head = add({**head, "align": "left", "indent": 1}), add({**head, "align": "right"})
        self.title, self.bold = add({"bold": True, "font_size": 16}), add({"bold": True, "font_size": 12})
        self.alarm = add({"bold": True, "font_size": 12, "font_color": "#c0322b"})
        self.soft = add({"font_color": "#586474", "valign": "top"})
        self._prose = add({"text_wrap": True, "valign": "top", "num_format": "@"})
        self.text = add({**cell, "num_format": "@", "indent": 1})
        self._wrapped = add({**cell, "num_format": "@", "indent": 1, "text_wrap": True})
        self.editable = add({**cell, "font_color": "#0000c0", "bg_color": "#fff9e0"})
        self._states = {
            state: add(
                {**cell, "indent": 1, "bg_color": fill, "font_color": "white" if state in DARK_STATES else "black"}
            )
            for state, fill in STATE_COLOURS.items()
        }
        self.numbers = {
            kind: add({**cell, "num_format": _number_format(kind, unit)}) for kind, unit in self.report.units.items()
        }

    def sheet(self, name: str) -> Worksheet:
        """Add an empty sheet that prints one page wide."""
        sheet = self.workbook.add_worksheet(name)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        sheet.set_margins(0.4, 0.4)
        sheet.set_header("&CDRAFT" if self.summary.draft else "")
        sheet.set_footer("&L&A&RPage &P of &N")
        return sheet

    def page(self, name: str, title: str) -> Worksheet:
        """Add a sheet for prose and small tables, with a title in its first row."""
        sheet = self.sheet(name)
        sheet.hide_gridlines(2)
        for place, width in enumerate(_FRONT_WIDTHS):
            sheet.set_column(place, place, width)
        sheet.set_row(0, 24)
        sheet.write_string(0, 0, plain(title), self.title)
        return sheet

    def facts(self, sheet: Worksheet, pairs: Sequence[tuple[str, str]]) -> None:
        """Write names with their texts below what a page has, after an empty row."""
        letters = sum(_FRONT_WIDTHS[1:])
        for row, (name, text) in enumerate(pairs, sheet.dim_rowmax + 2):
            sheet.set_row(row, min(_LINE_POINTS * _lines(text, letters), _TALLEST_POINTS))
            sheet.write_string(row, 0, plain(name), self.soft)
            sheet.merge_range(row, 1, row, len(_FRONT_WIDTHS) - 1, "", self._prose)
            sheet.write_string(row, 1, plain(text), self._prose)

    def block(self, sheet: Worksheet, table: Table) -> None:
        """Write a titled table of short cells below what a page has, unless it has no rows."""
        if table.rows:
            top = sheet.dim_rowmax + 2
            sheet.write_string(top, 0, table.title, self.alarm if table.alert else self.bold)
            sheet.write_string(top + 1, 0, plain(table.note), self.soft)
            sheet.set_row(top + 2, 2 * _LINE_POINTS)
            self._fill(sheet, top + 2, 0, table.columns, table.rows, 0)

    def table(self, name: str, table: Table) -> None:
        """Add a sheet that is one table, with its note at the foot, unless it has no rows."""
        if table.rows:
            sheet = self.sheet(name)
            cells = zip(
                *(column.texts(table.rows[:_RULED_ROWS], self.report.units) for column in table.columns), strict=True
            )
            for row, texts in enumerate(cells, 1):  # Not every program fits a row to its wrapped text.
                sheet.set_row(
                    row, min(_LINE_POINTS * max(_lines(text, _WIDEST - 3) for text in texts), _TALLEST_POINTS)
                )
            self.listing(sheet, table.columns, table.rows, wrapped_rows=_RULED_ROWS)
            sheet.write_string(len(table.rows) + 2, 0, plain(table.note), self.soft)

    def listing(
        self, sheet: Worksheet, columns: Sequence[Column], rows: Sequence[Any], left: int = 0, wrapped_rows: int = 0
    ) -> None:
        """Fill a sheet with rows that can be sorted and filtered."""
        for place, column in enumerate(columns, left):
            longest = max(map(len, column.texts(rows[:200], self.report.units)), default=0)
            sheet.set_column(
                place,
                place,
                min(max(longest + 3, _NARROWEST, *(len(one) + 4 for one in column.title.split())), _WIDEST),
            )
        sheet.set_row(0, 3 * _LINE_POINTS)
        sheet.freeze_panes(1, left + 1 if len(columns) > 8 else 0)
        sheet.repeat_rows(0)
        sheet.autofilter(0, 0, len(rows), left + len(columns) - 1)
        self._fill(sheet, 0, left, columns, rows, wrapped_rows)

    def picture(self, sheet: Worksheet, row: int, column: int, image: Image.Image | None, description: str) -> None:
        """Make room in a cell for a thumbnail, and put it there. Call before the row is written."""
        sheet.set_column_pixels(column, column, _THUMBNAIL[0] + 6)
        sheet.set_row_pixels(row, _THUMBNAIL[1] + 6)
        if image:
            zoom = min(_THUMBNAIL[0] / image.width, _THUMBNAIL[1] / image.height)
            options = {"x_offset": 3, "y_offset": 3, "x_scale": zoom, "y_scale": zoom, "object_position": 1}
            sheet.insert_image(row, column, "", {"image_data": jpeg(image), "description": description, **options})

    def _fill(
        self, sheet: Worksheet, top: int, left: int, columns: Sequence[Column], rows: Sequence[Any], wrapped_rows: int
    ) -> None:
        for place, column in enumerate(columns, left):
            style = self._number_head if column.kind in self.numbers else self.head
            sheet.write_string(top, place, plain(column.heading(self.report.units)), style)
        ruled = rows[: max(_RULED_ROWS, wrapped_rows)]
        self._write_cells(sheet, top + 1, left, columns, ruled, wrapped_rows)
        if len(rows) == len(ruled):
            return
        # Beginning the last row sends the one before to the sheet's file. The last itself follows when the next begins.
        self._write_cells(sheet, top + len(rows), left, columns, rows[-1:], wrapped_rows)
        for start in range(len(ruled), len(rows) - 1, _BATCH):
            self.report.progress(start, len(rows))
            batch = rows[start : min(start + _BATCH, len(rows) - 1)]
            cells = [
                (one.cells(batch, self.report.units), partial(self._style, one.kind, self.text)) for one in columns
            ]
            sheet.fh.write(rows_xml(top + 1 + start, left, cells))

    def _write_cells(
        self, sheet: Worksheet, top: int, left: int, columns: Sequence[Column], rows: Sequence[Any], wrapped_rows: int
    ) -> None:
        for row, cells in enumerate(cells_of(columns, rows, self.report.units), top):
            words = self._wrapped if row <= wrapped_rows else self.text
            for place, (column, value) in enumerate(zip(columns, cells, strict=True), left):
                if value is None:
                    sheet.write_blank(row, place, None, words)
                elif isinstance(value, str):
                    sheet.write_string(row, place, plain(value), self._style(column.kind, words, value))
                else:
                    sheet.write_number(row, place, value, self._style(column.kind, words, value))

    def _style(self, kind: str, words: Format, value: Cell) -> Format:
        if isinstance(value, str):
            return self._states.get(value[-3:], words) if kind == "state" else words
        return self.numbers.get(kind, words)


def plain(text: str) -> str:
    """XlsxWriter passes text between <r> and </r> through as markup."""
    return f"{text} " if text.endswith("</r>") else text


def _number_format(kind: str, unit: Unit) -> str:
    """In metres or feet a small defect is shown as under the last digit, and never as nothing."""
    digits, step = f"#,##0.{'0' * unit.decimals}".rstrip("."), 10.0**-unit.decimals
    return f'[=0]{digits};[<{step / 2:f}]"<{step:g}";{digits}' if kind.startswith("total") else digits


def _lines(text: str, letters: int) -> int:
    return sum(max(math.ceil(len(line) / letters), 1) for line in text.split("\n"))
