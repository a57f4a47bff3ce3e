"""The second pass: segment as few frames as cover the sheath, and merge them on its unrolled surface."""

import heapq
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.cable.first_pass import CameraView, FirstPass
from bridgeseg.cable.footage import ahead
from bridgeseg.cable.pieces import Piece, pieces_of
from bridgeseg.cable.rig import Rig
from bridgeseg.cable.route import Doubles
from bridgeseg.cable.unrolling import Footprint, SheathGrid, SheathMosaic, SheathTile, footprint_of, grid_for
from bridgeseg.media.photo import read_photo
from bridgeseg.records import Mask, Rgb
from bridgeseg.segment import Segmenter
from bridgeseg.store.pictures import encode_jpeg
from bridgeseg.store.sheath import UNSEEN_GREY

STEP = 0.55  # From one segmented frame to the next, as a share of the clear view's length.
# A piece with less area than a square of this side, or of this share of the least defect's, is a speck and is dropped.
SPECK_MM, SPECK_SHARE = 0.8, 0.13
CELLS_ALONG_TILE, CELLS_ROUND = 25, 120  # Coverage is kept in cells of 5 mm by a tenth of an hour.


@dataclass(frozen=True)
class Station:
    """A frame that is segmented, and where its footprint's corner lies on the unrolled sheath."""

    time_s: float
    camera: int
    number: int
    x: int
    y: int
    name: str  # Of its picture, should that be kept.


@dataclass
class Sweep:
    """What the second pass leaves. Pictures of tiles, and of frames that show a defect, are in `scratch`."""

    grid: SheathGrid
    scratch: Path
    footprints: Sequence[Footprint]
    stations: Sequence[Station]
    thresholds: dict[str, float]
    least_piece_px: float = 0
    pieces: list[Piece] = field(default_factory=list)
    seen: dict[int, Mask] = field(default_factory=dict)  # For each tile, the cells that were mostly seen.
    columns: dict[int, tuple[int, int]] = field(default_factory=dict)  # For each tile, from and to which any were.

    @property
    def extent(self) -> tuple[int, int]:
        """The first column that any frame saw, and the one after the last."""
        return self.columns[min(self.columns)][0], self.columns[max(self.columns)][1]

    def tile_path(self, number: int) -> Path:
        return self.scratch / f"tile{number}.jpg"

    def checksum(self, left: int, right: int) -> list[int]:
        """Return numbers that only the footage and the rig decide, and no model."""
        return [zlib.crc32(self.tile_path(number).read_bytes()) for number in self._tiles(left, right)]

    def picture(self, left: int, right: int, rows: int) -> Rgb:
        """Put tiles together; rows beyond the circumference start again at 12 o'clock."""
        grid = self.grid
        picture = np.full((rows, right - left, 3), UNSEEN_GREY, np.uint8)
        for number in self._tiles(left, right):
            x, tile = number * grid.tile_px, read_photo(self.tile_path(number))
            start, end = max(x, left), min(x + grid.tile_px, right)
            picture[: grid.rows, start - left : end - left] = tile[:, start - x : end - x]
        picture[grid.rows :] = picture[np.arange(grid.rows, rows) % grid.rows]
        return picture

    def overview(self, numbers: Sequence[int]) -> tuple[Rgb, Mask]:
        """Return some tiles in cells of 1 mm, side by side, and the cells that were wholly seen."""
        blank = np.zeros((*self.grid.overview_shape, 4), np.uint8)
        cells = np.hstack([np.load(self.overview_path(one)) if one in self.seen else blank for one in numbers])
        return cells[..., :3], cells[..., 3] == 255

    def overview_path(self, number: int) -> Path:
        return self.scratch / f"overview{number}.npy"

    def _tiles(self, left: int, right: int) -> list[int]:
        numbers = range(left // self.grid.tile_px, (right - 1) // self.grid.tile_px + 1)
        return [number for number in numbers if number in self.seen]


def sweep(
    rig: Rig, found: FirstPass, model: Segmenter, scratch: Path, pool: Executor, progress: Callable[[float], None]
) -> Sweep:
    """Play the recordings again, and keep each tile only until the last frame that touches it."""
    grid = grid_for(rig, found)
    # A model that reduces its input to a fixed size must get the frame as it was trained on it.
    whole_frame = any(card.working.view_px for card in model.cards)
    footprints = [footprint_of(view, found, grid, whole_frame) for view in found.views]
    plans = [_plan(camera, found, footprint, grid) for camera, footprint in enumerate(footprints)]
    stations = list(heapq.merge(*plans, key=lambda station: station.time_s))
    thresholds = {label: rule.threshold for label, rule in model.rules.items()}
    least_px = (min(SPECK_MM, SPECK_SHARE * rig.min_size_mm) / grid.mm) ** 2
    result, mosaic = Sweep(grid, scratch, footprints, stations, thresholds, least_px), SheathMosaic(grid)
    last_use = {
        number: station
        for station in stations
        for number in mosaic.numbers(station.x, footprints[station.camera].weight.shape[1])
    }
    streams = [
        ahead(_segmented_frames(*each, model, scratch), pool)
        for each in zip(found.views, plans, footprints, strict=True)
    ]
    for done, station in enumerate(stations, 1):
        mosaic.add(station.x, station.y, footprints[station.camera].weight, *next(streams[station.camera]))
        for number in [number for number in mosaic.tiles if last_use[number] is station]:
            finish_tile(result, number, mosaic.tiles.pop(number))
        progress(done / len(stations))
    return result


def covering(places_mm: Doubles, step_mm: float) -> list[int]:
    """Choose frames at most `step_mm` apart, where they allow it, and none on ground that is already covered."""
    chosen = {0} if len(places_mm) else set()
    for way in (places_mm, -places_mm):
        reached, candidate = 0, 0
        for index in np.flatnonzero(np.diff(np.maximum.accumulate(way)) > 0) + 1:
            if way[index] - way[reached] > step_mm:
                chosen.add(reached := candidate)
            candidate = int(index)
        if candidate and way[candidate] - way[reached] > 0.1 * step_mm:
            chosen.add(candidate)
    return sorted(chosen)


def _plan(camera: int, found: FirstPass, footprint: Footprint, grid: SheathGrid) -> list[Station]:
    route, view = found.route, found.views[camera]
    numbers, times_s = view.frames.T
    known = (times_s >= route.times_s[0] - 0.02) & (times_s <= route.times_s[-1] + 0.02)
    if not route.placed:
        known = np.isin(times_s, route.times_s)
    numbers, times_s = numbers[known], times_s[known]
    along_mm = np.interp(times_s, route.times_s, route.along_mm)
    twist_mm = np.interp(times_s, route.times_s, route.twist_mm) * (1 if found.clockwise else -1)
    x, y = (
        np.floor((mm + corner) / grid.mm) for mm, corner in zip((along_mm, twist_mm), footprint.corner_mm, strict=True)
    )
    return [
        Station(
            float(times_s[index]),
            camera,
            int(numbers[index]),
            int(x[index]),
            int(y[index]),
            f"camera{view.footage.number}-{numbers[index]:06.0f}.jpg",
        )
        for index in covering(along_mm, _step_mm(view))
    ]


def _step_mm(view: CameraView) -> float:
    """Return how far apart a camera's frames may be, so that its robot parts and shadows leave no holes."""
    px_per_mm = view.strip.px_per_mm
    good = view.clear & (px_per_mm > 0.6 * px_per_mm.max(axis=0))
    counts = good.cumsum(axis=0)
    longest = (counts - np.maximum.accumulate(counts * ~good)).max(axis=0)  # Each column's longest unbroken run.
    central = (px_per_mm.max(axis=0) > 0.35 * px_per_mm.max()) & (longest > 0)
    if not central.any():
        return STEP * len(good) * view.strip.mm
    usual = STEP * float(np.percentile(counts[-1, central], 25))
    return max(min(usual, float(np.percentile(longest[central], 2)) - 8), usual / 2) * view.strip.mm


def _segmented_frames(
    view: CameraView, plan: Sequence[Station], footprint: Footprint, model: Segmenter, scratch: Path
) -> Iterator[tuple[Rgb, dict[str, NDArray[np.uint8]]]]:
    """Yield for each station its unrolled picture and the probabilities of the classes that it shows."""
    frames, (left, top, right, bottom) = iter(view.footage), footprint.crop
    for station in plan:
        rgb = next(frame for frame in frames if frame.index == station.number).rgb()
        cropped = np.ascontiguousarray(rgb[top:bottom, left:right])
        unrolled = {label: footprint.unroll_found(plane) for label, plane in model.predict(cropped).items()}
        probabilities = {label: plane for label, plane in unrolled.items() if plane is not None}
        if probabilities:
            (scratch / station.name).write_bytes(encode_jpeg(rgb, 90))
        yield cv2.multiply(footprint.unroll(cropped), footprint.gain, scale=1 / 64), probabilities


def finish_tile(result: Sweep, number: int, tile: SheathTile) -> None:
    """Store a tile that no later frame reaches, and take its pieces."""
    result.tile_path(number).write_bytes(encode_jpeg(tile.picture, 95))
    x, seen = number * result.grid.tile_px, cv2.compare(tile.weight, 0, cv2.CMP_GT)
    result.seen[number] = cv2.resize(seen, (CELLS_ALONG_TILE, CELLS_ROUND), interpolation=cv2.INTER_AREA) > 127
    size = result.grid.overview_shape[::-1]
    cells = [cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in (tile.picture, seen)]
    np.save(result.overview_path(number), np.dstack(cells))
    if (columns := np.flatnonzero(seen[::4].any(axis=0))).size:
        result.columns[number] = x + int(columns[0]), x + int(columns[-1]) + 1
    result.pieces += pieces_of(tile.probabilities(), result.thresholds, x, result.least_piece_px)
