"""What tells a formwork line from a crack at a distance: it keeps to a straight line, and runs on where it is faint."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.records import Floats

PARTS = 12  # A line's course is that of the middles of this many parts, so two lips side by side are still straight.
# In pixels of the reduced view:
END_GAP_PX, LEAST_REACH_PX, REACH_PX = 3, 30, 150  # A line is followed from this far beyond its end, to this far.
HALF_STRIP_PX, SLACK_PX = 24, 3  # What is read to either side, and how far aside the line may go on.
FINE_SIGMA_PX, COARSE_SIGMA_PX = 0.7, 3.0  # A line's contrast is the difference of these two blurs.
SLOPES = np.linspace(-0.05, 0.05, 15)  # By which a short line's heading may be wrong.
NOISE_LEVELS, MOST_CONTRAST = 0.2, 2.5  # In grey levels, and in times the strip's mean: a bolt hole is no line.
BY_CHANCE = 0.6  # What bare concrete gives, and so an end at the photo's edge.


@dataclass(frozen=True, eq=False)
class Course:
    """Points in the frame of the straight line that fits them best."""

    centre: Floats
    heading: Floats
    along: Floats  # Of each point, from the centre.
    across: Floats

    @classmethod
    def of(cls, points: NDArray[np.number]) -> "Course":
        centre = points.mean(0)
        offsets = points - centre
        normal, heading = np.linalg.eigh(offsets.T @ offsets).eigenvectors.T
        return cls(centre, heading, offsets @ heading, offsets @ normal)

    def straying(self) -> float:
        """Return how far the points stray from the line, against how far they run along it."""
        part = ((self.along - self.along.min()) * (PARTS / (np.ptp(self.along) + 1))).astype(int)
        counts, sums = np.bincount(part), np.bincount(part, self.across)
        middles = sums[counts > 0] / counts[counts > 0]
        return float(middles.std() / max(self.along.std(), 1))


def running_on(course: Course, grey: NDArray[np.uint8]) -> list[float]:
    """Return for each end the contrast of the straight line that goes on from it, in times that of the concrete."""
    ends = (course.along.min(), -course.heading), (course.along.max(), course.heading)
    return [_line_contrast(course.centre + course.heading * at + END_GAP_PX * way, way, grey) for at, way in ends]


def _line_contrast(start: Floats, way: Floats, grey: NDArray[np.uint8]) -> float:
    steps = start + np.arange(REACH_PX)[:, None] * way
    reach_px = int(((steps >= 0) & (steps < grey.shape[::-1])).all(1).sum())
    if reach_px < LEAST_REACH_PX:
        return BY_CHANCE
    aside = np.array([-way[1], way[0]])
    to_view = np.column_stack([way, aside, start - HALF_STRIP_PX * aside - 0.5])
    flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, (reach_px, 2 * HALF_STRIP_PX + 1)
    strip = cv2.warpAffine(grey, to_view, size, flags=flags, borderMode=cv2.BORDER_REFLECT).astype(np.float32)
    detail = cv2.GaussianBlur(strip, (0, 0), FINE_SIGMA_PX) - cv2.GaussianBlur(strip, (0, 0), COARSE_SIGMA_PX)
    contrast = np.clip(detail / (np.abs(detail).mean() + NOISE_LEVELS), -MOST_CONTRAST, MOST_CONTRAST)
    columns = np.arange(reach_px)
    first_rows = HALF_STRIP_PX + np.arange(-SLACK_PX, SLACK_PX + 1)
    rows = first_rows[:, None, None] + np.rint(np.outer(SLOPES, columns)).astype(int)
    # The mean of a shorter strip is larger by chance.
    return float(np.abs(contrast[rows, columns].mean(2)).max()) * math.sqrt(reach_px / REACH_PX)
