"""The ray model: between a camera's pixels and points on the cylinder.

A point on the sheath is (`along_mm`, `round_mm`) from the point nearest the lens: up the frame and to the right, for
a camera without roll. Pixel coordinates are OpenCV's here, so the centre of the first pixel is (0, 0).
"""

import math
from dataclasses import dataclass

import numpy as np

from bridgeseg.cable.rig import Camera
from bridgeseg.records import Floats


@dataclass(frozen=True)
class CylinderCamera:
    """A camera of a known frame size, facing a cylinder."""

    camera: Camera
    radius_mm: float
    width: int
    height: int

    @property
    def horizon_mm(self) -> float:
        """How far round the sheath the silhouette lies, to either side."""
        return self.radius_mm * math.acos(self.radius_mm / (self.radius_mm + self.camera.distance_mm))

    def project(self, along_mm: Floats, round_mm: Floats) -> tuple[Floats, Floats]:
        """Return the pixel (x, y) of each point; NaN where it faces away or lies behind the lens."""
        camera, tilt = self.camera, math.radians(self.camera.tilt_deg)
        angle = round_mm / self.radius_mm
        depth = camera.distance_mm + self.radius_mm * (1 - np.cos(angle))
        ahead = depth * math.cos(tilt) + along_mm * math.sin(tilt)
        ahead = np.where((ahead > 1e-3) & (np.abs(round_mm) <= self.horizon_mm), ahead, np.nan)
        x = self.radius_mm * np.sin(angle) / ahead
        y = (depth * math.sin(tilt) - along_mm * math.cos(tilt)) / ahead
        bend = camera.distortion * (x * x + y * y)
        zoom = camera.focal_px * np.where(bend > -1 / 3, 1 + bend, np.nan)  # Past a third, the model folds back.
        x, y = _turned(x * zoom, y * zoom, camera.roll_deg)
        return x + (self.width - 1) / 2, y + (self.height - 1) / 2

    def cast(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Return (along_mm, round_mm) where each pixel's ray first meets the cylinder; NaN where it passes by."""
        camera, tilt = self.camera, math.radians(self.camera.tilt_deg)
        x, y = (x - (self.width - 1) / 2) / camera.focal_px, (y - (self.height - 1) / 2) / camera.focal_px
        x, y = _turned(x, y, -camera.roll_deg)
        if camera.distortion:
            squared, zoom = x * x + y * y, np.ones_like(x)
            for _ in range(12):
                zoom = np.maximum(1 + camera.distortion * squared / zoom**2, 2 / 3)
            x, y = x / zoom, y / zoom
        inward, up = math.cos(tilt) + y * math.sin(tilt), math.sin(tilt) - y * math.cos(tilt)
        axis_mm = self.radius_mm + camera.distance_mm
        clearance = axis_mm**2 - self.radius_mm**2
        with np.errstate(invalid="ignore", divide="ignore"):
            root = np.sqrt((inward * self.radius_mm) ** 2 - x * x * clearance)
            reach = np.where(inward > 0, clearance / (axis_mm * inward + root), np.nan)
        return reach * up, self.radius_mm * np.arcsin(np.clip(reach * x / self.radius_mm, -1, 1))

    def px_per_mm(self, along_mm: Floats, round_mm: Floats) -> Floats:
        """Return the resolution at each point in its worst direction; 0 where the frame does not show the point."""
        x, y = self.project(along_mm, round_mm)
        step = 0.1
        (xa, ya), (xr, yr) = self.project(along_mm + step, round_mm), self.project(along_mm, round_mm + step)
        a, b, c, d = xa - x, xr - x, ya - y, yr - y
        least = np.abs(np.hypot(a + d, c - b) - np.hypot(a - d, c + b)) / (2 * step)  # The smaller singular value.
        inside = (x >= 0) & (x <= self.width - 1) & (y >= 0) & (y <= self.height - 1)
        return np.where(inside, np.nan_to_num(least), 0).astype(np.float32)


def _turned(x: Floats, y: Floats, clockwise_deg: float) -> tuple[Floats, Floats]:
    cos, sin = math.cos(math.radians(clockwise_deg)), math.sin(math.radians(clockwise_deg))
    return x * cos - y * sin, x * sin + y * cos
