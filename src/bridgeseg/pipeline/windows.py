"""Finding defects in a picture too large for one pass, or with no-data in it, one window at a time."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import pairwise, product

import numpy as np

from bridgeseg.geometry import merge, regions_of
from bridgeseg.media.gaps import HasGaps, hide_gaps
from bridgeseg.media.pixels import Pixels
from bridgeseg.records import Box, Mask, Region, Rgb
from bridgeseg.segment.joining import Cells, joined
from bridgeseg.segment.judging import pixels_of

WHOLE_MEGAPIXELS = 64  # Up to this, a picture is one window.
INTERIOR_PX = 5120  # Each window answers for an interior of this side at most...
MARGIN_PX = 160  # ...and sees this much more all round. Both are multiples of the tiler's grid.
_PIECE_PX = 128
_GRID_PX = 32
_WINDOWS_AT_ONCE = 2

FindRegions = Callable[[Rgb], list[Region]]
# The parts of one defect. As one array, a long slanting crack would take memory by its length squared.
Pieces = list[Region]


def interiors_of(width: int, height: int) -> list[Box]:
    """Cut a picture into nearly equal boxes that do not overlap."""
    if width * height <= WHOLE_MEGAPIXELS * 1e6:
        return [(0, 0, width, height)]
    return [(left, top, right, bottom) for (top, bottom), (left, right) in product(_spans(height), _spans(width))]


def is_one_window(pixels: Pixels) -> bool:
    """Tell whether a picture goes to the models just as it is."""
    return len(interiors_of(pixels.shape[1], pixels.shape[0])) == 1 and not isinstance(pixels, HasGaps)


def find_by_windows(find: FindRegions, pixels: Pixels, step: Callable[[float], None] | None = None) -> list[Pieces]:
    """Return every defect, whole across windows and off any no-data. `step` hears the share that is done."""
    if is_one_window(pixels):
        return [[region] for region in find(pixels[:, :])]
    interiors = interiors_of(pixels.shape[1], pixels.shape[0])
    exact = isinstance(pixels, HasGaps) and pixels.gaps_are_exact
    found, waiting = list[Pieces](), deque[Future[list[Pieces]]]()
    # While one window is read or judged, the other's tiles keep the cores busy. Only this thread reads the file.
    with ThreadPoolExecutor(_WINDOWS_AT_ONCE, thread_name_prefix="window") as pool:
        for done, interior in enumerate(interiors):
            if len(waiting) == _WINDOWS_AT_ONCE:
                found += waiting.popleft().result()
            if step:
                step((done - len(waiting)) / len(interiors))
            if window := _read(pixels, interior):
                waiting.append(pool.submit(_find_in, find, interior, exact, *window))
        found += (pieces for future in waiting for pieces in future.result())
    return join(found, interiors)


def join(found: list[Pieces], interiors: list[Box]) -> list[Pieces]:
    """Unite the groups of each class whose pieces touch, by a side or a corner, across the border of two interiors.

    A defect that is listed in any window is listed as a whole.
    """
    found = [group for group in found if group]
    homes = [next(interior for interior in interiors if _holds(interior, group[0])) for group in found]
    rims = [np.concatenate([_on_rim(piece, home) for piece in group]) for group, home in zip(found, homes, strict=True)]
    # Inside an interior, `find` has said what belongs together.
    groups = joined([group[0].label for group in found], rims, may_join=lambda one, other: homes[one] != homes[other])
    return [_listed_alike([piece for place in places for piece in found[place]]) for places in groups]


def _listed_alike(pieces: Pieces) -> Pieces:
    if all(piece.doubtful for piece in pieces):
        return pieces
    return [replace(piece, doubtful=False) if piece.doubtful else piece for piece in pieces]


def as_one(pieces: Pieces) -> Region:
    """Return a defect's pieces as one region, with their mean confidence."""
    if len(pieces) == 1:
        return pieces[0]
    doubtful = all(piece.doubtful for piece in pieces)
    return replace(merge(pieces, pieces[0].label), confidence=mean_confidence(pieces), doubtful=doubtful)


def mean_confidence(pieces: Pieces) -> float | None:
    rated = [(piece.confidence, np.count_nonzero(piece.mask)) for piece in pieces if piece.confidence is not None]
    return round(sum(value * area for value, area in rated) / sum(area for _, area in rated), 3) if rated else None


def _spans(length_px: int) -> list[tuple[int, int]]:
    count, cells = math.ceil(length_px / INTERIOR_PX), math.ceil(length_px / _GRID_PX)
    return list(pairwise(min(cells * index // count * _GRID_PX, length_px) for index in range(count + 1)))


def _read(pixels: Pixels, interior: Box) -> tuple[Rgb, Mask | None, int, int] | None:
    """Return a window's pixels, which of them hold data, and its left and top; None if its interior holds no data."""
    left, top = max(interior[0] - MARGIN_PX, 0), max(interior[1] - MARGIN_PX, 0)
    right, bottom = min(interior[2] + MARGIN_PX, pixels.shape[1]), min(interior[3] + MARGIN_PX, pixels.shape[0])
    valid = pixels.valid((left, top, right, bottom)) if isinstance(pixels, HasGaps) else None
    inside = np.s_[interior[1] - top : interior[3] - top, interior[0] - left : interior[2] - left]
    if valid is not None and not valid[inside].any():
        return None
    rgb = pixels[top:bottom, left:right]
    # A mosaic's border is often plain black or white, with no word that it is no data.
    is_blank = all(part.min() == part.max() for part in (rgb[::64, ::64], rgb))
    return None if is_blank else (rgb, valid, left, top)


def _find_in(
    find: FindRegions, interior: Box, exact: bool, rgb: Rgb, valid: Mask | None, left: int, top: int
) -> list[Pieces]:
    if valid is not None:
        hide_gaps(rgb, valid, exact=exact)
    found = []
    for region in find(rgb):
        x0, y0, x1, y1 = region.box
        mask = region.mask if valid is None else region.mask & valid[y0:y1, x0:x1]
        found.append(list(_cut(replace(region, x=x0 + left, y=y0 + top, mask=mask), interior)))
    return found


def _cut(region: Region, interior: Box) -> Iterator[Region]:
    """Yield the connected parts of `region` inside `interior`, square by square."""
    left, top = max(region.x, interior[0]), max(region.y, interior[1])
    right, bottom = min(region.box[2], interior[2]), min(region.box[3], interior[3])
    for y, x in product(range(top, bottom, _PIECE_PX), range(left, right, _PIECE_PX)):
        rows = slice(y - region.y, min(y + _PIECE_PX, bottom) - region.y)
        square = region.mask[rows, x - region.x : min(x + _PIECE_PX, right) - region.x]
        if square.shape == (_PIECE_PX, _PIECE_PX) and square.all():
            yield replace(region, x=x, y=y, mask=_solid(_PIECE_PX))
        elif square.any():
            for piece in regions_of(region.label, np.ascontiguousarray(square), x, y):
                yield replace(region, x=piece.x, y=piece.y, mask=piece.mask)


@cache
def _solid(side_px: int) -> Mask:
    """One array stands for every square inside a large patch, whose memory then follows its rim, not its area."""
    return np.ones((side_px, side_px), bool)


def _holds(interior: Box, piece: Region) -> bool:
    return interior[0] <= piece.x < interior[2] and interior[1] <= piece.y < interior[3]


def _on_rim(piece: Region, interior: Box) -> Cells:
    """Return a piece's pixels in the outermost rows and columns of its interior."""
    if not any(side == border for side, border in zip(piece.box, interior, strict=True)):
        return np.empty((0, 2), np.int32)
    pixels = pixels_of(piece)
    return pixels[((pixels == interior[:2]) | (pixels + 1 == interior[2:])).any(axis=1)]
