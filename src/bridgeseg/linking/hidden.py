"""Where a crack passes under something that was put on the wall, such as a gauge or a ruler."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from bridgeseg.classes import is_line
from bridgeseg.geometry.lines import line_of
from bridgeseg.measuring.shapes import array_of, distances_along, interpolated
from bridgeseg.records import Defect, Floats, Line, Rgb

MAX_GAP_SHARE = 0.25  # Of the photo's side.
MIN_GAP_PX = 12
MAX_TURN_DEG = 35  # Between the gap and the course of the crack on either side.
MAX_CRACKS = 200  # The longest of a photo are tried, since every pair of ends is.
COURSE_SHARE = 0.06  # Of the photo's side: how much of a crack gives its course, and the colour of the wall beside it.
MIN_CONTRAST = 30.0  # Grey levels by which a thing's colour differs from the wall's...
WALL_SPREADS = 3.5  # ...and in units of the wall's own variation.
MIN_COVERED_SHARE = 0.6
_SAMPLES = 24
_BESIDE = (-1.0, -0.6, 0.6, 1.0)  # Across the crack, in units of a fifth of the gap.


@dataclass(frozen=True)
class _End:
    defect: Defect
    point: Floats
    behind: Floats  # A point further back on the crack.


def hidden_stretches(reduced: Rgb, factor: int, defects: Sequence[Defect]) -> tuple[Line, ...]:
    """Return the gaps across which two ends of cracks point at each other, and in which the wall is covered.

    `reduced` is the photo, shrunk by `factor`.
    """
    side_px = math.sqrt(reduced.shape[0] * reduced.shape[1]) * factor
    listed = [defect for defect in defects if defect.status != "doubtful"]
    cracks = sorted(
        (one for one in listed if is_line(one.label) and one.centreline), key=lambda one: -(one.length_px or 0)
    )
    ends = [end for crack in cracks[:MAX_CRACKS] for end in _ends_of(crack, COURSE_SHARE * side_px)]
    areas = [defect for defect in listed if not is_line(defect.label)]
    facing = [
        (gap, one, other)
        for (one, first), (other, second) in combinations(enumerate(ends), 2)
        if MIN_GAP_PX <= (gap := math.dist(first.point, second.point)) <= MAX_GAP_SHARE * side_px
        and _face_each_other(first, second, gap)
    ]
    stretches, used = [], set[int]()
    for _, one, other in sorted(facing):
        first, second = ends[one], ends[other]
        if not used & {one, other} and not _crosses(first, second, areas) and _covered(reduced, factor, first, second):
            stretches.append(line_of(np.array([first.point, second.point])))
            used |= {one, other}
    return tuple(stretches)


def _ends_of(crack: Defect, course_px: float) -> list[_End]:
    """Return the two ends of a crack that lie furthest apart."""
    ends = []
    for branch in map(array_of, crack.centreline):
        for points in branch, branch[::-1]:
            ends.append(_End(crack, points[0], interpolated(points, distances_along(points), np.array(course_px))))
    places = np.array([end.point for end in ends])
    first = int(np.hypot(*(places - places.mean(0)).T).argmax())
    return [ends[first], ends[int(np.hypot(*(places - places[first]).T).argmax())]]


def _face_each_other(first: _End, second: _End, gap_px: float) -> bool:
    if first.defect is second.defect or first.defect.label != second.defect.label:
        return False
    if gap_px > (first.defect.length_px or 0) + (second.defect.length_px or 0):
        return False
    across = second.point - first.point
    courses = first.point - first.behind, second.behind - second.point
    return all(
        course @ across > math.cos(math.radians(MAX_TURN_DEG)) * np.hypot(*course) * gap_px for course in courses
    )


def _crosses(first: _End, second: _End, areas: Sequence[Defect]) -> bool:
    """Tell whether the gap lies in an area defect: a crack that ends at a spall is not hidden there."""
    x, y = (first.point + second.point) / 2
    return any(left <= x <= right and top <= y <= bottom for left, top, right, bottom in (one.box for one in areas))


def _covered(reduced: Rgb, factor: int, first: _End, second: _End) -> bool:
    """Tell whether the gap has another colour than the wall beside both ends."""
    sideways = (second.point - first.point)[::-1] * (1, -1) / 5

    def colours(start: Floats, end: Floats) -> np.ndarray:
        points = np.linspace(start, end, _SAMPLES)[:, None] + np.array(_BESIDE)[:, None] * sideways
        x, y = (points.reshape(-1, 2) / factor).astype(int).T
        return reduced[y.clip(0, reduced.shape[0] - 1), x.clip(0, reduced.shape[1] - 1)].astype(float)

    gap = colours(first.point, second.point)
    differs = np.ones(len(gap), bool)
    for end in first, second:
        wall = colours(end.point, end.behind)
        usual = np.median(wall, axis=0)
        spread = np.median(np.abs(wall - usual).max(1))
        differs &= np.abs(gap - usual).max(1) > max(MIN_CONTRAST, WALL_SPREADS * spread)
    return bool(differs.mean() >= MIN_COVERED_SHARE)
