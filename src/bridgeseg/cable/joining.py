"""From the tiles' probabilities to whole defects, across the tiles' borders and the 12 o'clock seam."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.cable.unrolling import Grid
from bridgeseg.geometry import merge
from bridgeseg.records import Region
from bridgeseg.segment.card import DetectionRule
from bridgeseg.segment.joining import Cells, joined
from bridgeseg.segment.judging import decided, pixels_of, proposed

# One view may call a mark a crack and the next a scratch, so kindred classes are outlined together and then vote.
FAMILIES = {"scratch": "crack", "attachment": "spalling"}
CRACK_SHARE = 0.35  # A crack is the graver finding, so it needs no majority.
CELL_MM = 4.0  # Pieces in neighbouring cells of this size are one defect.
# A strict threshold would break lines up, so outlines are drawn at this probability, and each defect is judged whole.
OUTLINE_PROBABILITY = 0.42
SURE_SHARE = 0.9  # Of the model's threshold, which a defect's mean probability must reach.
LONGEST_M = 2  # A longer defect is listed in parts, which bounds the size of a picture.


@dataclass(frozen=True, eq=False)
class Piece:
    """A patch within one tile, packed small since all of a cable's pieces are kept until the end."""

    family: str
    x: int
    y: int
    shape: tuple[int, ...]
    bits: NDArray[np.uint8]
    votes: dict[str, float]  # Each class's summed probability.

    def region(self) -> Region:
        mask = np.unpackbits(self.bits, count=math.prod(self.shape)).reshape(self.shape)
        return Region(self.family, self.x, self.y, mask.view(bool))


def family_of(label: str) -> str:
    return FAMILIES.get(label, label)


def rule_of(label: str, thresholds: Mapping[str, float]) -> DetectionRule:
    """Return the rule for a class and its family, from the mean of the model's thresholds for them."""
    threshold = float(np.mean([one for name, one in thresholds.items() if family_of(name) == family_of(label)]))
    return DetectionRule(threshold=min(threshold, OUTLINE_PROBABILITY), min_confidence=SURE_SHARE * threshold)


def is_large(region: Region, min_size_px: float) -> bool:
    """Tell whether a region passes the rig file's `min_size_mm`."""
    return bool(max(region.mask.shape) >= min_size_px and np.count_nonzero(region.mask) >= min_size_px**2 / 5)


def is_defect(region: Region, thresholds: Mapping[str, float], min_size_px: float) -> bool:
    """Tell whether a whole region is large and sure enough to list."""
    rule = rule_of(region.label, thresholds)
    return is_large(region, min_size_px) and bool(decided([region], rule, region.mask.shape, None))


def pieces_of(
    probabilities: Mapping[str, NDArray[np.uint8]], thresholds: Mapping[str, float], x: int
) -> Iterator[Piece]:
    """Yield the patches of a tile whose left edge is at `x`."""
    families = defaultdict(list)
    for label in probabilities:
        families[family_of(label)].append(label)
    for family, labels in families.items():
        rule, plane = rule_of(family, thresholds), reduce(cv2.add, (probabilities[label] for label in labels))
        for region in proposed(family, plane > round(255 * rule.threshold), plane, rule):
            left, top, right, bottom = region.box
            votes = {
                label: float(probabilities[label][top:bottom, left:right][region.mask].sum()) / 255 for label in labels
            }
            yield Piece(family, x + left, top, region.mask.shape, np.packbits(region.mask), votes)


def group_pieces(pieces: Sequence[Piece], grid: Grid) -> list[list[Piece]]:
    """Gather the pieces of each defect. Groups and their pieces come in order along the cable."""
    pieces = sorted(pieces, key=lambda piece: (piece.x, piece.y))
    cells_round = max(round(grid.rows * grid.mm / CELL_MM), 1)
    cells = [_cells(piece, grid, cells_round) for piece in pieces]
    parts = defaultdict(list)
    for places in joined([piece.family for piece in pieces], cells, rows_round=cells_round):
        for place in places:
            parts[places[0], (pieces[place].x - pieces[places[0]].x) // (LONGEST_M * grid.px_per_m)].append(place)
    return [[pieces[place] for place in places] for places in sorted(parts.values())]


def _cells(piece: Piece, grid: Grid, cells_round: int) -> Cells:
    x, y = pixels_of(piece.region()).T
    numbers = np.unique((x // (CELL_MM / grid.mm)).astype(np.int64) * cells_round + y * cells_round // grid.rows)
    return np.column_stack(np.divmod(numbers, cells_round))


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
