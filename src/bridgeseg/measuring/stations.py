"""The stations along a centreline: the places at which a crack's width is read."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bridgeseg.geometry.thinning import PackedMasks
from bridgeseg.measuring.centrelines import Branches
from bridgeseg.measuring.groups import Groups, Polylines
from bridgeseg.measuring.shapes import normals_of
from bridgeseg.records import Floats, Ints

STATION_STEP_PX, STATION_STEP_RADII = 4.0, 0.5  # Stations lie the larger of these apart.
STATIONS_PER_BRANCH = 600  # Beyond this the stations of a long branch move apart.
LEAST_TANGENT_SPAN_PX = 3.0  # To either side of a station; on a wide crack, its radius.
FORK_CLEARANCE_RADII, FORK_CLEARANCE_PX = 2, 2
SIDE_REACH_RADII = 1.6  # How far to each side a region's edge is looked for, since its radius is known only roughly.
CENTRING_SAMPLES = 12  # To each side of a station.
LEAST_RADIUS_PX = 0.5
LEAST_STEP_PX = 1e-3


@dataclass(frozen=True, eq=False)
class Stations:
    """N places, in the order of their branches."""

    by_branch: Groups
    by_region: Groups
    along: Floats  # (N,) distance from the start of the branch.
    step: Floats  # (N,) the length that each stands for.
    points: Floats  # (N, 2)
    normals: Floats  # (N, 2) of length one.
    radius: Floats  # (N,) how far the region reaches to either side.
    clear: NDArray[np.bool_]  # (N,) away from forks and ends, where a width across means something.


def stations_on(branches: Branches, masks: PackedMasks) -> Stations:
    """Spread stations evenly along each branch, one at least."""
    lines, typical_radii = branches.lines(), branches.groups.medians(branches.radius)
    wanted_step = np.maximum(STATION_STEP_RADII * typical_radii, STATION_STEP_PX)
    by_branch = Groups(np.clip(lines.lengths / wanted_step, 1, STATIONS_PER_BRANCH))
    branch = by_branch.number
    length, typical_radius, region = lines.lengths[branch], typical_radii[branch], branches.region[branch]
    step = length / by_branch.counts[branch]
    along = (by_branch.place + 0.5) * step

    span = np.maximum(typical_radius, LEAST_TANGENT_SPAN_PX)
    points, ahead, behind = lines.at(branch, np.stack([along, along + span, along - span]))
    normals = normals_of(ahead - behind)
    on_lines = lines.along_of(branch, along)
    clear = (np.minimum(along, length - along) > typical_radius) & ~_near_a_fork(branches, lines, on_lines)
    points, radius = _centred(masks, region, points, normals, np.interp(on_lines, lines.along, branches.radius))
    step = np.maximum(step, LEAST_STEP_PX)
    return Stations(by_branch, Groups.of_equal(region), along, step, points, normals, radius, clear)


def _near_a_fork(branches: Branches, lines: Polylines, on_lines: Floats) -> NDArray[np.bool_]:
    """Tell which stations, given by their values of `lines.along`, lie close to a fork of their own branch."""
    forks = np.flatnonzero(branches.at_fork)
    branch = branches.groups.number[forks]
    along = lines.along[forks] - lines.origins[branch]
    clearance = FORK_CLEARANCE_RADII * branches.radius[forks] + FORK_CLEARANCE_PX
    entering = np.sort(lines.along_of(branch, along - clearance))
    leaving = np.sort(lines.along_of(branch, along + clearance))
    return np.searchsorted(entering, on_lines, side="right") > np.searchsorted(leaving, on_lines)


def _centred(masks: PackedMasks, region: Ints, points: Floats, normals: Floats, rough: Floats) -> tuple[Floats, Floats]:
    """Return the stations moved by whole pixels to the middle of their region, and its half width there."""
    sample_px = (SIDE_REACH_RADII * rough + 1) / CENTRING_SAMPLES
    outwards = np.arange(CENTRING_SAMPLES) + 0.5
    inside = masks.holds(region, points, sample_px[:, None] * normals, np.concatenate([outwards, -outwards]))
    unbroken = np.logical_and.accumulate(inside.reshape(2, CENTRING_SAMPLES, -1), axis=1)
    to_one_side, to_the_other = unbroken.sum(1, dtype=np.uint8) * sample_px
    off_centre = np.trunc((to_one_side - to_the_other) / 2)
    return points + off_centre[:, None] * normals, np.maximum((to_one_side + to_the_other) / 2, LEAST_RADIUS_PX)
