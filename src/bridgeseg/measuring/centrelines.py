"""Smooth centrelines that reach the ends of their regions, and the stations along them where widths are read."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bridgeseg.geometry.thinning import PackedMasks, Skeleton
from bridgeseg.measuring.branches import chains_of
from bridgeseg.measuring.line_ends import SIDE_REACH_RADII, bent_end, true_end
from bridgeseg.measuring.shapes import distances_along, interpolated, normals_of
from bridgeseg.records import Floats, Ints, Region

STATION_STEP_PX = 4.0
STATIONS_PER_BRANCH = 600  # Beyond this the stations of a long branch move apart.
LEAST_TANGENT_SPAN_PX = 3.0  # To either side of a station; on a wide crack, its radius.
FORK_CLEARANCE_RADII, FORK_CLEARANCE_PX = 2, 2
LEAST_SMOOTHING_PX, SMOOTHING_RADII = 1.6, 1 / 3  # The sigma that takes the pixel steps out of a line.
CENTRING_SAMPLES = 12  # To each side of a station.


class _RoughLine(NamedTuple):
    points: Floats  # (N, 2)
    radii: Floats  # Roughly the distance from each to the edge of the mask.
    forked: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Branch:
    """One stretch of a region's centreline."""

    region: int
    points: Floats  # (N, 2)
    length: float
    forks: int  # How many lie on it.
    stations: slice  # Its rows of `Stations`.


@dataclass(frozen=True, eq=False)
class Stations:
    """Places along the branches, branch after branch."""

    branch: Ints  # (N,)
    along: Floats  # (N,) distance from the start of the branch.
    points: Floats  # (N, 2)
    normals: Floats  # (N, 2) of length one.
    radius: Floats  # (N,) how far the region reaches to either side.
    clear: NDArray[np.bool_]  # (N,) away from forks and ends, where a width across means something.


def centrelines(regions: Sequence[Region]) -> tuple[list[Branch], Stations]:
    """Return at least one branch for each region, none of which may be empty."""
    masks = PackedMasks(regions)
    branches, rows, count = [], [], 0
    for region, rough in _rough_lines(regions, masks.thin()):
        points, radii, forked = _finished(rough, masks, region)
        along = distances_along(points)
        rows.append(_stations(points, along, radii, forked))
        own = slice(count, count + len(rows[-1][0]))
        branches.append(Branch(region, points, float(along[-1]), int(forked.sum()), own))
        count = own.stop

    number = np.repeat(np.arange(len(rows)), [len(row[0]) for row in rows])
    along, points, tangents, radii, clear = (np.concatenate(column) for column in zip(*rows, strict=True))
    normals, owners = normals_of(tangents), np.array([branch.region for branch in branches])[number]
    points, radii = _centred(masks, owners, points, normals, radii)
    return branches, Stations(number, along, points, normals, radii, clear)


def _rough_lines(regions: Sequence[Region], skeleton: Skeleton) -> Iterator[tuple[int, _RoughLine]]:
    """Yield each branch of the skeleton with its region's number."""
    chains, forks = chains_of(skeleton)
    at_fork = np.zeros(len(skeleton.points), bool)
    at_fork[forks] = True
    for chain in map(np.array, chains):
        line = _RoughLine(skeleton.points[chain], skeleton.radius[chain], at_fork[chain])
        yield int(skeleton.region[chain[0]]), line
    # A speck thins to one point, which is given the speck's direction.
    for region in sorted(set(range(len(regions))) - set(skeleton.region[[chain[0] for chain in chains]].tolist())):
        twice = np.searchsorted(skeleton.region, [region, region])
        points = skeleton.points[twice] + _long_axis(regions[region]) * [[-0.01], [0.01]]
        yield region, _RoughLine(points, skeleton.radius[twice], at_fork[twice])


def _finished(line: _RoughLine, masks: PackedMasks, region: int) -> _RoughLine:
    """Smooth a branch and carry its free ends on to the ends of the region."""
    points, radii, forked = line
    radius = _median(radii)
    first = 0 if forked[0] else bent_end(radii, radius)
    last = len(points) - (0 if forked[-1] else bent_end(radii[::-1], radius))
    points, kept = _smoothed(points[first:last], radius), np.arange(first, last)
    if not forked[0]:
        points, kept = np.concatenate([true_end(masks, region, points, radii[first]), points]), np.append(first, kept)
    if not forked[-1]:
        tip = true_end(masks, region, points[::-1], radii[last - 1])
        points, kept = np.concatenate([points, tip]), np.append(kept, last - 1)
    return _RoughLine(points, radii[kept], forked[kept])


def _median(values: Floats) -> float:
    return float(np.sort(values)[len(values) // 2])


def _long_axis(region: Region) -> Floats:
    y, x = (places - places.mean() for places in np.nonzero(region.mask))
    angle = math.atan2(2 * (x * y).sum(), (x * x - y * y).sum()) / 2  # From the second moments.
    return np.array([math.cos(angle), math.sin(angle)])


@cache
def _gaussian(sigma: float) -> Floats:
    reach = math.ceil(2.5 * sigma)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    return weights / weights.sum()


def _smoothed(points: Floats, radius: float) -> Floats:
    """Take out the pixel steps, which would add up to 8% to the length. Both ends stay where they are."""
    kernel = _gaussian(min(max(LEAST_SMOOTHING_PX, SMOOTHING_RADII * radius), (len(points) - 1) / 3))
    reach = len(kernel) // 2
    # The line is turned half round about each end, so that it runs straight on there.
    before, after = 2 * points[0] - points[reach:0:-1], 2 * points[-1] - points[::-1][1 : reach + 1]
    padded = np.concatenate([before, points, after])
    return np.column_stack([np.convolve(axis, kernel, "valid") for axis in padded.T])


def _stations(points: Floats, along: Floats, radii: Floats, forked: NDArray[np.bool_]) -> tuple[np.ndarray, ...]:
    """Return one branch's (along, points, tangents, rough radii, clear)."""
    length, radius = along[-1], _median(radii)
    count = int(min(max(length / max(STATION_STEP_PX, radius / 2), 1), STATIONS_PER_BRANCH))
    places = (np.arange(count) + 0.5) * (length / count)
    span = max(LEAST_TANGENT_SPAN_PX, radius)
    here, ahead, behind = interpolated(points, along, places + np.array([[0], [span], [-span]]))
    clear = np.minimum(places, length - places) > radius
    for fork in np.flatnonzero(forked):
        clear &= np.abs(places - along[fork]) > FORK_CLEARANCE_RADII * radii[fork] + FORK_CLEARANCE_PX
    return places, here, ahead - behind, np.interp(places, along, radii), clear


def _centred(masks: PackedMasks, owners: Ints, points: Floats, normals: Floats, rough: Floats) -> tuple[Floats, Floats]:
    """Return the stations moved by whole pixels to the middle of their region, and its half width there."""
    reach = SIDE_REACH_RADII * rough + 1
    offsets = (reach[:, None] * (np.arange(CENTRING_SAMPLES) + 0.5) / CENTRING_SAMPLES)[..., None] * normals[:, None]
    ahead, behind = (
        np.cumprod(masks.holds(owners, points[:, None] + sign * offsets), axis=1).mean(1) * reach for sign in (1, -1)
    )
    return points + np.trunc((ahead - behind) / 2)[:, None] * normals, np.maximum((ahead + behind) / 2, 0.5)
