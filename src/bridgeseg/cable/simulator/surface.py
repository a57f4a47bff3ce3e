"""An unrolled sheath of any length. Rows run along the cable and columns clockwise from 12 o'clock."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bridgeseg.cable.simulator.marks import DEFECTS, LABELS, Mark, paint
from bridgeseg.cable.simulator.sound import Look, sound_pattern
from bridgeseg.cable.simulator.swatches import Swatches
from bridgeseg.records import Rgb

REAL_SHARE = 0.3  # Of the defects, where there are swatches.


@dataclass(frozen=True)
class TrueDefect:
    """A defect as it was painted; its place is that of its centre of area."""

    label: str
    along_m: float
    clock: float
    area_mm2: float
    length_mm: float | None


class SimulatedSheath:
    """A sheath whose sound pattern repeats every `period_mm`, with defects wherever they are added."""

    def __init__(
        self,
        rng: Generator,
        look: Look,
        diameter_mm: float,
        texel_mm: float,
        period_mm: float,
        swatches: Swatches | None = None,
    ) -> None:
        self.look, self.swatches = look, swatches
        self.columns = round(math.pi * diameter_mm / texel_mm)
        self.mm = math.pi * diameter_mm / self.columns
        self.colour = np.array(look.colour, np.float32)
        self.marks: list[tuple[int, int, Mark]] = []  # With the first and the last row of each.
        self.truth: list[TrueDefect] = []
        self._pattern = sound_pattern(rng, look, (round(period_mm / self.mm), self.columns), self.mm, swatches)

    def add_defect(self, rng: Generator, label: str, along_mm: float, clock: float, longest_mm: float = 140) -> None:
        """Paint a random defect of one class about a place."""
        if self.swatches and rng.random() < REAL_SHARE:
            marks = [self.swatches.defect(rng, label, self.colour, self.mm)]
        else:
            marks = DEFECTS[label](rng, self.colour, self.mm, self.look.crude, longest_mm)
        for centred in marks:
            mark = centred.moved(round(along_mm / self.mm), round(clock / 12 * self.columns))
            self.marks.append((int(mark.rows.min()), int(mark.rows.max()), mark))
            if mark.label:
                solid = mark.cover >= 0.5
                along_m = float(mark.rows[solid].mean()) * self.mm / 1000
                hour = float(mark.columns[solid].mean()) / self.columns * 12 % 12
                self.truth.append(TrueDefect(label, along_m, hour, float(solid.sum()) * self.mm**2, mark.length_mm))

    def picture(self, first_row: int, rows: int) -> Rgb:
        """Return the colours of some rows, (rows, columns, 3)."""
        picture = self._pattern[np.arange(first_row, first_row + rows) % len(self._pattern)]
        for mark in self._marks_in(first_row, rows):
            paint(picture, mark)
        return picture

    def cover(self, first_row: int, rows: int) -> NDArray[np.uint8]:
        """Return how much of each texel each of LABELS takes, from 0 to 255, (rows, columns, 4)."""
        cover = np.zeros((rows, self.columns, len(LABELS)), np.uint8)
        for mark in self._marks_in(first_row, rows):
            if mark.label:
                inside = (mark.rows >= 0) & (mark.rows < rows)
                where, share = (mark.rows[inside], mark.columns[inside] % self.columns), mark.cover[inside, None]
                cover[where] = cover[where] * (1 - share) + share * 255 * (np.array(LABELS) == mark.label)
        return cover

    def _marks_in(self, first_row: int, rows: int) -> list[Mark]:
        return [
            mark.moved(-first_row, 0) for low, high, mark in self.marks if first_row <= high and low < first_row + rows
        ]
