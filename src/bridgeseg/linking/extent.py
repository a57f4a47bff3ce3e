"""The extent and sizes of one physical defect, from several sightings: each part counts once, in its best view."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import shapely
from shapely import Geometry

from bridgeseg.geometry.lines import line_of, line_strings, multi_line
from bridgeseg.linking.placed import PlacedSighting
from bridgeseg.linking.projection import box_round, width_stretches
from bridgeseg.measuring.shapes import array_of, diameter, direction_deg, distances_along
from bridgeseg.records import Defect, Line, Polygon
from bridgeseg.surfaces import Stretch

COVER = 2.0  # Times a sighting's tolerance: what lies this near a better view's line is the same stretch.
ON_LINE_PX = 0.1  # Points are stored to a hundredth of a pixel.
ROUGHNESS = 0.25
OUTLINE_SLACK = 0.15  # Two views' outlines of one area differ by this share of the root of its area.


@dataclass(frozen=True)
class Extent:
    """`defect` has its shapes on the surface, and its widths in the pixels of `graded_in`, the view that gave them."""

    defect: Defect
    graded_in: PlacedSighting
    views: list[PlacedSighting]  # The one that shows the most first.
    stretches: tuple[Stretch, ...] = ()


@dataclass(frozen=True)
class _Part:
    """What one sighting adds to the better views before it."""

    view: PlacedSighting
    stretches: list[Stretch]
    length_px: float  # On the surface.
    share: float  # Of the sighting's own length.


def unite(views: Sequence[PlacedSighting], hidden: Sequence[Line], mm_per_px: float | None) -> Extent:
    """Join the sightings of one thing. `hidden` are stretches under a gauge, and `mm_per_px` is the surface's scale."""
    if all(view.is_line for view in views):
        return _unite_lines(views, hidden, mm_per_px)
    return _unite_areas(views, mm_per_px)


def _unite_lines(views: Sequence[PlacedSighting], hidden: Sequence[Line], mm_per_px: float | None) -> Extent:
    parts, covers = _line_parts(views)
    covered = shapely.union_all([_sleeve(lines, view, view) for view, lines in covers]) if hidden else None
    gaps = [piece for line in hidden for piece in _lines_in(shapely.LineString(line) - covered)]
    gaps_px = sum(gap.length for gap in gaps)
    stretches = [stretch for part in parts for stretch in part.stretches]
    stretches += [Stretch(line_of(shapely.get_coordinates(gap)), parts[0].view.photo.name) for gap in gaps]
    merged = shapely.line_merge(multi_line(stretch.line for stretch in stretches))
    branches = sorted(_lines_in(merged), key=lambda branch: -branch.length) or [shapely.LineString(stretches[0].line)]

    sizes = [(part.view.defect.length_mm, part.share, part.length_px) for part in parts]
    length_px = sum(part.length_px for part in parts)
    length_mm = _total(sizes, mm_per_px)
    most = sorted(parts, key=lambda part: -part.length_px)
    # A close-up may show too little of a pattern to see that it is one.
    spaced = next((view.defect for view in views if view.defect.in_pattern), most[0].view.defect)
    widths, graded_in = _widths(parts)
    width_px = max((widths.width_px or 0) * graded_in.pixel_size, 1.0)
    band = _rough(merged, width_px).buffer(width_px / 2, quad_segs=1)
    defect = replace(
        _outlined(widths, band, length_mm and length_mm / length_px),
        area_px=round(sum(part.view.defect.area_px * part.view.pixel_size**2 * part.share for part in parts), 2),
        area_mm2=_total([(part.view.defect.area_mm2, part.share, 0) for part in parts], mm_per_px),
        centreline=tuple(line_of(shapely.get_coordinates(branch)) for branch in branches),
        length_px=round(length_px + gaps_px, 2),
        length_mm=length_mm and round(length_mm * (1 + gaps_px / length_px), 3),
        direction_deg=direction_deg(shapely.get_coordinates(branches[0])),
        width_profile_px=_profile(branches[0], stretches),
        spacing_px=spaced.spacing_px,
        spacing_mm=spaced.spacing_mm,
        in_pattern=spaced.in_pattern,
    )
    ordered = dict.fromkeys([*(part.view for part in most), *views])
    return Extent(defect, graded_in, list(ordered), tuple(stretches))


def _line_parts(views: Sequence[PlacedSighting]) -> tuple[list[_Part], list[tuple[PlacedSighting, Geometry]]]:
    """Keep of each view what no finer one has shown. Returns those parts, and each view with its rough lines."""
    parts, covers = list[_Part](), list[tuple[PlacedSighting, Geometry]]()
    for view in sorted(views, key=lambda view: (bool(view.photo.warnings), round(view.pixel_size, 2))):
        # A photo's own sightings never hide each other: they may be two cracks side by side.
        others = [(earlier, lines) for earlier, lines in covers if earlier.photo.name != view.photo.name]
        cover = shapely.union_all([_sleeve(lines, earlier, view) for earlier, lines in others] or [shapely.Polygon()])
        rest = view.lines if cover.is_empty else shapely.line_merge(view.lines - cover)
        added = [line for line in _lines_in(rest) if cover.is_empty or line.length >= view.tolerance_px / 2]
        if not added and parts:
            continue
        stretches = width_stretches(view.defect, view.placement)
        if not cover.is_empty:
            stretches = _within(stretches, shapely.MultiLineString(added), cover)
        share = min(sum(line.length for line in added) / (view.lines.length or 1), 1.0) if added else 1.0
        # The stored centreline is simplified, and so a little shorter than what was measured.
        traced_px = sum(distances_along(array_of(line))[-1] for line in view.defect.centreline) or 1
        length_px = max(share * view.lines.length * (view.defect.length_px or traced_px) / traced_px, 1e-6)
        if stretches:
            parts.append(_Part(view, stretches, length_px, share))
            covers.append((view, _rough(shapely.MultiLineString(added), view.tolerance_px)))
    return parts, covers


def _sleeve(lines: Geometry, owner: PlacedSighting, other: PlacedSighting) -> Geometry:
    """Return the ground beside a view's lines, cut square at their ends so that what continues them is kept whole."""
    half_width = COVER * max(owner.tolerance_px, other.tolerance_px) + max(owner.shift_px, other.shift_px)
    return _rough(lines, half_width).buffer(half_width, quad_segs=2, cap_style="flat")


def _rough(lines: Geometry, width_px: float) -> Geometry:
    """Return lines with only the points that matter to a band of this width."""
    return lines.simplify(ROUGHNESS * width_px, preserve_topology=False)


def _within(stretches: list[Stretch], kept: Geometry, cover: Geometry) -> list[Stretch]:
    lines = line_strings(stretch.line for stretch in stretches)
    shapely.prepare(kept)
    near = np.flatnonzero(shapely.dwithin(kept, lines, ON_LINE_PX))
    pieces, owners = shapely.get_parts(shapely.difference(lines[near], cover), return_index=True)
    pieces, owners = pieces[shapely.length(pieces) > 0], owners[shapely.length(pieces) > 0]
    on_kept = shapely.dwithin(kept, shapely.line_interpolate_point(pieces, 0.5, normalized=True), ON_LINE_PX)
    return [
        replace(stretches[near[owner]], line=line_of(shapely.get_coordinates(piece)))
        for piece, owner in zip(pieces[on_kept], owners[on_kept], strict=True)
    ]


def _widths(parts: list[_Part]) -> tuple[Defect, PlacedSighting]:
    """Return a defect with the largest and the median width of the parts, and the view of the largest."""
    sharp = [part for part in parts if part.view.defect.max_width_px and not part.view.photo.warnings]
    measured = sharp or [part for part in parts if part.view.defect.max_width_px]
    if not measured:
        return parts[0].view.defect, parts[0].view
    in_mm = all(part.view.defect.max_width_mm for part in measured)

    def comparable(width_mm: float | None, width_px: float | None, view: PlacedSighting) -> float:
        return (width_mm if in_mm else (width_px or 0) * view.pixel_size) or 0

    widest, view = max(
        ((_widest_of(part), part.view) for part in measured),
        key=lambda pair: comparable(pair[0].max_width_mm, pair[0].max_width_px, pair[1]),
    )
    measured.sort(key=lambda part: comparable(part.view.defect.width_mm, part.view.defect.width_px, part.view))
    passed = np.cumsum([part.length_px for part in measured])
    typical = measured[int(np.searchsorted(passed, passed[-1] / 2))].view
    median = typical.defect
    to_px = min(typical.pixel_size / view.pixel_size, (widest.max_width_px or 0) / (median.width_px or 1))
    to_mm = min(1.0, (widest.max_width_mm or 0) / (median.width_mm or 1))
    return replace(
        widest,
        width_px=_times(median.width_px, to_px),
        width_interval_px=_both_times(median.width_interval_px, to_px),
        width_mm=_times(median.width_mm, to_mm) or None,
        width_interval_mm=_both_times(median.width_interval_mm, to_mm) if to_mm else None,
    ), view


def _widest_of(part: _Part) -> Defect:
    """Return the sighting with the largest width of the part that it adds, and that place on the surface."""
    view, defect = part.view, part.view.defect
    place = view.placement.to_surface(defect.max_width_at or defect.centreline[0][0])
    lines = multi_line(stretch.line for stretch in part.stretches)
    if shapely.dwithin(lines, shapely.Point(place), view.tolerance_px / 2):
        return replace(defect, max_width_at=line_of(place[None])[0])
    widest = max(part.stretches, key=lambda stretch: stretch.width_px or 0)
    factor = min((widest.width_px or 0) / view.pixel_size / (defect.max_width_px or 1), 1.0)
    return replace(
        defect,
        max_width_at=widest.line[len(widest.line) // 2],
        max_width_px=_times(defect.max_width_px, factor),
        max_width_mm=_times(defect.max_width_mm, factor),
        max_width_interval_px=_both_times(defect.max_width_interval_px, factor),
        max_width_interval_mm=_both_times(defect.max_width_interval_mm, factor),
    )


def _profile(branch: Geometry, stretches: Sequence[Stretch]) -> tuple[tuple[float, float], ...]:
    """Return (distance along the branch, width) of the stretches that lie on it, in surface pixels."""
    sized = [stretch for stretch in stretches if stretch.width_px]
    middles = shapely.points(np.reshape([stretch.line[len(stretch.line) // 2] for stretch in sized], (-1, 2)))
    shapely.prepare(branch)
    on_it = shapely.dwithin(branch, middles, 1.0)
    distances = shapely.line_locate_point(branch, middles[on_it]).round(2).tolist()
    return tuple(sorted(zip(distances, (one.width_px or 0 for one in compress(sized, on_it)), strict=True)))


def _unite_areas(views: Sequence[PlacedSighting], mm_per_px: float | None) -> Extent:
    """Begin with the view that shows most of it. Others add what lies beyond that view, or far beyond its outline."""
    whole = shapely.union_all([view.patch for view in views])

    def preference(view: PlacedSighting) -> tuple:
        return bool(view.photo.warnings), -round((whole & view.ground).area / (whole.area or 1), 1), view.pixel_size

    ordered = sorted(views, key=preference)
    united, seen, shares = shapely.Polygon(), list[PlacedSighting](), list[float]()
    for view in ordered:
        new = view.patch - united
        if earlier := [one.ground for one in seen if one.photo.name != view.photo.name]:
            ground = shapely.union_all(earlier)
            slack = max(view.tolerance_px, OUTLINE_SLACK * united.area**0.5) / 2
            clearly = (new & ground).buffer(-slack, quad_segs=2).buffer(slack, quad_segs=2)
            new = (new - ground) | (new & clearly)
        shares.append(new.area / (view.patch.area or 1))
        united = shapely.union_all([united, *_polygons_in(new)])
        seen.append(view)
    rows = list(zip(ordered, shares, strict=True))
    squared = mm_per_px and mm_per_px**2
    area_mm2 = _total([(view.defect.area_mm2, share, view.patch.area * share) for view, share in rows], squared)
    best = ordered[0]
    defect = _outlined(best.defect, united, area_mm2 and (area_mm2 / (united.area or 1)) ** 0.5)
    defect = replace(defect, area_px=round(united.area, 2), area_mm2=area_mm2)
    if bars := [view for view in ordered if view.defect.centreline]:
        along = _unite_lines(bars, (), mm_per_px).defect
        defect = replace(defect, centreline=along.centreline, length_px=along.length_px, length_mm=along.length_mm)
    return Extent(defect, best, ordered)


def _outlined(defect: Defect, shape: Geometry, mm_per_px: float | None) -> Defect:
    """Give a defect an outline on the surface, with its box and diameter."""
    outline: tuple[Polygon, ...] = tuple(
        tuple(line_of(shapely.get_coordinates(ring)[:-1]) for ring in (polygon.exterior, *polygon.interiors))
        for polygon in _polygons_in(shape)
    )
    if not outline:
        return replace(defect, outline=())
    rim = np.concatenate([array_of(polygon[0]) for polygon in outline])
    across = diameter(rim)
    return replace(
        defect, outline=outline, box=box_round(rim), diameter_px=round(across, 2), diameter_mm=_times(mm_per_px, across)
    )


def _total(sizes: Sequence[tuple[float | None, float, float]], per_px: float | None) -> float | None:
    """Add up (a sighting's size in mm, the share of it that counts, that share in surface pixels)."""
    if per_px is None and any(size is None for size, share, _ in sizes if share):
        return None
    return round(sum(pixels * (per_px or 0) if size is None else size * share for size, share, pixels in sizes), 3)


def _times(size: float | None, factor: float) -> float | None:
    return None if size is None else round(size * factor, 4)


def _both_times(ends: tuple[float, float] | None, factor: float) -> tuple[float, float] | None:
    return ends and (round(ends[0] * factor, 4), round(ends[1] * factor, 4))


def _lines_in(shape: Geometry) -> list[Geometry]:
    return [part for part in shapely.get_parts(shape) if part.geom_type == "LineString" and part.length]


def _polygons_in(shape: Geometry) -> list[Geometry]:
    return [part for part in shapely.get_parts(shape) if part.geom_type == "Polygon" and part.area]
