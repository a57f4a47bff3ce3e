"""The second look: each piece that the network found is compared with the sheath round it, and gets a novelty."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import cv2
import numpy as np

from bridgeseg.cable.pieces import Piece
from bridgeseg.cable.reference import Contrasts, SheathReference, grown
from bridgeseg.cable.running_on import STRAY_FROM, LineFollower, fit_line
from bridgeseg.cable.sweep import Sweep
from bridgeseg.cable.unrolling import TILES_PER_M, SheathGrid
from bridgeseg.classes import class_of
from bridgeseg.geometry import regions_of
from bridgeseg.records import Floats, Ints, Mapper, Mask, Region
from bridgeseg.segment.judging import pixels_of

NORMAL_BELOW = 0.65  # A stretch of a line with less novelty may be part of the sheath.
SCRAP_BELOW = 0.4  # What is left of a piece that was cut goes with the normal part, if it has less novelty than this.
UNKNOWN_NOVELTY = 0.5  # Of a hairline that cells of 1 mm do not tell from the grain.
STRETCH_MM = 7  # A line's novelty is taken over stretches of this length.
LEAST_PART_MM = 20  # A line is cut only where it is normal for this long, so that it does not break at a rib.
DASH_GAP_MM = 6  # Dashes this far apart are followed as one line.
LINE_SHADING_MM, PATCH_SHADING_MM = 9, 25  # Contrast is against the sheath this near, which takes mottle out.
LEAST_VARIANCE = 1.0  # In squared grey levels: that of rounding and compression.
PRINT_DISCOUNT = 0.72  # Not all of it, since a crack too can run along the whole metre: the network decides then.
PRINT_SHARE = 0.1  # Of a mark's squared contrast. A row that is this busy all along is a line of print.
BLIND_MM = 8  # A defect may run on this far under glare or a part of the robot.


def with_novelty(swept: Sweep, pool: Executor) -> list[Piece]:
    """Return the sweep's pieces, each judged against its own metre. A line that runs into a rib is cut from it."""
    first, last = min(swept.seen), max(swept.seen)
    lengths = np.array_split(np.arange(first, last + 1), max(round((last + 1 - first) / TILES_PER_M), 1))
    by_tile = defaultdict[int, list[Piece]](list)
    for piece in swept.pieces:
        by_tile[piece.x // swept.grid.tile_px].append(piece)

    # The cores share the metres or, where there is only one, its windows.
    over_lengths, over_windows = (pool.map, map) if len(lengths) > 1 else (map, pool.map)

    def judge(tiles: Ints) -> list[Piece]:
        pieces = [piece for number in tiles for piece in by_tile.get(number, ())]
        return list(_judged(pieces, tiles.tolist(), swept, over_windows)) if pieces else []

    return [piece for pieces in over_lengths(judge, lengths) for piece in pieces]


@dataclass(frozen=True)
class _Cells:
    """Between the unrolled sheath's pixels and the 1 mm cells of an overview that begins at column `left`."""

    grid: SheathGrid
    left: int

    def of(self, region: Region) -> tuple[Ints, Ints]:
        """Return the row and the column of the cell of each of a region's pixels."""
        x, y = pixels_of(region).T.astype(np.int64)
        return y * self.grid.overview_shape[0] // self.grid.rows, (x - self.left) * 1000 // self.grid.px_per_m

    def pixels(self, rows: Ints, columns: Ints) -> Floats:
        """Return the middles of some cells, (N, 2) as (x, y)."""
        y = (rows + 0.5) * self.grid.rows / self.grid.overview_shape[0]
        return np.column_stack([self.left + (columns + 0.5) / self.grid.mm, y])

    def under(self, pieces: Iterable[Piece], shape: tuple[int, ...]) -> Mask:
        found = np.zeros(shape, bool)
        for piece in pieces:
            found[self.of(piece.region())] = True
        return found

    def unseen_beside(self, piece: Piece, seen: Mask) -> Ints | None:
        """Return pixels, (N, 2), of the unseen ground next to a piece that touches some."""
        rows, columns = self.of(piece.region())
        top, left = max(int(rows.min()) - BLIND_MM, 0), max(int(columns.min()) - BLIND_MM, 0)
        unseen = ~seen[top : rows.max() + BLIND_MM + 1, left : columns.max() + BLIND_MM + 1]
        touching = np.zeros_like(unseen)
        touching[rows - top, columns - left] = True
        y, x = np.nonzero(grown(touching & grown(unseen, 3), BLIND_MM) & unseen)
        return (np.column_stack([x + left, y + top]) / self.grid.mm + (self.left, 0)).astype(int) if len(x) else None


def _judged(pieces: Sequence[Piece], tiles: Sequence[int], swept: Sweep, mapper: Mapper) -> Iterator[Piece]:
    cells, (picture, seen) = _Cells(swept.grid, tiles[0] * swept.grid.tile_px), swept.overview(tiles)
    everything = cells.under(pieces, seen.shape)
    for are_lines in True, False:
        own = [piece for piece in pieces if (class_of(piece.family).shape == "line") == are_lines]
        if not own:
            continue
        found, shading_mm = cells.under(own, seen.shape), LINE_SHADING_MM if are_lines else PATCH_SHADING_MM
        comparison = SheathReference(picture, seen, everything, shading_mm).compare(found, mapper)
        novelties = _novelties(comparison, found)
        normal = _long_lines(found & (novelties < NORMAL_BELOW) & are_lines, cells, LineFollower(swept))
        novelties *= 1 - PRINT_DISCOUNT * _on_print(comparison, found)
        for part in (part for piece in own for part in _rated_parts(piece, cells, novelties, normal)):
            yield replace(part, blind_spots=cells.unseen_beside(part, seen))


def _rated_parts(piece: Piece, cells: _Cells, novelties: Floats, normal: Mask) -> Iterator[Piece]:
    """Cut a piece into what lies on the `normal` cells and the rest, and give each part its novelty."""
    region = piece.region()
    on_normal = np.zeros_like(region.mask)
    on_normal[region.mask] = normal[cells.of(region)]
    yield from (replace(part, novelty=0, normal=True) for part in piece.parts(on_normal))
    for part in piece.parts(region.mask & ~on_normal):
        novelty = float(novelties[cells.of(part.region())].mean())
        yield replace(part, novelty=novelty, normal=novelty < SCRAP_BELOW and bool(on_normal.any()))


def _stretch_mean(plane: Floats, found: Mask) -> Floats:
    total, count = (cv2.blur(each, (STRETCH_MM, STRETCH_MM)) for each in (plane, found.astype(np.float32)))
    return total / (count + 1e-6)


def _novelties(comparison: Contrasts, found: Mask) -> Floats:
    """Return for each found cell the share of the contrast above the grain's that is not explained."""
    above_grain = (_stretch_mean(comparison.own, found) - comparison.noise).clip(0)
    unexplained = above_grain - _stretch_mean(comparison.explained, found)
    unsure = comparison.noise / 2 + LEAST_VARIANCE
    return ((unexplained + UNKNOWN_NOVELTY * unsure) / (above_grain + unsure)).clip(0, 1)


def _on_print(comparison: Contrasts, found: Mask) -> Floats:
    """Return from 0 to 1 how usual each found cell's contrast is for its row. Letters differ, but all are busy."""
    usual = comparison.busy_rows[:, None] / (_stretch_mean(comparison.own, found) + LEAST_VARIANCE)
    return (usual / PRINT_SHARE).clip(0, 1)


def _long_lines(usual: Mask, cells: _Cells, follower: LineFollower) -> Mask:
    """Keep the cells that form long, straight lines which run on at both ends."""
    kept = np.zeros_like(usual)
    for line in regions_of("", grown(usual, DASH_GAP_MM // 2)):
        left, top, right, bottom = line.box
        rows, columns = np.nonzero(line.mask & usual[top:bottom, left:right])
        if math.hypot(np.ptp(rows), np.ptp(columns)) >= LEAST_PART_MM:
            rows, columns = rows + top, columns + left
            if min(follower.running_on(points := cells.pixels(rows, columns))) > STRAY_FROM:
                kept[rows, columns] = fit_line(points, 1 / cells.grid.mm).holds
    return kept
