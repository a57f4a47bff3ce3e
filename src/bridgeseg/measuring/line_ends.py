"""Where a line really ends. Thinning stops short of the end of a band, and may turn off into one of its corners."""

import math

import numpy as np

from bridgeseg.geometry.thinning import PackedMasks
from bridgeseg.records import Floats

MAX_END_RADIUS_PX = 200
SIDE_REACH_RADII = 1.6  # How far to each side a band's edge is looked for, since its radius is known only roughly.
AHEAD_RADII = 6
STEPS_PER_RADIUS, LEAST_STEP_PX = 12, 0.3

LEAST_BENT_RADIUS_PX = 2  # A thinner band has no corners to turn into.
BEND_RADII, FULL_WIDTH_SHARE = 4, 0.8

# Lanes along the band, by their distance from its middle in half widths.
CENTRE_LANES, SHOULDER_LANES = 0.4, (0.6, 0.9)
HALF_DISC_BULGE = 0.32  # How much further, in half widths, a round end's centre runs than its shoulders.
PIXEL_BULGE_PX = 0.2  # What pixel steps alone give.
SQUARE_TO_ROUND = (0.2, 0.65)  # The bulge, in half discs, from a square end to a round one.
SHAPELY_HALF_WIDTH_PX = 3.5  # The end of a narrower band is too few pixels to show its shape well.


def bent_end(radii: Floats, radius: float) -> int:
    """Return how many points to drop from the start, where the skeleton of a wide band turns off into a corner."""
    if radius < LEAST_BENT_RADIUS_PX:
        return 0
    near_end = radii[: int(BEND_RADII * radius)]
    in_corner = int(np.argmax(near_end >= FULL_WIDTH_SHARE * near_end.max() - 0.5))
    return min(in_corner + int(radii[in_corner]), (len(radii) - 2) // 4)


def true_end(masks: PackedMasks, region: int, points: Floats, radius: float) -> Floats:
    """Return, as (1, 2), where the line that starts at `points[0]` really ends.

    A square end is reached. A round one comes from a brush or a mask's spread, so the line stops at its centre.
    """
    radius = min(radius, MAX_END_RADIUS_PX)
    x, y = points[0] - points[min(len(points) - 1, int(2 * radius) + 6)]
    angle = math.atan2(y, x)
    heading, across = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    step = max(radius / STEPS_PER_RADIUS, LEAST_STEP_PX)
    forward = np.arange(step / 2 - radius - 2, AHEAD_RADII * radius + 4, step)
    lanes = np.arange(-SIDE_REACH_RADII * radius - 1, SIDE_REACH_RADII * radius + 1, step)
    grid = points[0] + forward[:, None, None] * heading + lanes[:, None] * across
    inside = masks.holds(np.array([region]), grid.reshape(1, -1, 2)).reshape(grid.shape[:2])

    here = int(np.searchsorted(forward, 0))
    behind, ahead = inside[:here], inside[here:]
    ahead = ahead[: int(np.argmin(np.append(ahead.sum(1), 0)))]  # Up to the first row that is empty.
    half_width = behind.sum(1).mean() * step / 2
    middle = (behind.sum(0) * lanes).sum() / max(behind.sum(), 1)
    lane_runs = ahead.sum(0) * step + forward[here] - step / 2
    return points[:1] + _run_on(lane_runs, np.abs(lanes - middle) / max(half_width, step), half_width) * heading


def _run_on(lane_runs: Floats, aside: Floats, half_width: float) -> float:
    """Return how far the line goes on, given how far each lane does. Only a round end bends these."""
    centre = float(lane_runs[aside <= max(CENTRE_LANES, aside.min())].mean())
    shoulders = lane_runs[(aside > SHOULDER_LANES[0]) & (aside < SHOULDER_LANES[1])]
    if half_width < 1 or not len(shoulders):
        return max(centre, 0)
    bulge = (centre - shoulders.mean() - PIXEL_BULGE_PX) / (HALF_DISC_BULGE * half_width)
    roundness = float(np.interp(bulge, SQUARE_TO_ROUND, (0, 1))) * min(half_width / SHAPELY_HALF_WIDTH_PX, 1)
    return max(centre - roundness * half_width, 0)
