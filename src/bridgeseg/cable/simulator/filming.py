"""One simulated camera: the sheath in its light, with the landscape behind and the robot's parts in front."""

import math

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bridgeseg.cable.rays import CylinderCamera
from bridgeseg.cable.simulator.surface import SimulatedSheath
from bridgeseg.records import Floats, Rgb
from bridgeseg.render.noise import field, log_uniform

REACH_MM = 450  # Beyond this a tilted camera sees the sheath's last row drawn out.


class Filming:
    """Everything about a camera's picture that stays the same from frame to frame."""

    def __init__(
        self, rng: Generator, lens: CylinderCamera, surface: SimulatedSheath, robot_parts: bool = True
    ) -> None:
        self.rng, self.surface, self.lens = rng, surface, lens
        crude = surface.look.crude
        x, y = np.arange(lens.width, dtype=np.float32)[None], np.arange(lens.height, dtype=np.float32)[:, None]
        along_mm, round_mm = lens.cast(x, y)
        cable = np.isfinite(along_mm)
        along_mm, round_mm = cv2.patchNaNs(along_mm, 0).clip(-REACH_MM, REACH_MM), cv2.patchNaNs(round_mm, 0)
        self.rows, self.columns = along_mm / np.float32(surface.mm), round_mm / np.float32(surface.mm)
        self.backdrop = _landscape(rng, lens.height, lens.width, crude)
        self.visible = cable.astype(np.uint8)
        left, top, width, height = cv2.boundingRect(self.visible)
        self._box = np.s_[top : top + height, left : left + width]
        if robot_parts:
            _add_robot(rng, self.backdrop, self.visible)
        self.gain, self.glare = _light(rng, round_mm / np.float32(lens.radius_mm), crude)
        self.blur_px = 0 if crude and rng.random() < 0.6 else rng.uniform(0.4, 1.2)
        noise = log_uniform(rng, 0.7, 6) * (rng.random() < 0.85)
        grain = rng.standard_normal((lens.height, lens.width + 32), np.float32) * np.float32(noise)
        self._noise = cv2.cvtColor(cv2.add(grain, 128.0, dtype=cv2.CV_8U), cv2.COLOR_GRAY2RGB)

    @property
    def row_range(self) -> tuple[int, int]:
        """The first and the last row of the surface that a frame needs, from the one under the lens."""
        return math.floor(self.rows.min()) - 1, math.ceil(self.rows.max()) + 2

    def mirror(self, along: bool, clock: bool) -> None:
        """Let distance grow down the frame, or the clock to the left."""
        self.rows, self.columns = -self.rows if along else self.rows, -self.columns if clock else self.columns

    def look_up(self, texture: NDArray[np.uint8], row: float, clock: float) -> NDArray[np.uint8]:
        """Map an unrolled `texture` into the frame, for a lens above its `row` and facing `clock`."""
        columns = self.columns[self._box] + np.float32(clock % 12 / 12 * self.surface.columns)
        rows = self.rows[self._box] + np.float32(row)
        frame = np.zeros((*self.rows.shape, texture.shape[2]), np.uint8)
        frame[self._box] = cv2.remap(texture, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        return frame

    def shoot(self, texture: Rgb, row: float, clock: float, exposure: float = 1) -> Rgb:
        """Return one frame."""
        sheath = cv2.add(cv2.multiply(self.look_up(texture, row, clock), self.gain, scale=exposure / 160), self.glare)
        frame = cv2.copyTo(sheath, self.visible, self.backdrop.copy())
        if self.blur_px:
            frame = cv2.GaussianBlur(frame, (5, 5), self.blur_px)
        # Shuffling the rows of one noise picture is cheap and, unlike shifting it, looks like no motion.
        left = self.rng.integers(32)
        noise = self._noise[self.rng.permutation(self.lens.height), left : left + self.lens.width]
        return cv2.addWeighted(frame, 1, noise, 1, -128)


def _light(rng: Generator, angles: Floats, crude: bool) -> tuple[Rgb, Rgb]:
    """Return what multiplies the sheath's colour (160 stands for 1) and the glare that is added to it."""
    size = angles.shape[::-1]
    angles = angles[::4, ::4]
    height, width = angles.shape
    y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    ambient = rng.uniform(0.25, 1)
    gain = ambient + (1 - ambient) * np.cos(angles - rng.normal(0, 0.2 if crude else 0.5)).clip(0)
    gain = gain * rng.uniform(0.75, 1.08) * (1 + rng.normal(0, 0.07) * y - rng.uniform(0, 0.12) * (x * x + y * y))
    if rng.random() < (0.15 if crude else 0.45):  # The robot's shadow.
        heading = rng.uniform(0, math.tau)
        across = x * math.cos(heading) + y * math.sin(heading) - rng.uniform(0, 0.6)
        if rng.random() < 0.4:
            across = rng.uniform(0.1, 0.3) - np.abs(across)
        gain = gain * (1 - rng.uniform(0.15, 0.5) * (0.5 + across / log_uniform(rng, 0.02, 0.4)).clip(0, 1))
    glare = np.zeros((height, width))
    for _ in range(rng.choice([0, 0, 1] if crude else [0, 1, 1, 2])):
        band = ((angles - rng.normal(0, 0.35)) / log_uniform(rng, 0.03, 0.3)) ** 2
        spot = ((y - rng.uniform(-0.7, 0.7)) / log_uniform(rng, 0.15, 1)) ** 2 * (rng.random() < 0.4)
        glare = glare + log_uniform(rng, 15, 130) * np.exp(-band - spot)
    planes = (cv2.resize(plane.astype(np.float32), size) for plane in (gain * 160, glare))
    gain_rgb, glare_rgb = (cv2.cvtColor(cv2.convertScaleAbs(plane), cv2.COLOR_GRAY2RGB) for plane in planes)
    return gain_rgb, glare_rgb


def _landscape(rng: Generator, height: int, width: int, crude: bool) -> Rgb:
    sky = np.array([150, 185, 230]) * rng.uniform(0.7, 1.2) + rng.normal(0, 12, 3)
    if rng.random() < 0.35:
        sky = rng.uniform(0, 255) + rng.normal(0, 15, 3)
    small = np.tile(sky.astype(np.float32), (height // 4, width // 4, 1))
    rows, columns = small.shape[:2]
    if not crude or rng.random() < 0.4:
        small += rng.uniform(0, 30) * field(rng, (rows, columns), 50, 25)[..., None]
        land = field(rng, (rows, columns), 120, 90) > rng.normal(0.2, 0.7)
        grain = log_uniform(rng, 1.5, 12)
        small[land] = rng.uniform(40, 140, 3) + 25 * field(rng, (rows, columns), grain, grain)[land, None]
    picture = cv2.resize(small.clip(0, 255).astype(np.uint8), (width, height))
    for _ in range(0 if crude else rng.integers(5)):  # Other stays, railings and the deck.
        ends = rng.uniform(-0.3, 1.3, (2, 2)) * (width, height)
        cv2.line(picture, *ends.astype(int).tolist(), [rng.uniform(20, 240)] * 3, int(log_uniform(rng, 1, 30)))
    return picture


def _add_robot(rng: Generator, backdrop: Rgb, visible: NDArray[np.uint8]) -> None:
    """Draw bars, brackets and wheels that reach in from the frame's edges."""
    height, width = visible.shape
    for _ in range(rng.integers(1, 4)):
        colour = (np.full(3, rng.uniform(10, 190)) if rng.random() < 0.75 else rng.uniform(0, 230, 3)).tolist()
        middle = (int(rng.uniform(0.1, 0.9) * width), int(rng.choice([0, height])))
        half = (
            int(rng.choice([rng.uniform(0.03, 0.15), 1], p=[0.7, 0.3]) * width),
            int(rng.uniform(0.05, 0.18) * height),
        )
        if rng.random() < 0.3:
            middle = (int(rng.choice([0, width])), int(rng.uniform(0, height)))
            half = (int(rng.uniform(0.1, 0.3) * width), half[1])
        outline = cv2.boxPoints((middle, (2 * half[0], 2 * half[1]), rng.normal(0, 2))).astype(np.int32)
        if half[0] < width and rng.random() < 0.4:
            outline = cv2.ellipse2Poly(middle, half, 0, 0, 360, 10)
        cv2.fillPoly(backdrop, [outline], colour)
        cv2.fillPoly(visible, [outline], 0)
        for _ in range(rng.integers(5)):  # Bolts.
            place = np.array(middle) + rng.uniform(-0.6, 0.6, 2) * half
            cv2.circle(backdrop, place.astype(int).tolist(), int(rng.integers(3, 11)), [rng.uniform(0, 255)] * 3, -1)
