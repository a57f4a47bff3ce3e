"""From the tiles' probabilities to whole defects, across the tiles' borders and the 12 o'clock seam."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.cable.unrolling import Grid
from bridgeseg.geometry import merge, regions_of
from bridgeseg.records import Region

# One view may call a mark a crack and the next a scratch, so kindred classes are outlined together and then vote.
KIN = {"scratch": "crack", "attachment": "spalling"}
CRACK_SHARE = 0.35  # A crack is the graver finding, so it needs no majority.
CELL_MM = 4.0  # Pieces in neighbouring cells of this size are one defect.
# A strict threshold would break lines up, so outlines are drawn at this probability, and each defect is judged whole.
OUTLINE_CHANCE = 0.42
SURE_SHARE = 0.9  # Of the model's threshold, which a defect's mean probability must reach.
LONGEST_M = 2  # A longer defect is listed in parts, which bounds the size of a picture.


@dataclass(frozen=True, eq=False)
class Piece:
    """A patch within one tile, packed small since all of a cable's pieces are kept until the end."""

    kin: str
    x: int
    y: int
    shape: tuple[int, ...]
    bits: NDArray[np.uint8]
    votes: dict[str, float]  # Each class's summed probability.

    def region(self) -> Region:
        mask = np.unpackbits(self.bits, count=math.prod(self.shape)).reshape(self.shape)
        return Region(self.kin, self.x, self.y, mask.view(bool))


def threshold_of(label: str, thresholds: Mapping[str, float]) -> float:
    """Return the mean of the model's thresholds for a class and its kin."""
    return float(np.mean([one for name, one in thresholds.items() if KIN.get(name, name) == KIN.get(label, label)]))


def is_defect(region: Region, thresholds: Mapping[str, float], min_size_px: float) -> bool:
    """Tell whether a whole region is large and sure enough to list."""
    large = max(region.mask.shape) >= min_size_px and np.count_nonzero(region.mask) >= min_size_px**2 / 5
    return bool(large) and (region.confidence or 0) >= SURE_SHARE * threshold_of(region.label, thresholds)


def pieces_of(chances: Mapping[str, NDArray[np.uint8]], thresholds: Mapping[str, float], x: int) -> Iterator[Piece]:
    """Yield the patches of a tile whose left edge is at `x`."""
    families = defaultdict(list)
    for label in chances:
        families[KIN.get(label, label)].append(label)
    for kin, labels in families.items():
        level = 255 * min(threshold_of(kin, thresholds), OUTLINE_CHANCE)
        for region in regions_of(kin, reduce(cv2.add, (chances[label] for label in labels)) > round(level)):
            left, top, right, bottom = region.box
            votes = {label: float(chances[label][top:bottom, left:right][region.mask].sum()) / 255 for label in labels}
            yield Piece(kin, x + left, top, region.mask.shape, np.packbits(region.mask), votes)


def group_pieces(pieces: Sequence[Piece], grid: Grid) -> list[list[Piece]]:
    """Gather the pieces of each defect. Groups and their pieces come in order along the cable."""
    pieces = sorted(pieces, key=lambda piece: (piece.x, piece.y))
    cell_px, cells_round = CELL_MM / grid.mm, max(round(grid.rows * grid.mm / CELL_MM), 1)
    leaders = list(range(len(pieces)))
    owners: dict[tuple[str, int, int], int] = {}

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    for index, piece in enumerate(pieces):
        y, x = np.nonzero(piece.region().mask)
        cells = np.unique((x + piece.x) // cell_px * cells_round + (y + piece.y) * cells_round // grid.rows)
        for column, row in (divmod(int(cell), cells_round) for cell in cells):
            for dx, dy in product((-1, 0, 1), repeat=2):
                other = owners.get((piece.kin, column + dx, (row + dy) % cells_round))
                if other is not None:
                    leaders[leader(other)] = leader(index)
            owners[piece.kin, column, row] = index
    groups, starts = defaultdict(list), dict[int, int]()
    for index, piece in enumerate(pieces):
        start = starts.setdefault(leader(index), piece.x)
        groups[leader(index), (piece.x - start) // (LONGEST_M * grid.px_per_m)].append(piece)
    return list(groups.values())


def whole_region(group: Sequence[Piece], grid: Grid) -> Region:
    """Return one defect. If it crosses 12 o'clock, it carries on below the last row."""
    taken = np.zeros(grid.rows, bool)
    for piece in group:
        taken[piece.y : piece.y + piece.shape[0]] = True
    rows = np.flatnonzero(taken)
    first_row = rows[np.diff(rows, prepend=rows[-1] - grid.rows).argmax()]  # The one after the widest gap.
    region = merge([replace(piece.region(), y=piece.y + grid.rows * int(piece.y < first_row)) for piece in group])
    votes: Counter[str] = Counter()
    for piece in group:
        votes.update(piece.votes)
    total = sum(votes.values())
    label = "crack" if votes["crack"] >= CRACK_SHARE * total else votes.most_common(1)[0][0]
    return replace(region, label=label, confidence=round(min(total / np.count_nonzero(region.mask), 1), 3))
