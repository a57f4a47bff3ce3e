"""Which sightings in different photos are of the same thing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import shapely
from shapely import Geometry

from bridgeseg.linking.placed import PlacedSighting

Pair = tuple[int, int]

# Lengths here are in units of the two sightings' tolerance.
MIN_SHARE = 0.5  # Of the smaller one's part on the ground that both photos show.
LONG_RUN = 8.0  # Lines that run together for this long are one, whatever else they do. Crossing ones share about 2.
SHORT_RUN = 3.0  # A shorter run counts only if it is nearly all that both photos show of either.
NEARLY_ALL = 0.8
MIN_AREA_SHARE = 0.25
PARALLAX = 5.0  # How far relief may shift a sighting that has no partner in its own place.
_ALIGNING_ROUNDS = 3
_MAX_SAMPLES = 300


def coinciding(sightings: Sequence[PlacedSighting]) -> list[Pair]:
    """Return the pairs of places in `sightings` that show one thing, and note on each sighting any shift it needed."""
    near, rivals = list(_neighbours(sightings)), _Rivals(sightings)
    pairs = [(one, other) for one, other in near if _coincide(sightings[one], sightings[other], rivals)]
    # A shifted match is a last resort, or each of two parallel cracks would be taken for the other.
    matched = {(one, sightings[other].photo.name) for pair in pairs for one, other in (pair, pair[::-1])}
    for one, other in near:
        first, second = sightings[one], sightings[other]
        if not {(one, second.photo.name), (other, first.photo.name)} & matched:
            shift_px = _shift_between(first, second) if first.is_line else _gap_between(first, second)
            if shift_px is not None:
                pairs.append((one, other))
                first.shift_px, second.shift_px = max(first.shift_px, shift_px), max(second.shift_px, shift_px)
    return pairs


class _Rivals:
    """The sightings of one class in one photo, of which only the nearest can be another photo's point."""

    def __init__(self, sightings: Sequence[PlacedSighting]) -> None:
        self._groups: dict[tuple[str, str], list[PlacedSighting]] = defaultdict(list)
        for sighting in sightings:
            self._groups[sighting.photo.name, sighting.defect.label].append(sighting)
        self._trees = {key: shapely.STRtree([one.shape for one in group]) for key, group in self._groups.items()}

    def share_nearest_to(self, sighting: PlacedSighting, points: np.ndarray, tolerance: float) -> float:
        """Return the share of (N, 2) points that lie within `tolerance` of a sighting, and of no rival nearer."""
        key = sighting.photo.name, sighting.defect.label
        _, nearest = self._trees[key].query_nearest(shapely.points(points), tolerance, all_matches=False)
        return sum(self._groups[key][place] is sighting for place in nearest.tolist()) / len(points)


def _neighbours(sightings: Sequence[PlacedSighting]) -> Iterator[Pair]:
    shapes = np.array([sighting.shape for sighting in sightings], object)
    reach = [PARALLAX * sighting.tolerance_px for sighting in sightings]
    found = shapely.STRtree(shapes).query(shapes, "dwithin", reach) if len(shapes) else np.empty((2, 0), int)
    for one, other in sorted({(min(pair), max(pair)) for pair in found.T.tolist()}):
        first, second = sightings[one], sightings[other]
        alike = (first.defect.label, first.is_line) == (second.defect.label, second.is_line)
        if alike and first.photo.name != second.photo.name:
            yield one, other


def _common_parts(first: PlacedSighting, second: PlacedSighting) -> list[tuple[Geometry, PlacedSighting]]:
    """Return each sighting's part on the ground of the other's photo, the smaller first."""
    parts = (first.shape & second.ground, first), (second.shape & first.ground, second)
    return sorted(parts, key=lambda part: part[0].length if first.is_line else part[0].area)


def _coincide(first: PlacedSighting, second: PlacedSighting, rivals: _Rivals) -> bool:
    tolerance = max(first.tolerance_px, second.tolerance_px)
    (smaller, _), (larger, owner) = _common_parts(first, second)
    if smaller.is_empty:
        return False
    if not first.is_line:
        return (smaller & larger).area >= MIN_AREA_SHARE * smaller.area > 0
    share = rivals.share_nearest_to(owner, _samples(smaller, tolerance), tolerance)
    run = share * smaller.length / tolerance
    return run >= LONG_RUN or share >= (MIN_SHARE if run >= SHORT_RUN else NEARLY_ALL)


def _gap_between(first: PlacedSighting, second: PlacedSighting) -> float | None:
    """Return how far apart two areas are that coincide within their tolerance, as two views of a thin bar do."""
    tolerance = max(first.tolerance_px, second.tolerance_px)
    (smaller, _), (larger, _) = _common_parts(first, second)
    shared = (smaller & larger.buffer(tolerance, quad_segs=2)).area
    return smaller.distance(larger) if shared >= MIN_AREA_SHARE * smaller.area > 0 else None


def _shift_between(first: PlacedSighting, second: PlacedSighting) -> float | None:
    """Slide one line onto the other by iterative closest points; return how far, if they then have one shape."""
    tolerance = max(first.tolerance_px, second.tolerance_px)
    (shorter, _), (longer, _) = _common_parts(first, second)
    if shorter.length < LONG_RUN * tolerance:
        return None
    samples, shift = _samples(shorter, tolerance), np.zeros(2)
    for _ in range(_ALIGNING_ROUNDS):
        ends = shapely.get_coordinates(shapely.shortest_line(shapely.points(samples + shift), longer))
        shift += np.median(ends[1::2] - ends[::2], axis=0)
    distance = float(np.hypot(*shift))
    share = shapely.dwithin(longer, shapely.points(samples + shift), tolerance).mean()
    return distance if distance <= PARALLAX * tolerance and share >= NEARLY_ALL else None


def _samples(lines: Geometry, tolerance: float) -> np.ndarray:
    """Return (N, 2) points evenly spread along lines."""
    branches = [part for part in shapely.get_parts(lines) if part.length]
    if not branches:
        return shapely.get_coordinates(lines)
    count = int(np.clip(2 * lines.length / tolerance, 5, _MAX_SAMPLES))
    shares = (np.arange(count) + 0.5) / count
    return shapely.get_coordinates(
        shapely.line_interpolate_point(shapely.MultiLineString(branches), shares, normalized=True)
    )
