"""Splitting a mask into connected regions, and putting regions back on a canvas."""

from collections.abc import Iterable, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.records import Mask, Region


def regions_of(label: str, mask: Mask, x: int = 0, y: int = 0) -> list[Region]:
    """Return the 8-connected patches of an (H, W) mask, top first. (x, y) is where the mask lies in the photo."""
    if not mask.size:
        return []
    # Following borders costs a fraction of labelling every pixel, and needs no photo-sized array of labels.
    borders, family = cv2.findContours(np.asarray(mask, bool).view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    if not borders:
        return []
    rings: dict[int, list[NDArray[np.int32]]] = {}
    for index, parent in enumerate(family[0, :, 3].tolist()):
        rings.setdefault(index if parent < 0 else parent, []).append(borders[index])
    regions = []
    for outer, outline in rings.items():
        left, top, width, height = cv2.boundingRect(borders[outer])
        patch = np.zeros((height, width), np.uint8)
        cv2.fillPoly(patch, outline, 1, offset=(-left, -top))
        regions.append(Region(label, x + left, y + top, patch.view(bool)))
    return sorted(regions, key=lambda region: (region.y, region.x))


def paint_onto(canvas: NDArray[Any], region: Region, value: Any = True, x: int = 0, y: int = 0) -> None:
    """Set a region's pixels on an (H, W) or (H, W, C) canvas whose corner is at (x, y); the rest is cut off."""
    left, top, right, bottom = region.box
    left, top = max(left, x), max(top, y)
    right, bottom = min(right, x + canvas.shape[1]), min(bottom, y + canvas.shape[0])
    if left < right and top < bottom:
        inside = region.mask[top - region.y : bottom - region.y, left - region.x : right - region.x]
        window = canvas[top - y : bottom - y, left - x : right - x]
        if window.ndim == 2:
            np.copyto(window, value, "unsafe", inside)  # Skips empty runs, and so is far quicker than indexing.
        else:
            window[np.divmod(np.flatnonzero(inside), inside.shape[1])] = value


def paint(regions: Iterable[Region], shape: tuple[int, ...]) -> Mask:
    """Return the union of regions as a mask of `shape` (H, W, ...)."""
    canvas = np.zeros(shape[:2], bool)
    for region in regions:
        paint_onto(canvas, region)
    return canvas


def merge(regions: Sequence[Region], label: str = "") -> Region:
    """Return the union of regions as one, which need not be connected. Its mask is (0, 0) if there is nothing."""
    boxes = np.array([region.box for region in regions if region.mask.size] or [(0, 0, 0, 0)])
    (left, top), (right, bottom) = boxes[:, :2].min(0).tolist(), boxes[:, 2:].max(0).tolist()
    canvas = np.zeros((bottom - top, right - left), bool)
    for region in regions:
        paint_onto(canvas, region, True, left, top)
    return Region(label, left, top, canvas)
