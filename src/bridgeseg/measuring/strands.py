"""Counting a crack's length once where it runs as several strands, side by side."""

import math

import numpy as np
from numpy.typing import NDArray

from bridgeseg.measuring.centrelines import Branches
from bridgeseg.measuring.groups import Groups, Polylines
from bridgeseg.measuring.shapes import runs
from bridgeseg.measuring.stations import Stations
from bridgeseg.records import Floats, Ints

# Lines of one defect that lie closer than this, and this many of the mask's half widths, are strands of one crack.
STRAND_GAP_PX, STRAND_GAP_RADII = 18.0, 3.0
STRAND_ANGLE_DEG = 50
ABREAST_GAPS = 0.2
LEAST_STRAY_GAPS = 0.5  # A strand that strays for less than this is still a strand.
DOUBLED_BACK_GAPS = 2.0  # A branch is its own strand where it returns after this many gaps.
DEPARTURE_GAPS = 2.0  # A branch that leaves its neighbour keeps this much of its way out: all of it, from 30 degrees.
MESH_LEAST_FORKS = 4
MESH_FORKS_PER_GAP = 1.0  # A branch that is crossed this often belongs to a fine mesh, and is no strand.


Stretch = tuple[int, float, float]  # A branch, and the distances along it at which a part of it starts and stops.


def single_lines(branches: Branches, stations: Stations) -> tuple[Polylines, Ints]:
    """Return the centrelines without the stretches that run beside a longer branch, and the region of each line."""
    lines, by_region, by_branch = branches.lines(), stations.by_region, stations.by_branch
    gaps = STRAND_GAP_PX + STRAND_GAP_RADII * by_region.sums(stations.radius) / by_region.counts
    doubled = _doubled(stations, by_region.spread(gaps))
    gaps, forks = gaps[branches.region], branches.groups.sums(branches.at_fork.astype(np.int64))
    in_mesh = forks > np.maximum(MESH_FORKS_PER_GAP * lines.lengths / gaps, MESH_LEAST_FORKS)
    is_strand = by_branch.maxima(doubled) & ~in_mesh
    is_main = np.diff(branches.region, prepend=-1) > 0
    stretches: list[Stretch] = []
    for branch, (own, length) in enumerate(zip(by_branch.slices(), lines.lengths.tolist(), strict=True)):
        spans = _single_spans(doubled[own], length, gaps[branch], is_main[branch]) if is_strand[branch] else None
        if spans is None or (not spans and is_main[branch]):
            spans = [(0.0, length)]
        stretches += [(branch, start, stop) for start, stop in spans]
    kept, starts, stops = map(np.array, zip(*stretches, strict=True))
    return lines.between(kept, starts, stops), branches.region[kept]


def _doubled(stations: Stations, gap: Floats) -> NDArray[np.bool_]:
    """Say which stations lie abreast of an earlier one of their region, within `gap`, and run the same way."""
    earlier, later = _nearby_pairs(stations.points / gap[:, None], stations.by_region.number)
    branch, along = stations.by_branch.number, stations.along
    apart = (branch[earlier] != branch[later]) | (along[later] - along[earlier] > DOUBLED_BACK_GAPS * gap[later])
    earlier, later = earlier[apart], later[apart]
    x, y = (axis[later] - axis[earlier] for axis in stations.points.T)
    (normal_x, other_x), (normal_y, other_y) = ((axis[earlier], axis[later]) for axis in stations.normals.T)
    close = x * x + y * y <= gap[later] ** 2
    abreast = np.abs(x * normal_y - y * normal_x) < ABREAST_GAPS * gap[later]
    parallel = np.abs(normal_x * other_x + normal_y * other_y) > math.cos(math.radians(STRAND_ANGLE_DEG))
    return np.bincount(later[close & abreast & parallel], minlength=len(gap)) > 0


def _nearby_pairs(points: Floats, region: Ints) -> tuple[Ints, Ints]:
    """Pair the points of a region that lie in one unit square, or in two that touch. The lower row comes first."""
    column, row = ((axis - axis.min()).astype(np.int64) + 1 for axis in points.T)
    columns, rows = column.max() + 2, row.max() + 2
    squares = (region * rows + row) * columns + column
    order = np.argsort(squares)
    squares = squares[order]
    # Two ranges of the sorted points hold each one's partners: up to the next square, and the three squares below.
    starts = np.concatenate([np.arange(len(order)) + 1, np.searchsorted(squares, squares + columns - 1)])
    stops = np.searchsorted(squares, np.concatenate([squares + 1, squares + columns + 1]), side="right")
    partners = Groups(stops - starts)
    one, other = partners.spread(np.tile(order, 2)), order[partners.spread(starts) + partners.place]
    return np.minimum(one, other), np.maximum(one, other)


def _single_spans(doubled: NDArray[np.bool_], length: float, gap: float, is_main: bool) -> list[tuple[float, float]]:
    """Return the parts of a branch that are not `doubled`, each with its way out of its neighbour."""
    step, way_out = length / len(doubled), 0.0 if is_main else DEPARTURE_GAPS * gap
    spans: list[tuple[float, float]] = []
    for first, last in runs(~doubled):
        start, stop = first * step, last * step
        if stop - start < LEAST_STRAY_GAPS * gap:
            continue
        departure = min(way_out, (stop - start) / 2)
        start, stop = max(start - departure, 0), min(stop + departure, length)
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(stop, spans[-1][1])
        else:
            spans.append((start, stop))
    return spans
