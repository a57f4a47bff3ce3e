"""Smooth centrelines through regions, from one end of each to the other."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from bridgeseg.geometry.thinning import Skeleton
from bridgeseg.measuring.branches import chains_of
from bridgeseg.measuring.groups import Groups, Polylines
from bridgeseg.measuring.line_ends import bent_points, true_ends
from bridgeseg.records import Floats, Ints, Region

LEAST_SMOOTHING_PX, SMOOTHING_RADII = 1.6, 1 / 3  # The sigma that takes the pixel steps out of a line.
LEAST_SIGMAS_PER_LINE = 3  # A shorter line is smoothed less.
KERNEL_SIGMAS = 2.5  # How far the Gaussian reaches.
END_HEADING_RADII, END_HEADING_PX = 2, 6  # Together: the stretch before an end that gives its direction.
SPECK_HALF_LENGTH_PX = 0.01


@dataclass(frozen=True, eq=False)
class Branches:
    """B lines of N points in all."""

    region: Ints  # (B,)
    groups: Groups  # Of the points, by branch.
    points: Floats  # (N, 2)
    radius: Floats  # (N,) roughly the distance to the region's edge.
    at_fork: NDArray[np.bool_]  # (N,)

    def lines(self) -> Polylines:
        return Polylines(self.points, self.groups)

    def parts(self, branch: Ints, skipped: Ints | int, counts: Ints) -> "Branches":
        """Return `counts` points of each of these branches, after those skipped. Beyond its ends, the ends repeat."""
        groups = Groups(counts)
        starts, stops = self.groups.starts[branch], self.groups.stops[branch]
        rows = np.clip(groups.spread(starts + skipped) + groups.place, groups.spread(starts), groups.spread(stops - 1))
        return Branches(self.region[branch], groups, self.points.take(rows, 0), self.radius[rows], self.at_fork[rows])


def centrelines(regions: Sequence[Region], skeleton: Skeleton) -> Branches:
    """Return one branch at least for each region, none of which may be empty: region by region, the longest first."""
    rough = _pixel_chains(regions, skeleton)
    typical_radii = rough.groups.medians(rough.radius)
    branches = _without_bent_ends(rough, typical_radii)
    branches.points[:] = _smoothed(branches.points, branches.groups, typical_radii)
    branches = _carried_to_true_ends(branches, regions)
    order = np.lexsort((-branches.lines().lengths, branches.region))
    return branches.parts(order, 0, branches.groups.counts[order])


def _pixel_chains(regions: Sequence[Region], skeleton: Skeleton) -> Branches:
    """Return the skeleton's branches, pixel by pixel."""
    chains, forks = chains_of(skeleton)
    at_fork = np.zeros(len(skeleton.points), bool)
    at_fork[forks] = True
    # A speck thins to one point, which becomes a tiny line in the speck's direction.
    specks = sorted(set(range(len(regions))) - set(skeleton.region[[each[0] for each in chains]].tolist()))
    chains += [[point, point] for point in np.searchsorted(skeleton.region, specks).tolist()]
    groups = Groups([len(each) for each in chains])
    rows = np.fromiter(chain.from_iterable(chains), np.int64, groups.stops[-1])
    points = skeleton.points.take(rows, 0)
    for speck, start in zip(specks, groups.starts[len(chains) - len(specks) :], strict=True):
        points[start : start + 2] += np.outer((-SPECK_HALF_LENGTH_PX, SPECK_HALF_LENGTH_PX), _long_axis(regions[speck]))
    return Branches(skeleton.region[rows[groups.starts]], groups, points, skeleton.radius[rows], at_fork[rows])


def _long_axis(region: Region) -> Floats:
    y, x = (places - places.mean() for places in np.nonzero(region.mask))
    angle = math.atan2(2 * (x * y).sum(), (x * x - y * y).sum()) / 2  # From the second moments.
    return np.array([math.cos(angle), math.sin(angle)])


def _free_ends(branches: Branches) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Tell for each branch whether its first point is at no fork, and likewise its last."""
    return ~branches.at_fork[branches.groups.starts], ~branches.at_fork[branches.groups.stops - 1]


def _without_bent_ends(branches: Branches, typical_radii: Floats) -> Branches:
    counts = branches.groups.counts
    free_start, free_stop = _free_ends(branches)
    from_start = free_start * bent_points(branches.radius, branches.groups, typical_radii)
    from_stop = free_stop * bent_points(branches.radius[::-1], Groups(counts[::-1]), typical_radii[::-1])[::-1]
    return branches.parts(np.arange(len(counts)), from_start, counts - from_start - from_stop)


def _smoothed(points: Floats, groups: Groups, typical_radii: Floats) -> Floats:
    """Take out the pixel steps, which would add up to 8% to the length. Both ends of each line stay where they are."""
    sigmas = np.maximum(SMOOTHING_RADII * typical_radii, LEAST_SMOOTHING_PX)
    sigmas = np.minimum(sigmas, (groups.counts - 1) / LEAST_SIGMAS_PER_LINE)
    kernels = [_gaussian(sigma) for sigma in sigmas.tolist()]
    reaches = np.array([len(kernel) // 2 for kernel in kernels])

    # Each line is turned half round about each of its ends, so that it runs straight on there.
    padded = Groups(groups.counts + 2 * reaches)
    rows = padded.spread(groups.starts - reaches) + padded.place
    pivots = np.clip(rows, padded.spread(groups.starts), padded.spread(groups.stops - 1))
    x, y = (2 * axis[pivots] - axis[2 * pivots - rows] for axis in points.T)
    smooth = np.empty_like(points)
    for own, with_padding, kernel in zip(groups.slices(), padded.slices(), kernels, strict=True):
        smooth[own, 0] = np.correlate(x[with_padding], kernel)
        smooth[own, 1] = np.correlate(y[with_padding], kernel)
    return smooth


@lru_cache(maxsize=1024)
def _gaussian(sigma: float) -> Floats:
    reach = math.ceil(KERNEL_SIGMAS * sigma)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    return weights / weights.sum()


def _carried_to_true_ends(branches: Branches, regions: Sequence[Region]) -> Branches:
    """Add a point at each free end, where the region itself ends."""
    groups = branches.groups
    free_start, free_stop = _free_ends(branches)
    free = np.concatenate([free_start, free_stop])
    if not free.any():
        return branches
    branch = np.tile(np.arange(len(groups.counts)), 2)[free]
    inwards = np.repeat([1, -1], len(groups.counts))[free]
    tips = np.concatenate([groups.starts, groups.stops - 1])[free]
    radii = branches.radius[tips]
    steps_back = np.minimum(END_HEADING_RADII * radii + END_HEADING_PX, groups.counts[branch] - 1).astype(np.int64)
    directions = branches.points[tips] - branches.points[tips + inwards * steps_back]
    own_regions = [regions[number] for number in branches.region[branch].tolist()]

    longer = branches.parts(np.arange(len(groups.counts)), -1 * free_start, groups.counts + free_start + free_stop)
    new_tips = np.concatenate([longer.groups.starts, longer.groups.stops - 1])[free]
    longer.points[new_tips] = true_ends(own_regions, branches.points[tips], directions, radii)
    return longer
