"""Telling the sheath from what rides with the camera, by comparing strips from many places."""

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.records import Floats, Mask

LEAST_SAMPLES = 6


def temporal_median(samples: NDArray[np.uint8]) -> Floats:
    """Return the median of a stack of strips: what is left when the sheath's own marks are taken away."""
    return np.sort(np.moveaxis(samples, 0, -1).astype(np.int16, order="C"))[..., len(samples) // 2].astype(np.float32)


def clear_view(samples: NDArray[np.uint8], inside: Mask) -> Mask:
    """Return the cells of a strip that show the sheath. `samples` is (N, rows, columns, 3), each from another place."""
    if len(samples) < LEAST_SAMPLES:
        return inside
    usual = temporal_median(samples)
    smooth = cv2.GaussianBlur(usual, (3, 3), 0)
    down, across = (np.abs(cv2.Sobel(smooth, cv2.CV_32F, dx, 1 - dx, scale=1 / 8)).max(axis=2) for dx in (0, 1))
    # Marks on the sheath average out, so an edge that stays is the robot's, unless it runs along the cable like a weld.
    least = 1 + 0.008 * usual.max(axis=2) + 3 * np.median(down[inside])
    crossing, running = _grown(down > least, 5), _grown(across > least, 3)
    clear = _longest_parts(inside & ~crossing & ~running)
    clear = cv2.morphologyEx(clear.view(np.uint8), cv2.MORPH_CLOSE, np.ones((1, 25))).view(bool)
    welds = cv2.morphologyEx(running.view(np.uint8), cv2.MORPH_OPEN, np.ones((len(inside) // 2, 1)), borderValue=0)
    clear |= _grown(clear, 1, 15) & welds.view(bool)
    clear &= inside & ~crossing & ~_lifeless(samples[..., 1], usual[..., 1], clear)
    return clear if clear.sum() > 0.1 * inside.sum() else inside


def lighting(samples: NDArray[np.uint8], clear: Mask) -> Floats:
    """Return how bright the sheath usually is across a strip."""
    usual = temporal_median(samples).mean(axis=2)
    light, share = (cv2.GaussianBlur(plane, (0, 0), 6) for plane in (usual * clear, clear.astype(np.float32)))
    return light / (share + 1e-6) + 8


def _longest_parts(free: Mask) -> Mask:
    """Keep the areas that run along most of the view; a bracket or a wheel only reaches into it."""
    count, parts, boxes, _ = cv2.connectedComponentsWithStats(free.view(np.uint8), connectivity=4)
    heights = boxes[:, cv2.CC_STAT_HEIGHT] * (np.arange(count) > 0)
    return (heights >= max(0.45 * heights.max(), 1))[parts]


def _lifeless(samples: NDArray[np.uint8], usual: Floats, clear: Mask) -> Mask:
    """Return where nothing changes although the sheath has a grain: a rod along the cable."""
    life = np.median([np.abs(change - cv2.blur(change, (9, 9))) for change in samples - usual], axis=0)
    life = cv2.blur(life / (usual + 20), (3, 15))
    usual_life = np.median(life[clear]) if clear.any() else 0
    glare = usual > np.median(usual)  # It hides the grain too, but most defects show through it.
    return _grown((life < 0.2 * usual_life) & ~glare, 5) & (usual_life > 0.004)


def _grown(mask: Mask, rows: int, columns: int | None = None) -> Mask:
    return cv2.dilate(mask.view(np.uint8), np.ones((rows, columns or rows))).view(bool)
