"""Where a line really ends. Thinning stops short of the end of a band, and may turn off into one of its corners."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.measuring.groups import Groups
from bridgeseg.measuring.shapes import normals_of, ramp
from bridgeseg.records import Floats, Ints, Region

LEAST_BENT_RADIUS_PX = 2  # A thinner band has no corners to turn into.
BEND_RADII, FULL_WIDTH_SHARE = 4, 0.8
MOST_DROPPED_SHARE = 0.25  # Of a line's points, at each end.

# The mask round an end is sampled on a grid that turns with the line. Its unit is the band's radius and one pixel.
MAX_END_RADIUS_PX = 200
STEPS_PER_UNIT = 12
STEPS_BEHIND, STEPS_AHEAD, STEPS_ASIDE = 14, 60, 18
FORWARD = np.arange(-STEPS_BEHIND, STEPS_AHEAD) + 0.5
LANES = np.arange(-STEPS_ASIDE, STEPS_ASIDE) + 0.5
ENDS_AT_ONCE = 2048

# Lanes along the band, by their distance from its middle in half widths.
CENTRE_LANES, SHOULDER_LANES = 0.4, (0.6, 0.9)
HALF_DISC_BULGE = 0.32  # How much further, in half widths, a round end's centre runs than its shoulders.
PIXEL_BULGE_PX = 0.2  # What pixel steps alone give.
SQUARE_TO_ROUND = (0.2, 0.65)  # The bulge, in half discs, from a square end to a round one.
SHAPELY_HALF_WIDTH_PX = 3.5  # The end of a narrower band is too few pixels to show its shape well.


def bent_points(radii: Floats, lines: Groups, typical_radii: Floats) -> Ints:
    """Return how many points to drop from each line's start, where a wide band's skeleton turns off into a corner."""
    near_end = Groups(np.minimum(BEND_RADII * typical_radii, lines.counts))
    near_radii = radii[near_end.spread(lines.starts) + near_end.place]
    full_radius = FULL_WIDTH_SHARE * near_end.maxima(near_radii) - 0.5
    in_corner = near_end.first_where(near_radii >= near_end.spread(full_radius))
    dropped = np.minimum(in_corner + radii[lines.starts + in_corner], MOST_DROPPED_SHARE * (lines.counts - 2))
    return np.where(typical_radii < LEAST_BENT_RADIUS_PX, 0, dropped).astype(np.int64)


def true_ends(regions: Sequence[Region], tips: Floats, directions: Floats, radii: Floats) -> Floats:
    """Return where each of N lines really ends, given its region, its last point and its direction there.

    A square end is reached. A round one comes from a brush or a mask's spread, so the line stops at its centre.
    """
    batches = (slice(start, start + ENDS_AT_ONCE) for start in range(0, len(tips), ENDS_AT_ONCE))
    return np.concatenate([_true_ends(regions[own], tips[own], directions[own], radii[own]) for own in batches])


def _true_ends(regions: Sequence[Region], tips: Floats, directions: Floats, radii: Floats) -> Floats:
    across = normals_of(directions)
    headings = across[:, ::-1] * (1, -1)
    step_px = (np.minimum(radii, MAX_END_RADIUS_PX) + 1) / STEPS_PER_UNIT
    inside = _sampled(regions, tips, headings * step_px[:, None], across * step_px[:, None])

    behind = inside[:, :STEPS_BEHIND].sum(1, dtype=np.uint8).astype(float)  # (N, LANES)
    half_width = np.maximum(behind.sum(1) / STEPS_BEHIND / 2, 1)  # In steps, as is `middle`.
    middle = behind @ LANES / np.maximum(behind.sum(1), 1)
    ahead = inside[:, STEPS_BEHIND:]
    unbroken = np.logical_and.accumulate(np.einsum("nfl->nf", ahead) > 0, axis=1)  # Up to the first empty row.
    lane_runs = np.einsum("nfl,nf->nl", ahead, unbroken.view(np.uint8))
    aside = np.abs(LANES - middle[:, None]) / half_width[:, None]
    return tips + _run_on(lane_runs * step_px[:, None], aside, half_width * step_px)[:, None] * headings


def _sampled(regions: Sequence[Region], tips: Floats, step_ahead: Floats, step_aside: Floats) -> NDArray[np.uint8]:
    """Return (N, FORWARD, LANES): 1 where the grid round each tip lies in its region."""
    tips = tips - [(region.x, region.y) for region in regions]
    reach = np.abs(step_ahead) * STEPS_AHEAD + np.abs(step_aside) * STEPS_ASIDE + 1
    near, far = np.maximum(tips - reach, 0).astype(np.int64), (tips + reach).astype(np.int64)
    first_samples = tips - near - 0.5 + FORWARD[0] * step_ahead + LANES[0] * step_aside
    to_window = np.stack([step_aside, step_ahead, first_samples], -1)
    inside = np.empty((len(tips), len(FORWARD), len(LANES)), np.uint8)
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    boxes = np.hstack([near, far]).tolist()
    for region, (left, top, right, bottom), matrix, grid in zip(regions, boxes, to_window, inside, strict=True):
        window = region.mask[top : bottom + 1, left : right + 1].view(np.uint8)
        cv2.warpAffine(window, matrix, grid.shape[::-1], grid, flags)
    return inside


def _run_on(lane_runs_px: Floats, aside: Floats, half_width_px: Floats) -> Floats:
    """Return how far each line goes on, given how far each of its lanes does. Only a round end bends these."""
    in_centre = aside <= np.maximum(aside.min(1, keepdims=True), CENTRE_LANES)
    in_shoulder = (aside > SHOULDER_LANES[0]) & (aside < SHOULDER_LANES[1])
    centre, shoulders = (
        (lane_runs_px * lanes).sum(1) / np.maximum(lanes.sum(1), 1) for lanes in (in_centre, in_shoulder)
    )
    bulge = (centre - shoulders - PIXEL_BULGE_PX) / (HALF_DISC_BULGE * half_width_px)
    roundness = ramp(bulge, SQUARE_TO_ROUND) * np.minimum(half_width_px / SHAPELY_HALF_WIDTH_PX, 1)
    has_shape = (half_width_px >= 1) & in_shoulder.any(1)
    return np.maximum(centre - has_shape * roundness * half_width_px, 0)
