"""The one definition of each table's row, from which every format takes its names, units and values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

from bridgeseg.grading import state_text
from bridgeseg.grading.wording import in_imperial
from bridgeseg.records import Defect, Photo
from bridgeseg.report.units import Units, is_imperial
from bridgeseg.report.words import class_text
from bridgeseg.surfaces import PhysicalDefect, Surface

Cell = str | float | None

STATE_COLOURS = {"CS1": "#d3eedb", "CS2": "#ffe7a3", "CS3": "#c0322b", "CS4": "#4a0d3d"}
DARK_STATES = ("CS3", "CS4")  # Written in white.
NO_PHOTO = Photo("", "", 0, 0)
_in_imperial = lru_cache(4096)(in_imperial)


class SightingRow(NamedTuple):
    """A sighting, with the lasting id of the physical defect that it shows."""

    photo: Photo
    defect: Defect
    id: str | None


class RegisterEntry(NamedTuple):
    """A physical defect, with its best view. One that no photo shows has NO_PHOTO, and no sighting or surface."""

    photo: Photo
    defect: Defect
    id: str
    physical: PhysicalDefect
    sighting: Defect | None
    surface: Surface | None


class PhotoRow(NamedTuple):
    number: int  # In the photo log.
    photo: Photo
    surface: Surface


@dataclass(frozen=True)
class Column:
    """`kind` names a unit, or is "text", "sentence", "path", "class" or "state"; `get` takes a row's stored value."""

    key: str
    title: str
    kind: str
    get: Callable[[Any], Any]

    def name(self, units: Units) -> str:
        """Return the machine-readable name, such as `length_mm`."""
        unit = units.get(self.kind)
        return self.key.removesuffix("_px") + unit.suffix if unit else self.key

    def heading(self, units: Units) -> str:
        unit = units.get(self.kind)
        return f"{self.title} ({unit.symbol})" if unit and unit.symbol else self.title

    def cells(self, rows: Sequence[Any], units: Units) -> list[Any]:
        """Return its value in each row, in `units` and with two more decimals than a page shows; None if unknown."""
        values, unit = map(self.get, rows), units.get(self.kind)
        if self.kind == "count":
            return list(values)
        if unit:
            factor, decimals = unit.factor, unit.decimals + 2
            steps = 10.0**decimals
            # Rounding to decimals is slow, and most stored values have no more than they may.
            return [
                value
                if value is None
                else (
                    short
                    if (short := round(value * steps) / steps) == value * factor
                    else round(value * factor, decimals)
                )
                for value in values
            ]
        if self.kind == "sentence" and is_imperial(units):
            return [_in_imperial(text) if text else None for text in values]
        return [text or None for text in values]

    def texts(self, rows: Sequence[Any], units: Units) -> list[str]:
        """Return its value in each row for reading, without its unit; empty where it is unknown."""
        written = units[self.kind].figure if self.kind in units else class_text if self.kind == "class" else str
        return ["" if value is None else written(value) for value in self.cells(rows, units)]


def cells_of(columns: Sequence[Column], rows: Sequence[Any], units: Units) -> list[tuple[Cell, ...]]:
    """Return each row's cells. Column by column is several times quicker than row by row."""
    return list(zip(*(column.cells(rows, units) for column in columns), strict=True))


def range_text(low: int | None, high: int | None) -> str | None:
    """Write a condition state, or the range that the uncertainty spans; None for no state."""
    return None if not high else f"CS{high}" if low in (None, high) else f"CS{low}-CS{high}"


def state_of(entry: RegisterEntry) -> str:
    """Write the engineer's state if there is one, and else the suggestion."""
    decided = entry.physical.assessment.state
    return f"CS{decided}" if decided else state_text(entry.defect.grade)


def _of(owner: str, key: str, title: str, kind: str, field: str = "") -> Column:
    return Column(key, title, kind, attrgetter(f"{owner}.{field or key}"))


def _bound(field: str, end: int) -> Callable[[SightingRow], Cell]:
    get = attrgetter(f"defect.{field}")
    return lambda row: (interval := get(row)) and interval[end]


def _centre(axis: int) -> Callable[[SightingRow], Cell]:
    return lambda row: (box[axis] + box[axis + 2]) / 2 if (box := row.defect.box)[2] else None


def _by_key(*columns: Column) -> dict[str, Column]:
    return {column.key: column for column in columns}


# In the order of defects.csv, where scripts rely on it: a new column goes at the end.
SIGHTING = _by_key(
    _of("photo", "photo", "Photo", "path", "name"),
    _of("defect", "id", "No.", "count"),
    _of("defect", "class", "Class", "class", "label"),
    _of("defect", "confidence", "Confidence", "share"),
    _of("defect", "area_px", "Area", "pixels"),
    _of("defect", "length_px", "Length", "pixels"),
    _of("defect", "width_px", "Width", "fine pixels"),
    _of("defect", "max_width_px", "Max width", "fine pixels"),
    _of("defect", "area", "Area", "area", "area_mm2"),
    _of("defect", "length", "Length", "length", "length_mm"),
    _of("defect", "width", "Width", "width", "width_mm"),
    _of("defect", "max_width", "Max width", "width", "max_width_mm"),
    _of("defect", "along", "Along", "along", "along_m"),
    _of("defect", "clock", "Clock", "clock"),
    _of("defect", "best_frame", "Best frame", "path"),
    Column("width_low", "Width, 90% from", "width", _bound("width_interval_mm", 0)),
    Column("width_high", "Width, 90% to", "width", _bound("width_interval_mm", 1)),
    Column("max_width_low", "Max width, 90% from", "width", _bound("max_width_interval_mm", 0)),
    Column("max_width_high", "Max width, 90% to", "width", _bound("max_width_interval_mm", 1)),
    _of("defect", "diameter", "Diameter", "length", "diameter_mm"),
    _of("defect", "spacing", "Spacing", "length", "spacing_mm"),
    _of("defect", "direction", "Direction", "angle", "direction_deg"),
    Column("x", "Centre x", "pixels", _centre(0)),
    Column("y", "Centre y", "pixels", _centre(1)),
    Column("scale", "Scale", "scale", lambda row: (scale := row.photo.scale) and scale.mm_per_px),
    Column("scale_source", "Scale source", "text", lambda row: (scale := row.photo.scale) and scale.source),
    _of("photo", "element", "Element", "text"),
    Column("state", "State", "state", lambda row: state_text(row.defect.grade)),
    Column("rule", "Rule", "sentence", lambda row: (grade := row.defect.grade) and grade.rule),
    Column("grade_note", "Note on the state", "sentence", lambda row: (grade := row.defect.grade) and grade.note),
    Column(
        "above_reference",
        "Above reference value",
        "sentence",
        lambda row: (grade := row.defect.grade) and "; ".join(grade.references),
    ),
    _of("defect", "status", "Review", "text"),
    _of("defect", "note", "Note", "text"),
    _of("photo", "time", "Time in video", "time", "time_s"),
    Column("defect_id", "Defect", "text", attrgetter("id")),
    Column("check_on_site", "To check on site", "sentence", lambda row: (grade := row.defect.grade) and grade.hint),
    Column("warnings", "Warnings on the photo", "text", lambda row: "; ".join(row.photo.warnings)),
)

_DECIDED, _MEASURED = "physical.assessment", "physical.assessment.measured"
_OF_PHYSICAL = _by_key(
    _of("physical", "surface", "Surface", "text"),
    _of("physical", "element", "Element", "text"),
    Column("photos", "Photos", "count", lambda entry: len({one.photo for one in entry.physical.sightings})),
    Column("state", "State", "state", state_of),
    replace(SIGHTING["photo"], title="Best photo"),
    Column("id", "No. in that photo", "count", lambda entry: entry.sighting and entry.sighting.id),
    Column(
        "scale", "Scale", "scale", lambda entry: entry.surface and (scale := entry.surface.scale) and scale.mm_per_px
    ),
    Column("suggested_state", "Suggested from photos", "state", lambda entry: state_text(entry.physical.suggested)),
    _of(_DECIDED, "decided_by", "Decided by", "text", "by"),
    _of(_DECIDED, "reason", "Reason", "text"),
    Column("critical", "Critical finding", "text", lambda entry: entry.physical.assessment.critical and "yes"),
    _of(_DECIDED, "action", "Action", "text"),
    _of(_DECIDED, "priority", "Priority", "text"),
    _of(_MEASURED, "gauged_width", "Gauged width", "width", "width_mm"),
    _of(_MEASURED, "depth", "Depth", "length", "depth_mm"),
    _of(_MEASURED, "section_loss", "Section loss", "per cent", "section_loss_percent"),
    _of(_MEASURED, "hollow_area", "Hollow area", "area", "hollow_area_mm2"),
    Column("sealed", "Sealed", "text", lambda entry: entry.physical.assessment.measured.sealed and "yes"),
)
_FIRST = ("defect_id", "class", "surface", "element", "photos", "state", "status")
_THEN = (key for key in SIGHTING if key not in ("photo", "id", "confidence"))
REGISTER = {key: (SIGHTING | _OF_PHYSICAL)[key] for key in (*_FIRST, *_THEN, *SIGHTING, *_OF_PHYSICAL)}

PHOTO = _by_key(
    SIGHTING["photo"],
    _of("surface", "surface", "Surface", "text", "id"),
    *(SIGHTING[key] for key in ("element", "scale", "scale_source")),
    replace(SIGHTING["warnings"], title="Warnings"),
    Column("number", "Photo no.", "count", attrgetter("number")),
    Column("linked_photos", "Linked with", "count", lambda row: len(row.surface.placements) - 1),
    Column("sightings", "Sightings", "count", lambda row: len(row.photo.defects)),
    _of("photo", "taken", "Taken", "text"),
    SIGHTING["time"],
    Column("notes", "Notes", "text", lambda row: " ".join((*row.photo.notes, *row.surface.notes))),
)
_OF_CABLES = ("along", "clock", "best_frame")


def columns_of(table: dict[str, Column], cable: bool) -> list[Column]:
    """List a table's columns; a place along a cable is only given where there is one."""
    return [column for column in table.values() if cable or column.key not in _OF_CABLES]
