"""The exact outline of a region, along pixel edges."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bridgeseg.records import Floats, Ints, Mask, Polygon, Region

# Where two pixels meet only at a corner the outline passes this far to each side of it, so that no ring
# touches itself or another and GIS programs take the polygon as valid.
NECK_PX = 0.01


@dataclass(frozen=True, eq=False)
class Rings:
    """An outline as arrays."""

    corners: Floats  # (N, 2) in the photo, ring after ring, each from its top left.
    polygons: list[list[slice]]  # For each patch, the rows of its outer ring and then of its holes.
    perimeter: int

    def outline(self) -> tuple[Polygon, ...]:
        points = tuple(zip(*self.corners.T.tolist(), strict=True))
        return tuple(tuple(points[ring] for ring in polygon) for polygon in self.polygons)


def trace(region: Region) -> tuple[Polygon, ...]:
    """Return one polygon per connected patch, in photo coordinates. Rings do not repeat their first point.

    `fill` gives the region back exactly.
    """
    return rings_of(region).outline()


def rings_of(region: Region) -> Rings:
    """Return what `trace` does, before it is turned into tuples."""
    height, stride = region.mask.shape[0], region.mask.shape[1] + 1
    starts, stops = _runs(region.mask)
    if not len(starts):
        return Rings(np.empty((0, 2)), [], 0)
    places, side, turn = _corners(starts, stops, stride)
    y, x = np.divmod(places, stride)
    lift = -side * np.sign(turn)
    # On an outline made of level and upright edges, the corners of a row pair up in order, as do those of a column.
    column_places = x * (height + 1) + y
    upright = np.argsort(3 * column_places + lift)
    along_column = np.empty_like(upright)
    along_column[upright[::2]], along_column[upright[1::2]] = upright[1::2], upright[::2]
    order, bounds = _walk(along_column.tolist())

    # To the left of a hole, its patch begins at an upright edge of the outer ring or of an earlier hole.
    firsts = order[bounds[:-1]]
    run_y, run_x = np.divmod(starts[np.searchsorted(starts, places[firsts], side="right") - 1], stride)
    edges = upright[np.searchsorted(column_places[upright], run_x * (height + 1) + run_y, side="right") - 1]
    ring_of_corner = np.empty_like(order)
    ring_of_corner[order] = np.repeat(np.arange(len(firsts)), np.diff(bounds))
    polygons = _nested(bounds, (turn[firsts] > 0).tolist(), ring_of_corner[edges].tolist())

    corners = np.column_stack([(x + region.x + NECK_PX * side)[order], (y + region.y + NECK_PX * lift)[order]])
    return Rings(corners, polygons, 2 * len(starts) + int((x[1::2] - x[::2]).sum()))


def _runs(mask: Mask) -> tuple[Ints, Ints]:
    """Return where each level run of a mask starts and stops, as row * (width + 1) + column."""
    height, width = mask.shape
    changes = np.empty((height, width + 1), bool)
    if not mask.size:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    changes[:, 0], changes[:, -1] = mask[:, 0], mask[:, -1]
    np.not_equal(mask[:, 1:], mask[:, :-1], out=changes[:, 1:-1])
    places = np.flatnonzero(changes)
    return places[::2], places[1::2]


def _corners(starts: Ints, stops: Ints, stride: int) -> tuple[Ints, Ints, Ints]:
    """Return the place, side and turn of each corner, in reading order.

    A neck has two corners, on sides -1 and 1; others have side 0. The turn is the mixed second difference of the
    mask: positive at the top left of a patch.
    """
    # Each run's four corners, with the sign of the turn in the lowest bit. Those inside a straight edge cancel.
    signed = np.sort(np.concatenate([2 * starts + 1, 2 * (stops + stride) + 1, 2 * stops, 2 * (starts + stride)]))
    places, turn = signed >> 1, 2 * (signed & 1) - 1
    twins = np.flatnonzero(places[1:] == places[:-1])
    at_neck = turn[twins] == turn[twins + 1]
    side, kept = np.zeros_like(places), np.ones(len(places), bool)
    side[twins], side[twins + 1] = -1, 1
    kept[twins] = kept[twins + 1] = at_neck
    rows = np.flatnonzero(kept)
    return places[rows], side[rows], turn[rows]


def _walk(along_column: list[int]) -> tuple[Ints, list[int]]:
    """Return the corners ring after ring, and where each ring starts and the last stops.

    Corners 2n and 2n + 1 are the ends of level edge n.
    """
    entered: list[int] = []
    bounds, seen, edge = [0], bytearray(len(along_column) // 2), 0
    while edge >= 0:
        corner = 2 * edge
        while not seen[corner >> 1]:
            seen[corner >> 1] = 1
            entered.append(corner)
            corner = along_column[corner ^ 1]
        bounds.append(2 * len(entered))
        edge = seen.find(0, edge)
    return (np.array(entered)[:, None] ^ (0, 1)).ravel(), bounds


def _nested(bounds: list[int], is_outer: list[bool], ring_to_left: list[int]) -> list[list[slice]]:
    polygons: list[list[slice]] = []
    polygon_of_ring: list[list[slice]] = []
    for rows, outer, neighbour in zip(pairwise(bounds), is_outer, ring_to_left, strict=True):
        if outer:
            polygons.append([])
        polygon_of_ring.append(polygons[-1] if outer else polygon_of_ring[neighbour])
        polygon_of_ring[-1].append(slice(*rows))
    return polygons
