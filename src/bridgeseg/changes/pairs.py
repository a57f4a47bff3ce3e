"""Which earlier photo shows the ground of which later one. A photo of the same name is a hint, never proof."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import PurePosixPath

import cv2
import numpy as np
import shapely
from numpy.typing import ArrayLike

from bridgeseg.changes.tiles import TileFrame, align
from bridgeseg.changes.visits import Visit
from bridgeseg.geometry import distorted, transformed, undistorted
from bridgeseg.placing import overlap_of
from bridgeseg.placing.shortlist import Shortlist
from bridgeseg.records import Floats, Lens

TRIED = 3  # Photos of the other inspection that one photo is compared with.
# A photo of the same name must show the same grain in the same places, in most squares of a grid.
_GRID, _GRID_TILE, _GRID_REACH = 4, 96, 10
_GRID_CORRELATION, _GRID_AGREEING, _GRID_ERROR = 0.2, 0.6, 2.5


@dataclass(frozen=True, eq=False)
class Pair:
    """A photo of one inspection, and one of the other that shows some of its ground."""

    own: str
    other: str
    homography: Floats  # Between their undistorted pixels.
    lenses: tuple[Lens | None, Lens | None]
    direct: bool = True  # Otherwise it follows from where the two lie on their surfaces, and is less exact.

    def to_other(self, points: ArrayLike) -> Floats:
        return distorted(self.lenses[1], transformed(self.homography, undistorted(self.lenses[0], points)))

    def reversed(self) -> "Pair":
        return Pair(self.other, self.own, np.linalg.inv(self.homography), self.lenses[::-1], self.direct)


def find_pairs(after: Visit, before: Visit, step: Callable[[float], None]) -> list[Pair]:
    """Return the pairs of a later photo and an earlier one."""
    found: dict[tuple[str, str], Pair] = {}
    tried = set[tuple[str, str]]()
    searches = list(_candidates(after, before))
    for done, candidates in enumerate(searches):
        step(done / len(searches))
        for names in candidates:
            if names not in tried:
                tried.add(names)
                if pair := _verified(after, before, *names):
                    found[names] = pair
            if names in found:
                break
    return [*found.values(), *_implied(after, before, found)]


def _candidates(after: Visit, before: Visit) -> Iterator[list[tuple[str, str]]]:
    """Yield for each photo of either inspection the (later, earlier) names to try, the likeliest first."""
    names, count = [*after.available, *before.available], len(after.available)
    visits = [after] * count + [before] * len(before.available)
    shortlist = Shortlist((visit.view(name) for visit, name in zip(visits, names, strict=True)), len(names))
    namesakes = defaultdict(list)
    for place, name in enumerate(names):
        namesakes[PurePosixPath(name).stem].append(place)
    for place, name in enumerate(names):
        hints = sorted(namesakes[PurePosixPath(name).stem], key=lambda other: names[other] != name)
        scores = shortlist.scores(place)
        ranked = sorted(scores, key=scores.__getitem__, reverse=True)
        across = [[other for other in each if (other < count) != (place < count)] for each in (hints, ranked)]
        few = range(count, len(names)) if place < count else range(count)
        others = dict.fromkeys([*across[0][:1], *across[1][:TRIED], *(few if len(few) <= TRIED else ())])
        yield [(names[min(place, other)], names[max(place, other)]) for other in others]


def _verified(after: Visit, before: Visit, later: str, earlier: str) -> Pair | None:
    lenses = after.placement(later).lens, before.placement(earlier).lens
    if overlap := overlap_of((later, earlier), after.view(later), before.view(earlier)):
        return Pair(later, earlier, overlap.matrix, lenses)
    if PurePosixPath(later).stem == PurePosixPath(earlier).stem:
        return _same_framing(after, before, later, earlier)
    return None


def _same_framing(after: Visit, before: Visit, later: str, earlier: str) -> Pair | None:
    """Return the pair if two photos, taken from one place, show the same grain though much of it has changed."""
    own, other = after.pixels(later), before.pixels(earlier)
    size, other_size = np.array(own.shape[1::-1]), np.array(other.shape[1::-1])
    step_px = max(float(size.min()) / (_GRID * _GRID_TILE), 1.0)
    here, there = [], []
    for cell in product(range(_GRID), repeat=2):
        frame = TileFrame((np.array(cell) + 0.5) / _GRID * size, step_px, _GRID_TILE)
        aligned = align(
            own, other, lambda points: np.multiply(points, other_size / size), frame, _GRID_REACH, np.zeros(2)
        )
        if aligned and aligned.correlation >= _GRID_CORRELATION:
            here.append(frame.centre)
            there.append((frame.centre + aligned.shift_px) * other_size / size)
    needed = _GRID_AGREEING * _GRID**2
    if len(here) < needed:
        return None
    error = _GRID_ERROR * step_px * float((other_size / size).max())
    affine, fitting = cv2.estimateAffine2D(np.array(here), np.array(there), ransacReprojThreshold=error)
    if affine is None or fitting.sum() < needed:
        return None
    return Pair(later, earlier, np.vstack([affine, (0, 0, 1)]), (None, None))


def _implied(after: Visit, before: Visit, found: dict[tuple[str, str], Pair]) -> Iterator[Pair]:
    """Yield the further pairs that follow from the surfaces, each by way of the nearest pair that was found."""
    bridges = defaultdict(list)
    for pair in found.values():
        bridges[after.register.surface_of(pair.own).id, before.register.surface_of(pair.other).id].append(pair)
    usable_after, usable_before = set(after.available), set(before.available)
    for known in bridges.values():
        later_surface, earlier_surface = (
            after.register.surface_of(known[0].own),
            before.register.surface_of(known[0].other),
        )
        earlier = [one for one in earlier_surface.placements if one.photo in usable_before and one.footprint]
        grounds = shapely.STRtree([shapely.Polygon(one.footprint).buffer(0) for one in earlier])
        centres = np.array([np.mean(after.placement(pair.own).footprint, 0) for pair in known])
        for later in (one for one in later_surface.placements if one.photo in usable_after):
            bridge = known[int(np.hypot(*(centres - np.mean(later.footprint, 0)).T).argmin())]
            ends = _matrix(before, bridge.other), _matrix(after, bridge.own)
            across = ends[0] @ bridge.homography @ np.linalg.inv(ends[1])
            ground = shapely.MultiPoint(transformed(across, later.footprint)).convex_hull
            for other in (earlier[place] for place in sorted(grounds.query(ground, "intersects"))):
                if (later.photo, other.photo) not in found:
                    homography = np.linalg.inv(_matrix(before, other.photo)) @ across @ _matrix(after, later.photo)
                    yield Pair(later.photo, other.photo, homography, (later.lens, other.lens), direct=False)


def _matrix(visit: Visit, name: str) -> Floats:
    return np.reshape(visit.placement(name).homography, (3, 3))
