"""Keeping the two faces of a corner apart, where one photo shows both and would join them."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

import cv2
import numpy as np
import shapely

from bridgeseg.geometry import transformed
from bridgeseg.placing.layout import own_scale, scale_plane
from bridgeseg.placing.overlaps import Overlap
from bridgeseg.placing.planes import USUAL_FOCAL_LENGTH, facing, shape_of, shared_ring, to_pixels, zooming
from bridgeseg.records import Floats, Photo

_MOSTLY = 0.6  # Of an overlap's ground, or of what it left unmatched.
_LEAST_UNMATCHED = 0.15  # Of what both photos would show of one plane.
_MOST_SHARED = 0.15  # Of the smaller ground: two faces meet only along their edge.
_LEAST_ANGLE_DEG = 30  # Between two faces. Views of one flat wall seldom differ so much.


@dataclass(frozen=True, eq=False)
class _Side:
    """An overlap as one of its photos has it, in that photo's pixels."""

    number: int  # Of the overlap.
    photo: Photo
    other: Photo
    to_other: Floats
    ring: Floats  # Round what coincides.
    second_plane: shapely.Polygon

    @cached_property
    def ground(self) -> shapely.Polygon:
        return shape_of(self.ring)

    @cached_property
    def unmatched(self) -> shapely.Geometry:
        """What the other photo would show too if it lay on the same plane, and does not. Empty if that is little."""
        sizes = ((photo.width, photo.height) for photo in (self.photo, self.other))
        expected = shape_of(shared_ring(facing(self.to_other, self.ring.mean(0)), *sizes))
        rest = expected - self.ground
        return rest if rest.area > _LEAST_UNMATCHED * expected.area else shapely.Polygon()

    @cached_property
    def normals(self) -> list[Floats]:
        """The directions that the plane may face, for a usual lens. A homography allows up to two."""
        focusing = zooming(USUAL_FOCAL_LENGTH, USUAL_FOCAL_LENGTH)
        own, others = to_pixels(self.photo) @ focusing, to_pixels(self.other) @ focusing
        between = np.linalg.solve(others, facing(self.to_other, self.ring.mean(0)) @ own)
        rays = np.column_stack([transformed(np.linalg.inv(own), self.ring), np.ones(len(self.ring))])
        normals = (normal.ravel() for normal in cv2.decomposeHomographyMat(between, np.eye(3))[3])
        return [normal for normal in normals if (rays @ normal > 0).all()]


def on_one_plane(photos: Sequence[Photo], overlaps: list[Overlap]) -> list[Overlap]:
    """Drop the overlaps that would carry a place or a scale round a corner. A reviewer's always stay."""
    sides, dropped = _sides(photos, overlaps), set[int]()
    for photo in photos:
        scale = own_scale(photo)
        if scale and scale.marker:
            marker = shapely.Point(scale_plane(photo, scale)[1])
            beside = (side for side in sides[photo.name] if side.second_plane.contains(marker))
            dropped |= {side.number for side in beside if not side.ground.contains(marker)}
        for one, other in permutations(sides[photo.name], 2):
            if dropped.isdisjoint((one.number, other.number)) and _lies_round_the_corner(one, other):
                dropped.add(other.number if one.ground.area > other.ground.area else one.number)
    return [overlap for number, overlap in enumerate(overlaps) if overlap.clicked or number not in dropped]


def _sides(photos: Sequence[Photo], overlaps: Sequence[Overlap]) -> dict[str, list[_Side]]:
    named, sides = {photo.name: photo for photo in photos}, defaultdict(list)
    for number, overlap in enumerate(overlaps):
        first, second, ring = named[overlap.first], named[overlap.second], np.array(overlap.ground)
        here, there = map(shape_of, overlap.off_plane or ((), ()))
        back, ring_there = np.linalg.inv(overlap.matrix), transformed(overlap.matrix, ring)
        sides[first.name].append(_Side(number, first, second, overlap.matrix, ring, here))
        sides[second.name].append(_Side(number, second, first, back, ring_there, there))
    return sides


def _lies_round_the_corner(one: _Side, other: _Side) -> bool:
    """Say whether the `other` overlap lies where this `one` found a second plane, or found that its own plane ends."""
    if one.second_plane.area and (other.ground & one.second_plane).area > _MOSTLY * other.ground.area:
        return True
    if one.unmatched.is_empty or (other.ground & one.unmatched).area <= _MOSTLY * one.unmatched.area:
        return False
    if (one.ground & other.ground).area > _MOST_SHARED * min(one.ground.area, other.ground.area):
        return False
    cosines = [float(own @ theirs) for own in one.normals for theirs in other.normals]
    return max(cosines, default=1) < math.cos(math.radians(_LEAST_ANGLE_DEG))
