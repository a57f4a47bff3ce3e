"""Defects, and the harmless marks that resemble them, as paint for an unrolled sheath.

Each comes crude (flat colour, plain shape) or realistic. Points are (round, along) in texels.
"""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bridgeseg.records import Floats, Rgb
from bridgeseg.render.noise import field, log_uniform

LABELS = ("crack", "scratch", "spalling", "attachment")


@dataclass(frozen=True, eq=False)
class Mark:
    """A list of painted texels. `cover` is the share of each that the mark takes, and half or more is truth."""

    label: str | None
    rows: NDArray[np.int32]
    columns: NDArray[np.int32]
    cover: Floats
    colour: Floats  # (3,) or (N, 3)
    opacity: float = 1.0
    length_mm: float | None = None

    def moved(self, rows: int, columns: int) -> "Mark":
        return replace(self, rows=self.rows + rows, columns=self.columns + columns)


def paint(picture: Rgb, mark: Mark, wrap: bool = False) -> None:
    """Lay a mark on the picture. Columns always wrap round the cable, and rows only if asked."""
    rows, columns = picture.shape[:2]
    inside = slice(None) if wrap else (mark.rows >= 0) & (mark.rows < rows)
    where = mark.rows[inside] % rows * columns + mark.columns[inside] % columns
    colour = mark.colour if mark.colour.ndim == 1 else mark.colour[inside]
    texels = picture.reshape(-1, 3)
    before = texels.take(where, axis=0)
    texels[where] = (
        before + (colour.clip(0, 255) - before) * (mark.cover[inside, None] * np.float32(mark.opacity)) + 0.5
    )


def crack_colour(rng: Generator, sheath: Floats, pale: bool) -> Floats:
    if pale:
        return sheath + rng.uniform(45, 150)
    return np.minimum(sheath * rng.uniform(0.03, 0.45), rng.uniform(10, 130))


def scratch_colour(rng: Generator, sheath: Floats) -> Floats:
    if 170 < sheath.min() < 220 and rng.random() < 0.25:
        return np.full(3, rng.uniform(250, 255), np.float32)
    grey = sheath.mean() > 190 or (sheath.mean() > 130 and rng.random() < 0.3)
    return sheath * rng.uniform(0.52, 0.75) if grey else sheath + (255 - sheath) * rng.uniform(0.3, 0.9)


def crack(rng: Generator, sheath: Floats, mm: float, crude: bool, longest_mm: float) -> list[Mark]:
    """A dark line, mostly along the cable or round it; on a black sheath it may be a pale, jagged one."""
    pale = sheath.max() < 70 and rng.random() < 0.35
    heading = rng.choice([0, math.pi / 2, rng.uniform(0, math.pi)]) + rng.normal(0, 0.1) * (rng.random() < 0.7)
    straight = crude and not pale and rng.random() < 0.5
    path = _path(rng, log_uniform(rng, 18, longest_mm) / mm, heading, 0 if straight else rng.uniform(0.1, 0.45), 3 / mm)
    widths = np.full(len(path), log_uniform(rng, 0.35, 4 if crude else 2.2) / mm)
    if not crude:
        taper = np.sin(np.linspace(0.25, math.pi - 0.25, len(path))) ** 0.5
        widths *= taper * np.exp(0.25 * field(rng, (1, len(path)), 3, 1)[0])
    colour = crack_colour(rng, sheath, pale)
    marks = [_fill("crack", [_ribbon(path, widths)], colour, length_mm=_length(path) * mm)]
    if not crude and rng.random() < 0.4:  # Stress whitening, or dirt that the lips have caught.
        halo = sheath + 35 if sheath.max() < 130 and not pale else sheath * 0.8
        marks.insert(0, _fill(None, [_ribbon(path, widths + rng.uniform(0.6, 2) / mm)], halo, 0.4 / mm, 0.6))
    return marks


def scratch(rng: Generator, sheath: Floats, mm: float, crude: bool, longest_mm: float) -> list[Mark]:
    """A straight or gently bent line: paler than the sheath or, on a pale one, grey."""
    heading = rng.uniform(0, math.pi) if rng.random() < 0.6 else rng.normal(math.pi / 2, 0.2)
    path = _path(rng, log_uniform(rng, 20, longest_mm) / mm, heading, 0, 3 / mm, bend=rng.normal(0, 0.3) * (not crude))
    widths = np.full(len(path), log_uniform(rng, 0.35, 2.2) / mm)
    colour = scratch_colour(rng, sheath)
    mark = _fill("scratch", [_ribbon(path, widths)], colour, length_mm=_length(path) * mm)
    if crude:
        return [mark]
    across = mark.columns * math.sin(heading) - mark.rows * math.cos(heading)
    grooves = 1 + 0.2 * np.sin(across * rng.uniform(0.8, 2)) + 0.12 * rng.standard_normal(len(across))
    return [replace(mark, colour=(sheath + (colour - sheath) * grooves[:, None]).astype(np.float32))]


def spalling(rng: Generator, sheath: Floats, mm: float, crude: bool, longest_mm: float) -> list[Mark]:
    """A patch where the surface is gone: dark, grey or rusty, and if realistic rough, with a rim and maybe wires."""
    outline = _blob(rng, log_uniform(rng, 8, min(longest_mm, 65)) / mm, rng.choice([0, 0.12, 0.2]) if crude else 0.22)
    tint = np.array([1, 1, 1] if rng.random() < 0.6 else [1.25, 0.95, 0.7], np.float32)
    level = rng.uniform(0.08, 0.58) * sheath.mean()
    if sheath.max() < 80 and rng.random() < 0.65:
        level = sheath.max() + rng.uniform(35, 120)
    colour = tint * level if rng.random() < 0.7 else sheath * level / sheath.mean()
    mark = _fill("spalling", [outline], colour, blur=rng.choice([0, 0, 0.3 / mm]))
    if crude:
        return [_roughened(rng, mark, rng.choice([0, 0, 0.15]), 1)]
    mark = _roughened(rng, mark, rng.uniform(0.08, 0.3), log_uniform(rng, 0.3, 3) / mm)
    if rng.random() < 0.3:
        wires = 0.6 + 0.6 * np.abs(np.sin((mark.columns + 0.06 * mark.rows) * mm * math.pi / rng.uniform(4, 7)))
        mark = replace(mark, colour=(mark.colour * wires[:, None]).astype(np.float32))
    inner = outline * rng.uniform(0.8, 0.95) + rng.normal(0, 0.02, 2) * np.ptp(outline, axis=0).min()
    return [mark, _fill(None, [outline, inner], colour * rng.choice([0.35, 1.5]), opacity=rng.uniform(0, 0.8))]


def attachment(rng: Generator, sheath: Floats, mm: float, crude: bool, longest_mm: float) -> list[Mark]:
    """Something stuck on: droppings, mud, paint, moss or tape, with a shadow if realistic."""
    size = log_uniform(rng, 8, min(longest_mm, 55)) / mm
    outline = _blob(rng, size, rng.choice([0, 0.08, 0.16]))
    if rng.random() < 0.2:
        box = cv2.boxPoints(((0, 0), (size, size * rng.uniform(0.35, 0.9)), rng.choice([0, rng.uniform(0, 180)])))
        outline = box.astype(np.float32)
    usual = np.array([[238, 236, 222], [150, 115, 60], [85, 125, 55], [200, 175, 90], [190, 90, 40]], np.float32)
    colour: NDArray[np.floating] = sheath
    while np.abs(colour - sheath).max() < 60:
        colour = rng.choice(usual) * rng.uniform(0.75, 1.05) if rng.random() < 0.7 else rng.uniform(20, 250, 3)
    mark = _fill("attachment", [outline], colour, blur=rng.choice([0, 0.2 / mm]))
    if crude:
        return [mark]
    mark = _roughened(rng, mark, rng.uniform(0.02, 0.16), log_uniform(rng, 0.6, 6) / mm)
    shadow = _fill(None, [outline + rng.normal(0, 0.7 / mm, 2)], sheath * 0.4, 0.5 / mm, rng.uniform(0, 0.6))
    return [shadow, mark]


DEFECTS = {"crack": crack, "scratch": scratch, "spalling": spalling, "attachment": attachment}


def smudge(rng: Generator, sheath: Floats, mm: float) -> Mark:
    """Dirt: a faint patch with a soft edge."""
    size = log_uniform(rng, 3, 28) / mm
    return _fill(
        None, [_blob(rng, size, 0.2)], _dirt(rng, sheath), size * rng.uniform(0.1, 0.25), rng.uniform(0.1, 0.5)
    )


def streak(rng: Generator, sheath: Floats, mm: float) -> Mark:
    """A rain streak: long, faint and soft, running down the cable."""
    path = _path(rng, log_uniform(rng, 40, 260) / mm, rng.normal(math.pi / 2, 0.03), rng.uniform(0, 0.04), 8 / mm)
    width = log_uniform(rng, 1, 6) / mm
    widths = width * np.sin(np.linspace(0.1, math.pi - 0.1, len(path)))
    return _fill(
        None, [_ribbon(path, widths)], _dirt(rng, sheath), width * rng.uniform(0.2, 0.5), rng.uniform(0.1, 0.4)
    )


def speck(rng: Generator, sheath: Floats, mm: float) -> Mark:
    """A dot too small to matter."""
    return _fill(
        None, [_blob(rng, log_uniform(rng, 0.4, 2.8) / mm, 0)], _dirt(rng, sheath), opacity=rng.uniform(0.3, 1)
    )


def droplet(rng: Generator, sheath: Floats, mm: float) -> list[Mark]:
    """A drop of water: a little darker than the sheath, with a glint."""
    outline = _blob(rng, log_uniform(rng, 1.5, 5) / mm, 0.05)
    glint = outline * 0.25 + np.ptp(outline, axis=0) * 0.15
    return [_fill(None, [outline], sheath * 0.6, opacity=0.5), _fill(None, [glint], sheath + 110, opacity=0.8)]


def _dirt(rng: Generator, sheath: Floats) -> Floats:
    if sheath.max() < 90 and rng.random() < 0.7:
        return sheath + np.array([60, 55, 45], np.float32)
    return sheath * np.array([0.5, 0.47, 0.4] if rng.random() < 0.5 else [0.42] * 3, np.float32)


def _path(rng: Generator, length: float, heading: float, jag: float, step: float, bend: float = 0) -> Floats:
    count = max(3, round(length / (step * rng.uniform(0.5, 2))))
    wander = rng.standard_normal(count) * rng.random() + field(rng, (1, count), 5, 1)[0] * 0.7
    headings = heading + jag * wander.clip(-2, 2) + bend * np.linspace(-0.5, 0.5, count)
    points = np.cumsum(np.column_stack([np.cos(headings), np.sin(headings)]) * length / count, axis=0)
    points = np.vstack([[0, 0], points])
    return (points - points.mean(axis=0)).astype(np.float32)


def _length(path: Floats) -> float:
    return float(np.hypot(*np.diff(path, axis=0).T).sum())


def _ribbon(path: Floats, widths: NDArray[np.floating]) -> Floats:
    tangents = np.gradient(path, axis=0)
    normals = tangents[:, ::-1] * [1, -1] / np.hypot(*tangents.T)[:, None]
    half = normals * np.maximum(widths - 1, 0.3)[:, None] / 2  # OpenCV paints a polygon one pixel too wide.
    return np.vstack([path + half, (path - half)[::-1]])


def _blob(rng: Generator, size: float, ragged: float) -> Floats:
    angles = np.linspace(0, math.tau, 64, endpoint=False)
    orders = np.arange(2, 14)[:, None]
    waves = rng.normal(0, 1.3, orders.shape) / orders * np.cos(orders * angles + rng.uniform(0, math.tau, orders.shape))
    radii = size / 2 * np.exp(ragged * waves.sum(axis=0))
    points = radii * (np.cos(angles) + 1j * np.sin(angles) * min(1, rng.uniform(0.45, 1.15)))
    points = points * np.exp(1j * rng.uniform(0, math.pi))
    return np.column_stack([points.real, points.imag]).astype(np.float32)


def _fill(
    label: str | None,
    rings: list[NDArray[np.floating]],
    colour: NDArray[np.floating],
    blur: float = 0,
    opacity: float = 1,
    length_mm: float | None = None,
) -> Mark:
    margin = 2 + math.ceil(2.5 * blur)
    corner = np.floor(rings[0].min(axis=0)).astype(np.int32) - margin
    width, height = np.ceil(rings[0].max(axis=0)).astype(int) - corner + margin
    cover = np.zeros((height, width), np.uint8)
    cv2.fillPoly(cover, [np.round((ring - corner) * 16).astype(np.int32) for ring in rings], 255, cv2.LINE_AA, 4)
    for _ in range(2 if blur else 0):
        cover = cv2.blur(cover, (2 * round(1.2 * blur) + 1,) * 2)
    columns, rows = cv2.findNonZero(cover).reshape(-1, 2).T
    shares = cover[rows, columns] / np.float32(255)
    return Mark(
        label, rows + corner[1], columns + corner[0], shares, np.asarray(colour, np.float32), opacity, length_mm
    )


def _roughened(rng: Generator, mark: Mark, depth: float, grain: float) -> Mark:
    rows, columns = mark.rows - mark.rows.min(), mark.columns - mark.columns.min()
    relief = 1 + depth * field(rng, (rows.max() + 1, columns.max() + 1), max(grain, 1))[rows, columns]
    return replace(mark, colour=(mark.colour * relief[:, None]).astype(np.float32))
