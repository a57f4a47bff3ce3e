"""One camera's recording, be it a video or a folder of frames."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.cable.rig import Camera
from bridgeseg.errors import InputError
from bridgeseg.media.find import find_photos
from bridgeseg.media.frames import Frame
from bridgeseg.media.photo import read_photo
from bridgeseg.media.video import Video
from bridgeseg.records import Rgb

T = TypeVar("T")


@dataclass(frozen=True)
class Still:
    """A frame in a file of its own, read only when its pixels are asked for."""

    index: int
    time_s: float
    path: Path

    def rgb(self) -> Rgb:
        return read_photo(self.path)

    def grey(self) -> NDArray[np.uint8]:
        return cv2.cvtColor(self.rgb(), cv2.COLOR_RGB2GRAY)


class Footage:
    """A recording that can be played any number of times. `problems` maps each faulty file to one line."""

    def __init__(self, camera: Camera, number: int) -> None:
        self.camera, self.number, self.path = camera, number, Path(camera.video)
        self.problems: dict[str, str] = {}
        self._video = None if self.path.is_dir() else Video(self.path)
        self._stills = [] if self._video else find_photos(self.path)
        self.fps = self._video.fps if self._video else camera.fps
        self.frame_count = self._video.frame_count if self._video else len(self._stills)
        if not (self._video or self._stills):
            raise InputError(f"{self.path}: this folder holds no frames.")
        self.first = next(iter(self)).rgb()

    def __iter__(self) -> Iterator[Frame | Still]:
        if self._video is None:
            yield from (Still(index, index / self.fps, path) for index, path in enumerate(self._stills))
            return
        yield from self._video
        if self._video.problem:
            self.problems[str(self.path)] = self._video.problem

    def greys(self) -> Iterator[tuple[Frame | Still, NDArray[np.uint8]]]:
        """Yield each frame that can be read and has the right size, with its brightness."""
        for frame in self:
            path = frame.path if isinstance(frame, Still) else self.path
            try:
                grey = frame.grey()
                if grey.shape != self.first.shape[:2]:
                    raise InputError(f"{path}: a frame of another size than the first was left out.")
            except InputError as error:
                self.problems[str(path)] = str(error)
            else:
                yield frame, grey


def ahead(items: Iterator[T], pool: Executor, count: int = 1) -> Iterator[T]:
    """Yield `items`, while the pool works on the next `count` of them."""
    coming = pool.submit(list, islice(items, count))
    while batch := coming.result():
        coming = pool.submit(list, islice(items, count))
        yield from batch
