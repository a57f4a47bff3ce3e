"""Whether a straight candidate runs on far beyond its ends, as a rib, a weld, a tape's edge or a glare does.

A scratch ends. This is a matched filter at full resolution, where a hairline stands out from any grain: the
candidate's own cross profile is sought along its line.
"""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.cable.sweep import Sweep
from bridgeseg.geometry import regions_of
from bridgeseg.records import Floats, Mask, Region
from bridgeseg.segment.judging import pixels_of, region_of

ON_LINE_MM, LEAST_ON_LINE = 2.0, 0.5  # A candidate is straight if this share of it lies this near to one line.
REACH_MM, BLOCK_MM = 120, 10  # How far beyond each end the line is followed, and in what steps.
PROFILE_MM, SHADING_MM = 2.5, 3  # Half the profile's width; and what is broader than this is taken off it.
MOST_SLOPE = 0.04  # A short candidate's heading may be wrong by this much.
SLACK_MM = 0.4  # Each block may lie this far aside, since frames do not join exactly.
ALONG_STEP_MM = 0.5
# Where a defect ends, grain alone reaches the first of these shares of its contrast. From the second, a line runs on.
CHANCE_SHARE, SURE_SHARE = 0.15, 0.5
STRAY_FROM = 0.5  # A line that runs on at both ends this surely is part of the sheath.
MOST_LINES, LEAST_LINE_MM, ONE_LINE_SHARE = 3, 5, 0.98
LEAST_LEFT_SHARE = 0.4  # With less, the candidate is a rib with some specks on it, and is judged as a rib.
TILES_KEPT = 12


class Line(NamedTuple):
    """The straight line on which most of some points lie."""

    centre: NDArray[np.float64]
    along: Floats
    across: Floats
    holds: Mask  # For each point, whether it lies on the line.


def fit_line(points: NDArray[np.number], px_per_mm: float) -> Line:
    near_zero = (points - points[0]).astype(np.float32)  # Single precision does not reach along a whole cable.
    heading_x, heading_y, *centre = cv2.fitLine(near_zero, cv2.DIST_WELSCH, px_per_mm, 0.01, 0.001).ravel()
    along, across = np.array([heading_x, heading_y]), np.array([-heading_y, heading_x])
    holds = np.abs((near_zero - centre) @ across) <= ON_LINE_MM * px_per_mm
    return Line(points[0] + np.array(centre, np.float64), along, across, holds)


class LineFollower:
    """Follows lines over the tiles of one sweep, the latest of which it keeps in memory."""

    def __init__(self, swept: Sweep) -> None:
        self._swept, self._px_per_mm = swept, 1 / swept.grid.mm
        self._half_px = round((PROFILE_MM + MOST_SLOPE * REACH_MM + SLACK_MM) * self._px_per_mm)
        self._tile = lru_cache(TILES_KEPT)(self._read_tile)

    def running_on(self, points: NDArray[np.number]) -> list[float]:
        """Return from 0 to 1 how surely a line runs on at either end. `points` are pixels, (N, 2) as (x, y)."""
        px_per_mm, line = self._px_per_mm, fit_line(points, self._px_per_mm)
        if line.holds.mean() < LEAST_ON_LINE:
            return [0, 0]
        step_px = ALONG_STEP_MM * px_per_mm
        own = np.unique(((points[line.holds] - line.centre) @ line.along / step_px).round()) * step_px
        beyond = np.arange(0, REACH_MM * px_per_mm, step_px)
        middle = own[np.abs(own - own[len(own) // 2]) <= 2 * REACH_MM * px_per_mm]  # Enough for a profile.
        itself, before, after = (
            self._blocks(line.centre + steps[:, None] * line.along, line.across)
            for steps in (middle, own[0] - beyond, own[-1] + beyond)
        )
        profile_px = round(PROFILE_MM * px_per_mm)
        itself = itself[:, self._half_px - profile_px : self._half_px + profile_px + 1]
        # Not the profile's own energy: a line that is straight only on average has a weak one, which fits anywhere.
        profile, energy = np.median(itself, axis=0), max(float(np.median(np.square(itself).sum(axis=1))), 1)
        shares = [_correlation(blocks, profile, px_per_mm) / energy for blocks in (before, after)]
        return np.interp(shares, (CHANCE_SHARE, SURE_SHARE), (0, 1)).tolist()

    def without_strays(self, region: Region) -> Region:
        """Take from a defect the ribs or tape edges that cross it: near a crack, a network takes them for cracks too.

        A region that is all one line is left as it is.
        """
        if fit_line(pixels_of(region), self._px_per_mm).holds.mean() > ONE_LINE_SHARE:
            return region
        # Each piece by itself shows a rib that runs beside a crack; all together, one that was found in short dashes.
        pieces = regions_of(region.label, region.mask, region.x, region.y)
        points = np.vstack([self._peeled(pixels_of(piece)) for piece in pieces])
        points = self._peeled(points) if len(pieces) > 1 else points
        if len(points) < LEAST_LEFT_SHARE * len(pixels_of(region)):
            return region
        rest = region_of(region.label, points)
        return replace(rest, y=rest.y % self._swept.grid.rows, confidence=region.confidence)

    def _peeled(self, points: NDArray[np.int32]) -> NDArray[np.int32]:
        """Return some points without the straight lines among them that run on, taking the strongest line first."""
        kept = []
        for _ in range(MOST_LINES):
            if len(points) < LEAST_LINE_MM * self._px_per_mm:
                break
            holds = fit_line(points, self._px_per_mm).holds
            if holds.any() and min(self.running_on(points[holds])) <= STRAY_FROM:
                kept.append(points[holds])
            points = points[~holds]
        return np.vstack([*kept, points])

    def _blocks(self, line: np.ndarray, across: Floats) -> Floats:
        """Return the mean cross section of each block of a line, (N, 2), less its shading."""
        grid = self._swept.grid
        x, y = np.moveaxis(line[:, None] + np.arange(-self._half_px, self._half_px + 1)[:, None] * across, 2, 0)
        first, last = (int(end // grid.tile_px) for end in (x.min(), x.max()))
        grey = np.hstack([self._tile(number) for number in range(first, last + 1)])
        maps = (x - first * grid.tile_px).astype(np.float32), (y % grid.rows).astype(np.float32)
        band = cv2.remap(grey, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).astype(np.float32)
        count = max(round(len(line) * ALONG_STEP_MM / BLOCK_MM), 1)
        blocks = cv2.resize(band, (band.shape[1], count), interpolation=cv2.INTER_AREA)
        return blocks - cv2.blur(blocks, (round(SHADING_MM * self._px_per_mm) | 1, 1))

    def _read_tile(self, number: int) -> NDArray[np.uint8]:
        grid = self._swept.grid
        picture = self._swept.picture(number * grid.tile_px, (number + 1) * grid.tile_px, grid.rows)
        return cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


def _correlation(blocks: Floats, profile: Floats, px_per_mm: float) -> float:
    """Return the median block's correlation with a profile, on the best straight line from the first one's middle."""
    correlations = cv2.filter2D(blocks, -1, profile[None])
    correlations = cv2.dilate(correlations, np.ones((1, 2 * round(SLACK_MM * px_per_mm) + 1)))
    count, middle, most_px = len(blocks), blocks.shape[1] // 2, round(MOST_SLOPE * REACH_MM * px_per_mm)
    lines = middle + np.outer(np.arange(-most_px, most_px + 1), (np.arange(count) + 0.5) / count).round().astype(int)
    return float(np.median(correlations[np.arange(count), lines], axis=1).max())
