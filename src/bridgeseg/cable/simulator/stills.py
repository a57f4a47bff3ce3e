"""Single labelled frames from random rigs and sheaths, to train on."""

import math
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bridgeseg.cable.rays import CylinderCamera
from bridgeseg.cable.rig import Camera
from bridgeseg.cable.simulator.filming import Filming
from bridgeseg.cable.simulator.marks import LABELS
from bridgeseg.cable.simulator.sound import Look, random_look
from bridgeseg.cable.simulator.surface import SimulatedSheath
from bridgeseg.cable.simulator.swatches import Swatches
from bridgeseg.records import Rgb
from bridgeseg.render.noise import log_uniform

FRAMES_PER_SHEATH = 2


def stills(
    seed: int, swatches: Swatches | None = None, look: Look | None = None
) -> Iterator[tuple[Rgb, NDArray[np.uint8]]]:
    """Yield frames from round one sheath, each with its labels: 0 for none, else 1 + the index in LABELS."""
    rng = np.random.default_rng(seed)
    diameter_mm = rng.uniform(80, 220)
    native_mm = log_uniform(rng, 0.11, 0.33)
    look = look or random_look(rng, bare_share=0.08)
    look = replace(look, grain=look.grain * log_uniform(rng, 0.9, 1.7))  # Coarse grain is what misleads a network.
    surface = SimulatedSheath(rng, look, diameter_mm, max(native_mm, diameter_mm / 850), 650 * native_mm, swatches)
    rows, view_mm = round(900 * native_mm / surface.mm), 540 * native_mm
    for _ in range(rng.choice([0, 5, 9, 14], p=[0.06, 0.24, 0.4, 0.3])):
        label = str(rng.choice(LABELS, p=[0.36, 0.24, 0.22, 0.18]))
        surface.add_defect(rng, label, rng.uniform(-0.55, 0.55) * view_mm, rng.uniform(0, 12), 200)
    picture, cover = surface.picture(-rows // 2, rows), surface.cover(-rows // 2, rows)
    if rng.random() < 0.35:  # The robot moved while the shutter was open.
        picture = cv2.blur(picture, (1, int(rng.choice([3, 3, 5, 7]))))
    for side in range(FRAMES_PER_SHEATH):
        filming = Filming(rng, _random_lens(rng, diameter_mm, native_mm), surface, robot_parts=rng.random() < 0.45)
        clock = 12 * side / FRAMES_PER_SHEATH
        frame = filming.shoot(picture, rows / 2, clock, exposure=rng.choice([1, rng.uniform(0.55, 1.2)]))
        planes = cv2.split(filming.look_up(cover, rows / 2, clock))
        labels = np.zeros(frame.shape[:2], np.uint8)
        for value, plane in reversed(list(enumerate(planes, 1))):
            labels[plane >= 120] = value
        yield frame, labels * filming.visible


def _random_lens(rng: Generator, diameter_mm: float, native_mm: float) -> CylinderCamera:
    focal_px = rng.uniform(450, 1000)
    tilt_deg = rng.uniform(-50, 50) if rng.random() < 0.25 else 0
    roll_deg = rng.choice([0, rng.normal(0, 5), 90, rng.uniform(0, 360)], p=[0.62, 0.13, 0.15, 0.1])
    distance_mm = focal_px * native_mm * math.cos(math.radians(tilt_deg))
    camera = Camera("", 12, distance_mm, focal_px, tilt_deg, float(roll_deg))
    # Frames are cut to the cable and a little of the landscape, which is all that a crop can learn from.
    half_px = focal_px * math.tan(math.asin(diameter_mm / (diameter_mm + 2 * camera.distance_mm)))
    return CylinderCamera(camera, diameter_mm / 2, int(np.clip(2 * half_px + 100, 544, 960)) // 16 * 16, 540)
