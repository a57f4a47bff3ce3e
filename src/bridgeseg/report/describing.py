"""Defects and photos in words, for the reports that people read."""

import math

from bridgeseg.classes import is_line
from bridgeseg.grading import explain, state_text
from bridgeseg.grading.wording import in_imperial
from bridgeseg.mapping.unrolled import coverage_text
from bridgeseg.records import Defect, Photo, Scale
from bridgeseg.report.columns import RegisterEntry, state_of
from bridgeseg.report.contents import Report
from bridgeseg.report.units import Units, is_imperial
from bridgeseg.report.words import sentence
from bridgeseg.store.changes import Change
from bridgeseg.store.pictures import PICTURE_SIZE, view_of
from bridgeseg.surfaces import Assessment, SiteMeasurements, Surface

SCALE_SOURCES = {
    "given": "given by the inspector",
    "table": "from the photo table",
    "distance": "from distance and focal length",
    "laser": "from laser range and focal length",
    "marker": "from a printed marker",
    "geotiff": "from the GeoTIFF's transform",
    "two points": "from a known length in the photo",
    "rig": "from the cable rig's geometry",
    "linked": "carried from an overlapping photo",
}
UNDECIDED = Assessment()
HINT = "To check on site"


def scale_text(scale: Scale | None, units: Units) -> str:
    """Say what sizes rest on."""
    if scale is None:
        return "No scale: sizes are in pixels"
    error = f" ±{scale.relative_error:.1%}" if scale.relative_error else ""
    tilt = ", tilt corrected" if scale.homography else ""
    return f"{units['scale'].text(scale.mm_per_px)}{error}, {SCALE_SOURCES[scale.source]}{tilt}"


def time_text(photo: Photo) -> str:
    """Say when a photo was taken, or where a frame lies in its video."""
    if photo.time_s is None:
        return (photo.taken or "")[:16].replace("T", " ")
    minutes, seconds = divmod(round(photo.time_s, 1), 60)
    return f"at {minutes:.0f}:{seconds:04.1f} in its video"


def sizes_of(defect: Defect, units: Units) -> dict[str, str]:
    """Return a defect's main sizes by name: real ones where they are known, and else pixels."""
    length = defect.length_mm, "length", defect.length_px, "pixels"
    if is_line(defect.label):
        widest = defect.max_width_mm, "width", defect.max_width_px, "fine pixels"
        sizes = {"length": length, "max width": widest, "median": (defect.width_mm, "width", None, "")}
    else:
        area = defect.area_mm2, "area", defect.area_px, "pixels"
        sizes = {"area": area, "diameter": (defect.diameter_mm, "length", None, ""), "length": length}
    return {
        name: units[pixel_kind].text(pixels or 0) if real is None else units[kind].text(real)
        for name, (real, kind, pixels, pixel_kind) in sizes.items()
        if real is not None or pixels
    }


def close_up_mm(entry: RegisterEntry) -> float | None:
    """Return the width on the surface of a 4:3 frame round a defect's close-up, where that is known."""
    seen = entry.sighting
    if seen is None or not (seen.area_mm2 and seen.area_px):
        return None
    left, top, right, bottom = view_of(seen.box, entry.photo.width, entry.photo.height)
    across_px = max(right - left, (bottom - top) * PICTURE_SIZE[0] / PICTURE_SIZE[1])
    return round(across_px * (seen.area_mm2 / seen.area_px) ** 0.5, 1)


def place_text(entry: RegisterEntry, units: Units) -> str:
    """Say where on its element a defect is, if it has a place along it."""
    along_m, clock = entry.defect.along_m, entry.defect.clock
    along = "" if along_m is None else f"{units['along'].text(along_m)} along"
    return ", ".join(filter(None, (along, "" if clock is None else f"{clock:.1f} o'clock")))


def about_unrolled(surface: Surface, units: Units) -> list[str]:
    """Return sentences on a surface that has axes: its size, what was not seen, and its notes."""
    assert surface.axes is not None
    diameter = units["length"].text(1000 * surface.axes.round_px / surface.axes.px_per_m / math.pi)
    return list(filter(None, (f"{surface.title}, {diameter} in diameter.", coverage_text(surface), *surface.notes)))


def decisions_on(entry: RegisterEntry, units: Units) -> dict[str, str]:
    """Return what the engineer decided or measured, by name, with the suggestion that it replaced."""
    decided = entry.physical.assessment
    if decided == UNDECIDED:
        return {}
    verdict = ", ".join(filter(None, ("critical finding" * decided.critical, decided.state and f"CS{decided.state}")))
    by = f"by {decided.by}" if decided.by else ""
    suggested = state_text(entry.physical.suggested)
    priority = f"Priority: {decided.priority}." if decided.priority else ""
    said = {
        "Decided": sentence(": ".join(filter(None, (f"{verdict} {by}".strip(), decided.reason)))),
        "Measured on site": sentence(", ".join(_measured(decided.measured, units))),
        "Action": f"{sentence(decided.action)} {priority}".strip(),
        "Suggested from photos": sentence(suggested) if decided.state or suggested != state_of(entry) else "",
    }
    return {name: text for name, text in said.items() if text}


def change_sizes(report: Report, change: Change) -> str:
    """Say how the sizes of a defect that is new, has grown or has gone compare; in per cent where there is no scale."""
    parts, years = [], report.comparison and report.comparison.years
    for key in ("length", "width") if is_line(change.label) else ("area",):
        field, unit = "area_mm2" if key == "area" else f"{key}_mm", report.units[key]
        before, after, ratio = (
            getattr(change.before, field),
            getattr(change.after, field),
            getattr(change, f"{key}_ratio"),
        )
        rate = change.per_year(field, years)  # type: ignore[arg-type]
        yearly = f" ({unit.text(rate)} per year)" if rate and rate > 0 else ""
        if before and after and unit.text(before) != unit.text(after):
            parts.append(f"{key} from {unit.text(before)} to {unit.text(after)}{yearly}")
        elif before or after:
            parts.append(f"{key} {'' if after else 'was '}{unit.text(after or before)}{yearly}")
        elif ratio and abs(ratio - 1) >= 0.01:
            parts.append(f"{key} {ratio - 1:+.0%}")
    return ", ".join(parts)


def remarks_on(entry: RegisterEntry, report: Report) -> dict[str, str]:
    """Return, by name, all that is said of a defect: the engineer's words first, and the hint last."""
    units, change = report.units, report.changes.get(entry.id)
    why = explain(entry.defect.grade, is_imperial(units))
    finding = f"{why.finding} ({why.clause.partition(' (')[0]})" if why.finding else ""
    decided = entry.physical.assessment.state is not None
    said = {
        **decisions_on(entry, units),
        "Note": entry.defect.note,
        "Since last time": _change_text(report, change) if change else "",
        "Finding": f"{sentence(finding)} {'' if decided else why.note}".strip(),
        "Above the reference width": sentence("; ".join(why.references)),
        "Warning on the photo": sentence(", ".join(entry.photo.warnings)),
        HINT: "" if decided else why.hint,
    }
    return {name: text for name, text in said.items() if text}


def _change_text(report: Report, change: Change) -> str:
    if change.change == "grown":
        return sentence(": ".join(filter(None, (change.change, change_sizes(report, change)))))
    if change.change == change.found == "not comparable":
        reason = in_imperial(change.reason) if is_imperial(report.units) else change.reason
        return f"{sentence(change.change)} {sentence(reason)}".strip()
    return sentence(change.change)


def _measured(site: SiteMeasurements, units: Units) -> list[str]:
    sizes = (
        ("width", site.width_mm, "width"),
        ("length", site.length_mm, "length"),
        ("area", site.area_mm2, "area"),
        ("depth", site.depth_mm, "length"),
        ("section loss", site.section_loss_percent, "per cent"),
        ("hollow area", site.hollow_area_mm2, "area"),
    )
    texts = [f"{name} {units[kind].text(value)}".replace(" %", "%") for name, value, kind in sizes if value is not None]
    return texts + ["sealed"] * site.sealed
