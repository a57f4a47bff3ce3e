"""The first pass over the recordings: the robot's route, and what each camera really shows of the sheath."""

from array import array
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.cable.fixed_parts import LEAST_SAMPLES, clear_view, lighting
from bridgeseg.cable.footage import Footage
from bridgeseg.cable.matching import periodicity, texture_of, window_of, without_periodic
from bridgeseg.cable.mottle import FlatField, mottle_shift
from bridgeseg.cable.odometer import read_odometer
from bridgeseg.cable.overlaps import compare_neighbours
from bridgeseg.cable.playing import Shot, TextureOf, play
from bridgeseg.cable.rig import Rig
from bridgeseg.cable.route import (
    Doubles,
    Route,
    gaps_in,
    route_from_motion,
    route_from_odometer,
    route_unknown,
    with_gaps_filled,
)
from bridgeseg.cable.strips import Strip
from bridgeseg.cable.tracking import Tracker
from bridgeseg.errors import InputError
from bridgeseg.media.video import distinct_frames
from bridgeseg.records import Floats, Mask, Rgb

FIRST_LOOK_FRAMES, FIRST_LOOK_SAMPLES = 3000, 15
MOST_SAMPLES = 80
APART_CELLS = 8  # Samples closer than this are of one place.
PERIODIC_FROM = 0.1  # A sheath that matches itself this well fits at many shifts, so its pattern is filtered out.
LEAST_GAP_S = 0.25  # Where the grain showed no motion for this long, the recordings are played again for their mottle.
TOLD_FROM_MM = 300  # The user hears of that if it measured more of the way than this.

Sample = dict[int, Rgb]  # The strips of one moment, by camera.


@dataclass(frozen=True, eq=False)
class CameraView:
    """One camera, as the first pass found it."""

    footage: Footage
    strip: Strip
    frames: Doubles  # (N, 2): the index and the time of each frame that shows anything.
    clear: Mask  # The strip's cells that show the sheath.
    light: Floats  # How bright the sheath usually is in each cell.


@dataclass(frozen=True)
class FirstPass:
    route: Route
    views: tuple[CameraView, ...]
    clockwise: bool
    notes: tuple[str, ...]
    plain_tracking: bool


def first_pass(
    rig: Rig,
    footage: Sequence[Footage],
    strips: Sequence[Strip],
    plain: bool,
    pool: Executor,
    progress: Callable[[float], None],
) -> FirstPass:
    """Play the recordings, and follow the robot. `progress` hears the share that is done.

    `plain` tracking matches every frame, and does not turn to the mottle.
    """
    readings = read_odometer(Path(rig.odometer)) if rig.odometer else None
    windows, periodic = _first_look(footage, strips, plain, pool)
    tracker, frames = Tracker(len(windows[0]), periodic, every_frame=plain), [array("d") for _ in footage]
    samples, stride = list[tuple[float, Sample]](), 1
    for count, shots in enumerate(play(footage, strips, _grain(windows, periodic), tracker, pool)):
        for shot in shots:
            frames[shot.camera].extend((shot.frame.index, shot.time_s))
        if count % stride == 0:
            samples.append((shots[0].time_s, _sample(shots, strips)))
            if len(samples) > MOST_SAMPLES:
                samples, stride = samples[::2], stride * 2
        progress(min(1, shots[0].frame.index / max(footage[shots[0].camera].frame_count, 1)))
    if not samples:
        raise InputError(f"{footage[0].path}: every frame of every camera is black.")
    tables = [np.array(table).reshape(-1, 2) for table in frames]
    times_s, to_mm = np.vstack(tables)[:, 1], (1, 1, strips[0].mm, strips[0].mm)
    legs = tracker.legs * to_mm
    route, gaps = _route(rig, readings, legs, times_s), gaps_in(legs, times_s.min(), times_s.max())
    by_mottle_mm = 0.0
    if not plain and (np.diff(gaps) > LEAST_GAP_S).any():
        apart = _apart(samples, route, strips[0].mm) if route else [sample for _, sample in samples]
        filled = with_gaps_filled(legs, gaps, _legs_by_mottle(footage, strips, apart, pool) * to_mm)
        route = _route(rig, readings, filled, times_s)
        by_mottle_mm = 0 if rig.odometer else abs(filled[:, 2].sum() - legs[:, 2].sum())
    route = route or _side_by_side(footage, strips)
    apart = _apart(samples, route, strips[0].mm)
    views = tuple(pool.map(_view, footage, strips, tables, _by_camera(apart, len(strips))))
    clockwise, notes = rig.clockwise is not False, list[str]()
    if len(whole := [sample for sample in apart if len(sample) == len(strips)]) >= 3:
        stacks = [np.array([sample[camera][..., 1] for sample in whole]) for camera in range(len(strips))]
        clockwise, notes = compare_neighbours(rig, strips, stacks)
    if by_mottle_mm > TOLD_FROM_MM:
        notes.append(
            f"Over {by_mottle_mm / 1000:.1f} m the sheath shows no grain. That part of the way was measured by its "
            "mottle, which can be 3% off and shows no twist."
        )
    return FirstPass(route, views, clockwise, (*route.notes, *notes), plain)


def _first_look(
    footage: Sequence[Footage], strips: Sequence[Strip], plain: bool, pool: Executor
) -> tuple[list[Floats], bool]:
    """Follow the robot a little way, and return each camera's window and whether the sheath is periodic.

    The windows leave out the robot's own parts: a mark could match their edges by chance.
    """
    insides = [strip.px_per_mm > 0 for strip in strips]
    tracker, samples, due = Tracker(len(insides[0]), every_frame=plain), list[Sample](), 0.0
    grain = _grain([window_of(inside) for inside in insides], periodic=False)
    for shots in islice(play(footage, strips, grain, tracker, pool), FIRST_LOOK_FRAMES):
        if tracker.travelled >= due:
            due = tracker.travelled + 2 * APART_CELLS
            samples.append(_sample(shots, strips))
            if len(samples) == FIRST_LOOK_SAMPLES:
                break
    stacks = _by_camera(samples, len(strips))
    windows = [window_of(clear) for clear in pool.map(clear_view, stacks, insides)]
    textures = [
        texture_of(one[..., 1], window) for stack, window in zip(stacks, windows, strict=True) for one in stack[::3]
    ]
    return windows, bool(textures) and periodicity(textures) > PERIODIC_FROM


def _grain(windows: Sequence[Floats], periodic: bool) -> TextureOf:
    def grain_of(camera: int, strip: NDArray[np.uint8]) -> Floats:
        texture = texture_of(strip, windows[camera])
        return without_periodic(texture, windows[camera]) if periodic else texture

    return grain_of


def _legs_by_mottle(
    footage: Sequence[Footage], strips: Sequence[Strip], samples: Sequence[Sample], pool: Executor
) -> Doubles:
    """Play the recordings again, and return the legs that the mottle shows, in seconds and cells."""
    stacks = _by_camera(samples, len(strips))
    known = [camera for camera, stack in enumerate(stacks) if len(stack) >= LEAST_SAMPLES]
    tracker = Tracker(len(strips[0].px_per_mm), matcher=mottle_shift)
    if known:
        footage, strips = [footage[camera] for camera in known], [strips[camera] for camera in known]
        fields = [_flat_field(stacks[camera], strip) for camera, strip in zip(known, strips, strict=True)]
        for _ in play(footage, strips, lambda camera, strip: fields[camera].mottle_of(strip), tracker, pool):
            pass
    return tracker.legs


def _flat_field(samples: NDArray[np.uint8], strip: Strip) -> FlatField:
    greys = np.array([cv2.cvtColor(sample, cv2.COLOR_RGB2GRAY) for sample in samples])
    return FlatField(greys, clear_view(samples, strip.px_per_mm > 0))


def _sample(shots: Sequence[Shot], strips: Sequence[Strip]) -> Sample:
    return {shot.camera: strips[shot.camera].unroll(shot.frame.rgb()) for shot in shots}


def _apart(samples: Sequence[tuple[float, Sample]], route: Route, cell_mm: float) -> list[Sample]:
    """Keep one sample of each place: a mark that stays in view through a stop must not pass for a part of the robot."""
    places = np.interp([time_s for time_s, _ in samples], route.times_s, route.along_mm) // (APART_CELLS * cell_mm)
    return [samples[index][1] for index in np.unique(places, return_index=True)[1]]


def _by_camera(samples: Sequence[Sample], cameras: int) -> list[NDArray[np.uint8]]:
    return [np.array([sample[camera] for sample in samples if camera in sample]) for camera in range(cameras)]


def _route(rig: Rig, readings: Doubles | None, legs: Doubles, times_s: Doubles) -> Route | None:
    start_s, end_s = float(times_s.min()), float(times_s.max())
    if readings is None:
        return route_from_motion(legs, start_s, end_s, rig)
    if readings[0, 0] > end_s or readings[-1, 0] < start_s:
        raise InputError(
            f"{rig.odometer}: the `odometer` starts at {readings[0, 0]:.1f} s and ends at {readings[-1, 0]:.1f} s, "
            f"but the frames run from {start_s:.1f} to {end_s:.1f} s. Count its time_s from the start of the videos."
        )
    return route_from_odometer(readings, legs, start_s, end_s, rig)


def _side_by_side(footage: Sequence[Footage], strips: Sequence[Strip]) -> Route:
    """Find the times at which any camera shows something new."""
    times_s = {
        frame.time_s + one.camera.delay_s
        for one in footage
        for frame in distinct_frames(frame for frame, _ in one.greys())
    }
    return route_unknown(np.array(sorted(times_s)), 1.2 * len(strips[0].px_per_mm) * strips[0].mm)


def _view(footage: Footage, strip: Strip, frames: Doubles, samples: NDArray[np.uint8]) -> CameraView:
    inside = strip.px_per_mm > 0
    if not len(samples):
        return CameraView(footage, strip, frames, inside, np.full_like(strip.px_per_mm, 128))
    clear = clear_view(samples, inside)
    return CameraView(footage, strip, frames, clear, lighting(samples, clear))
