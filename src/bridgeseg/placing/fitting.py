"""Refining a guessed homography on the pixels."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from bridgeseg.geometry import transformed
from bridgeseg.placing.overlaps import is_a_view
from bridgeseg.placing.patches import GreyPyramid, Patches, compare
from bridgeseg.placing.planes import facing, shape_of
from bridgeseg.records import Floats

_COARSE, _FINE = (280 * 210, 60), (480 * 360, 100)  # Pixels of the overlap, and patches in it.
_MOST_ROUNDS = 5
_LEAST_PATCHES = 6
_TOLERANCE_PX = 2.5  # Of the compared pictures. An uncorrected lens bends them by about this much.
_SETTLED_PX = 3.0
_PROMISING, _NEARLY_ALL = 1 / 3, 0.9  # Shares of the patches that fit.
_NEIGHBOUR_STEPS = 1.6  # Patches this many steps of the grid apart are neighbours.
_REFITS = 2
_RANSAC_ROUNDS = 200


@dataclass(frozen=True, eq=False)
class Fit:
    """A homography, and the patches that bear it out."""

    homography: Floats
    patches: Patches
    fits: NDArray[np.bool_]

    @cached_property
    def hull(self) -> shapely.Geometry:
        """Round the centres of the patches that fit, in the first photo."""
        return shapely.multipoints(self.patches.here[self.fits]).convex_hull

    @cached_property
    def ground(self) -> shapely.Geometry:
        """What coincides, in the first photo."""
        return self.hull.buffer(self.patches.step_px, quad_segs=1) & shape_of(self.patches.ring)


def refined(first: GreyPyramid, second: GreyPyramid, guess: Floats) -> Fit | None:
    """Compare and refit in turn, so that a guess that is right in one corner spreads over the whole overlap."""
    # Coarse pictures are searched farther, but a wall with nothing but grain shows only in the fine ones.
    coarse = _refitted(compare(first, second, guess, *_COARSE))
    homography = coarse.homography if coarse and coarse.fits.mean() > _PROMISING else guess
    best = None
    for _ in range(_MOST_ROUNDS):
        fit = _refitted(compare(first, second, homography, *_FINE))
        if fit is None or (best and fit.fits.mean() <= best.fits.mean()):
            break
        here = fit.patches.here
        moved = np.abs(transformed(np.linalg.solve(fit.homography, homography), here) - here).max()
        best, homography = fit, fit.homography
        if moved < _SETTLED_PX * fit.patches.pixel_px or fit.fits.mean() > _NEARLY_ALL:
            break
    return best


def _refitted(patches: Patches | None) -> Fit | None:
    """Return the homography that most of the found patches fit."""
    if patches is None or patches.found.sum() < _LEAST_PATCHES:
        return None
    here, there, fits = patches.here, patches.there, patches.found
    tolerance = _TOLERANCE_PX * patches.pixel_px
    back = cv2.findHomography(there[fits], here[fits], cv2.USAC_FAST, tolerance, maxIters=_RANSAC_ROUNDS)[0]
    beside = np.abs(here[:, None] - here).max(2) < _NEIGHBOUR_STEPS * patches.step_px
    for _ in range(_REFITS):
        if back is None:
            return None
        fits = patches.found & (np.hypot(*(transformed(back, there) - here).T) < tolerance)
        fits &= beside[:, fits].sum(1) > 1  # One on its own fits by chance, and would bend the homography.
        if fits.sum() < _LEAST_PATCHES:
            return None
        back = cv2.findHomography(there[fits], here[fits])[0]
    if back is None or not is_a_view(back, there[fits]):
        return None
    return Fit(facing(np.linalg.inv(back), here[fits].mean(0)), patches, fits)
