"""Run any network over a picture of any size, in overlapping tiles that fade into each other."""

import math
from collections.abc import Callable
from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.records import Mapper, Rgb

ProbabilityMaps = NDArray[np.uint8]  # (channels, H, W): probability times 255.
Network = Callable[[Rgb], NDArray[np.float32]]  # (H, W, 3) to probabilities (channels, H, W).

# Tiles start on multiples of the networks' coarsest stride, so that every tile pools the same pixels together.
GRID_PX = 32


def tile_spans(length_px: int, tile_px: int, overlap_px: int) -> list[tuple[int, int]]:
    """Cut one axis into the fewest (start, end) of nearly equal length that share at least `overlap_px`."""
    if length_px <= tile_px:
        return [(0, length_px)]
    overlap = math.ceil(overlap_px / GRID_PX)
    cells = math.ceil(length_px / GRID_PX) - overlap
    count = math.ceil(cells / max(1, tile_px // GRID_PX - overlap))
    cuts = [cells * index // count for index in range(count + 1)]
    return [(cuts[at] * GRID_PX, min(length_px, (cuts[at + 1] + overlap) * GRID_PX)) for at in range(count)]


def fade_in(old: ProbabilityMaps, new: ProbabilityMaps, axis: int) -> ProbabilityMaps:
    """Blend from `old` to `new` along an axis. Each gives nothing at its own edge, where it saw the least."""
    length = old.shape[axis]
    ramp = np.clip(((np.arange(length, dtype=np.float32) + 0.5) / length - 0.2) / 0.6, 0, 1)
    ramp = ramp[:, None] if axis == 1 else ramp
    return (old * (1 - ramp) + new * ramp + 0.5).astype(np.uint8)


def run_window(network: Network, rgb: Rgb) -> ProbabilityMaps:
    probabilities = network(np.ascontiguousarray(rgb))
    return cv2.convertScaleAbs(probabilities.reshape(-1, rgb.shape[1]), alpha=255).reshape(probabilities.shape)


def run_tiled(network: Network, rgb: Rgb, tile_px: int, overlap_px: int, mapper: Mapper = map) -> ProbabilityMaps:
    """Return the stitched probabilities for the whole of `rgb`."""

    def run(spans: tuple[tuple[int, int], tuple[int, int]]) -> ProbabilityMaps:
        (top, bottom), (left, right) = spans
        return run_window(network, rgb[top:bottom, left:right])

    rows, columns = (tile_spans(length, tile_px, overlap_px) for length in rgb.shape[:2])
    tiles = mapper(run, product(rows, columns))
    whole, done_y = np.empty(0, np.uint8), 0
    for top, bottom in rows:
        done_x = 0
        for left, right in columns:
            tile = next(tiles)
            if not whole.size:
                whole = np.empty((len(tile), *rgb.shape[:2]), np.uint8)
            if left == 0:
                above = whole[:, top:done_y].copy()
            else:
                shared = tile[:, :, : done_x - left]
                shared[:] = fade_in(whole[:, top:bottom, left:done_x], shared, axis=2)
            whole[:, top:bottom, left:right], done_x = tile, right
        if top:
            whole[:, top:done_y] = fade_in(above, whole[:, top:done_y], axis=1)
        done_y = bottom
    return whole
