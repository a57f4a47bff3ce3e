"""The long parts of the PDF: each element with its maps and defects, and the photo log."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter

from reportlab.platypus import Flowable, PageBreak

from bridgeseg.media.find import natural_key
from bridgeseg.report.columns import PhotoRow, RegisterEntry, state_of
from bridgeseg.report.contents import Report, is_lone
from bridgeseg.report.describing import HINT, close_up_mm, place_text, remarks_on, scale_text, sizes_of, time_text
from bridgeseg.report.map_pictures import pictured_map
from bridgeseg.report.maps import Map, class_key, legend
from bridgeseg.report.pdf_maps import MapPiece, Overview
from bridgeseg.report.pdf_pictures import PdfPicture, colour_key
from bridgeseg.report.pdf_text import ALARM, SOFT, grid, heading, note, paragraph, side_by_side
from bridgeseg.report.schematic import schematic_of
from bridgeseg.report.summary import Summary
from bridgeseg.report.words import class_text, counted, sentence, some_of

MAX_LONE_MAPS = 200  # The lesser lone photos are in the photo log alone.
MAX_CLOSE_UPS = 2000
CLOSE_UP_WIDTH = 84.0
_STITCHED_HEIGHT, _LONE_HEIGHT = 400.0, 250.0
_LOGGED_WIDTH = 220.0


def elements(summary: Summary) -> Iterator[Flowable]:
    """Yield each element: the structure file's in its order, and then the others."""
    report, by_element = summary.report, defaultdict[str, list[RegisterEntry]](list)
    for entry in summary.entries:
        by_element[report.element_name(entry.physical.element)].append(entry)
    pictured = {entry.id for entry in summary.entries[:MAX_CLOSE_UPS]}
    maps = _maps_by_element(summary)
    others = sorted({*summary.photos, *by_element}, key=natural_key)
    if names := dict.fromkeys([*(element.name for element in report.structure.elements), *others]):
        yield PageBreak()
        yield from heading("Elements and their defects", 0)
        yield note("Defects are listed worst first. A close-up outlines its defect in the colour of its class:")
        yield colour_key(class_key({group.label for group in summary.totals}))
    for name in names:
        yield from _element(summary, name, by_element[name], maps[name], pictured)


def _maps_by_element(summary: Summary) -> dict[str, list[Map]]:
    report, maps = summary.report, defaultdict[str, list[Map]](list)
    lone = (seen for seen in summary.surfaces if seen.defects and is_lone(seen.surface))
    wanted = heapq.nlargest(MAX_LONE_MAPS, lone, key=attrgetter("severity"))
    wanted += [seen for seen in summary.surfaces if not is_lone(seen.surface)]
    for done, seen in enumerate(sorted(wanted, key=attrgetter("severity"), reverse=True)):
        report.progress(done, len(wanted))
        listing = report.listing(seen.surface, shapes=True)
        maps[report.element_name(seen.surface.element)].append(pictured_map(report, listing, clean=True))
    return maps


def _element(
    summary: Summary, name: str, entries: list[RegisterEntry], maps: list[Map], pictured: set[str]
) -> Iterator[Flowable]:
    report, photos = summary.report, summary.photos[name]
    figures = [(drawn, _pieces(report, drawn)) for drawn in maps]
    yield from heading(name, 1, 170 + figures[0][1][0].height if maps else 80)
    shown = f"{counted(photos, 'photo')}; " if photos else "No photo shows it; "
    yield paragraph(shown + (f"{counted(len(entries), 'defect')}." if entries else "no defect is listed."))
    waiting = {entry.id: entry for entry in entries}
    for drawn, pieces in figures:
        yield from heading(drawn.title, 2, 120 + pieces[0].height)
        yield note(" ".join(drawn.about))
        yield colour_key(legend(drawn, report.units))
        if schematic := schematic_of(drawn):
            yield from (Overview(schematic, row) for row in range(len(schematic.rows)))
            yield colour_key(class_key({mark.entry.defect.label for mark in drawn.marks}))
        yield from pieces
        own = [waiting.pop(mark.entry.id) for mark in drawn.marks if mark.entry.id in waiting]
        yield from _defects(report, own, pictured)
    if waiting and maps:
        yield from heading("Other defects", 2, 120)
    yield from _defects(report, list(waiting.values()), pictured)


def _pieces(report: Report, drawn: Map) -> list[MapPiece]:
    tallest = _LONE_HEIGHT if drawn.of_one_photo else _STITCHED_HEIGHT
    return [MapPiece(report, drawn, box, tallest) for box in drawn.pieces()]


def _defects(report: Report, entries: list[RegisterEntry], pictured: set[str]) -> Iterator[Flowable]:
    """Yield a table of defects, and below it the hints, which are no findings."""
    rows, hints = [], defaultdict(list)
    for entry in entries:
        remarks = remarks_on(entry, report)
        hints[remarks.pop(HINT, "")].append(entry.id)
        sizes = [f"{name} {text}" for name, text in sizes_of(entry.defect, report.units).items()]
        said = [text if name == "Finding" else f"{name}: {text}" for name, text in remarks.items()]
        named = f"{entry.id}\n{class_text(entry.defect.label)}\n{entry.defect.status}"
        rows.append(
            [named, state_of(entry) or "not graded", "\n".join(sizes), "\n".join([*said, _where(report, entry)])]
        )
    if rows:
        heads = [("Defect", "text"), ("State", "state"), ("Sizes", "text"), ("Findings and decisions", "text")]
        yield grid(heads, rows, [close_up(report, entry) if entry.id in pictured else None for entry in entries])
    for hint, ids in hints.items():
        yield from [note(f"{HINT} ({some_of(ids, 8)}): {hint}")] if hint else []


def _where(report: Report, entry: RegisterEntry) -> str:
    numbers = [str(report.numbers[name]) for name in entry.physical.photos]
    photos = (
        f"photo{'s' * (len(numbers) > 1)} {some_of(numbers, 10)}" if numbers else "found on site; no photo shows it"
    )
    frame = entry.defect.best_frame and f"best seen in {entry.defect.best_frame}"
    return sentence("; ".join(filter(None, (place_text(entry, report.units), frame or photos))))


def close_up(report: Report, entry: RegisterEntry) -> PdfPicture | None:
    if entry.sighting is None:
        return None
    path = report.inspection.picture_path(entry.photo.name, entry.sighting.id)
    return PdfPicture(report, path, CLOSE_UP_WIDTH, close_up_mm(entry))


def photo_log(summary: Summary) -> Iterator[Flowable]:
    """Yield every photo under its number, general views and sound elements included."""
    report, shown = summary.report, defaultdict[str, list[RegisterEntry]](list)
    rows = [row for row in summary.photo_rows if row.surface.axes is None]  # An unrolled picture is no photo.
    if not rows:
        return
    for entry in summary.entries:
        for name in entry.physical.photos:
            shown[name].append(entry)
    yield PageBreak()
    yield from heading("Photo log", 0)
    yield colour_key(class_key({group.label for group in summary.totals}))
    unlinked = bool(summary.unlinked)
    cells = [_logged(report, row, shown[row.photo.name], unlinked) for row in rows]
    yield from (side_by_side(cells[start : start + 2], 2) for start in range(0, len(cells), 2))


def _logged(report: Report, row: PhotoRow, entries: list[RegisterEntry], unlinked: bool) -> list[Flowable]:
    photo, others = row.photo, len(row.surface.placements) - 1
    span_mm = photo.scale.mm_per_px * max(photo.width, photo.height * 4 / 3) if photo.scale else None
    tilted = bool(photo.scale and photo.scale.homography)
    named = [f"{entry.id} {class_text(entry.defect.label)} {state_of(entry)}".strip() for entry in entries]
    linking = f", with {counted(others, 'other photo')}" if others else ", not linked to another photo" * unlinked
    about = (
        photo.element,
        f"surface {row.surface.id}{linking}",
        time_text(photo),
        scale_text(photo.scale, report.units),
    )
    return [
        PdfPicture(report, report.inspection.overlay_path(photo.name), _LOGGED_WIDTH, span_mm, tilted),
        paragraph(f"Photo {row.number}: {photo.name}"[:300], 8, before=2, after=0),
        paragraph(f"{some_of(named, 3)}." if named else "No defect listed.", 7, after=0),
        *([paragraph(f"Warning: {', '.join(photo.warnings)}.", 7, ALARM, after=0)] if photo.warnings else []),
        paragraph(" ".join(("; ".join(filter(None, about)) + ".", *photo.notes))[:900], 6.5, SOFT),
    ]
