"""Photos as deep-zoom tiles, cut on demand. Nothing is written to disk."""

import math
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from bridgeseg.errors import InputError
from bridgeseg.media.mosaic import open_pixels
from bridgeseg.media.pixels import Pixels, shrink, shrink_factor
from bridgeseg.records import Box, Rgb
from bridgeseg.store.pictures import encode_jpeg

TILE_PX = 512
KEPT_MEGAPIXELS = 250  # Decoded photos in memory, at three bytes a pixel; the latest two stay whatever their size.
_REDUCED_SIDE_PX = 4096  # Of a square with the reduced copy's area.


def tile_box(width: int, height: int, halvings: int, column: int, row: int) -> Box:
    """Return the part of a picture that a tile shows. Raises InputError if there is no such tile."""
    span = TILE_PX << halvings if 0 <= halvings <= 20 else 0
    if not (span and 0 <= column * span < width and 0 <= row * span < height):
        raise InputError("The picture has no such tile.")
    return column * span, row * span, min((column + 1) * span, width), min((row + 1) * span, height)


class _OpenFile:
    """A photo that stays open. GDAL ties a mosaic to the thread that opened it, so each has a thread of its own."""

    def __init__(self, path: Path) -> None:
        self._thread, stack = ThreadPoolExecutor(1), ExitStack()
        self.pixels = self._thread.submit(stack.enter_context, open_pixels(path, math.inf)).result()
        self.shape = self.pixels.shape
        weakref.finalize(self, self._thread.submit, stack.close).atexit = False

    def __getitem__(self, window: Any) -> Any:
        return self._thread.submit(self.pixels.__getitem__, window).result()


class TiledPhoto:
    """One photo, read when first needed, with a reduced copy for its coarse tiles."""

    def __init__(self, path: Path, width: int, height: int) -> None:
        self._path, self.width, self.height = path, width, height
        self._lock = threading.RLock()
        self._pixels: Pixels | None = None
        self._reduced: Rgb | None = None
        self._factor = max(4, shrink_factor(math.sqrt(width * height), _REDUCED_SIDE_PX))

    def pixels(self) -> Pixels:
        with self._lock:
            if self._pixels is None:
                file = _OpenFile(self._path)
                if file.shape[:2] != (self.height, self.width):
                    raise InputError(
                        f"{self._path} has changed since it was inspected. Choose its folder again under Job."
                    )
                self._pixels = file.pixels if isinstance(file.pixels, np.ndarray) else file
            return self._pixels

    def tile(self, halvings: int, column: int, row: int) -> bytes:
        """Return one JPEG tile of the photo as it is when halved so many times."""
        left, top, _, _ = tile_box(self.width, self.height, halvings, column, row)
        span = TILE_PX << halvings
        pixels, base = self.pixels(), 1
        if 1 << halvings >= self._factor:
            pixels, base = self.reduced(), self._factor
        height, width = pixels.shape[:2]
        left, top = min(left // base, width - 1), min(top // base, height - 1)
        box = left, top, min(left + span // base, width), min(top + span // base, height)
        return encode_jpeg(shrink(pixels, box, (1 << halvings) // base), quality=92)

    def reduced(self) -> Rgb:
        with self._lock:
            if self._reduced is None:
                self._reduced = shrink(self.pixels(), (0, 0, self.width, self.height), self._factor)
            return self._reduced


class RecentPhotos:
    """The photos that were looked at last."""

    def __init__(self) -> None:
        self._kept: dict[tuple[Path, int, int, int], TiledPhoto] = {}
        self._lock = threading.Lock()

    def get(self, path: Path, width: int, height: int) -> TiledPhoto:
        if not path.is_file():
            raise InputError(f"{path} is missing. If the photos have moved, choose their new folder under Job.")
        key = path, width, height, path.stat().st_mtime_ns
        with self._lock:
            picture = self._kept[key] = self._kept.pop(key) if key in self._kept else TiledPhoto(path, width, height)
            while len(self._kept) > 2 and sum(w * h for _, w, h, _ in self._kept) > KEPT_MEGAPIXELS * 1e6:
                del self._kept[next(iter(self._kept))]
        return picture
