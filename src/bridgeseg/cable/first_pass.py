"""The first pass over the recordings: the robot's route, and what each camera really shows of the sheath."""

import heapq
from array import array
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bridgeseg.cable.fixed_parts import clear_view, lighting
from bridgeseg.cable.footage import Footage, Still, ahead
from bridgeseg.cable.matching import periodicity, texture_of, window_of, without_periodic
from bridgeseg.cable.odometer import read_odometer
from bridgeseg.cable.overlaps import compare_neighbours
from bridgeseg.cable.rig import Rig
from bridgeseg.cable.route import Doubles, Route, route_from_motion, route_from_odometer, route_unknown
from bridgeseg.cable.strips import Strip
from bridgeseg.cable.tracking import Moment, Tracker
from bridgeseg.errors import InputError
from bridgeseg.media.frames import Frame
from bridgeseg.media.video import distinct_frames
from bridgeseg.records import Floats, Mask, Rgb

FIRST_LOOK_FRAMES, FIRST_LOOK_SAMPLES = 3000, 15
MOST_SAMPLES = 80
APART_CELLS = 8  # Samples closer than this are of one place.
PERIODIC_FROM = 0.1  # A sheath that matches itself this well fits at many shifts, so its pattern is filtered out.
BLACK = 22  # A strip with nothing brighter shows nothing: the lamp failed, or the lens was covered.


@dataclass(frozen=True, eq=False)
class View:
    """One camera, as the first pass found it."""

    footage: Footage
    strip: Strip
    frames: Doubles  # (N, 2): the index and the time of each frame that shows anything.
    clear: Mask  # The strip's cells that show the sheath.
    light: Floats  # How bright the sheath usually is in each cell.


@dataclass(frozen=True)
class FirstPass:
    route: Route
    views: tuple[View, ...]
    clockwise: bool
    notes: tuple[str, ...]


class _Shot(NamedTuple):
    time_s: float
    camera: int
    frame: Frame | Still
    texture: Floats


def first_pass(
    rig: Rig, footage: Sequence[Footage], strips: Sequence[Strip], pool: Executor, progress: Callable[[float], None]
) -> FirstPass:
    """Play every recording once. `progress` hears the share that is done."""
    readings = read_odometer(Path(rig.odometer)) if rig.odometer else None
    windows, periodic = _first_look(footage, strips, pool)
    tracker, frames = Tracker(len(windows[0]), periodic), [array("d") for _ in footage]
    samples, stride = list[tuple[float, dict[int, Rgb]]](), 1
    for count, shots in enumerate(_play(footage, strips, windows, tracker, pool)):
        for shot in shots:
            frames[shot.camera].extend((shot.frame.index, shot.time_s))
        if count % stride == 0:
            samples.append(
                (shots[0].time_s, {shot.camera: strips[shot.camera].unroll(shot.frame.rgb()) for shot in shots})
            )
            if len(samples) > MOST_SAMPLES:
                samples, stride = samples[::2], stride * 2
        progress(min(1, shots[0].frame.index / max(footage[shots[0].camera].frame_count, 1)))
    if not samples:
        raise InputError(f"{footage[0].path}: every frame of every camera is black.")
    tables = [np.array(table).reshape(-1, 2) for table in frames]
    legs = tracker.legs * (1, 1, strips[0].mm, strips[0].mm)
    route = _route(rig, readings, legs, np.vstack(tables)[:, 1]) or _side_by_side(footage, strips)
    # A mark that stays in view through a stop must not pass for a part of the robot.
    places = np.interp([time_s for time_s, _ in samples], route.times_s, route.along_mm) // (APART_CELLS * strips[0].mm)
    apart = [samples[index][1] for index in np.unique(places, return_index=True)[1]]
    views = tuple(
        _view(one, strip, table, [sample[camera] for sample in apart if camera in sample])
        for camera, (one, strip, table) in enumerate(zip(footage, strips, tables, strict=True))
    )
    clockwise, notes = rig.clockwise is not False, list[str]()
    if len(whole := [sample for sample in apart if len(sample) == len(strips)]) >= 3:
        stacks = [np.array([sample[camera][..., 1] for sample in whole]) for camera in range(len(strips))]
        clockwise, notes = compare_neighbours(rig, strips, stacks)
    return FirstPass(route, views, clockwise, (*route.notes, *notes))


def _first_look(footage: Sequence[Footage], strips: Sequence[Strip], pool: Executor) -> tuple[list[Floats], bool]:
    """Follow the robot a little way, and return each camera's window and whether the sheath is periodic.

    The windows leave out the robot's own parts: a mark could match their edges by chance.
    """
    insides = [strip.px_per_mm > 0 for strip in strips]
    tracker, samples, due = Tracker(len(insides[0])), [list[Rgb]() for _ in strips], 0.0
    playing = _play(footage, strips, [window_of(inside) for inside in insides], tracker, pool)
    for shots in islice(playing, FIRST_LOOK_FRAMES):
        if tracker.travelled >= due:
            due = tracker.travelled + 2 * APART_CELLS
            for shot in shots:
                samples[shot.camera].append(strips[shot.camera].unroll(shot.frame.rgb()))
            if max(map(len, samples)) == FIRST_LOOK_SAMPLES:
                break
    windows = [window_of(clear_view(np.array(seen), inside)) for seen, inside in zip(samples, insides, strict=True)]
    textures = [
        texture_of(one[..., 1], window) for seen, window in zip(samples, windows, strict=True) for one in seen[::3]
    ]
    return windows, bool(textures) and periodicity(textures) > PERIODIC_FROM


def _play(
    footage: Sequence[Footage], strips: Sequence[Strip], windows: Sequence[Floats], tracker: Tracker, pool: Executor
) -> Iterator[list[_Shot]]:
    """Yield the cameras' frames moment by moment, each once the tracker has taken it."""
    cameras = enumerate(zip(footage, strips, windows, strict=True))
    streams = [ahead(_shots(camera, *each, tracker.periodic), pool) for camera, each in cameras]
    for shots in _moments(streams, 0.99 / max(one.fps for one in footage)):
        tracker.add(Moment(shots[0].time_s, {shot.camera: (shot.time_s, shot.texture) for shot in shots}))
        yield shots


def _shots(camera: int, footage: Footage, strip: Strip, window: Floats, periodic: bool) -> Iterator[_Shot]:
    for frame, grey in footage.greys():
        unrolled = strip.unroll(grey)
        if unrolled.max() > BLACK:
            texture = texture_of(unrolled, window)
            texture = without_periodic(texture, window) if periodic else texture
            yield _Shot(frame.time_s + footage.camera.delay_s, camera, frame, texture)


def _moments(streams: Sequence[Iterator[_Shot]], within_s: float) -> Iterator[list[_Shot]]:
    """Group the cameras' frames by time, one of each camera at most."""
    group: list[_Shot] = []
    for shot in heapq.merge(*streams, key=lambda shot: shot.time_s):
        if group and (shot.time_s - group[0].time_s > within_s or any(one.camera == shot.camera for one in group)):
            yield group
            group = []
        group.append(shot)
    if group:
        yield group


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


def _view(footage: Footage, strip: Strip, frames: Doubles, samples: list[Rgb]) -> View:
    inside = strip.px_per_mm > 0
    if not samples:
        return View(footage, strip, frames, inside, np.full_like(strip.px_per_mm, 128))
    clear = clear_view(np.array(samples), inside)
    return View(footage, strip, frames, clear, lighting(np.array(samples), clear))
