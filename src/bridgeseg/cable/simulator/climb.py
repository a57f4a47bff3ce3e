"""A whole simulated climb: a rig file, one video for each camera, and the truth."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bridgeseg.cable.rays import CylinderCamera
from bridgeseg.cable.rig import Camera
from bridgeseg.cable.simulator.filming import Filming
from bridgeseg.cable.simulator.marks import LABELS
from bridgeseg.cable.simulator.sound import Look, random_look
from bridgeseg.cable.simulator.surface import SimulatedSheath, TrueDefect
from bridgeseg.files import write_atomic
from bridgeseg.media.video import write_video
from bridgeseg.records import Rgb

PERIOD_MM = 896  # The sound sheath's pattern repeats at this length.
SPARE_ROWS = 1500  # Painted beyond a frame's needs, to serve the following frames too.


@dataclass(frozen=True)
class Climb:
    """What to simulate. The seed decides all the rest."""

    seed: int = 0
    length_m: float = 2.0
    look: Look | None = None  # None: a random one that has some texture.
    defects_per_m: float = 5.0
    defects: tuple[tuple[str, float, float], ...] | None = None  # Instead of random ones: (class, along_m, clock).
    speed_m_min: float = 8.0
    halts: bool = True  # A wait at either end, a stop, a reversal and an uneven speed.
    twist_deg_m: float = 10.0
    up_the_frame: bool = True
    clockwise: bool = True
    robot_parts: bool = True
    odometer: bool = False
    diameter_mm: float = 150.0
    cameras: int = 4
    distance_mm: float = 120.0
    focal_px: float = 700.0
    tilt_deg: float = 0.0
    roll_deg: float = 0.0
    size: tuple[int, int] = (960, 540)
    fps: float = 25.0


def simulate(folder: Path, climb: Climb) -> list[TrueDefect]:
    """Write rig.toml, the videos and truth.json into `folder`, and return the true defects."""
    rng = np.random.default_rng(climb.seed)
    look = climb.look or random_look(rng, bare_share=0)
    surface = SimulatedSheath(rng, look, climb.diameter_mm, climb.distance_mm / climb.focal_px, PERIOD_MM)
    for label, along_m, clock in _random_defects(rng, climb) if climb.defects is None else climb.defects:
        surface.add_defect(rng, label, along_m * 1000, clock, longest_mm=110)
    along_mm = _way(rng, climb)
    lines = [f"diameter_mm = {climb.diameter_mm}"]
    if climb.odometer:
        lines.append('odometer = "odometer.csv"')
        readings = (f"{index / climb.fps:.3f},{mm / 1000:.4f}\n" for index, mm in enumerate(along_mm))
        write_atomic(folder / "odometer.csv", "time_s,along_m\n" + "".join(readings))
    folder.mkdir(parents=True, exist_ok=True)
    for index in range(climb.cameras):
        clock = 12 * index / climb.cameras or 12
        camera = Camera(f"cam{index}.mp4", clock, climb.distance_mm, climb.focal_px, climb.tilt_deg, climb.roll_deg)
        filming = Filming(rng, CylinderCamera(camera, climb.diameter_mm / 2, *climb.size), surface, climb.robot_parts)
        filming.mirror(along=not climb.up_the_frame, clock=not climb.clockwise)
        write_video(folder / camera.video, _frames(filming, along_mm, climb), climb.fps)
        lines += ["", "[[camera]]", *(f"{key} = {value!r}" for key, value in msgspec.to_builtins(camera).items())]
    write_atomic(folder / "rig.toml", "\n".join(lines) + "\n")
    write_atomic(folder / "truth.json", msgspec.json.format(msgspec.json.encode(surface.truth)))
    return surface.truth


def _random_defects(rng: Generator, climb: Climb) -> list[tuple[str, float, float]]:
    """Scatter defects so that none touches another, and each passes wholly through the view."""
    defects: list[tuple[str, float, float]] = []
    wanted = round(climb.defects_per_m * climb.length_m)
    for _ in range(20 * wanted):
        along_m, clock = rng.uniform(0.06, climb.length_m - 0.06), rng.uniform(0, 12)
        gaps_mm = (
            math.hypot((along_m - other_m) * 1000, ((clock - hour + 6) % 12 - 6) / 12 * math.pi * climb.diameter_mm)
            for _, other_m, hour in defects
        )
        if len(defects) < wanted and all(gap > 130 for gap in gaps_mm):
            defects.append((str(rng.choice(LABELS, p=[0.4, 0.2, 0.2, 0.2])), along_m, clock))
    return defects


def _way(rng: Generator, climb: Climb) -> NDArray[np.float64]:
    """Return the robot's place at each frame, in mm."""
    length_mm, step_mm = climb.length_m * 1000, climb.speed_m_min * 1000 / 60 / climb.fps
    if not climb.halts:
        return np.arange(0, length_mm + step_mm / 2, step_mm)
    stop, turn = np.sort(rng.uniform(0.2, 0.8, 2)) * length_mm
    places = [0.0]
    for target in (0, stop, turn, turn - min(60, 0.15 * length_mm), length_mm):
        while abs(target - places[-1]) > step_mm:
            pace = 1 + 0.15 * math.sin(len(places) / 9) + rng.normal(0, 0.03)
            places.append(places[-1] + math.copysign(step_mm * pace, target - places[-1]))
        places += places[-1:] * round(rng.uniform(0.1, 0.7) * climb.fps)
    return np.array(places)


def _frames(filming: Filming, along_mm: NDArray[np.float64], climb: Climb) -> Iterator[Rgb]:
    surface, (below, above) = filming.surface, filming.row_range
    first_row, picture = 0, surface.picture(0, 1)
    for index, mm in enumerate(along_mm):
        row = mm / surface.mm
        if row + below < first_row or row + above > first_row + len(picture):
            first_row = math.floor(row + below) - SPARE_ROWS // 5
            picture = surface.picture(first_row, above - below + SPARE_ROWS)
        clock = filming.lens.camera.clock + climb.twist_deg_m * mm / 1000 / 30
        yield filming.shoot(picture, row - first_row, clock, exposure=1 + 0.04 * math.sin(index / 14) * climb.halts)
