"""report.pdf, in an engineer's order: cover, summary, elements with their maps and defects, photo log, method."""

import io
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from reportlab import rl_config
from reportlab.lib.pagesizes import A4, LETTER
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import BaseDocTemplate, Flowable, Frame, Image, KeepTogether, PageBreak, PageTemplate, Spacer
from reportlab.platypus import Table as Layout

from bridgeseg.files import replacing
from bridgeseg.report import basis, change_tables, tables
from bridgeseg.report.contents import Report
from bridgeseg.report.pdf_defects import close_up, elements, photo_log
from bridgeseg.report.pdf_pictures import PdfPicture
from bridgeseg.report.pdf_text import (
    ACCENT,
    ALARM,
    BAND,
    INK,
    SOFT,
    WIDTH,
    facts,
    font,
    grid,
    heading,
    legible,
    note,
    paragraph,
    side_by_side,
    wrapped,
)
from bridgeseg.report.repair_table import repair_quantities
from bridgeseg.report.summary import Summary
from bridgeseg.report.tables import Table
from bridgeseg.report.units import is_imperial
from bridgeseg.report.unrolled_tables import not_seen, per_metre
from bridgeseg.store.changes import picture_paths

_MARGIN = 44.0
_LAST_PAGE = "pages"


def flowing(report: Report, table: Table, pictures: bool = False) -> Iterator[Flowable]:
    """Yield a table under its heading, unless it has no rows. With `pictures`, its rows are defects."""
    if not table.rows:
        return
    yield from heading(table.title, 1, 150 if pictures else 90, ALARM if table.alert else ACCENT)
    yield from [note(table.note)] if table.note else []
    columns = [(one, one.texts(table.rows, report.units)) for one in table.columns]
    columns = [(one, texts) for one, texts in columns if any(texts) or one.kind == "quantity"]
    heads = [(one.heading(report.units), "number" if one.kind in report.units else one.kind) for one, _ in columns]
    rows = list(zip(*(texts for _, texts in columns), strict=True))
    yield grid(heads, rows, [close_up(report, entry) for entry in table.rows] if pictures else ())


def _cover(summary: Summary) -> Iterator[Flowable]:
    """Page 1, which carries the critical findings."""
    report, critical = summary.report, tables.critical_findings(summary)
    if report.structure.logo:
        yield Image(io.BytesIO(report.structure.logo), 170, 56, kind="bound", hAlign="LEFT")
    yield Spacer(0, 16 if critical.rows else 70)
    yield paragraph("Inspection report", 13, SOFT)
    yield paragraph(report.title, 26 if len(report.title) < 70 else 16, ACCENT, after=10)
    if summary.draft:
        yield paragraph(basis.draft_note(summary), 12, ALARM, after=10)
    yield from facts(basis.identity(summary), 10)
    yield _headline(summary)
    yield from flowing(report, critical, pictures=True)
    yield from [] if critical.rows else [paragraph("No defect has been flagged as a critical finding.")]
    yield _signatures(report)
    yield note(basis.CAUTION)
    yield PageBreak()


def _headline(summary: Summary) -> Flowable:
    names, values = zip(*summary.headline(), strict=True)
    cells = [[note(name) for name in names], [paragraph(value, 13 if len(value) < 14 else 10) for value in values]]
    style = [
        ("BACKGROUND", (0, 0), (-1, -1), BAND),
        ("BOTTOMPADDING", (0, 0), (-1, 0), 0),
        ("TOPPADDING", (0, 0), (-1, 0), 7),
        ("BOTTOMPADDING", (0, 1), (-1, 1), 7),
    ]
    return Layout(cells, [WIDTH / len(names)] * len(names), style=style, spaceBefore=10, spaceAfter=8)


def _signatures(report: Report) -> Flowable:
    people = ("Inspected by", report.structure.inspector), ("Checked by", report.structure.checker)
    cells = [[paragraph(f"{role} {name}"), note("Signature"), note("Date")] for role, name in people]
    style = [
        ("LINEBELOW", (0, 0), (-1, -1), 0.5, SOFT),
        ("LEFTPADDING", (0, 0), (0, -1), 0),
        ("TOPPADDING", (0, 0), (-1, -1), 20),
    ]
    return Layout(cells, [0.42 * WIDTH, 0.38 * WIDTH, 0.2 * WIDTH], style=style, spaceBefore=6, spaceAfter=8)


def _summary(summary: Summary) -> Iterator[Flowable]:
    report = summary.report
    yield from heading("Summary", 0)
    yield paragraph(basis.overview(summary), 9.5, after=6)
    for name, text in basis.statements(summary):
        yield from heading("The engineer's summary" if name == "Summary" else name, 1, 50)
        yield paragraph(text, 9.5)
    for table in (tables.not_inspected, tables.totals_by_class, tables.decisions):
        yield from flowing(report, table(summary))
    yield from flowing(report, tables.worst_defects(summary), pictures=True)
    for table in (tables.photo_warnings, not_seen):
        yield from flowing(report, table(summary))


def _changes(summary: Summary) -> Iterator[Flowable]:
    report = summary.report
    if report.comparison is None:
        return
    yield from heading(change_tables.TITLE, 0, 250)
    yield paragraph(change_tables.introduction(report.comparison))
    for change in change_tables.changed(report.comparison)[: change_tables.MAX_PICTURED]:
        parts = [paragraph(change_tables.title_of(report, change), 10, ACCENT, before=8, after=1)]
        parts.append(paragraph(" ".join(change_tables.account_of(report, change)), 8))
        if change.has_pictures:
            paths = picture_paths(report.inspection.folder, change.defect_id)
            views = zip(paths, change_tables.CAPTIONS, strict=True)
            parts.append(
                side_by_side([[PdfPicture(report, path, WIDTH / 3 - 6, None), note(text)] for path, text in views], 3)
            )
        yield KeepTogether(parts)
    for table in (change_tables.lesser_changes, change_tables.to_photograph_again):
        yield from flowing(report, table(summary))


def _quantities(summary: Summary) -> Iterator[Flowable]:
    if summary.photos or summary.defects:
        yield from heading("Quantities", 0, 160)
    for table in (tables.element_quantities, tables.defects_by_element, tables.total_quantities, repair_quantities):
        yield from flowing(summary.report, table(summary))


def _method(summary: Summary) -> Iterator[Flowable]:
    yield from heading("Method and limits", 0, 300)
    yield from facts([*basis.basis(summary), *basis.method(summary)], 8.5)
    yield from flowing(summary.report, tables.unlinked_photos(summary))


# In reading order.
SECTIONS: list[Callable[[Summary], Iterable[Flowable]]] = [
    _cover,
    _summary,
    _changes,
    _quantities,
    elements,
    lambda summary: flowing(summary.report, per_metre(summary)),
    photo_log,
    _method,
]


def write(report: Report, path: Path) -> None:
    """Write the report on A4, or on Letter where the units are imperial."""
    summary = Summary(report, report.listings(), keep=True)
    story = [flowable for section in SECTIONS for flowable in section(summary)]
    rl_config.useA85 = 0  # It would make every picture a quarter larger, and slowly.
    with replacing(path) as scratch:
        _Document(scratch, summary, len(story)).build(story, canvasmaker=_Canvas)


class _Document(BaseDocTemplate):
    """Pages with a running head and foot, and a bookmark for each heading."""

    def __init__(self, path: Path, summary: Summary, flowables: int) -> None:
        report = summary.report
        self._report, self._draft, self._level = report, summary.draft, -1
        width, height = size = LETTER if is_imperial(report.units) else A4
        self._left = (width - WIDTH) / 2
        frame = Frame(self._left, _MARGIN, WIDTH, height - 2 * _MARGIN, 0, 0, 0, 0)
        super().__init__(
            str(path),
            pagesize=size,
            pageTemplates=[PageTemplate(frames=[frame], onPage=self._margins)],
            title=f"{report.title}: inspection report",
            author=report.structure.firm,
            subject=report.structure.id,
            creator="bridgeseg",
            lang="en",
            initialFontName=font().fontName,
        )
        self.setProgressCallBack(lambda kind, done: report.progress(done, flowables) if kind == "PROGRESS" else None)

    def afterFlowable(self, flowable: Flowable) -> None:
        text, level = getattr(flowable, "outline", ("", None))
        if level is not None:
            self._level = min(level, self._level + 1)  # An outline cannot skip a level.
            self.canv.bookmarkHorizontalAbsolute(key := f"{self.page} {id(flowable)}", self.frame._y + 30)
            self.canv.addOutlineEntry(text, key, self._level, closed=self._level > 0)

    def _margins(self, canvas: Canvas, _: BaseDocTemplate) -> None:
        structure, right = self._report.structure, self._left + WIDTH
        name = " · ".join(filter(None, (self._report.title, structure.id, structure.firm)))
        canvas.saveState()
        canvas.setFont(font().fontName, 7)
        canvas.setFillColor(SOFT)
        canvas.drawString(self._left, 24, wrapped(legible(name), WIDTH - 90, 7)[0])
        canvas.drawRightString(right - 16, 24, f"Page {self.page} of ")
        canvas.translate(right - 16, 24)
        canvas.doForm(_LAST_PAGE)
        canvas.restoreState()
        if self._draft:
            canvas.setFont(font().fontName, 12)
            canvas.setFillColor(ALARM)
            canvas.drawRightString(right, self.pagesize[1] - 30, "DRAFT")
            canvas.setFillColor(INK)


class _Canvas(Canvas):
    """Fills in the number of pages once it is known."""

    def save(self) -> None:
        last = self.getPageNumber() - 1
        self.beginForm(_LAST_PAGE, lowery=-4)
        self.setFont(font().fontName, 7)
        self.setFillColor(SOFT)
        self.drawString(0, 0, str(last))
        self.endForm()
        super().save()
