"""The exact outline of a region, along pixel edges."""

import numpy as np

from bridgeseg.geometry.regions import regions_of
from bridgeseg.records import Ints, Line, Mask, Point, Polygon, Region

# Where two pixels meet only at a corner the outline passes this far to each side of it, so that no ring
# touches itself or another and GIS programs take the polygon as valid.
NECK_PX = 0.01


def runs_of(mask: Mask) -> tuple[Ints, Ints, Ints]:
    """Return (row, first column, column after the last) of each horizontal run of a mask, in reading order."""
    width = mask.shape[1]
    flat = np.ascontiguousarray(mask).ravel()
    changes = np.flatnonzero(flat[1:] != flat[:-1]) + 1
    changes = changes[changes % width != 0]
    starting = flat[changes]
    starts = np.sort(np.concatenate([changes[starting], np.flatnonzero(mask[:, 0]) * width]))
    stops = np.sort(np.concatenate([changes[~starting], (np.flatnonzero(mask[:, -1]) + 1) * width]))
    rows = starts // width
    return rows, starts - rows * width, stops - rows * width


def trace(region: Region) -> tuple[Polygon, ...]:
    """Return one polygon per connected patch, in photo coordinates. Rings do not repeat their first point.

    `fill` gives the region back exactly.
    """
    if not region.mask.size:
        return ()
    x, y, side, turn = _corners(region.mask)
    lift = -side * np.sign(turn)
    # On an outline made of level and upright edges, the corners of a row pair up in order, as do those of a column.
    level = np.lexsort((side, x, y))
    upright = np.lexsort((lift, y, x))
    along_row, along_column = _partners(level), _partners(upright)
    points = list(zip((x + region.x + NECK_PX * side).tolist(), (y + region.y + NECK_PX * lift).tolist(), strict=True))
    outer: list[Line] = []
    holes: list[Line] = []
    seen = bytearray(len(points))
    for first in level[::2].tolist():
        ring: list[Point] = []
        corner = first
        while not seen[corner]:
            partner = along_row[corner]
            seen[corner] = seen[partner] = 1
            ring += points[corner], points[partner]
            corner = along_column[partner]
        if ring:
            (outer if turn[first] > 0 else holes).append(tuple(ring))
    if len(outer) > 1:
        parts = regions_of(region.label, region.mask, region.x, region.y)
        return tuple(polygon for part in parts for polygon in trace(part))
    return ((*outer, *holes),) if outer else ()


def _corners(mask: Mask) -> tuple[Ints, Ints, Ints, Ints]:
    """Return x, y, side and turn of each corner. A neck has two corners, on sides -1 and 1; others have side 0.

    The turn is the mixed second difference of the mask: positive at the top left of a patch.
    """
    rows, starts, stops = runs_of(mask)
    stride = mask.shape[1] + 1
    left, right = rows * stride + starts, rows * stride + stops
    places, which = np.unique(np.concatenate([left, right + stride, right, left + stride]), return_inverse=True)
    turn = np.bincount(which, np.repeat([1, -1], 2 * len(rows))).astype(np.int64)
    copies = np.abs(turn)
    side = np.zeros(copies.sum(), np.int64)
    necks = np.cumsum(copies)[copies == 2]
    side[necks - 2], side[necks - 1] = -1, 1
    y, x = np.divmod(np.repeat(places, copies), stride)
    return x, y, side, np.repeat(turn, copies)


def _partners(order: Ints) -> list[int]:
    partners = np.empty_like(order)
    partners[order[::2]], partners[order[1::2]] = order[1::2], order[::2]
    return partners.tolist()
