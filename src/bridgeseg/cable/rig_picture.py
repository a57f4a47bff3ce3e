"""Each camera's first frame with the modelled cable drawn on it, to check the rig file by."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from bridgeseg.cable.footage import Footage
from bridgeseg.cable.rays import CylinderCamera
from bridgeseg.cable.strips import Strip
from bridgeseg.records import Mask, Rgb

PANEL_PX = (960, 540)
OUTLINE, GRID, IGNORED = (255, 40, 200), (0, 230, 255), (255, 60, 0)


def rig_picture(
    footage: Sequence[Footage], strips: Sequence[Strip], clear: Sequence[Mask] | None = None, clockwise: bool = True
) -> Rgb:
    """Return the first frames two abreast, with the outline, each hour, a ring every 20 mm and what is ignored."""
    width, height = PANEL_PX
    sheet = np.zeros((math.ceil(len(footage) / 2) * height, min(len(footage), 2) * width, 3), np.uint8)
    for index, (one, strip) in enumerate(zip(footage, strips, strict=True)):
        first = one.first
        zoom = min(width / first.shape[1], height / first.shape[0])
        panel = cv2.resize(first, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)[:height, :width].copy()
        if clear:
            _tint(panel, zoom, strip, (strip.px_per_mm > 0) & ~clear[index])
        _draw_cable(panel, zoom, strip, 1 if clockwise else -1)
        _write(panel, f"camera[{one.number}]", (10, 26))
        top, left = index // 2 * height, index % 2 * width
        sheet[top : top + panel.shape[0], left : left + panel.shape[1]] = panel
    return sheet


def _draw_cable(panel: Rgb, zoom: float, strip: Strip, hand: int) -> None:
    lens, length_mm = strip.lens, len(strip.px_per_mm) * strip.mm
    along_mm = np.linspace(strip.first_mm - length_mm, strip.first_mm + 2 * length_mm, 120, dtype=np.float32)
    ring_mm = np.linspace(-0.999, 0.999, 80, dtype=np.float32) * lens.horizon_mm
    for mark in range(math.ceil(along_mm[0] / 20), math.ceil(along_mm[-1] / 20)):
        cv2.polylines(panel, [_points(lens, 20 * mark, ring_mm, zoom)], False, GRID, 1, cv2.LINE_AA)
    for hour in range(1, 13):
        round_mm = hand * ((hour - lens.camera.clock + 6) % 12 - 6) / 12 * math.tau * lens.radius_mm
        if len(line := _points(lens, along_mm, round_mm, zoom)):
            cv2.polylines(panel, [line], False, GRID, 1, cv2.LINE_AA)
            for x, y in _points(lens, strip.first_mm + length_mm / 2, round_mm, zoom).tolist():
                _write(panel, str(hour), (x + 4, y - 6))
    for side in ring_mm[:1], ring_mm[-1:]:
        cv2.polylines(panel, [_points(lens, along_mm, side, zoom)], False, OUTLINE, 2, cv2.LINE_AA)


def _points(lens: CylinderCamera, along_mm: ArrayLike, round_mm: ArrayLike, zoom: float) -> np.ndarray:
    points = np.column_stack(lens.project(np.atleast_1d(along_mm), np.atleast_1d(round_mm))) * zoom
    return points[(np.abs(points) < 20_000).all(axis=1)].round().astype(np.int32)


def _tint(panel: Rgb, zoom: float, strip: Strip, cells: Mask) -> None:
    x, y = np.meshgrid(*(np.arange(side, dtype=np.float32) / zoom for side in panel.shape[1::-1]))
    along_mm, round_mm = strip.lens.cast(x, y)
    maps = round_mm / strip.mm + cells.shape[1] // 2, (along_mm - strip.first_mm) / strip.mm
    ignored = cv2.remap(cells.view(np.uint8), *(np.nan_to_num(one, nan=-9) for one in maps), cv2.INTER_NEAREST) > 0
    panel[ignored] = panel[ignored] // 2 + np.array(IGNORED, np.uint8) // 2


def _write(panel: Rgb, text: str, at: tuple[int, int]) -> None:
    (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.6, 1)
    cv2.rectangle(panel, (at[0] - 2, at[1] - height - 2), (at[0] + width + 2, at[1] + 4), (20, 20, 20), cv2.FILLED)
    cv2.putText(panel, text, at, cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 1, cv2.LINE_AA)
