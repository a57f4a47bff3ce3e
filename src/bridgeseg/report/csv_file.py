"""The tables: defects.csv, register.csv, photos.csv, elements.csv and changes.csv."""

import codecs
import csv
import io
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import repeat
from operator import is_
from pathlib import Path
from typing import IO, Any

from bridgeseg.files import replacing
from bridgeseg.report.change_tables import change_columns
from bridgeseg.report.columns import PHOTO, REGISTER, SIGHTING, Column, SightingRow, columns_of
from bridgeseg.report.contents import Report, SurfaceListing
from bridgeseg.report.failures import Failures, writing
from bridgeseg.report.formats import FORMATS, table_name
from bridgeseg.report.tables import ELEMENT
from bridgeseg.report.units import Units

Cells = dict[Callable[[Any], Any], list[Any]]  # The cells of some rows, by each column's getter.
_FORMULA_STARTS = frozenset("=+-@\t\r")
# What keeps a spreadsheet from running a cell. A path that gains "./" still names the same file.
_GUARDS = {"path": "./", "text": "'", "sentence": "'", "class": "'"}


def write(report: Report, path: Path) -> None:
    """Write the sightings to `path`. Under its usual name, the other tables are written beside it."""
    with Tables(report) as tables:
        tables.save(path)


class Tables(ExitStack):
    """The tables of one inspection. They can be filled from the listings that another report reads."""

    def __init__(self, report: Report) -> None:
        super().__init__()
        self._report, self._filled = report, False
        self._begin()

    def passing(self, listings: Iterable[SurfaceListing]) -> Iterator[SurfaceListing]:
        """Take the rows of every listing, and hand it on."""
        for listing in listings:
            self._add(listing)
            yield listing
        self._filled = True

    def save(self, path: Path) -> None:
        """Write each table, and then raise an InputError for any that could not be written."""
        report, units, failures = self._report, self._report.data_units, Failures()
        if not self._filled:
            self._begin()
            for listing in report.listings():
                self._add(listing)
        tables = {path.name: self._sightings}
        if path.name == table_name(FORMATS["csv"], units):
            tables |= {table_name("register.csv", units): self._register, table_name("photos.csv", units): self._photos}
            if report.structure.elements:
                tables["elements.csv"] = self._table(ELEMENT, report.element_quantities[0])
                for line in report.element_notes(problems_only=True):
                    report.notify(line)
            elif path.parent == report.inspection.folder:
                path.with_name("elements.csv").unlink(missing_ok=True)  # Of an earlier structure file.
            if compared := report.comparison:
                tables[table_name("changes.csv", units)] = self._table(
                    change_columns(compared, units), compared.changes
                )
        for name, table in tables.items():
            with failures.noted(), writing(path.with_name(name)):
                table.save(path.with_name(name))
        failures.raise_any()

    def _begin(self) -> None:
        cable = bool(self._report.unrolled)
        self._sightings, self._register = (self._table(columns_of(kind, cable)) for kind in (SIGHTING, REGISTER))
        self._photos = self._table(list(PHOTO.values()))

    def _table(self, columns: Sequence[Column], rows: Sequence[Any] = ()) -> "_Table":
        table = _Table(columns, self._report.data_units, self.enter_context(tempfile.TemporaryFile()))  # noqa: SIM115
        table.add(rows)
        return table

    def _add(self, listing: SurfaceListing) -> None:
        cells: Cells = {}
        self._register.add(listing.entries, cells=cells)
        for row in self._report.photo_rows(listing):
            photo, entries = row.photo, listing.entries
            self._photos.add([row], row.number)
            # A lone photo's sightings are, as a rule, its physical defects: most cells are then worked out already.
            if len(entries) == len(photo.defects) and all(map(is_, (one.defect for one in entries), photo.defects)):
                self._sightings.add(entries, row.number, cells)
            else:
                ids = (self._report.register.defect_id(photo.name, one.id) for one in photo.defects)
                self._sightings.add(list(map(SightingRow, repeat(photo), photo.defects, ids)), row.number)


class _Table:
    """Rows on their way to a CSV file. They wait on disk in batches, which are put in order at the end."""

    def __init__(self, columns: Sequence[Column], units: Units, scratch: IO[bytes]) -> None:
        self._columns, self._units, self._scratch = columns, units, scratch
        self._batches: list[tuple[int, int, int]] = []  # Its place in the order, its start and its size.
        self._plain = True
        self._keep([[column.name(units) for column in columns]], -1)

    def add(self, rows: Sequence[Any], place: int = 0, cells: Cells | None = None) -> None:
        """Add rows after all those of an earlier or the same `place`. `cells` holds and gains their columns."""
        if rows:
            cells = {} if cells is None else cells
            for column in self._columns:
                if column.get not in cells:
                    cells[column.get] = self._guarded(column, rows)
            self._keep(zip(*(cells[column.get] for column in self._columns), strict=True), place)

    def save(self, path: Path) -> None:
        with replacing(path) as scratch, scratch.open("wb") as file:
            # Excel garbles other letters without a byte order mark; a file that needs none is easier on scripts.
            file.write(b"" if self._plain else codecs.BOM_UTF8)
            for _, start, size in sorted(self._batches):
                self._scratch.seek(start)
                file.write(self._scratch.read(size))

    def _guarded(self, column: Column, rows: Sequence[Any]) -> list[Any]:
        cells = column.cells(rows, self._units)
        if guard := _GUARDS.get(column.kind):
            return [guard + text if text and text[0] in _FORMULA_STARTS else text for text in cells]
        return cells

    def _keep(self, rows: Any, place: int) -> None:
        csv.writer(text := io.StringIO()).writerows(rows)
        content = text.getvalue().encode()
        self._plain = self._plain and content.isascii()
        self._batches.append((place, self._scratch.tell(), self._scratch.write(content)))
