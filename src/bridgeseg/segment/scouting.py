"""Run a network only where a pass at half the size has glimpsed something, and from there along whatever it finds.

Cracks cover a few percent of a photo. One that is glimpsed anywhere is followed to its ends, so the first pass need
not see the whole of it.
"""

import math
from collections.abc import Iterator

import numpy as np

from bridgeseg.records import Box, Mapper, Mask, Rgb
from bridgeseg.segment.tiles import GRID_PX, Network, ProbabilityMaps, run_window

SCOUTING_ZOOM = 0.5
# The picture is divided into cells of GRID_PX. These three are in cells.
MARGIN = 1  # Round a window: seen by the network for context, and not kept.
BAND_ROWS = 6  # A window is at most this high...
MOST_COLUMNS = 48  # ...and this wide.
FOLLOWED_FROM = 25  # A probability times 255.


def active_cells(planes: ProbabilityMaps, cell_px: int) -> Mask:
    """Return the cells in which any channel is worth following. The last row and column of cells may be partial."""
    _, height, width = planes.shape
    padded = np.zeros((height + -height % cell_px, width + -width % cell_px), bool)
    padded[:height, :width] = planes.max(0) > FOLLOWED_FROM
    rows, columns = (side // cell_px for side in padded.shape)
    by_row = padded.reshape(rows, cell_px, -1).any(1)
    return np.asarray(by_row.reshape(rows, columns, cell_px).any(2))


def boxes_over(cells: Mask) -> Iterator[Box]:
    """Yield boxes, in cells, that cover the marked ones and do not overlap."""
    for band_top in range(0, len(cells), BAND_ROWS):
        band = cells[band_top : band_top + BAND_ROWS]
        columns = np.flatnonzero(band.any(0))
        # Across a gap no wider than two margins, one window costs no more than two.
        apart = (np.diff(columns) > 2 * MARGIN + 1) | (np.diff(columns // MOST_COLUMNS) > 0)
        for run in np.split(columns, np.flatnonzero(apart) + 1) if len(columns) else ():
            rows = band_top + np.flatnonzero(band[:, run].any(1))
            yield int(run[0]), int(rows[0]), int(run[-1]) + 1, int(rows[-1]) + 1


def window_of(box: Box, cell_px: int = 1) -> tuple[slice, slice]:
    left, top, right, bottom = (side * cell_px for side in box)
    return np.s_[top:bottom, left:right]


def run_along(network: Network, rgb: Rgb, glimpses: ProbabilityMaps, mapper: Mapper = map) -> ProbabilityMaps:
    """Return the probabilities for `rgb`, given those at half its size. They are 0 where the network has not looked."""
    planes = np.zeros((len(glimpses), *rgb.shape[:2]), np.uint8)
    wanted, done = np.zeros((2, *(math.ceil(side / GRID_PX) for side in rgb.shape[:2])), bool)
    glimpsed = active_cells(glimpses, round(SCOUTING_ZOOM * GRID_PX))
    wanted[: len(glimpsed), : glimpsed.shape[1]] = glimpsed  # Halving drops an odd last row or column.

    def run(box: Box) -> tuple[Box, Mask]:
        left, top, right, bottom = box
        seen_box = max(left - MARGIN, 0), max(top - MARGIN, 0), right + MARGIN, bottom + MARGIN
        seen = run_window(network, rgb[window_of(seen_box, GRID_PX)])
        x, y = seen_box[:2]
        kept = window_of((left - x, top - y, right - x, bottom - y), GRID_PX)
        planes[:, *window_of(box, GRID_PX)] = seen[:, *kept]
        return seen_box, active_cells(seen, GRID_PX)

    while boxes := list(boxes_over(wanted & ~done)):
        for box, (seen_box, found) in zip(boxes, mapper(run, boxes), strict=True):
            done[window_of(box)] = True
            wanted[window_of(seen_box)] |= found
    return planes
