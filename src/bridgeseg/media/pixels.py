"""Pictures that may be too large to hold: anything that gives RGB windows, and how to shrink one."""

from typing import Any, Protocol

import cv2
import numpy as np

from bridgeseg.records import Box, Rgb

_BLOCK_PX = 4096


class Pixels(Protocol):
    """An RGB array, or a file read by windows: `pixels[top:bottom, left:right]` is `uint8` (h, w, 3)."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, window: Any, /) -> Any: ...


class Pyramid:
    """A picture and its reduced copies. Each is made once, from the nearest larger one, and must not be changed."""

    def __init__(self, pixels: Pixels) -> None:
        self.pixels, self.shape = pixels, pixels.shape
        self._levels: dict[int, Rgb] = {1: pixels} if isinstance(pixels, np.ndarray) else {}

    def reduced(self, factor: int) -> Rgb:
        """Return the picture averaged down by `factor`, a power of two."""
        if factor not in self._levels:
            nearest = max((made for made in list(self._levels) if made < factor), default=1)
            source = self._levels.get(nearest, self.pixels)
            self._levels[factor] = shrink(source, (0, 0, source.shape[1], source.shape[0]), factor // nearest)
        return self._levels[factor]

    def at_least(self, size: tuple[int, int]) -> Rgb:
        """Return the smallest copy that is no smaller than (width, height), or else the picture itself."""
        factor = 1
        while self.shape[1] // (2 * factor) >= size[0] and self.shape[0] // (2 * factor) >= size[1]:
            factor *= 2
        return self.reduced(factor)


def shrink_factor(length_px: float, at_most_px: int) -> int:
    """Return the least power of two that brings a length down to `at_most_px`."""
    factor = 1
    while length_px > factor * at_most_px:
        factor *= 2
    return factor


def shrink(pixels: Pixels, box: Box, factor: int) -> Rgb:
    """Return a new array with `box` averaged down by `factor`, a power of two, reading one block at a time."""
    left, top, right, bottom = box
    height, width = max((bottom - top) // factor, 1), max((right - left) // factor, 1)
    if factor == 2 and isinstance(pixels, np.ndarray):  # No block is worth keeping small, nor copying once more.
        return _halve(pixels[top:bottom, left:right])
    small = np.empty((height, width, 3), np.uint8)
    step = max(_BLOCK_PX // factor, 1)
    for y in range(0, height, step):
        for x in range(0, width, step):
            rows = slice(top + y * factor, min(top + (y + step) * factor, bottom))
            columns = slice(left + x * factor, min(left + (x + step) * factor, right))
            block = pixels[rows, columns]
            for _ in range(factor.bit_length() - 1):
                block = _halve(block)
            small[y : y + step, x : x + step] = block
    return small


def _halve(rgb: Rgb) -> Rgb:
    # OpenCV averages exact pairs several times faster than any other ratio, so an odd last row is dropped.
    height, width = max(rgb.shape[0] // 2, 1), max(rgb.shape[1] // 2, 1)
    return cv2.resize(rgb[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
