"""The data that the page's scripts read. assets/parts.js unpacks it."""

from typing import Any

import msgspec

from bridgeseg.classes import Colour, colour_of, is_line
from bridgeseg.records import Defect, Floats
from bridgeseg.report.columns import REGISTER, PhotoRow, RegisterEntry, cells_of
from bridgeseg.report.contents import Report, SurfaceListing
from bridgeseg.report.describing import close_up_mm, remarks_on, scale_text, time_text
from bridgeseg.report.html_pictures import PictureLinks
from bridgeseg.report.maps import Map, MapMark, legend, scale_units
from bridgeseg.report.schematic import schematic_of
from bridgeseg.report.summary import Summary
from bridgeseg.report.words import class_text

_PROFILE_POINTS = 34
_SIZES = ("length", "max_width", "width", "area")
_KEYS = ("defect_id", "class", "state", "status", "along", "clock", *_SIZES, *(f"{key}_px" for key in _SIZES))
_MORE = ("max_width_low", "max_width_high", "width_low", "width_high", "diameter", "spacing", "direction", "confidence")
_COLUMNS = [REGISTER[key] for key in (*_KEYS, *_MORE)]


def json_text(value: object) -> str:
    """Encode for a script element, which a "<" in someone's text could otherwise end."""
    return msgspec.json.encode(value, enc_hook=float).decode().replace("<", "\\u003c")


def setup_data(summary: Summary, linked: bool) -> dict[str, Any]:
    units, labels = summary.report.units, sorted({group.label for group in summary.totals})
    return {
        "columns": [{"key": one.key, "title": one.title, "unit": units.get(one.kind)} for one in _COLUMNS],
        "classes": {label: [class_text(label), _css(colour_of(label)), is_line(label)] for label in labels},
        "scaleUnits": scale_units(units),
        "linked": linked,
        "unlinked": bool(summary.unlinked),
    }


def surface_data(report: Report, listing: SurfaceListing, pictures: PictureLinks) -> dict[str, Any]:
    texts: dict[Any, int] = {}  # Elements and remarks repeat, so a row holds their number.
    rows = zip(listing.entries, cells_of(_COLUMNS, listing.entries, report.units), listing.severities, strict=True)
    defects = [
        [
            cells,
            severity,
            entry.physical.state,
            texts.setdefault(report.element_name(entry.physical.element), len(texts)),
            [texts.setdefault(remark, len(texts)) for remark in remarks_on(entry, report).items()],
            [(report.numbers[one.photo], one.id) for one in entry.physical.sightings],
            close_up_mm(entry),
            _profile(entry),
            *pictures.of_defect(entry),
        ]
        for entry, cells, severity in rows
    ]
    return {
        "id": listing.surface and listing.surface.id,
        "photos": [_photo(report, row, pictures) for row in report.photo_rows(listing)],
        "texts": list(texts),
        "defects": defects,
    }


def _photo(report: Report, row: PhotoRow, pictures: PictureLinks) -> dict[str, Any]:
    photo = row.photo
    return {
        "number": row.number,
        "name": photo.name,
        "size": [photo.width, photo.height],
        "element": report.element_name(photo.element),
        "mm": photo.scale and photo.scale.mm_per_px,
        "tilted": bool(photo.scale and photo.scale.homography),
        "scale": scale_text(photo.scale, report.units),
        "when": time_text(photo),
        "notes": " ".join(photo.notes),
        "warnings": ", ".join(photo.warnings),
        "sightings": {one.id: (one.box, one.max_width_at) for one in photo.defects},
        **pictures.of_photo(photo),
    }


def _profile(entry: RegisterEntry) -> list[Any] | None:
    """Return the best view's (distance, width) pairs in pixels, and the mm in a pixel along it and across it."""
    seen: Defect | None = entry.sighting
    if seen is None or len(seen.width_profile_px) < 2 or not (seen.length_px and seen.width_px):
        return None
    points = seen.width_profile_px
    sampled = (*points[: -1 : -(-len(points) // _PROFILE_POINTS)], points[-1])
    if seen.length_mm is None or seen.width_mm is None:
        return [sampled]
    return [sampled, round(seen.length_mm / seen.length_px, 4), round(seen.width_mm / seen.width_px, 4)]


def map_data(report: Report, drawn: Map, pictures: PictureLinks) -> dict[str, Any]:
    overlays = report.inspection.folder / "overlays"  # A lone photo's own is in the page already.
    tiles = [[None if overlays in path.parents else pictures.of_tile(path), *boxes] for path, *boxes in drawn.tiles]
    return {
        "name": drawn.name,
        "title": drawn.title,
        "about": " ".join(drawn.about),
        "size": [drawn.width, drawn.height],
        "mm": drawn.mm_per_px,
        "tilted": not drawn.true_to_scale,
        "tiles": tiles,
        "marks": [{"id": mark.entry.id, "paths": _paths(mark)} for mark in drawn.marks],
        "labels": drawn.labels(),
        "changes": [("".join(map(_path, one.lines)), _css(one.colour)) for one in drawn.changes],
        "legend": [(name, _css(colour)) for name, colour in legend(drawn, report.units)],
        "across": drawn.across,
        "down": drawn.down,
        "gaps": [(gap.kind, gap.box) for gap in drawn.gaps],
        "schematic": schematic_of(drawn),
        "pieces": drawn.pieces(),
    }


def _paths(mark: MapMark) -> dict[str, str]:
    """Return one SVG path for each colour."""
    paths = {_css(colour_of(mark.entry.defect.label)): "".join(f"{_path(ring)}Z" for ring in mark.rings)}
    for line, colour in mark.lines:
        paths[_css(colour)] = paths.get(_css(colour), "") + _path(line)
    return {colour: text for colour, text in paths.items() if text}


def _path(points: Floats) -> str:
    return "M" + " ".join(map(str, points.round(1).ravel().tolist()))


def _css(colour: Colour) -> str:
    return "#" + bytes(colour).hex()
