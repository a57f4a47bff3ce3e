"""Smooth centrelines that reach the ends of their regions, and the stations along them where widths are read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from bridgeseg.measuring.branches import chains_of
from bridgeseg.measuring.thinning import Floats, Ints, Sheet
from bridgeseg.records import Region

STATION_STEP_PX = 4.0
STATIONS_PER_BRANCH = 300  # Beyond this the stations of a long branch move apart.
SHOULDER = 0.75  # How far to the side, in radii, an end is probed for being round.


@dataclass(frozen=True, eq=False)
class Branch:
    """One stretch of a region's centreline."""

    region: int
    points: Floats  # (N, 2)
    length: float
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
    sheet = Sheet(regions)
    skeleton = sheet.thin()
    chains, forks = chains_of(skeleton)
    at_fork = np.zeros(len(skeleton.points), bool)
    at_fork[forks] = True
    lines = [(int(skeleton.region[chain[0]]), np.array(chain)) for chain in chains]
    dots = set(range(len(regions))) - {region for region, _ in lines}
    lines += [(region, np.searchsorted(skeleton.region, [region, region])) for region in sorted(dots)]

    branches, rows, count = [], [], 0
    for region, chain in lines:
        points, radii, forked = skeleton.points[chain], skeleton.radius[chain], at_fork[chain]
        if region in dots:
            points = points + _long_axis(regions[region]) * [[-0.01], [0.01]]
        radius = float(np.sort(radii)[len(radii) // 2])
        first = 0 if forked[0] else _bent_end(radii, radius)
        last = len(chain) - (0 if forked[-1] else _bent_end(radii[::-1], radius))
        points, radii, forked = _smoothed(points[first:last], radius), radii[first:last], forked[first:last]
        for end in (0, -1):
            if not forked[end]:
                tip = _tip(sheet, region, points[::-1] if end else points, float(radii[end]))
                points = np.concatenate([points, tip] if end else [tip, points])
                radii, forked = (np.concatenate([v, v[-1:]] if end else [v[:1], v]) for v in (radii, forked))
        along = np.concatenate([[0], np.cumsum(np.hypot(*(points[1:] - points[:-1]).T))])
        rows.append(_stations(points, along, radii, forked, radius))
        branches.append(Branch(region, points, float(along[-1]), slice(count, count := count + len(rows[-1][0]))))

    number = np.repeat(np.arange(len(rows)), [len(row[0]) for row in rows])
    along, points, tangents, radii, clear = (np.concatenate(column) for column in zip(*rows, strict=True))
    normals = _unit(tangents)[:, ::-1] * (-1, 1)
    owners = np.array([branch.region for branch in branches])[number]
    points, radii = _centred(sheet, owners, points, normals, radii)
    return branches, Stations(number, along, points, normals, radii, clear)


def _unit(vectors: Floats) -> Floats:
    vectors = vectors + (1e-9, 0)  # noqa: RUF005 - gives a direction to a vector that has none.
    return vectors / np.hypot(vectors[..., :1], vectors[..., 1:])


def _long_axis(region: Region) -> Floats:
    y, x = np.nonzero(region.mask)
    angle = np.angle(np.sum((x - x.mean() + 1j * (y - y.mean())) ** 2)) / 2
    return np.array([math.cos(angle), math.sin(angle)])


def _bent_end(radii: Floats, radius: float) -> int:
    """Return how many points to drop from the start, where the skeleton of a wide band turns off into a corner."""
    if radius < 2:
        return 0
    first = radii[: int(4 * radius)]
    narrow = int(np.argmax(first >= 0.8 * first.max() - 0.5))
    return min(narrow + int(radii[narrow]), (len(radii) - 2) // 4)


@cache
def _bell(sigma: float) -> Floats:
    reach = math.ceil(2.5 * sigma)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    return weights / weights.sum()


def _smoothed(points: Floats, radius: float) -> Floats:
    """Take out the pixel steps, which would add up to 8% to the length. Both ends stay where they are."""
    bell = _bell(min(max(1.5, radius / 3), (len(points) - 1) / 3))
    reach = len(bell) // 2
    padded = np.concatenate([2 * points[0] - points[reach:0:-1], points, 2 * points[-1] - points[::-1][1 : reach + 1]])
    return np.column_stack([np.convolve(axis, bell, "valid") for axis in padded.T])


def _tip(sheet: Sheet, region: int, points: Floats, radius: float) -> Floats:
    """Return, as (1, 2), where the line that starts at `points[0]` really ends.

    A square end is reached. A round one is the stroke of a pen or the spread of a mask, so the line stops at its centre.
    """
    heading = _unit(points[0] - points[min(len(points) - 1, int(2 * radius) + 4)])
    side = heading[::-1] * (-1, 1)
    region_row = np.array([region])

    def reach(starts: Floats, headings: Floats, limit: float) -> Floats:
        steps = np.arange(0.125, limit, 0.25)[:, None]
        inside = sheet.holds(region_row, starts[:, None] + steps * headings[:, None])
        return np.cumprod(inside, axis=1).sum(1) / 4

    left, right, ahead = reach(points[:1], np.array([side, -side, heading]), 8 * radius + 4)
    half = min((left + right) / 2, 1.5 * radius)
    if half >= 2:
        offsets = (left - right) / 2 + np.array([[-SHOULDER], [0], [SHOULDER]]) * half
        a, middle, b = reach(points[0] + offsets * side, heading[None], 8 * radius + 4)
        bulge = (middle - (a + b) / 2) / (1 - math.sqrt(1 - SHOULDER**2))
        ahead = max(middle - min(max(bulge, 0), half), 0)
    return points[:1] + ahead * heading


def _stations(
    points: Floats, along: Floats, radii: Floats, forked: NDArray[np.bool_], radius: float
) -> tuple[NDArray[np.generic], ...]:
    """Return one branch's (along, points, tangents, rough radii, clear)."""
    length = along[-1]
    count = int(min(max(length / max(STATION_STEP_PX, radius / 2), 1), STATIONS_PER_BRANCH))
    places = (np.arange(count) + 0.5) * (length / count)
    span = max(3.0, radius)
    three = places + [[0], [span], [-span]]  # noqa: RUF005
    here, ahead, behind = np.stack([np.interp(three, along, axis) for axis in points.T], -1)
    clear = np.minimum(places, length - places) > radius
    for fork in np.flatnonzero(forked):
        clear &= np.abs(places - along[fork]) > 2 * radii[fork] + 2
    return places, here, ahead - behind, np.interp(places, along, radii), clear


def _centred(sheet: Sheet, owners: Ints, points: Floats, normals: Floats, rough: Floats) -> tuple[Floats, Floats]:
    """Return the stations moved by whole pixels to the middle of their region, and its half width there."""
    reach = 1.6 * rough + 1
    offsets = (reach[:, None] * (np.arange(12) + 0.5) / 12)[..., None] * normals[:, None]
    ahead, behind = (
        np.cumprod(sheet.holds(owners, points[:, None] + sign * offsets), axis=1).mean(1) * reach for sign in (1, -1)
    )
    return points + np.trunc((ahead - behind) / 2)[:, None] * normals, np.maximum((ahead + behind) / 2, 0.5)
