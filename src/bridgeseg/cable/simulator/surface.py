"""An unrolled sheath of any length. Rows run along the cable and columns clockwise from 12 o'clock."""

import colorsys
import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bridgeseg.cable.simulator.marks import DEFECTS, LABELS, Mark, clouds, smudge, speck, spread, streak
from bridgeseg.records import Floats, Rgb


@dataclass(frozen=True)
class Look:
    """What a sound sheath looks like. The defaults give a bare one, on which no motion can be seen."""

    colour: tuple[float, float, float] = (225, 225, 220)
    crude: bool = True  # Flat colours and plain shapes, as opposed to rough, shaded ones.
    grain: float = 0  # Fine texture, in grey levels.
    mottle: float = 0  # Coarse texture, in grey levels.
    dirt: float = 0  # Smudges and specks, from 0 to 1.
    rain: float = 0
    rib_pitch_mm: float | None = None
    seams: bool = False  # A weld along the cable, and one round it every so often.


@dataclass(frozen=True)
class TrueDefect:
    """A defect as it was painted; its place is that of its centre of area."""

    label: str
    along_m: float
    clock: float
    area_mm2: float
    length_mm: float | None


def random_look(rng: Generator, bare_share: float = 0.2) -> Look:
    """Draw a white, black, grey or coloured sheath, from plain to weathered."""
    value = rng.choice([rng.uniform(190, 245), rng.uniform(25, 70), rng.uniform(70, 190)], p=[0.5, 0.33, 0.17])
    saturation = rng.uniform(0, 0.08)
    if rng.random() < 0.3:
        value, saturation = rng.uniform(110, 235), rng.uniform(0.3, 0.9)
    colour = colorsys.hsv_to_rgb(rng.random(), saturation, value)
    crude = rng.random() < 0.45
    if rng.random() < bare_share:
        return Look(colour, crude)
    contrast = 0.4 + 0.6 * value / 230
    return Look(
        colour,
        crude,
        grain=spread(rng, 1.5, 18) * contrast,
        mottle=spread(rng, 1, 15) * contrast,
        dirt=rng.random() * (rng.random() < 0.65),
        rain=rng.random() * (rng.random() < 0.5),
        rib_pitch_mm=rng.choice([-1, 1]) * rng.uniform(250, 900) if rng.random() < 0.3 else None,
        seams=rng.random() < 0.3,
    )


class Surface:
    """A sheath whose sound pattern repeats every `period_mm`, with defects wherever they are added."""

    def __init__(self, rng: Generator, look: Look, diameter_mm: float, texel_mm: float, period_mm: float) -> None:
        self.look = look
        self.columns = round(math.pi * diameter_mm / texel_mm)
        self.mm = math.pi * diameter_mm / self.columns
        self.colour = np.array(look.colour, np.float32)
        self.marks: list[tuple[int, int, Mark]] = []  # With the first and the last row of each.
        self.truth: list[TrueDefect] = []
        self._pattern = self._sound_pattern(rng, round(period_mm / self.mm))

    def add_defect(self, rng: Generator, label: str, along_mm: float, clock: float, longest_mm: float = 140) -> None:
        """Paint a random defect of one class about a place."""
        for centred in DEFECTS[label](rng, self.colour, self.mm, self.look.crude, longest_mm):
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
            _paint(picture, mark)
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

    def _sound_pattern(self, rng: Generator, rows: int) -> Rgb:
        look, mm = self.look, self.mm
        shade = np.zeros((rows, self.columns), np.float32)
        for depth, grain_mm in ((look.grain, spread(rng, 0.2, 2.2)), (look.mottle, spread(rng, 3, 25))):
            if depth:
                drawn_out = rng.choice([1, 1, 1, 4])  # Extrusion leaves a grain along the pipe.
                shade += depth * _seamless(rng, rows, self.columns, grain_mm * drawn_out / mm, grain_mm / mm)
        self._add_relief(rng, shade)
        tint = self.colour / self.colour.max() if rng.random() < 0.5 else np.ones(3)
        picture = cv2.merge(
            [
                cv2.addWeighted(shade, t, shade, 0, float(c), dtype=cv2.CV_8U)
                for t, c in zip(tint.tolist(), self.colour, strict=True)
            ]
        )
        area_dm2 = rows * self.columns * mm**2 / 1e4
        for make, count in ((smudge, 2.5 * look.dirt), (speck, 50 * look.dirt**3), (streak, 1.5 * look.rain)):
            for _ in range(rng.poisson(count * area_dm2)):
                mark = make(rng, self.colour, mm).moved(int(rng.integers(rows)), int(rng.integers(self.columns)))
                _paint(picture, mark, wrap=True)
        return picture

    def _add_relief(self, rng: Generator, shade: Floats) -> None:
        rows, columns = shade.shape
        depth = 12 + 0.17 * self.colour.max()
        if self.look.rib_pitch_mm:
            profile, starts = depth * _bead(rng, rng.uniform(3, 9) / self.mm), rng.choice([2, 2, 4])
            turns = rows * self.mm / self.look.rib_pitch_mm
            turns = round(turns * starts) / starts or turns  # Whole steps, so that the ribs meet where they repeat.
            middle = (np.arange(rows) / rows * turns + rng.random()) * columns
            for start in range(starts):
                across = (middle + start * columns / starts).astype(int)[:, None] + np.arange(len(profile))
                shade[np.arange(rows)[:, None], across % columns] += profile
        if self.look.seams:
            profile = 0.6 * depth * _bead(rng, rng.uniform(1.5, 6) / self.mm)
            shade[:, (rng.integers(columns) + np.arange(len(profile))) % columns] += profile
            profile = 0.8 * depth * _bead(rng, rng.uniform(3, 9) / self.mm)
            shade[(rng.integers(rows) + np.arange(len(profile))) % rows] += profile[:, None]


def _bead(rng: Generator, width: float) -> Floats:
    """Return the brightness across a raised bead: lit on one side and shaded on the other, or a plain band."""
    across = np.linspace(-1, 1, max(3, round(width)), dtype=np.float32)
    sided, band = np.sin(math.pi * across), (1 - across**2) ** rng.uniform(0.2, 1)
    lean = rng.uniform(0, math.tau)
    return rng.uniform(0.4, 1.1) * (math.cos(lean) * sided + 0.75 * math.sin(lean) * band)


def _seamless(rng: Generator, rows: int, columns: int, grain_y: float, grain_x: float) -> Floats:
    lap_y, lap_x = min(rows, math.ceil(grain_y)), min(columns, math.ceil(grain_x))
    noise = clouds(rng, rows + lap_y, columns + lap_x, grain_y, grain_x)
    noise[:lap_y] += (noise[rows:] - noise[:lap_y]) * np.linspace(1, 0, lap_y, dtype=np.float32)[:, None]
    noise[:, :lap_x] += (noise[:, columns:] - noise[:, :lap_x]) * np.linspace(1, 0, lap_x, dtype=np.float32)
    return noise[:rows, :columns]


def _paint(picture: Rgb, mark: Mark, wrap: bool = False) -> None:
    rows, columns = picture.shape[:2]
    inside = slice(None) if wrap else (mark.rows >= 0) & (mark.rows < rows)
    where = mark.rows[inside] % rows * columns + mark.columns[inside] % columns
    colour = mark.colour if mark.colour.ndim == 1 else mark.colour[inside]
    texels = picture.reshape(-1, 3)
    before = texels.take(where, axis=0)
    texels[where] = (
        before + (colour.clip(0, 255) - before) * (mark.cover[inside, None] * np.float32(mark.opacity)) + 0.5
    )
