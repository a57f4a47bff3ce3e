"""Motion on a sheath without grain, from its faint, broad mottle.

Uneven light is as broad as mottle and far stronger, so this works only once a first play has shown what each camera
usually sees: that flat field is taken off, and what is left is matched by its squared differences.
"""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.cable.fixed_parts import temporal_median
from bridgeseg.geometry.peaks import parabola_peak
from bridgeseg.records import Floats, Mask

COARSE_ROWS, COARSE_COLUMNS = 4, 8  # A strip's cells in one coarse cell.
REACH = 0.45  # The greatest shift along, as a share of the strip.
# Nearer to no shift, in coarse rows, a match may be of a shadow or of noise that a video codec has frozen.
LEAST_SHIFT = 2
MOST_MISMATCH = 0.45  # 0 is a perfect match, and 1 that of unrelated pictures.
RIVAL_MISMATCH = 2.0  # Any other shift that fits must fit this many times worse: dimples fit at many.
LEAST_MOTTLE = 0.15  # In grey levels. It is counted as mismatch, so that a flat picture matches nothing.
STRONG = 6  # In grey levels. A stronger mark counts as this, or it would bend the exposure that is fitted.
REFITS = 3
BLOWN_OUT = 245


class FlatField:
    """What one camera usually shows, in coarse cells."""

    def __init__(self, samples: NDArray[np.uint8], clear: Mask) -> None:
        """`samples` are grey strips, (N, rows, columns), each from another place."""
        usual = temporal_median(samples)
        self._clear = (_coarse(clear & (usual < BLOWN_OUT)) > 0.999).astype(np.float32)
        self._usual = self._centred(_coarse(usual))

    def mottle_of(self, strip: NDArray[np.uint8]) -> Floats:
        """Return two planes: how a strip differs from the usual one at the same exposure, and 1 where that counts."""
        mottle = _coarse(strip) * self._clear
        mottle -= self._exposure_in(mottle)
        for _ in range(REFITS):
            mottle -= self._exposure_in(mottle.clip(-STRONG, STRONG))
        return np.stack([mottle.clip(-STRONG, STRONG), self._clear])

    def _exposure_in(self, cells: Floats) -> Floats:
        """Return the part that a gain and an offset of the usual strip explain."""
        centred = self._centred(cells)
        gain = (centred * self._usual).sum() / (np.square(self._usual).sum() + 1)
        return cells - centred + gain * self._usual

    def _centred(self, cells: Floats) -> Floats:
        return (cells - (cells * self._clear).sum() / max(self._clear.sum(), 1)) * self._clear


def mottle_shift(pairs: Iterable[tuple[Floats, Floats]]) -> NDArray[np.float64] | None:
    """Return the shift in a strip's (rows, columns) from the first of each pair to the second, or None if in doubt.

    Mottle is too broad to show twist, which is taken as none.
    """
    sides = [np.concatenate(planes, axis=2) for planes in zip(*pairs, strict=True)]
    if not sides:
        return None
    (first, clear), (second, _) = sides
    reach = int(REACH * len(clear))
    mismatch = np.array([_mismatch(first, second, clear, rows) for rows in range(-reach, reach + 1)])
    best = int(mismatch.argmin())
    if not LEAST_SHIFT <= abs(best - reach) < reach or mismatch[best] > MOST_MISMATCH:
        return None
    inner = mismatch[1:-1]
    dips = inner[(inner <= mismatch[:-2]) & (inner <= mismatch[2:])]
    if np.count_nonzero(dips < RIVAL_MISMATCH * mismatch[best]) > 1:
        return None
    return np.array([COARSE_ROWS * (best - reach + parabola_peak(*-mismatch[best - 1 : best + 2])), 0])


def _mismatch(first: Floats, second: Floats, clear: Floats, rows: int) -> float:
    """Return the squared difference at one shift, over the two sides' own squares.

    Each column's mean is left out: welds, glare and streaks along the cable fit at every shift.
    """
    earlier, later = np.s_[max(-rows, 0) : len(clear) - max(rows, 0)], np.s_[max(rows, 0) : len(clear) - max(-rows, 0)]
    weights = clear[earlier] * clear[later]
    counts = weights.sum(axis=0).clip(1)
    one, other = ((side - (side * weights).sum(axis=0) / counts) * weights for side in (first[earlier], second[later]))
    floor = 2 * LEAST_MOTTLE**2 * counts.sum()
    return float((np.square(one - other).sum() + floor) / ((one * one + other * other).sum() + floor))


def _coarse(strip: NDArray[np.generic]) -> Floats:
    rows, columns = len(strip) // COARSE_ROWS, strip.shape[1] // COARSE_COLUMNS
    whole = strip[: rows * COARSE_ROWS, : columns * COARSE_COLUMNS].astype(np.float32)
    return cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA)
