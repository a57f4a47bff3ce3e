"""Pieces of real photos, as paint for a simulated sheath. `recipes/sheath_swatches.py` cuts them from public data."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bridgeseg.cable.simulator.marks import Mark, crack_colour, scratch_colour
from bridgeseg.records import Floats
from bridgeseg.render.noise import log_uniform

Cutout = NDArray[np.uint8]  # (H, W, channels); the last channel is its cover, from 0 to 255.

LEAST_PATCH_CONTRAST = 45  # In grey levels, in the channel that differs most from the sheath.


@dataclass(frozen=True, eq=False)
class Swatches:
    surfaces: Sequence[Floats]  # The grain of sound surfaces, about 0 and of unit spread.
    cracks: Sequence[Cutout]  # The first channel is how dark the line is, against its own darkest part.
    scratches: Sequence[Cutout]  # Likewise.
    spalls: Sequence[Cutout]  # RGB: broken surfaces and rust.
    attachments: Sequence[Cutout]  # RGB.

    def surface(self, rng: Generator, shape: tuple[int, int]) -> Floats:
        """Return a real grain at a random scale and angle, mirrored to fill the shape."""
        grain = self.surfaces[int(rng.integers(len(self.surfaces)))]
        to_grain = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), log_uniform(rng, 0.4, 1.2))
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(grain, to_grain, shape[::-1], flags=flags, borderMode=cv2.BORDER_REFLECT)

    def defect(self, rng: Generator, label: str, sheath: Floats, mm: float) -> Mark:
        """Return a real defect of one class, in colours that suit the sheath."""
        if label in ("crack", "scratch"):
            lines = self.cracks if label == "crack" else self.scratches
            rows, columns, texels = _placed(rng, lines[int(rng.integers(len(lines)))], log_uniform(rng, 0.8, 1.6))
            pale = bool(sheath.max() < 70 and rng.random() < 0.35)
            darkest = crack_colour(rng, sheath, pale) if label == "crack" else scratch_colour(rng, sheath)
            colour: Floats = sheath + (darkest - sheath) * texels[:, :1] / 255
        else:
            patches = self.spalls if label == "spalling" else self.attachments
            patch = patches[int(rng.integers(len(patches)))]
            rows, columns, texels = _placed(rng, patch, log_uniform(rng, 12, 60) / mm / max(patch.shape))
            colour = _set_off(texels[:, :3], sheath)
        return Mark(label, rows, columns, texels[:, -1] / np.float32(255), colour.astype(np.float32))


def _placed(rng: Generator, cutout: Cutout, zoom: float) -> tuple[NDArray[np.int32], NDArray[np.int32], Floats]:
    """Turn and scale a cutout; return the rows and columns that it covers, about (0, 0), and its channels there."""
    height, width = cutout.shape[:2]
    half = round(np.hypot(height, width) * zoom / 2) + 2
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(0, 360), zoom)
    matrix[:, 2] += (half - width / 2, half - height / 2)
    turned = cv2.warpAffine(cutout, matrix, (2 * half, 2 * half))
    columns, rows = cv2.findNonZero(cv2.extractChannel(turned, turned.shape[2] - 1)).reshape(-1, 2).T
    return rows - half, columns - half, turned[rows, columns].astype(np.float32)


def _set_off(colours: Floats, sheath: Floats) -> Floats:
    """Darken or lighten a patch that would not show against the sheath."""
    mean = colours.mean(axis=0)
    if np.abs(mean - sheath).max() >= LEAST_PATCH_CONTRAST:
        return colours
    level = sheath.mean() / 2 if sheath.mean() > 2 * LEAST_PATCH_CONTRAST else sheath.max() + LEAST_PATCH_CONTRAST
    return colours * (level / (mean.mean() + 1))
