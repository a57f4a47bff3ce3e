"""Evening out the exposure, white balance and lighting of a surface's photos."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
import shapely

from bridgeseg.media.pixels import Pixels, shrink, shrink_factor
from bridgeseg.records import Floats
from bridgeseg.surfaces import Placement, Surface

GRID = 24  # A photo's gains are known at this many places, across and down.
_MOST_NEIGHBOURS = 12
_OWN_EXPOSURE = 0.01  # The weight that holds a photo at its own exposure, against 1 for each overlap.
_BLACK_LEVEL = 8.0
_SMOOTHING_CELLS = 1.0
_MOST_LOCAL_GAIN = 2.0

# The whole upright photo, at `zoom` times its size or larger; None if it cannot be read.
PictureOf = Callable[[Placement, float], Pixels | None]
Gains = dict[str, Floats]  # For each photo that could be read, (GRID, GRID, 3) factors.

_CELLS = (np.dstack(np.meshgrid(np.arange(GRID), np.arange(GRID))) + 0.5) / GRID


def exposures(surface: Surface, picture_of: PictureOf) -> Gains:
    """Return the gains under which a surface's photos look alike where they overlap. Reads each photo, small."""
    if len(surface.placements) == 1:
        return {surface.placements[0].photo: np.ones((GRID, GRID, 3), np.float32)}
    read = [(own, levels) for own in surface.placements if (levels := _log_levels(own, picture_of)) is not None]
    if not read:
        return {}
    placements, levels = [own for own, _ in read], np.array([own for _, own in read])
    neighbours = _neighbours(placements)

    def seen_by_others(at: int) -> list[tuple[int, Floats, Floats]]:
        places = placements[at].to_surface(_CELLS * (placements[at].width, placements[at].height))
        return [(other, *_sampled(placements[other], levels[other], places)) for other in neighbours[at]]

    steps = [
        (at, other, np.median((theirs - levels[at])[weights > 0], axis=0))
        for at in range(len(read))
        for other, theirs, weights in seen_by_others(at)
        if weights.any()
    ]
    offsets = _offsets(steps, len(read))
    levels += offsets[:, None, None]
    areas = np.array([shapely.Polygon(own.ground).area for own in placements])
    for at in np.argsort(-areas, kind="stable"):  # A close-up follows its general view, and hardly changes it.
        others = [(theirs, weights * areas[other] / areas[at]) for other, theirs, weights in seen_by_others(at)]
        levels[at] += _local_change(levels[at], others)
    return {own.photo: np.exp(even - before) for (own, before), even in zip(read, levels, strict=True)}


def _log_levels(placement: Placement, picture_of: PictureOf) -> Floats | None:
    picture = picture_of(placement, min(4 * GRID / min(placement.width, placement.height), 1))
    if picture is None:
        return None
    height, width = picture.shape[:2]
    small = shrink(picture, (0, 0, width, height), shrink_factor(min(height, width), 8 * GRID))
    return np.log(cv2.resize(small, (GRID, GRID), interpolation=cv2.INTER_AREA).astype(np.float32) + _BLACK_LEVEL)


def _neighbours(placements: Sequence[Placement]) -> list[list[int]]:
    """Return for each photo those that overlap it; of many, some near and some far."""
    shapes = np.array([shapely.Polygon(placement.ground).convex_hull for placement in placements])
    tree, centres = shapely.STRtree(shapes), shapely.get_coordinates(shapely.centroid(shapes))
    neighbours = []
    for at, shape in enumerate(shapes):
        others = np.setdiff1d(tree.query(shape, "intersects"), at)
        others = others[np.argsort(np.hypot(*(centres[others] - centres[at]).T), kind="stable")]
        neighbours.append(others[:: len(others) // _MOST_NEIGHBOURS + 1].tolist())
    return neighbours


def _sampled(placement: Placement, levels: Floats, places: Floats) -> tuple[Floats, Floats]:
    """Return a photo's levels at places on the surface, and how much it counts there."""
    shares = np.nan_to_num(placement.to_photo(places) / (placement.width, placement.height)).clip(-1, 2)
    cells = (shares * GRID - 0.5).astype(np.float32)
    inside = shapely.contains_xy(shapely.Polygon(placement.ground), places[..., 0], places[..., 1])
    return cv2.remap(levels, cells, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), _feather(shares) * inside


def _feather(shares: Floats) -> Floats:
    """Return a weight that is 1 in the middle of a photo and falls to 0 at its edges."""
    return np.square(np.clip(1 - np.abs(2 * shares - 1), 0, 1).prod(-1))


def _offsets(steps: list[tuple[int, int, Floats]], count: int) -> Floats:
    """Return the (count, 3) log gains that best undo each (photo, other, how much brighter the other is)."""
    from scipy import sparse  # Slow to import, and a lone photo needs none.
    from scipy.sparse.linalg import spsolve

    if not steps:
        return np.zeros((count, 3))
    own, other, brighter = map(np.array, zip(*steps, strict=True))
    each = sparse.eye_array(count, format="csr")
    differences = each[own] - each[other]
    return spsolve((differences.T @ differences + _OWN_EXPOSURE * each).tocsc(), differences.T @ brighter)


def _local_change(levels: Floats, others: list[tuple[Floats, Floats]]) -> Floats:
    """Return the smooth log gains that bring a photo to the blend of all, which hides vignetting and flash."""
    total = _feather(_CELLS) + sum(weights for _, weights in others)
    change = sum(((theirs - levels) * weights[..., None] for theirs, weights in others), np.zeros_like(levels))
    smooth = cv2.GaussianBlur(change / total[..., None], (0, 0), _SMOOTHING_CELLS, borderType=cv2.BORDER_REPLICATE)
    return smooth.clip(-np.log(_MOST_LOCAL_GAIN), np.log(_MOST_LOCAL_GAIN))
