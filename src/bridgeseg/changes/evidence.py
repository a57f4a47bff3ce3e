"""What the other inspection's photos show of one physical defect, each part of it in its best pair of views."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, compress

import numpy as np
import shapely

from bridgeseg.changes.pairs import Pair
from bridgeseg.changes.patches import AreaComparison, compare_area
from bridgeseg.changes.ridges import Segment, compare_line
from bridgeseg.changes.visits import Visit
from bridgeseg.classes import is_line
from bridgeseg.geometry.lines import line_of
from bridgeseg.linking.placed import PlacedSighting
from bridgeseg.linking.projection import centre_of
from bridgeseg.measuring.shapes import array_of, distances_along
from bridgeseg.records import Defect, Floats, Line
from bridgeseg.surfaces import PhysicalDefect, Sighting

MAX_VIEW_PAIRS = 6  # Pairs of views for one defect, beyond one for each of its photos.
MIN_SHARED = 0.3  # Of the smaller of two defects, for them to be one.
MATCH_PX = 5.0  # In pixels of the comparison: how far apart two outlines of one crack lie.
RIM_STRIDE = 5  # Every fifth point of an outline tells which photos show it.
RESOLUTION_STEP = 1.5  # Pairs of views within about this factor count as equally fine.
OPEN_STEP_PX, LEAST_OPEN_PX = 4, 16  # In pixels of the comparison: how finely an undecided part is cut, and its least.
CLEARLY_MORE = 1.2
DECIDED = ("present", "absent")


@dataclass(frozen=True)
class ViewPair:
    """A sighting, and a photo of the other inspection that may show it."""

    sighting: Sighting
    pair: Pair
    step_px: float  # The size of a pixel of the comparison, in the sighting's photo...
    zoom: float  # ...and of one of that photo's on its surface.


@dataclass
class Evidence:
    """Points and lengths are on the defect's own surface."""

    branches: list[list[Segment]] = field(default_factory=list)  # Of a line: the segments that were decided.
    doubt: str = "unseen"  # Why most of its other segments were not.
    patch: AreaComparison | None = None  # Of an area.
    best: ViewPair | None = None  # The one that decided the most.
    matches: Counter[Sighting] = field(
        default_factory=Counter
    )  # The other inspection's sightings of it, by how much they share.

    @property
    def segments(self) -> list[Segment]:
        return list(chain.from_iterable(self.branches))


def gather(defect: PhysicalDefect, own: Visit, other: Visit, pairs: dict[str, list[Pair]]) -> Evidence:
    """Compare a defect with the other inspection. `pairs` are by the name of the own photo."""
    view_pairs = _view_pairs(defect, own, other, pairs)
    if is_line(defect.defect.label):
        return _along_line(view_pairs[: MAX_VIEW_PAIRS + len(defect.photos)], own, other)
    return _over_area(view_pairs[:MAX_VIEW_PAIRS], own, other)


def _view_pairs(defect: PhysicalDefect, own: Visit, other: Visit, pairs: dict[str, list[Pair]]) -> list[ViewPair]:
    """List the pairs of views that show the defect, the finest first."""
    view_pairs = []
    for sighting in defect.sightings:
        photo, found = own.photo(sighting.photo), own.sighting(sighting)
        on_surface = own.register.surface_of(sighting.photo).id == defect.surface
        rim = np.concatenate([array_of(polygon[0]) for polygon in found.outline] or [np.zeros((1, 2))])[::RIM_STRIDE]
        for pair in pairs.get(sighting.photo, ()) if on_surface else ():
            head, there = other.heads[pair.other], pair.to_other(rim)
            inside = ((there >= 0) & (there <= (head.width, head.height))).all(1)
            if inside.any():
                place = rim[inside].mean(0)
                here, right, below = pair.to_other(place + np.array([(0, 0), (1, 0), (0, 1)]))
                finest = np.linalg.svd([right - here, below - here], compute_uv=False)[1]
                other_px = other.least_step_px(pair.other) / max(finest, 1e-6)
                step_px = max(own.least_step_px(photo.name), other_px)
                zoom = PlacedSighting(photo, found, own.placement(photo.name)).pixel_size
                doubts = bool(photo.warnings or other.photo(pair.other).warnings)
                rank = doubts, round(math.log(step_px * zoom, RESOLUTION_STEP)), not pair.direct, -inside.mean()
                view_pairs.append((rank, ViewPair(sighting, pair, step_px, zoom)))
    return [views for _, views in sorted(view_pairs, key=lambda entry: entry[0])]


def _along_line(view_pairs: Sequence[ViewPair], own: Visit, other: Visit) -> Evidence:
    evidence, doubts, decided_in = Evidence(), Counter[str](), Counter[ViewPair]()
    for views in view_pairs:
        placed = PlacedSighting(own.photo(views.pair.own), own.sighting(views.sighting), own.placement(views.pair.own))
        if not (rest := _open_parts(placed, evidence.segments, views.step_px)):
            continue
        pixels = own.pixels(views.pair.own), other.pixels(views.pair.other)
        branches = compare_line(placed.defect, rest, *pixels, views.pair.to_other, views.step_px)
        matches, on_listed = _lines_met(list(chain.from_iterable(branches)), placed.defect, views, other)
        evidence.matches += matches
        for branch in branches:
            # Where the other inspection lists a crack too, that one may be far fainter, but it is there.
            there = (replace(one, finding="present") if one in on_listed else one for one in branch)
            moved = [replace(one, points=placed.placement.to_surface(one.points)) for one in there]
            evidence.branches.append([one for one in moved if one.finding in DECIDED])
            decided_in[views] += len(evidence.branches[-1])
            doubts.update(one.finding for one in moved if one.finding not in DECIDED)
    if decided_in:
        evidence.best = decided_in.most_common(1)[0][0]
    evidence.doubt = (doubts or Counter(["unseen"])).most_common(1)[0][0]
    return evidence


def _open_parts(placed: PlacedSighting, decided: Sequence[Segment], step_px: float) -> tuple[Line, ...]:
    """Return the parts of a sighting's centreline on which no better pair of views has decided."""
    if not decided:
        return placed.defect.centreline
    done = shapely.MultiLineString([one.points for one in decided])
    shapely.prepare(done)
    parts = []
    for line in placed.defect.centreline:
        points = shapely.get_coordinates(shapely.LineString(line).segmentize(OPEN_STEP_PX * step_px))
        is_open = ~shapely.dwithin(done, shapely.points(placed.placement.to_surface(points)), placed.tolerance_px)
        edges = np.flatnonzero(np.diff(np.r_[False, is_open, False]))
        runs = (points[start:end] for start, end in edges.reshape(-1, 2))
        parts += [line_of(run) for run in runs if distances_along(run)[-1] >= LEAST_OPEN_PX * step_px]
    return tuple(parts)


def _lines_met(
    segments: Sequence[Segment], found: Defect, views: ViewPair, other: Visit
) -> tuple[Counter[Sighting], set[Segment]]:
    """Return the other photo's sightings that run along these segments, each with how far; and those segments."""
    placed = [one for one in segments if one.there.size]
    met, on_listed = Counter[Sighting](), set[Segment]()
    if not placed:
        return met, on_listed
    lengths = np.array([distances_along(one.there)[-1] for one in placed])
    middles = shapely.points([one.there.mean(0) for one in placed])
    zoom = lengths.sum() / sum(one.length_px for one in placed)
    for sighting, theirs in _their_sightings(other, views.pair.other, found.label):
        if theirs.centreline:
            reach = (MATCH_PX * views.step_px + (found.width_px or 0)) * zoom + (theirs.width_px or 0)
            near = shapely.dwithin(shapely.MultiLineString(theirs.centreline), middles, reach)
            shared = lengths[near].sum()
            if shared >= MIN_SHARED * min(lengths.sum(), theirs.length_px or 0) > 0:
                met[sighting] = math.ceil(shared / zoom * views.zoom)
                on_listed.update(compress(placed, near))
    return met, on_listed


def _over_area(view_pairs: Sequence[ViewPair], own: Visit, other: Visit) -> Evidence:
    """Take the pair that decides on the largest part of the defect."""
    evidence, most = Evidence(), (False, -1.0)
    for views in view_pairs:
        found, pair = own.sighting(views.sighting), views.pair
        theirs = _their_sightings(other, pair.other, found.label)
        pixels, maps = (own.pixels(pair.own), other.pixels(pair.other)), (pair.to_other, pair.reversed().to_other)
        patch = compare_area(found, *pixels, *maps, views.step_px, [defect for _, defect in theirs])
        for (sighting, _), share in zip(theirs, patch.shares, strict=False):
            evidence.matches[sighting] += round(100 * share) if share >= MIN_SHARED else 0
        shown = not patch.doubt, patch.seen_share * found.area_px * views.zoom**2
        if shown > (most[0], CLEARLY_MORE * most[1]):  # A finer pair is given up only for one that shows clearly more.
            rims = tuple(own.placement(pair.own).to_surface(rim) for rim in patch.rims)
            areas = {name: getattr(patch, name) * views.zoom**2 for name in ("area_px", "changed_px", "beyond_px")}
            evidence.patch, evidence.best, most = replace(patch, rims=rims, **areas), views, shown
    evidence.matches = +evidence.matches
    return evidence


def _their_sightings(other: Visit, name: str, label: str) -> list[tuple[Sighting, Defect]]:
    defects = ((Sighting(name, defect.id), defect) for defect in other.photo(name).defects if defect.label == label)
    return [(sighting, defect) for sighting, defect in defects if sighting in other.defect_of]


def by_own_photo(pairs: Iterable[Pair]) -> dict[str, list[Pair]]:
    grouped = defaultdict(list)
    for pair in pairs:
        grouped[pair.own].append(pair)
    return grouped


def place_in_other(views: ViewPair, own: Visit, other: Visit, points: Floats | None = None) -> Floats:
    """Return points of the own surface, by default the sighting's middle, on the other inspection's surface."""
    placement = own.placement(views.pair.own)
    here = np.array(centre_of(own.sighting(views.sighting).box)) if points is None else placement.to_photo(points)
    return other.placement(views.pair.other).to_surface(views.pair.to_other(here))
