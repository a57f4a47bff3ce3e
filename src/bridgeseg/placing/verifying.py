"""Judging an overlap by all of its pixels.

Gauges, markers, rulers, stamps and formwork are alike on many walls. The concrete round them never is, so only that
counts as proof, and concrete that differs counts against.
"""

import numpy as np
import shapely

from bridgeseg.geometry import transformed
from bridgeseg.geometry.lines import line_of
from bridgeseg.placing.fitting import Fit, refined
from bridgeseg.placing.guessing import guesses
from bridgeseg.placing.overlaps import Overlap, stored_pairs
from bridgeseg.placing.patches import GreyPyramid, Texture, texture_outside
from bridgeseg.placing.planes import shape_of, zoom_at
from bridgeseg.placing.views import View
from bridgeseg.records import Line

MOST_PAIRS = 40
LEAST_PATCHES = 12  # That fit and are not ruled.
LEAST_FOUND = 0.72  # Of the patches that are not ruled.
LEAST_FITTING = 0.33  # Of all patches.
MOSTLY_RULED = 0.3  # Of the patches that fit: from here on they may all be on one object.
_LEAST_FOUND_IF_RULED = 0.78  # Of all patches, since tie holes repeat as form lines do.
_LARGEST_OBJECT, _LARGEST_RULED_OBJECT = 0.25, 0.6  # Shares of a photo.
_BOLDER, _BOLD_QUANTILE = 2.5, 0.75
_MORE_RULED = 2
_SEPARATE_PLANE = 1 / 3  # The most of a second plane that may lie on the first.
_RIM_STEPS = 1.5  # A plane reaches the overlap's rim if it comes within this many patches of it.
_CENTRAL = 0.05  # Of the diagonal.
_RING_STEPS = 1 / 8  # How exactly the ground's ring is kept.
# What one plane must have, where the rest of the overlap does not coincide.
_PLANE_PATCHES, _PLANE_RULED, _PLANE_DENSITY, _PLANE_SHARE_OF_PHOTO, _PLANE_SHARE_OF_RIM = 20, 0.25, 0.75, 0.12, 0.25
_STILL = 0.003  # Of the diagonal.
_LEAST_ERROR_PX = 0.1  # Of the compared pictures.


def overlap_of(names: tuple[str, str], first: View, second: View) -> Overlap | None:
    """Return the overlap of two photos, if their pixels prove one. Of two planes, it is on the larger."""
    pictures, planes = None, []
    for guess in guesses(first, second):
        pictures = pictures or (GreyPyramid(first), GreyPyramid(second))
        fit = refined(*pictures, guess)
        if fit and _coincides_throughout(fit, *pictures):
            return _overlap(names, fit)
        if fit and _is_a_plane(fit, first):
            planes.append(fit)
    planes.sort(key=lambda plane: -plane.hull.area)
    if not planes or not _is_the_subject(planes[0], first, second):
        return None
    other = next(
        (own for own in planes[1:] if (own.hull & planes[0].hull).area < _SEPARATE_PLANE * own.hull.area), None
    )
    return _overlap(names, planes[0], other)


def _coincides_throughout(fit: Fit, first: GreyPyramid, second: GreyPyramid) -> bool:
    patches = fit.patches
    if fit.fits.mean() < LEAST_FITTING:
        return False
    telling = ~patches.ruled & ~patches.blank
    if (fit.fits & telling).sum() < LEAST_PATCHES or patches.found[telling].mean() < LEAST_FOUND:
        return False
    mostly_ruled = patches.ruled[fit.fits].mean() >= MOSTLY_RULED
    if mostly_ruled and patches.found[~patches.blank].mean() < _LEAST_FOUND_IF_RULED:
        return False
    rings = patches.ring, transformed(fit.homography, patches.ring)
    share = max(shape_of(ring).area / np.prod(own.size) for own, ring in zip((first, second), rings, strict=True))
    if share > (_LARGEST_RULED_OBJECT if mostly_ruled else _LARGEST_OBJECT):
        return True
    # The overlap may be no more than one ruler at the edge of each photo, unless the walls look so elsewhere too.
    pixels = patches.pixel_px, patches.pixel_px * zoom_at(fit.homography, patches.ring.mean(0))
    return all(map(_look_alike, patches.textures, map(texture_outside, (first, second), rings, pixels)))


def _look_alike(inside: Texture, outside: Texture | None) -> bool:
    """Say whether what a photo shows inside an overlap is neither far bolder nor far more ruled than the rest."""
    if outside is None:
        return False
    bolder = np.median(inside.contrast) > _BOLDER * np.quantile(outside.contrast, _BOLD_QUANTILE)
    return not bolder and inside.ruled.mean() < max(_MORE_RULED * outside.ruled.mean(), _PLANE_RULED)


def _is_a_plane(fit: Fit, first: View) -> bool:
    """Say whether what fits is one unbroken stretch of natural surface, which runs out of the overlap."""
    patches, here = fit.patches, fit.patches.here[fit.fits]
    if len(here) < _PLANE_PATCHES or patches.ruled[fit.fits].mean() > _PLANE_RULED:
        return False
    if np.abs(patches.there[fit.fits] - here).max() < _STILL * np.hypot(*first.size):
        return False  # It moves with the camera: a stamp, a logo, a drone's own leg.
    rim = shape_of(patches.ring).exterior
    reached = rim & fit.hull.buffer(_RIM_STEPS * patches.step_px)
    density = len(here) / max(shapely.intersects_xy(fit.hull, *patches.here.T).sum(), 1)
    return bool(density > _PLANE_DENSITY and reached.length > _PLANE_SHARE_OF_RIM * rim.length)


def _is_the_subject(fit: Fit, first: View, second: View) -> bool:
    """Say whether a plane is large and central enough to be what was photographed, and not the background."""
    grounds = fit.ground, shape_of(_rings(fit)[1])
    return fit.fits.mean() >= LEAST_FITTING and any(
        ground.area > _PLANE_SHARE_OF_PHOTO * np.prod(view.size)
        and ground.distance(shapely.Point(np.divide(view.size, 2))) < _CENTRAL * np.hypot(*view.size)
        for ground, view in zip(grounds, (first, second), strict=True)
    )


def _rings(fit: Fit) -> tuple[Line, Line]:
    """Return the ring round what coincides, in each photo."""
    ring = shapely.get_coordinates(fit.ground.convex_hull.simplify(_RING_STEPS * fit.patches.step_px))[:-1]
    return line_of(ring), line_of(transformed(fit.homography, ring))


def _overlap(names: tuple[str, str], fit: Fit, other_plane: Fit | None = None) -> Overlap:
    here, there = fit.patches.here[fit.fits], fit.patches.there[fit.fits]
    error = np.sqrt(np.square(transformed(fit.homography, here) - there).sum(1).mean())
    error = max(error, _LEAST_ERROR_PX * fit.patches.pixel_px * zoom_at(fit.homography, here.mean(0)))
    kept = np.unique(np.linspace(0, len(here) - 1, MOST_PAIRS).round().astype(int))
    return Overlap(
        *names,
        tuple(fit.homography.ravel().tolist()),
        stored_pairs(here[kept], there[kept]),
        _rings(fit)[0],
        round(float(error), 3),
        _rings(other_plane) if other_plane else (),
    )
