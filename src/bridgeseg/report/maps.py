"""What a surface's map shows. The page, the PDF and the drawing each draw it in their own way."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from bridgeseg.classes import Colour, class_of, colour_of, top_first
from bridgeseg.mapping import UNKNOWN_WIDTH, WIDTH_BANDS, band_of
from bridgeseg.mapping.legend import round_length
from bridgeseg.records import Defect, Floats, Line
from bridgeseg.report.columns import RegisterEntry
from bridgeseg.report.contents import Report, SurfaceListing, is_lone, worst_first
from bridgeseg.report.describing import about_unrolled, scale_text
from bridgeseg.report.repair_table import width_ranges
from bridgeseg.report.units import Units, is_imperial
from bridgeseg.report.words import class_text, counted
from bridgeseg.store.changes import Change
from bridgeseg.surfaces import HOURS, IDENTITY, Axes, Gap, Stretch

Rectangle = tuple[float, float, float, float]  # Left, top, right, bottom.
UNCERTAIN = "position uncertain"  # The kind of gap that is no unseen ground.
_TOLERANCE_PX = 0.75  # Just above the height of a diagonal's pixel steps.
_CHANGE_KEY = (("new or grown since last time", (200, 0, 255)), ("gone since last time", (0, 190, 60)))
_LONGEST_PIECE = 4.5  # A map that is more times as long as this is printed in pieces.


class MapTile(NamedTuple):
    """A stored picture, where the whole of it lies, and the part of the map that it is shown in."""

    path: Path
    box: Rectangle
    shown: Rectangle


@dataclass(frozen=True)
class MapMark:
    """One defect on a map: a patch has rings, and a line has pieces that are coloured by their width."""

    entry: RegisterEntry
    rings: list[Floats]
    lines: list[tuple[Floats, Colour]]
    anchor: tuple[float, float]  # Where its label points.


class Highlight(NamedTuple):
    """Where a defect is new, has grown or has gone since the last inspection."""

    id: str
    change: str
    lines: list[Floats]
    anchor: tuple[float, float] | None
    colour: Colour


class Label(NamedTuple):
    id: str
    text: str
    anchor: tuple[float, float]


@dataclass(frozen=True)
class Map:
    """Everything is in the map's own pixels, with (0, 0) at its top left."""

    name: str
    title: str
    about: list[str]  # Sentences on its photos, its scale and its faults.
    width: float
    height: float
    mm_per_px: float | None
    marks: list[MapMark]  # The worst first.
    true_to_scale: bool = True  # Otherwise it is a tilted view, whose scale holds only in places.
    of_one_photo: bool = False
    tiles: list[MapTile] = field(default_factory=list)
    across: list[tuple[float, str]] = field(default_factory=list)  # Readings along its top edge, and down its side.
    down: list[tuple[float, str]] = field(default_factory=list)
    gaps: tuple[Gap, ...] = ()
    changes: list[Highlight] = field(default_factory=list)
    start_mm: float = 0.0  # How far along its member its left edge lies.

    def labels(self) -> list[Label]:
        """Name each defect, with its change if it has one, and then those that are no longer there."""
        changes, marked = {one.id: f" {one.change}" for one in self.changes}, {mark.entry.id for mark in self.marks}
        places = [(mark.entry.id, mark.anchor) for mark in self.marks]
        places += [(one.id, one.anchor) for one in self.changes if one.anchor and one.id not in marked]
        return [Label(id, id + changes.get(id, ""), anchor) for id, anchor in places]

    def pieces(self) -> list[Rectangle]:
        """Cut a long map into equal pieces, each of which is legible across a page."""
        count = math.ceil(self.width / self.height / _LONGEST_PIECE)
        return [(self.width * n / count, 0, self.width * (n + 1) / count, self.height) for n in range(count)]


def surface_map(report: Report, listing: SurfaceListing, *, as_photographed: bool = False) -> Map:
    """Return the map of a listing that has shapes. `as_photographed` lays it on its one photo, without any warp."""
    surface = listing.surface
    assert surface is not None
    first = surface.placements[0]
    unwarped = as_photographed and bool(first.lens or first.homography != IDENTITY)
    frame, scale = (first, listing.photos[0].scale) if unwarped else (surface, surface.scale)
    moved = first.to_photo if unwarped else np.asarray
    drawn = Map(
        name=surface.id,
        title=surface.title or f"Surface {surface.id}",
        about=about(report, listing),
        width=frame.width,
        height=frame.height,
        mm_per_px=scale.mm_per_px if scale else None,
        marks=marks_of(worst_first(listing.entries), moved),
        true_to_scale=not (scale and scale.homography),
        of_one_photo=is_lone(surface),
        gaps=surface.gaps,
        changes=_highlights(report.changes_on.get(surface.id, ()), moved),
    )
    return _with_axes(drawn, surface.axes, report.units) if surface.axes else drawn


def _with_axes(drawn: Map, axes: Axes, units: Units) -> Map:
    down = [(quarter * drawn.height / 4, str(quarter * HOURS // 4 or HOURS)) for quarter in range(5)]
    if axes.start_m is None:
        return replace(drawn, down=down)
    unit, end_m = units["along"], axes.start_m + drawn.width / axes.px_per_m
    readings = range(math.ceil(axes.start_m * unit.factor), math.floor(end_m * unit.factor) + 1)
    across = [(axes.x(reading / unit.factor), f"{reading} {unit.symbol}") for reading in readings]
    return replace(drawn, across=across, down=down, start_mm=1000 * axes.start_m)


def wrapped_round(mark: MapMark, round_px: float) -> MapMark:
    """Return a mark on an unrolled member that shows at both edges where it crosses 12 o'clock."""

    def copies(points: Floats) -> list[Floats]:
        first, last = math.floor(points[:, 1].min() / round_px), math.floor(points[:, 1].max() / round_px)
        return [points - (0, turn * round_px) for turn in range(first, last + 1)]

    lines = [(copy, colour) for line, colour in mark.lines for copy in copies(line)]
    rings = [copy for ring in mark.rings for copy in copies(ring)]
    return replace(mark, rings=rings, lines=lines, anchor=(mark.anchor[0], mark.anchor[1] % round_px))


def in_one_colour(listing: SurfaceListing) -> SurfaceListing:
    """Return a listing whose cracks are drawn whole, in the colour of their largest width."""
    entries = [
        entry._replace(physical=replace(entry.physical, stretches=())) if entry.physical.stretches else entry
        for entry in listing.entries
    ]
    return replace(listing, entries=entries)


def about(report: Report, listing: SurfaceListing) -> list[str]:
    """Say what a surface's map is made from."""
    surface, first = listing.surface, listing.photos[0]
    assert surface is not None
    if surface.axes:
        kinds = {gap.kind for gap in surface.gaps}
        keys = {
            "Hatched ground was not seen, or only partly.": bool(kinds - {UNCERTAIN}),
            "Under an amber line the position is uncertain.": UNCERTAIN in kinds,
        }
        return [*about_unrolled(surface, report.units), "The clock runs down the side.", *filter(keys.get, keys)]
    if len(listing.photos) == 1:
        source, scale = f"Photo {report.numbers[first.name]}, {first.name}", first.scale
    else:
        view = "tilt corrected" if surface.square_on else "seen as one of them sees it"
        source, scale = f"Stitched from {counted(len(listing.photos), 'photo')}, {view}", surface.scale
    sizing = f"Scale {scale_text(scale, report.units)}" if scale else scale_text(scale, report.units)
    return [f"{source}.", f"{sizing}.", *surface.notes]


def marks_of(entries: Iterable[RegisterEntry], moved: Callable[[Floats], Floats] = np.asarray) -> list[MapMark]:
    """Return a mark for each defect that has a shape."""
    marks = []
    for entry in entries:
        # A crack is drawn as its centreline, as on a sketch: its outline is wider than the crack.
        lines = [(moved(simplified(line, closed=False)), colour) for line, colour in _coloured_lines(entry)]
        outline = () if lines else entry.defect.outline
        rings = [moved(simplified(ring, closed=True)) for polygon in outline for ring in polygon]
        if lines or rings:
            points = np.concatenate(rings or [line for line, _ in lines])
            x, y = points[np.square(points - points.mean(axis=0)).sum(axis=1).argmin()].tolist()
            marks.append(MapMark(entry, rings, lines, (x, y)))
    return marks


def _highlights(changes: Iterable[Change], moved: Callable[[Floats], Floats] = np.asarray) -> list[Highlight]:
    highlights = []
    for one in changes:
        if one.change in ("new", "grown", "gone"):
            lines = [moved(simplified(line, closed=False)) for line in one.marks if len(line) > 1]
            anchor = one.place and tuple(moved(np.array([one.place]))[0].tolist())
            _, colour = _CHANGE_KEY[one.change == "gone"]
            highlights.append(Highlight(one.defect_id, one.change, lines, anchor, colour))
    return highlights


def _coloured_lines(entry: RegisterEntry) -> list[tuple[Line, Colour]]:
    defect, kind = entry.defect, class_of(entry.defect.label)
    if kind.shape != "line":
        return []
    # No stretch is shown wider than the width that is graded, and a gauged width holds for the whole crack.
    gauged, widest = entry.physical.assessment.measured.width_mm, defect.max_width_mm

    def colour(stretch: Stretch) -> Colour:
        width = gauged or (min(stretch.width_mm, widest) if stretch.width_mm and widest else widest)
        return band_of(width).colour if kind.repair == "seal" else kind.colour

    lines: list[tuple[Line, Colour]] = []
    stretches = _with_widest(entry.physical.stretches, defect) or [Stretch(line, "") for line in defect.centreline]
    for shade, run in groupby((one for one in stretches if len(one.line) > 1), colour):
        for stretch in run:
            joins = lines and lines[-1][1] == shade and lines[-1][0][-1] == stretch.line[0]
            lines.append((lines.pop()[0] + stretch.line[1:] if joins else stretch.line, shade))
    return lines


def _with_widest(stretches: Sequence[Stretch], defect: Defect) -> Sequence[Stretch]:
    """Give the stretch at a crack's widest place that width. A side branch has no profile, so it has the median."""
    place, widest = defect.max_width_at, defect.max_width_mm
    if not (place and widest) or any(band_of(min(one.width_mm or 0, widest)) == band_of(widest) for one in stretches):
        return stretches
    nearest = min(stretches, key=lambda one: min(math.dist(place, point) for point in one.line), default=None)
    return [replace(one, width_mm=widest) if one is nearest else one for one in stretches]


def simplified(line: Line, closed: bool) -> Floats:
    """Return a ring or a line in pixels, with as few points as keep it within a pixel of itself."""
    points = np.array(line, np.float32)
    fewer = cv2.approxPolyDP(points, _TOLERANCE_PX, closed).reshape(-1, 2)
    return (fewer if len(fewer) >= 2 + closed else points).astype(np.float64)


def class_key(labels: Iterable[str]) -> list[tuple[str, Colour]]:
    """Return the colour key of photos and close-ups, where a class has one colour."""
    return [(class_text(label), colour_of(label)) for label in top_first(sorted(labels))]


def legend(drawn: Map, units: Units) -> list[tuple[str, Colour]]:
    """Return the colour key of a map: the widths of its cracks, then its other classes and its changes."""
    cracks = [mark for mark in drawn.marks if mark.lines and class_of(mark.entry.defect.label).repair == "seal"]
    used = {colour for mark in cracks for _, colour in mark.lines}
    names = width_ranges([band.from_mm for band in WIDTH_BANDS], units["width"])
    key = [(f"crack {name}", band.colour) for name, band in zip(names, WIDTH_BANDS, strict=True) if band.colour in used]
    key += [(f"crack, {UNKNOWN_WIDTH.label}", UNKNOWN_WIDTH.colour)] if UNKNOWN_WIDTH.colour in used else []
    coloured = {mark.entry.id for mark in cracks}
    key += class_key({mark.entry.defect.label for mark in drawn.marks if mark.entry.id not in coloured})
    return key + [(name, colour) for name, colour in _CHANGE_KEY if any(one.colour == colour for one in drawn.changes)]


def scale_units(units: Units) -> tuple[tuple[str, float], tuple[str, float]]:
    """Return the small and the large unit of scale bars, each with its length in mm."""
    return (("in", 25.4), ("ft", 304.8)) if is_imperial(units) else (("mm", 1.0), ("m", 1000.0))


def scale_bar(at_most_mm: float, units: Units) -> tuple[float, str]:
    """Return the longest round length that fits, in mm and in words."""
    small, large = scale_units(units)
    symbol, mm = large if at_most_mm >= large[1] else small
    count = round_length(at_most_mm / mm)
    return count * mm, f"{count:g} {symbol}"
