"""How much fine detail a photo has kept, in each direction: what tells a blurred or shaken photo from a sharp one."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.records import Floats

PATCH_PX = 64
PATCH_MIDDLE = slice(12, -8, 4)  # A sample of what the taper keeps.
MAX_PATCHES = 24  # Those with the most contrast are judged: sky and smooth paint say nothing about focus.
DIRECTIONS = 8
FINE_PERIODS_PX = (5.0, 9.0)  # Finer than this is mostly noise and compression.
COARSE_PERIODS_PX = (14.0, 32.0)
REDUCTION = 4  # A heavy blur leaves only noise in both bands, so the photo is also judged this much smaller.
MIN_PATCHES = 8
MIN_SHAKEN_WINDOWS = 2  # A shake smears the whole photo; in one window a crack can be all that there is.

# Limits chosen on degraded copies of open photos; benchmarks/photo_quality.py scores them.
NO_DETAIL_POWER = 13.0  # Noise of 2 grey levels and JPEG compression stay below this.
BLURRED_RATIO = 0.016  # Of fine power to coarse. Sharp concrete has about 0.1.
BLURRED_RATIO_REDUCED = 0.08
LEAST_SMEARED_POWER = 8.0  # Of coarse detail along a shake. A smooth surface has none to lose.
SHAKEN_RATIO = 0.05  # The same, along the shake.
# The most fine power along a shake, and how many times more there is across it: a long shake, then a short one.
SHAKE_LIMITS = ((16.0, 2.5), (40.0, 12.0))


@dataclass(frozen=True)
class Detail:
    """The mean power of N patches in each of `DIRECTIONS`, in grey levels squared: white noise gives its variance."""

    fine: Floats  # (N, DIRECTIONS)
    coarse: Floats

    @property
    def fine_power(self) -> float:
        """That of the sharper patches, since part of any photo may be out of focus."""
        return float(np.quantile(self.fine.mean(1), 0.9))

    @property
    def ratio(self) -> float:
        return float(np.quantile(self.fine.mean(1) / self.coarse.mean(1), 0.75))

    @property
    def weakest(self) -> int:
        """The direction with the least fine detail."""
        return int(np.median(self.fine, axis=0).argmin())

    @property
    def weakest_power(self) -> float:
        return float(np.quantile(self.fine[:, self.weakest], 0.9))

    def is_smeared(self) -> bool:
        """Tell whether one direction lacks fine detail that the direction across it has."""
        along = self.weakest
        across = (along + DIRECTIONS // 2) % DIRECTIONS
        # Formwork lines leave one direction empty too, but of coarse detail as well as fine.
        if np.median(self.fine[:, along] / self.coarse[:, along]) >= SHAKEN_RATIO:
            return False
        if np.median(self.coarse[:, along]) < LEAST_SMEARED_POWER:
            return False
        anisotropy = np.quantile(self.fine[:, across] / self.fine[:, along], 0.25)
        return any(self.weakest_power < power and anisotropy > least for power, least in SHAKE_LIMITS)


def softness(greys: list[NDArray[np.uint8]]) -> Literal["blurred", "shaken"] | None:
    """Judge a photo from grey windows of it. One too small to tell passes as sharp."""
    patches = _patches(greys)
    if len(patches) < MIN_PATCHES:
        return None
    full = _detail(patches)
    if full.weakest_power > SHAKE_LIMITS[-1][0]:
        return None
    shrink = 1 / REDUCTION
    patches = _patches([cv2.resize(grey, None, None, shrink, shrink, cv2.INTER_AREA) for grey in greys])
    reduced = _detail(patches) if len(patches) else None
    if full.fine_power < NO_DETAIL_POWER and (
        full.ratio < BLURRED_RATIO or (reduced and reduced.ratio < BLURRED_RATIO_REDUCED)
    ):
        return "blurred"
    if len(greys) < MIN_SHAKEN_WINDOWS:
        return None
    long_shake = reduced and full.weakest_power < SHAKE_LIMITS[0][0] and reduced.is_smeared()
    return "shaken" if long_shake or full.is_smeared() else None


def _patches(greys: list[NDArray[np.uint8]]) -> NDArray[np.uint8]:
    """Cut equal grey windows into squares, and return those with the most contrast as (N, PATCH_PX, PATCH_PX)."""
    rows, columns = greys[0].shape[0] // PATCH_PX, greys[0].shape[1] // PATCH_PX
    if not rows or not columns:
        return np.empty((0, PATCH_PX, PATCH_PX), np.uint8)
    whole = np.stack(greys)[:, : rows * PATCH_PX, : columns * PATCH_PX]
    squares = whole.reshape(len(greys), rows, PATCH_PX, columns, PATCH_PX).swapaxes(2, 3)
    contrast = squares[..., PATCH_MIDDLE, PATCH_MIDDLE].reshape(len(greys), rows * columns, -1).std(2, dtype=np.float32)
    # Each window gives an equal share, so that the patches come from all over the photo.
    best = np.argsort(-contrast)[:, : math.ceil(MAX_PATCHES / len(greys))]
    chosen = np.argsort(np.take_along_axis(contrast, best, 1).ravel())[-MAX_PATCHES:]
    return squares[chosen // best.shape[1], *np.divmod(best.ravel()[chosen], columns)]


def _detail(patches: NDArray[np.uint8]) -> Detail:
    taper, bands = _filters()
    powers = np.empty((len(patches), bands.shape[1]), np.float32)
    for patch, power in zip(patches.astype(np.float32), powers, strict=True):
        spectrum = cv2.dft((patch - cv2.mean(patch)[0]) * taper, flags=cv2.DFT_COMPLEX_OUTPUT)
        power[:] = (spectrum[..., 0] ** 2 + spectrum[..., 1] ** 2).ravel() @ bands
    powers += 1e-3  # A flat patch has no power to divide by.
    return Detail(powers[:, :DIRECTIONS], powers[:, DIRECTIONS:])


@cache
def _filters() -> tuple[Floats, Floats]:
    """Return a Hann taper, and the weights that average a spectrum over each band and direction."""
    taper = np.outer(np.hanning(PATCH_PX), np.hanning(PATCH_PX))
    x, y = np.meshgrid(np.fft.fftfreq(PATCH_PX), np.fft.fftfreq(PATCH_PX))
    frequency, angle = np.hypot(x, y).ravel(), np.arctan2(y, x).ravel()
    bands = []
    for shortest, longest in (FINE_PERIODS_PX, COARSE_PERIODS_PX):
        for direction in np.arange(DIRECTIONS) * np.pi / DIRECTIONS:
            weights = ((frequency >= 1 / longest) & (frequency <= 1 / shortest)) * np.cos(angle - direction) ** 16
            bands.append(weights / weights.sum())
    return (taper / np.sqrt((taper**2).sum())).astype(np.float32), np.array(bands, np.float32).T.copy()
