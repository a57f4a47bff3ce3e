"""Finding each short ring of one run's sheath in another run, by its grain and its marks."""

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from bridgeseg.changes.sheath_visits import SheathVisit
from bridgeseg.records import Floats, Mask

CELLS_PER_M = 500
RING_CELLS = 48  # The length of the rings that are matched.
GRAIN_SIGMAS = (0.7, 3.0)  # In cells.
LEAST_SPREAD = 2.0  # In grey levels. Below it a sheath is bare, and its noise is not taken for grain.
GRAIN_LIMIT = 2.0  # In units of the spread.
# How far from its expected place a ring is looked for: at first, after a match, and more for the way since.
FIRST_REACH_M, REACH_M, DRIFT_SHARE, MOST_REACH_M = 0.4, 0.03, 0.04, 0.8
AGREE_CELLS, WITNESSES = 8, 8  # A match stands once one of the last few, or the runs' own readings, agrees with it.
MIN_CORRELATION = 0.12
DISTINCT, PEAK_CELLS = 1.5, 8  # The best place beats every other, beyond its own slopes, by this factor.
GRAINY = 0.3  # The mean square of a ring's grain, from which it should have been recognised.


class RingMatch(NamedTuple):
    """Where a ring of the later run lies in the earlier, in cells."""

    middle: float
    there: float
    turn: float  # The rows by which it is turned there.

    def agrees(self, other: "RingMatch", rows: int) -> bool:
        """Tell whether a ring of other ground lies where this one puts it. One look-alike mark proves nothing."""
        way = abs(self.middle - other.middle)
        slip = self.there - self.middle - (other.there - other.middle)
        twist = math.remainder(self.turn - other.turn, rows)
        return way >= RING_CELLS and max(abs(slip), abs(twist)) <= AGREE_CELLS + DRIFT_SHARE * way


def grain_of(visit: SheathVisit, rows: int, step: Callable[[float], None]) -> Floats:
    """Return the whole sheath's fine pattern, (rows, cells along), in units of its spread; 0 where it was not seen."""
    zoom = CELLS_PER_M / visit.axes.px_per_m
    grain = np.zeros((rows, round(visit.surface.width * zoom)), np.float32)
    for done, name in enumerate(names := visit.near(0, visit.surface.width)):
        step(done / len(names))
        (left, right), (rgb, seen) = (round(side * zoom) for side in visit.span(name)), visit.window(name)
        grey, shown = (
            cv2.resize(plane, (right - left, rows), interpolation=cv2.INTER_AREA)
            for plane in (cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), seen.astype(np.float32))
        )
        if (known := shown > 0.99).any():
            detail = detail_of(grey.astype(np.float32), known, GRAIN_SIGMAS)
            spread = max(1.4826 * float(np.median(np.abs(detail[known]))), LEAST_SPREAD)
            grain[:, left:right] = (detail / spread).clip(-GRAIN_LIMIT, GRAIN_LIMIT)
    return grain


def detail_of(plane: Floats, known: Mask, sigmas: tuple[float, float]) -> Floats:
    """Return the detail between two blurs, 0 where it is not known. The edge of what is known gives none."""
    weight = known.astype(np.float32)
    fine, coarse = (
        cv2.GaussianBlur(plane * weight, (0, 0), sigma) / (cv2.GaussianBlur(weight, (0, 0), sigma) + 1e-6)
        for sigma in sigmas
    )
    return (fine - coarse) * weight


def follow(later: Floats, earlier: Floats, offset: int) -> tuple[list[RingMatch], int]:
    """Match ring after ring, each near where the last match puts it. `offset` is what the runs' own metres give.

    Also returns how many rings had grain enough, in both runs, to expect a match.
    """
    candidates, matches = [RingMatch(-RING_CELLS, offset - RING_CELLS, 0)], list[RingMatch]()
    grainy, reach_m = 0, FIRST_REACH_M
    for left in range(0, later.shape[1] - RING_CELLS + 1, RING_CELLS // 2):
        ring = later[:, left : left + RING_CELLS]
        ring = (ring - ring.mean(axis=1, keepdims=True)) * (ring != 0)  # Seams between cameras run along any cable.
        first, around = _columns(earlier, left + offset, round(reach_m * CELLS_PER_M))
        expected = _columns(earlier, left + offset, 0)[1]
        is_grainy = expected.shape == ring.shape and min(np.square(each).mean() for each in (ring, expected)) > GRAINY
        grainy += int(is_grainy)
        place = _find(ring, around) if around.shape[1] >= RING_CELLS else None
        # Grain that is not found lies further off: an estimated stretch has made one run's metres jump.
        reach_m *= 2 if is_grainy and not place else 1
        reach_m = min(reach_m + DRIFT_SHARE * RING_CELLS / 2 / CELLS_PER_M, MOST_REACH_M)
        if place:
            found = RingMatch(left + RING_CELLS / 2, first + place[0] + RING_CELLS / 2, place[1])
            if witnesses := [one for one in candidates[-WITNESSES:] if found.agrees(one, len(ring))]:
                offset, reach_m = first + place[0] - left, REACH_M
                for one in (*witnesses, found):
                    if one.middle > 0 and (not matches or min(np.subtract(one, matches[-1])[:2]) > 0):
                        matches.append(one)
            candidates.append(found)
    return matches, grainy


def _columns(grain: Floats, left: int, reach: int) -> tuple[int, Floats]:
    """Return the first column and the grain of a ring with `reach` more on either side, as far as there is any."""
    first = max(left - reach, 0)
    return first, grain[:, first : max(left + RING_CELLS + reach, 0)]


def _find(ring: Floats, around: Floats) -> tuple[int, int] | None:
    """Return the column and the turn, in rows, at which a ring lies in a longer stretch, if that is beyond doubt."""
    scores = cv2.matchTemplate(np.vstack([around, around[:-1]]), ring, cv2.TM_CCORR)
    row, column = (int(index) for index in np.unravel_index(scores.argmax(), scores.shape))
    best = float(scores[row, column])
    energy = np.linalg.norm(ring) * np.linalg.norm(around[:, column : column + RING_CELLS])
    # A helical rib or a weld fits equally well all along itself.
    slopes = np.arange(row - PEAK_CELLS, row + PEAK_CELLS + 1) % len(scores)
    scores[slopes, max(column - PEAK_CELLS, 0) : column + PEAK_CELLS + 1] = 0
    return (column, row) if best > max(MIN_CORRELATION * energy, DISTINCT * scores.max()) else None
