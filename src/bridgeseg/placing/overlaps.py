"""What two photos have in common."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from bridgeseg.errors import UsageError
from bridgeseg.geometry import transformed
from bridgeseg.geometry.lines import line_of
from bridgeseg.placing.planes import facing, jacobian
from bridgeseg.records import Floats, Line, Photo, Point

CLICK_ERROR_PX = 3.0
MAX_STRETCH = 4.0  # Of one direction against the other: a tilt of 75 degrees.
_LEAST_SPREAD_PX = 3 * CLICK_ERROR_PX
_MOST_DISAGREEMENT = 0.05  # Of the clicked points' spread.
_HOMOGRAPHY_FREEDOM = 8
_LEAST_BREADTH = 0.05  # Clicked points that are narrower than this, for their length, lie along one line.


@dataclass(frozen=True)
class Overlap:
    """Two photos that show the same ground. Coordinates are each photo's undistorted pixels."""

    first: str
    second: str
    homography: tuple[float, ...]  # Row-major 3x3, from the first to the second.
    pairs: tuple[tuple[float, float, float, float], ...]  # x and y in the first, then in the second.
    ground: Line  # In the first: the ring round what really coincides.
    error_px: float = 1.0  # In the second: how far a pair typically lies from the homography.
    off_plane: tuple[Line, ...] = ()  # Where both show a second plane: its ring in the first, then in the second.
    clicked: bool = False  # A reviewer gave it, so it outranks what was found.

    @property
    def matrix(self) -> Floats:
        """The homography as an array."""
        return np.reshape(self.homography, (3, 3))


def overlap_groups(photos: Sequence[Photo], overlaps: Sequence[Overlap]) -> list[tuple[list[Photo], list[Overlap]]]:
    """Return each group of linked photos with its overlaps, and each lone photo, in the order of the photos."""
    if not overlaps:
        return [([photo], []) for photo in photos]
    from scipy.cluster.hierarchy import DisjointSet  # Slow to import, and lone photos need none.

    linked = DisjointSet(photo.name for photo in photos)
    for overlap in overlaps:
        linked.merge(overlap.first, overlap.second)
    groups: dict[str, tuple[list[Photo], list[Overlap]]] = defaultdict(lambda: ([], []))
    for photo in photos:
        groups[linked[photo.name]][0].append(photo)
    for overlap in overlaps:
        groups[linked[overlap.first]][1].append(overlap)
    return list(groups.values())


def stored_pairs(here: Floats, there: Floats) -> tuple[tuple[float, float, float, float], ...]:
    """Return two (N, 2) arrays of points as `Overlap.pairs`."""
    return tuple((*a, *b) for a, b in zip(line_of(here), line_of(there), strict=True))


def is_a_view(homography: Floats, points: Floats) -> bool:
    """Say whether a camera could see these points so: not mirrored, not flattened, and short of the horizon."""
    if not np.isfinite(homography).all():
        return False
    depths = points @ homography[2, :2] + homography[2, 2]
    if depths.min() * depths.max() <= 0:
        return False
    linear = jacobian(homography, points.mean(0))
    return bool(np.linalg.det(linear) > 0 and np.linalg.cond(linear) < MAX_STRETCH)


def overlap_from_points(first: str, second: str, pairs: Sequence[tuple[Point, Point]] | Floats) -> Overlap:
    """Return the overlap that a reviewer gave, as points that each are (in the first, in the second).

    Two points fix shift, turn and zoom, three also a slant, and four or more the whole perspective.
    Raises UsageError if they cannot be the same points of one flat surface.
    """
    points = np.asarray(pairs, float).reshape(-1, 2, 2)
    here, there = points[:, 0], points[:, 1]
    if first == second:
        raise UsageError("A photo cannot be linked to itself. Choose two photos.")
    if len(points) < 2 or not np.isfinite(points).all() or np.ptp(points, axis=0).max(1).min() < _LEAST_SPREAD_PX:
        raise UsageError("Mark at least two points, well apart, in each photo.")
    homography, freedom = _through(here, there)
    if homography is None or not is_a_view(homography, here):
        raise UsageError("These points cannot show one flat surface. Mark them in the same order in both photos.")
    error = float(np.sqrt(np.square(transformed(homography, here) - there).sum(1).mean()))
    if error > _MOST_DISAGREEMENT * np.ptp(there, axis=0).max():
        raise UsageError(f"These points disagree by {error:.0f} px. Mark the same spots in both photos.")
    ground = shapely.MultiPoint(here).convex_hull
    if (
        freedom < _HOMOGRAPHY_FREEDOM
    ):  # Too few to hold the photo still in the adjustment: what they leave open stays as assumed.
        ground = ground.buffer(np.ptp(here, axis=0).max() / 4).envelope
        here = shapely.get_coordinates(ground)[:4]
        there = transformed(homography, here)
    matrix = tuple(facing(homography, here.mean(0)).ravel().tolist())
    ring = line_of(shapely.get_coordinates(ground)[:-1])
    return Overlap(first, second, matrix, stored_pairs(here, there), ring, max(error, CLICK_ERROR_PX), clicked=True)


def _through(here: Floats, there: Floats) -> tuple[Floats | None, int]:
    """Return the freest homography that the points fix, and its degrees of freedom."""
    if len(here) >= 4 and all(_is_broad(np.delete(here, left_out, 0)) for left_out in range(len(here))):
        return cv2.findHomography(here, there)[0], _HOMOGRAPHY_FREEDOM
    if _is_broad(here):
        affine = np.linalg.lstsq(np.column_stack([here, np.ones(len(here))]), there)[0]
        return np.vstack([affine.T, (0, 0, 1)]), 6
    turn, shift = np.linalg.lstsq(np.column_stack([here @ (1, 1j), np.ones(len(here))]), there @ (1, 1j))[0]
    return np.array([(turn.real, -turn.imag, shift.real), (turn.imag, turn.real, shift.imag), (0, 0, 1)]), 4


def _is_broad(points: Floats) -> bool:
    length, breadth = np.linalg.svd(points - points.mean(0), compute_uv=False)
    return bool(breadth > _LEAST_BREADTH * length)
