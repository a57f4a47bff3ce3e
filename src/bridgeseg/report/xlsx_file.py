"""register.xlsx: the summary, the element table, every defect with its thumbnail, repair quantities and the photos."""

from collections.abc import Callable
from pathlib import Path

from bridgeseg.report import basis, change_tables, tables
from bridgeseg.report.columns import PHOTO
from bridgeseg.report.contents import Report
from bridgeseg.report.pictures import reduced
from bridgeseg.report.summary import Summary
from bridgeseg.report.unrolled_tables import not_seen, per_metre
from bridgeseg.report.xlsx_book import THUMBNAIL_PX, Book, open_book
from bridgeseg.report.xlsx_register import MAX_THUMBNAILS, register
from bridgeseg.report.xlsx_repairs import repairs
from bridgeseg.store.changes import picture_paths

_PRINTED_OF_CHANGES = 10  # The last column: the pictures, the change and the real sizes.


def _front(book: Book) -> None:
    summary = book.summary
    sheet = book.page("Summary", f"Inspection report: {book.report.title}")
    sheet.write_string(1, 0, basis.draft_note(summary), book.alarm)
    if (critical := tables.critical_findings(summary)).rows:
        sheet.write_string(3, 0, critical.title, book.alarm)
        rows = zip(*(column.texts(critical.rows, book.report.units) for column in critical.columns), strict=True)
        book.facts(sheet, [(id, f"{', '.join(filter(None, named))}\n{said}") for id, *named, said in rows])
    for facts in (basis.identity(summary), summary.headline(), basis.statements(summary)):
        book.facts(sheet, facts)
    book.facts(sheet, [("Overview", basis.overview(summary))])
    if book.report.comparison:
        book.facts(sheet, [(change_tables.TITLE, change_tables.introduction(book.report.comparison))])
    for table in (tables.not_inspected, tables.totals_by_class, tables.defects_by_element, tables.total_quantities):
        book.block(sheet, table(summary))


def _changes(book: Book) -> None:
    report = book.report
    if report.comparison is None:
        return
    sheet, changes = book.sheet(change_tables.TITLE), report.comparison.changes
    sheet.write_row(0, 0, ["Before", "Now"], book.head)
    for row, change in enumerate(changes[: MAX_THUMBNAILS // 2], 1):
        before, _, marked = picture_paths(report.inspection.folder, change.defect_id)
        for column, path in enumerate((before, marked) if change.has_pictures else ()):
            book.picture(sheet, row, column, reduced(path, THUMBNAIL_PX), ("Before", "Now")[column])
    sheet.print_area(0, 0, len(changes), _PRINTED_OF_CHANGES)
    book.listing(sheet, change_tables.change_columns(report.comparison, report.units), changes, 2, MAX_THUMBNAILS)


def _photos(book: Book) -> None:
    book.table("Photos", tables.Table("Photos", "", list(PHOTO.values()), book.summary.photo_rows))


def _method(book: Book) -> None:
    sheet, summary = book.page("Method", "Method and limits"), book.summary
    thumbnails = [("Thumbnails", f"Of the worst {MAX_THUMBNAILS:,} defects; report.html shows them all.")]
    book.facts(sheet, [*basis.basis(summary), *basis.method(summary), *thumbnails * (summary.defects > MAX_THUMBNAILS)])


def sheet_of(name: str, table: Callable[[Summary], tables.Table]) -> Callable[[Book], None]:
    """Return a section that adds a table as a sheet of its own, unless it has no rows."""
    return lambda book: book.table(name, table(book.summary))


# In the order of the tabs.
SECTIONS: list[Callable[[Book], None]] = [
    _front,
    sheet_of("Elements", tables.element_quantities),
    register,
    sheet_of("Decisions", tables.decisions),
    _changes,
    sheet_of("Photograph again", change_tables.to_photograph_again),
    repairs,
    _photos,
    sheet_of("Warnings", tables.photo_warnings),
    sheet_of("Not linked", tables.unlinked_photos),
    sheet_of("Not seen", not_seen),
    sheet_of("Per metre", per_metre),
    _method,
]


def write(report: Report, path: Path) -> None:
    """Write the workbook."""
    with open_book(path, Summary(report, report.listings(), keep=True)) as book:
        for section in SECTIONS:
            section(book)
