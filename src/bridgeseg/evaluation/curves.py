"""Precision, recall and IoU at every threshold, from histograms of probability pooled over a set."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bridgeseg.datasets.samples import Plane
from bridgeseg.records import Floats

LEVELS = 256
_BAND_PX = 1 << 20


@dataclass(frozen=True)
class Curve:
    """Entry i scores the mask `probability > i`, the threshold i / 255. A ratio of nothing to nothing is NaN."""

    thresholds: Floats
    precision: Floats
    recall: Floats
    f1: Floats
    iou: Floats

    def best(self) -> tuple[float, float] | None:
        """Return the threshold with the highest IoU (the middle one of equals) and that IoU; None without defects."""
        if np.isnan(self.recall[0]):
            return None
        equals = np.flatnonzero(self.iou == self.iou.max())
        index = equals[len(equals) // 2]
        return float(self.thresholds[index]), float(self.iou[index])


def histogram(probability: NDArray[np.uint8], plane: Plane) -> NDArray[np.int64]:
    """Count each probability level (2, 256): row 0 where the label is 0, row 1 where it is 1. Add these up to pool."""
    counts, levels, labels = np.zeros(3 * LEVELS, np.int64), probability.ravel(), plane.ravel()
    for start in range(0, labels.size, _BAND_PX):  # By bands, since bincount works on 8 bytes a pixel.
        band = slice(start, start + _BAND_PX)
        counts += np.bincount(np.minimum(labels[band], 2).astype(np.uint16) << 8 | levels[band], minlength=len(counts))
    return counts.reshape(3, LEVELS)[:2]


def curve_of(counts: NDArray[np.int64]) -> Curve:
    """Turn a pooled histogram into scores at 255 thresholds."""
    false, hit = np.cumsum(counts[:, ::-1], axis=1)[:, -2::-1]
    true = counts[1].sum()
    with np.errstate(invalid="ignore"):
        ratios = hit / (hit + false), hit / true, 2 * hit / (true + hit + false), hit / (true + false)
    return Curve(np.arange(LEVELS - 1) / 255, *ratios)
