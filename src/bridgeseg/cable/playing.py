"""Playing all cameras' recordings in step, past a tracker."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bridgeseg.cable.footage import Footage, Still, ahead
from bridgeseg.cable.strips import Strip
from bridgeseg.cable.tracking import Moment, Tracker
from bridgeseg.media.frames import Frame
from bridgeseg.records import Floats

BLACK = 22  # A strip with nothing brighter shows nothing: the lamp failed, or the lens was covered.
FRAMES_AHEAD = 4  # Of each camera, decoded while the tracker works.

# What the tracker is to match of a grey strip, given its camera's number.
TextureOf = Callable[[int, NDArray[np.uint8]], Floats]


class Shot(NamedTuple):
    time_s: float
    camera: int
    frame: Frame | Still
    grey: NDArray[np.uint8]


def play(
    footage: Sequence[Footage], strips: Sequence[Strip], texture_of: TextureOf, tracker: Tracker, pool: Executor
) -> Iterator[list[Shot]]:
    """Yield the frames of each moment that the tracker has taken. It passes over those that it can do without."""
    streams = [ahead(_shots(camera, one), pool, FRAMES_AHEAD) for camera, one in enumerate(footage)]
    frame_s = 1 / max(one.fps for one in footage)
    for shots in _moments(streams, 0.99 * frame_s):
        if tracker.can_wait_until(shots[0].time_s + frame_s):
            continue
        unrolled = [(shot, strips[shot.camera].unroll(shot.grey)) for shot in shots]
        lit = [(shot, strip) for shot, strip in unrolled if strip.max() > BLACK]
        if lit:
            textures = {shot.camera: (shot.time_s, texture_of(shot.camera, strip)) for shot, strip in lit}
            tracker.add(Moment(lit[0][0].time_s, textures))
            yield [shot for shot, _ in lit]


def _shots(camera: int, footage: Footage) -> Iterator[Shot]:
    return (Shot(frame.time_s + footage.camera.delay_s, camera, frame, grey) for frame, grey in footage.greys())


def _moments(streams: Sequence[Iterator[Shot]], within_s: float) -> Iterator[list[Shot]]:
    """Group the cameras' frames by time, one of each camera at most."""
    group: list[Shot] = []
    for shot in heapq.merge(*streams, key=lambda shot: shot.time_s):
        if group and (shot.time_s - group[0].time_s > within_s or any(one.camera == shot.camera for one in group)):
            yield group
            group = []
        group.append(shot)
    if group:
        yield group
