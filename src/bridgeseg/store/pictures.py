"""Drawing defects on a reduced photo and on close-ups."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import cv2
import numpy as np
import simplejpeg
from isal import isal_zlib

from bridgeseg.classes import colour_of, top_first
from bridgeseg.media.pixels import Pixels, Pyramid, shrink, shrink_factor
from bridgeseg.records import Box, Defect, Rgb

OVERLAY_PX = 2400  # An overlay is halved until its longer side is no more than this.
PICTURE_SIZE = (320, 240)
_LEAST_VIEW_PX = 160
_SUBPIXEL_BITS = 4
_TINT = 0.22


def encode_jpeg(rgb: Rgb, quality: int = 85) -> bytes:
    """Encode RGB (H, W, 3). Colour keeps full resolution, or one-pixel outlines would fade."""
    return simplejpeg.encode_jpeg(np.ascontiguousarray(rgb), quality, colorsubsampling="444", fastdct=True)


class Canvas:
    """A photo and one reduced copy of it, from which its overlay and its larger close-ups are cut."""

    def __init__(self, pixels: Pixels) -> None:
        self._pixels = pixels
        self._height, self._width = pixels.shape[:2]
        self.factor = shrink_factor(max(self._height, self._width), OVERLAY_PX)
        self.pyramid = Pyramid(pixels)
        self.reduced = np.ascontiguousarray(self.pyramid.reduced(self.factor))

    @cached_property
    def checksum(self) -> str:
        """The same for two files of one picture, whatever their tags."""
        return f"{self._width}x{self._height}:{isal_zlib.crc32(self.reduced.data):08x}"

    def overlay(self, defects: Sequence[Defect]) -> Rgb:
        """Return the reduced photo with every defect outlined, tinted and, where there is room, numbered."""
        rgb = self.reduced.copy()
        order = top_first([defect.label for defect in defects])
        zoom = (1 / self.factor, 1 / self.factor)
        for defect in sorted(defects, key=lambda defect: -order.index(defect.label)):
            _draw(rgb, defect, (0, 0), zoom, tint=True)
        for defect in defects:
            left, top, right, bottom = defect.box
            if defect.outline and max(right - left, bottom - top) >= 24 * self.factor:
                x, y = defect.outline[0][0][0]
                _write(rgb, str(defect.id), (int(x / self.factor) + 4, int(y / self.factor) - 4))
        return rgb

    def picture(self, defect: Defect) -> Rgb:
        """Return a close-up of one outlined defect, within PICTURE_SIZE."""
        return draw_picture(self._pixels, defect, (self.reduced, self.factor))


def draw_picture(pixels: Pixels, defect: Defect, reduced: tuple[Rgb, int] | None = None) -> Rgb:
    """Return a close-up of one outlined defect; `reduced` is a shrunken copy of the photo and its factor."""
    left, top, right, bottom = view_of(defect.box, pixels.shape[1], pixels.shape[0])
    zoom = min(PICTURE_SIZE[0] / (right - left), PICTURE_SIZE[1] / (bottom - top))
    factor = shrink_factor(1 / zoom, 2)
    base = 1
    if reduced and factor >= reduced[1] and min(right - left, bottom - top) >= 2 * reduced[1]:
        pixels, base = reduced
    view = shrink(pixels, (left // base, top // base, right // base, bottom // base), factor // base)
    size = max(round(view.shape[1] * factor * zoom), 1), max(round(view.shape[0] * factor * zoom), 1)
    size = min(size[0], PICTURE_SIZE[0]), min(size[1], PICTURE_SIZE[1])
    rgb = cv2.resize(view, size, interpolation=cv2.INTER_LINEAR)
    origin = (left // base * base, top // base * base)
    _draw(rgb, defect, origin, (size[0] / (view.shape[1] * factor), size[1] / (view.shape[0] * factor)), tint=False)
    return rgb


def view_of(box: Box, width: int, height: int) -> Box:
    """Return a box of the picture's proportions round `box`, with a margin, moved and cut to lie in the photo."""
    left, top, right, bottom = box
    aspect = PICTURE_SIZE[0] / PICTURE_SIZE[1]
    wanted = max(1.2 * (right - left), 1.2 * (bottom - top) * aspect, _LEAST_VIEW_PX)
    across, down = min(round(wanted), width), min(round(wanted / aspect), height)
    x = min(max((left + right - across) // 2, 0), width - across)
    y = min(max((top + bottom - down) // 2, 0), height - down)
    return x, y, x + across, y + down


def _draw(rgb: Rgb, defect: Defect, origin: tuple[int, int], zoom: tuple[float, float], tint: bool) -> None:
    rings = []
    for ring in chain.from_iterable(defect.outline):
        points = np.fromiter(chain.from_iterable(ring), np.float64).reshape(-1, 2)
        rings.append((((points - origin) * zoom - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32))
    if not rings:
        return
    colour = colour_of(defect.label)
    if tint and not defect.centreline:  # A tint would hide a crack.
        x, y = max(int(defect.box[0] * zoom[0]), 0), max(int(defect.box[1] * zoom[1]), 0)
        area = rgb[y : int(defect.box[3] * zoom[1]) + 1, x : int(defect.box[2] * zoom[0]) + 1]
        if area.size:
            corner = np.array([x, y], np.int32) << _SUBPIXEL_BITS
            filled = cv2.fillPoly(area.copy(), [ring - corner for ring in rings], colour, shift=_SUBPIXEL_BITS)
            area[:] = cv2.addWeighted(area, 1 - _TINT, filled, _TINT, 0)
    cv2.polylines(rgb, rings, True, colour, 1, cv2.LINE_8, _SUBPIXEL_BITS)


def _write(rgb: Rgb, text: str, at: tuple[int, int]) -> None:
    (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.5, 1)
    x, y = max(min(at[0], rgb.shape[1] - width - 2), 2), max(at[1], height + 2)
    cv2.rectangle(rgb, (x - 2, y - height - 2), (x + width + 1, y + 3), (20, 20, 20), cv2.FILLED)
    cv2.putText(rgb, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255), 1, cv2.LINE_AA)
