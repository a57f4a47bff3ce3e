"""Placing the labels of a drawing so that none covers another."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count

import numpy as np

from bridgeseg.records import Floats

_NEAR_ROWS = 8  # How far a label moves to keep off a defect. Beyond that it only keeps off other labels.


class Labeller:
    """Hands out room on a sheet of square cells, each one line of text high, with (0, 0) at its top left."""

    def __init__(self, line_height: float, width: float, height: float = math.inf) -> None:
        """Without a `height`, labels go on down for as long as they need."""
        self._cell, self._columns, self._rows = line_height, int(width / line_height), height / line_height - 1
        # One integer for each row, with a bit for each cell that is taken.
        self._labels: dict[int, int] = defaultdict(int)
        self._drawn: dict[int, int] = defaultdict(int)
        self.bottom = 0.0

    def reserve(self, left: float, top: float, width: float, height: float) -> None:
        """Keep labels off a rectangle."""
        first, last = max(int(left / self._cell), 0), math.ceil((left + width) / self._cell)
        for row in range(int(top / self._cell), math.ceil((top + height) / self._cell)):
            self._labels[row] |= (1 << max(last - first, 0)) - 1 << first

    def avoid(self, lines: Iterable[Floats]) -> None:
        """Keep labels off these lines, where there is room nearby."""
        for line in lines:
            along = np.concatenate([[0], np.hypot(*np.diff(line, axis=0).T).cumsum()])
            steps = np.append(np.arange(0, along[-1], self._cell / 2), along[-1])
            columns, rows = ((np.interp(steps, along, axis) // self._cell).astype(int).tolist() for axis in line.T)
            for column, row in set(zip(columns, rows, strict=True)):
                self._drawn[row] |= 1 << column if column >= 0 else 0

    def place(self, x: float, y: float, width: float) -> tuple[float, float] | None:
        """Return the top left corner of a free line near (x, y); None if the sheet is full."""
        cells = math.ceil(width / self._cell + 0.3)
        column, row, bits = int(x / self._cell), int(y / self._cell), (1 << cells) - 1
        wanted = column + 1, column - cells, column - cells // 2, column + 3, column - cells - 2
        starts = tuple(dict.fromkeys(max(min(start, self._columns - cells), 0) for start in wanted))
        for fussy in (True, False):
            for line in self._rows_from(row, _NEAR_ROWS if fussy else math.inf):
                taken = self._labels[line] | (self._drawn[line] if fussy else 0)
                if (start := next((start for start in starts if not taken >> start & bits), None)) is not None:
                    self._labels[line] |= bits << start
                    self.bottom = max(self.bottom, (line + 1) * self._cell)
                    return start * self._cell, line * self._cell
        return None

    def _rows_from(self, row: int, farthest: float) -> Iterator[int]:
        for step in count():
            if step > farthest or (row - step < 0 and row + step > self._rows):
                return
            yield from (line for line in dict.fromkeys((row - step, row + step)) if 0 <= line <= self._rows)
