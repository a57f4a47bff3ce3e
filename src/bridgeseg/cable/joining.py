"""From pieces to whole candidates, across the tiles' borders and the 12 o'clock seam."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bridgeseg.cable.pieces import Piece
from bridgeseg.cable.unrolling import SheathGrid
from bridgeseg.classes import class_of
from bridgeseg.geometry import merge
from bridgeseg.records import Region
from bridgeseg.segment.joining import Cells, joined
from bridgeseg.segment.judging import pixels_of

CRACK_SHARE = 0.35  # A crack is the graver finding, so it needs no majority.
CELL_MM = 4.0  # Pieces in neighbouring cells of this size are one defect.
REACH_MM = 8  # A line is taken to run on this far beyond each end of a piece, since a faint one is found in dashes.
END_MM = 12  # Its heading there is that of this much of it.
LONGEST_M = 2  # A longer defect is listed in parts, which bounds the size of a picture.


def group_pieces(pieces: Sequence[Piece], grid: SheathGrid) -> list[list[Piece]]:
    """Gather the pieces of each candidate. Groups and their pieces come in order along the cable."""
    pieces = sorted(pieces, key=lambda piece: (piece.x, piece.y))
    cells_round = max(round(grid.rows * grid.mm / CELL_MM), 1)
    cells = [_cells(piece, grid, cells_round) for piece in pieces]
    # What is part of the sheath must not tie two defects together.
    kinds = [f"{piece.family} {piece.normal}" for piece in pieces]
    parts = defaultdict(list)
    for places in joined(kinds, cells, rows_round=cells_round):
        for place in places:
            parts[places[0], (pieces[place].x - pieces[places[0]].x) // (LONGEST_M * grid.px_per_m)].append(place)
    return [[pieces[place] for place in places] for places in sorted(parts.values())]


def _cells(piece: Piece, grid: SheathGrid, cells_round: int) -> Cells:
    points = pixels_of(piece.region())
    if class_of(piece.family).shape == "line":
        points = np.vstack([points, *_continuations(points, grid)])
    x, y = (points if piece.blind_spots is None else np.vstack([points, piece.blind_spots])).T
    rows = y % grid.rows * cells_round // grid.rows
    numbers = np.unique((x // (CELL_MM / grid.mm)).astype(np.int64) * cells_round + rows)
    return np.column_stack(np.divmod(numbers, cells_round))


def _continuations(points: np.ndarray, grid: SheathGrid) -> list[np.ndarray]:
    """Return the pixels straight ahead of a line's two ends; of a short line, no further than its own length."""
    along = points @ np.linalg.eigh(np.cov(points.T, bias=True))[1][:, -1]
    steps = np.arange(min(REACH_MM / grid.mm, np.ptp(along)))[:, None]
    ahead = []
    for from_end in along - along.min(), along.max() - along:
        tip, body = (points[from_end <= reach].mean(axis=0) for reach in (1, END_MM / grid.mm))
        ahead.append((tip + steps * (tip - body) / (np.linalg.norm(tip - body) + 1e-6)).astype(points.dtype))
    return ahead


def whole_region(group: Sequence[Piece], grid: SheathGrid) -> Region:
    """Return one candidate with its mean probability. Across 12 o'clock it runs on below the last row."""
    taken = np.zeros(grid.rows, bool)
    for piece in group:
        taken[piece.y : piece.y + piece.shape[0]] = True
    rows = np.flatnonzero(taken)
    first_row = rows[np.diff(rows, prepend=rows[-1] - grid.rows).argmax()]  # The one after the widest gap.
    region = merge([replace(piece.region(), y=piece.y + grid.rows * int(piece.y < first_row)) for piece in group])
    votes: Counter[str] = Counter()
    for piece in group:
        votes.update({label: int(plane.sum()) for label, plane in piece.planes().items()})
    total = sum(votes.values())
    label = "crack" if votes["crack"] >= CRACK_SHARE * total else votes.most_common(1)[0][0]
    return replace(region, label=label, confidence=min(total / 255 / int(np.count_nonzero(region.mask)), 1))


def novelty_of(group: Sequence[Piece]) -> float:
    """Return the mean novelty of a candidate's pixels."""
    areas = [np.count_nonzero(piece.region().mask) for piece in group]
    return float(np.average([piece.novelty for piece in group], weights=areas))
