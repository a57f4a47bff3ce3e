"""Counting a crack's length once where it runs as several strands, side by side."""

import math

import numpy as np
from numpy.typing import NDArray

from bridgeseg.measuring.centrelines import Branch, Stations
from bridgeseg.measuring.shapes import distances_along, interpolated, runs
from bridgeseg.records import Floats

# Lines of one defect that lie closer than this, and this many of the mask's half widths, are strands of one crack.
STRAND_GAP_PX, STRAND_GAP_RADII = 18.0, 3.0
STRAND_ANGLE_DEG = 50
ABREAST_GAPS = 0.2
LEAST_STRAY_GAPS = 0.5  # A strand that strays for less than this is still a strand.
DOUBLED_BACK_GAPS = 2.0  # A branch is its own strand where it returns after this many gaps.
DEPARTURE_GAPS = 2.0  # A branch that leaves its neighbour keeps this much of its way out: all of it, from 30 degrees.
MESH_LEAST_FORKS = 4
MESH_FORKS_PER_GAP = 1.0  # A branch that is crossed this often belongs to a fine mesh, and is no strand.


def single_lines(branches: list[Branch], stations: Stations) -> list[Floats]:
    """Return one defect's centreline without the stretches that run beside a longer branch, the longest line first.

    `branches` must come longest first.
    """
    rows = np.concatenate([np.arange(branch.stations.start, branch.stations.stop) for branch in branches])
    gap = STRAND_GAP_PX + STRAND_GAP_RADII * float(stations.radius[rows].mean())
    main = branches[0]
    if len(branches) == 1 and main.length < np.hypot(*np.ptp(main.points, axis=0)) + 2 * gap:
        return [main.points]  # Too direct to double back.
    doubled = _doubled(stations, rows, gap)
    lines = []
    for branch in branches:
        own, doubled = np.split(doubled, [branch.stations.stop - branch.stations.start])
        in_mesh = branch.forks > max(MESH_FORKS_PER_GAP * branch.length / gap, MESH_LEAST_FORKS)
        way_out = 0.0 if branch is main else DEPARTURE_GAPS * gap
        lines += [branch.points] if in_mesh or not own.any() else _stretches(branch, own, gap, way_out)
    return sorted(lines or [main.points], key=lambda line: -distances_along(line)[-1])


def _doubled(stations: Stations, rows: NDArray[np.integer], gap: float) -> NDArray[np.bool_]:
    """Say which of these stations lie abreast of an earlier one, within `gap`, on a line that runs the same way."""
    from scipy.spatial import KDTree

    earlier, later = KDTree(stations.points[rows]).query_pairs(gap, output_type="ndarray").T
    branch, along = stations.branch[rows], stations.along[rows]
    apart = (branch[earlier] != branch[later]) | (along[later] - along[earlier] > DOUBLED_BACK_GAPS * gap)
    earlier, later = rows[earlier[apart]], later[apart]
    offset, normal = stations.points[rows[later]] - stations.points[earlier], stations.normals[earlier]
    ahead = np.abs(offset[:, 0] * normal[:, 1] - offset[:, 1] * normal[:, 0])
    parallel = np.abs((normal * stations.normals[rows[later]]).sum(1)) > math.cos(math.radians(STRAND_ANGLE_DEG))
    return np.bincount(later[parallel & (ahead < ABREAST_GAPS * gap)], minlength=len(rows)) > 0


def _stretches(branch: Branch, doubled: NDArray[np.bool_], gap: float, way_out: float) -> list[Floats]:
    """Return the parts of a branch that are not `doubled`, each with its way out of its neighbour."""
    step = branch.length / len(doubled)
    spans: list[list[float]] = []
    for start, stop in (step * np.array(runs(~doubled))).tolist():
        if stop - start < LEAST_STRAY_GAPS * gap:
            continue
        departure = min(way_out, (stop - start) / 2)
        start, stop = max(start - departure, 0), min(stop + departure, branch.length)
        if spans and start <= spans[-1][1]:
            spans[-1][1] = max(stop, spans[-1][1])
        else:
            spans.append([start, stop])
    along = distances_along(branch.points)
    places = [np.concatenate([[start], along[(along > start) & (along < stop)], [stop]]) for start, stop in spans]
    return [interpolated(branch.points, along, own) for own in places]
