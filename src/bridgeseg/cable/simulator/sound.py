"""What a sound sheath looks like: its colour, grain, relief and weathering. Every pattern wraps at all four edges."""

import colorsys
import math
import string
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from bridgeseg.cable.simulator.marks import droplet, paint, smudge, speck, streak
from bridgeseg.cable.simulator.swatches import Swatches
from bridgeseg.records import Floats, Rgb
from bridgeseg.render.noise import field, log_uniform

Shape = tuple[int, int]  # Texels along the cable and round it.

# Each kind of colour: its share of the sheaths, its range of values (of 255) and its range of saturations.
COLOURS = {
    "white": (0.33, (190, 245), (0, 0.08)),
    "black": (0.28, (22, 70), (0, 0.12)),
    "grey": (0.11, (70, 190), (0, 0.08)),
    "bright": (0.16, (110, 235), (0.3, 0.9)),
    "deep": (0.12, (60, 120), (0.5, 0.95)),
}
FONTS = (cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_COMPLEX)
DOUBLE_BEAD_SHARE = 0.25
REAL_SURFACE_SHARE = 0.35  # Of the sheaths with a grain, where there are swatches.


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
    streaks: float = 0  # Long, thin grain from the extruder's die, in grey levels.
    chalking: float = 0  # A pale, blotchy haze, from 0 to 1.
    wet: float = 0  # Darker patches and drops, from 0 to 1.
    tape_mm: float | None = None  # The lead of a tape that is wound round the whole sheath.
    dimples_mm: float | None = None  # The spacing of a pattern of dents.
    lettering: bool = False  # The maker's line of print along the pipe.


def random_look(rng: Generator, bare_share: float = 0.2) -> Look:
    """Draw a sheath of any colour, from plain to weathered, and smooth, ribbed, taped or dimpled."""
    shares, values, saturations = zip(*COLOURS.values(), strict=True)
    kind = rng.choice(len(COLOURS), p=shares)
    value = rng.uniform(*values[kind])
    colour = colorsys.hsv_to_rgb(rng.random(), rng.uniform(*saturations[kind]), value)
    crude = rng.random() < 0.45
    if rng.random() < bare_share:
        return Look(colour, crude)
    contrast = 0.4 + 0.6 * value / 230
    relief = rng.choice(["smooth", "ribs", "tape", "dimples"], p=[0.48, 0.28, 0.12, 0.12])
    return Look(
        colour,
        crude,
        grain=log_uniform(rng, 1.5, 18) * contrast,
        mottle=log_uniform(rng, 1, 15) * contrast,
        dirt=rng.random() * (rng.random() < 0.65),
        rain=rng.random() * (rng.random() < 0.5),
        rib_pitch_mm=rng.choice([-1, 1]) * rng.uniform(200, 900) if relief == "ribs" else None,
        seams=rng.random() < 0.3,
        streaks=log_uniform(rng, 2, 12) * contrast * (rng.random() < 0.25),
        chalking=rng.uniform(0.2, 1) * (rng.random() < 0.2),
        wet=rng.uniform(0.2, 1) * (rng.random() < 0.15),
        tape_mm=rng.uniform(35, 110) if relief == "tape" else None,
        dimples_mm=rng.uniform(14, 45) if relief == "dimples" else None,
        lettering=rng.random() < 0.1,
    )


def sound_pattern(rng: Generator, look: Look, shape: Shape, mm: float, swatches: Swatches | None = None) -> Rgb:
    """Return the colours of one period of the sheath, with texels of `mm`."""
    colour = np.array(look.colour, np.float32)
    shade = _grain(rng, look, shape, mm, swatches)
    _add_relief(rng, look, shade, mm)
    if look.wet:
        shade -= rng.uniform(0.12, 0.3) * colour.max() * _patches(rng, shape, mm, look.wet, log_uniform(rng, 2, 12))
    tint = colour / colour.max() if rng.random() < 0.5 or look.wet else np.ones(3)
    haze = _chalk(rng, look, shape, mm) if look.chalking else np.zeros_like(shade)
    channels = zip(tint.tolist(), colour.tolist(), strict=True)
    picture = cv2.merge([cv2.addWeighted(shade, gain, haze, 1, level, dtype=cv2.CV_8U) for gain, level in channels])
    area_dm2 = shade.size * mm**2 / 1e4
    for make, count in ((smudge, 2.5 * look.dirt), (speck, 50 * look.dirt**3), (streak, 1.5 * look.rain)):
        for _ in range(rng.poisson(count * area_dm2)):
            paint(picture, make(rng, colour, mm).moved(*rng.integers(shape).tolist()), wrap=True)
    for place in rng.integers(shape, size=(rng.poisson(6 * look.wet * area_dm2), 2)).tolist():
        for mark in droplet(rng, colour, mm):
            paint(picture, mark.moved(*place), wrap=True)
    return picture


def _grain(rng: Generator, look: Look, shape: Shape, mm: float, swatches: Swatches | None) -> Floats:
    shade = np.zeros(shape, np.float32)
    if swatches and look.grain and rng.random() < REAL_SURFACE_SHARE:
        shade += np.float32(math.hypot(look.grain, look.mottle)) * swatches.surface(rng, shape)
    else:
        for depth, grain_mm in ((look.grain, log_uniform(rng, 0.17, 2.5)), (look.mottle, log_uniform(rng, 3, 25))):
            if depth:
                drawn_out = rng.choice([1, 1, 1, 4])  # Extrusion leaves a grain along the pipe.
                shade += depth * _seamless(rng, shape, grain_mm * drawn_out / mm, grain_mm / mm)
    if look.streaks:
        width_mm = log_uniform(rng, 0.25, 2)
        length_mm = width_mm * log_uniform(rng, 6, 120)
        along_mm, round_mm = (length_mm, width_mm) if rng.random() < 0.85 else (width_mm, length_mm)
        shade += look.streaks * _seamless(rng, shape, along_mm / mm, round_mm / mm)
    return shade


def _add_relief(rng: Generator, look: Look, shade: Floats, mm: float) -> None:
    rows, columns = shade.shape
    depth = 12 + 0.17 * max(look.colour)
    if look.rib_pitch_mm:
        profile, starts = depth * _bead(rng, log_uniform(rng, 2.5, 10) / mm), rng.choice([1, 2, 2, 4])
        turns = rows * mm / look.rib_pitch_mm
        turns = round(turns * starts) / starts or turns  # Whole steps, so that the ribs meet where they repeat.
        middle = (np.arange(rows) / rows * turns + rng.random()) * columns
        for start in range(starts):
            across = (middle + start * columns / starts).astype(int)[:, None] + np.arange(len(profile))
            shade[np.arange(rows)[:, None], across % columns] += profile
    if look.seams:
        profile = 0.6 * depth * _bead(rng, rng.uniform(1.5, 6) / mm)
        shade[:, (rng.integers(columns) + np.arange(len(profile))) % columns] += profile
        profile = 0.8 * depth * _bead(rng, rng.uniform(3, 9) / mm)
        shade[(rng.integers(rows) + np.arange(len(profile))) % rows] += profile[:, None]
    if look.lettering:
        ink = rng.uniform(30, 130) * (-1 if max(look.colour) > 130 else 1)
        line = ink * _lettering(rng, rows, rng.uniform(3, 10) / mm)
        shade[:, (rng.integers(columns) + np.arange(len(line))) % columns] += line.T[::-1]
    if look.tape_mm:
        shade += depth * _tape(rng, (rows, columns), look.tape_mm / mm, mm)
    if look.dimples_mm:
        shade += depth * _dimples(rng, (rows, columns), look.dimples_mm / mm)


def _bead(rng: Generator, width: float) -> Floats:
    """Return the brightness across a raised bead: lit on one side and shaded on the other, or a plain band."""
    across = np.linspace(-1, 1, max(3, round(width)), dtype=np.float32)
    sided, band = np.sin(math.pi * across), (1 - across**2) ** rng.uniform(0.1, 1)
    lean = rng.uniform(0, math.tau)
    profile = rng.uniform(0.4, 1.3) * (math.cos(lean) * sided + 0.75 * math.sin(lean) * band)
    return np.tile(profile[::2], 2) if width > 12 and rng.random() < DOUBLE_BEAD_SHARE else profile


def _lettering(rng: Generator, length: int, height: float) -> Floats:
    """Return the ink of a line of capitals and digits, from 0 to 1, as it is read."""
    line, font = np.zeros((round(1.5 * height), length), np.uint8), int(rng.choice(FONTS))
    text = "".join(rng.choice(list(string.ascii_uppercase + 2 * string.digits + 8 * " "), round(2 * length / height)))
    scale = cv2.getFontScaleFromHeight(font, round(height))
    cv2.putText(line, text, (0, round(1.2 * height)), font, scale, 255, int(rng.integers(1, 5)), cv2.LINE_AA)
    return line / np.float32(255)


def _tape(rng: Generator, shape: Shape, lead: float, mm: float) -> Floats:
    """Return the shading of a wound tape: each turn has a thin edge, and another tone where it laps the last."""
    rows, columns = shape
    turn = np.zeros(round(lead), np.float32)
    turn[: round(lead * rng.uniform(0.15, 0.5))] = rng.normal(0, 0.15)
    edge = 0.8 * _bead(rng, rng.uniform(0.6, 2) / mm)
    turn[: len(edge)] += edge
    turns = max(round(rows / lead), 1)
    to_turn = [[rng.choice([-1, 1]) / columns, turns / rows, rng.random()], [0, 0, 0]]
    return _repeated(turn[None], np.array(to_turn) * len(turn), shape)


def _dimples(rng: Generator, shape: Shape, spacing: float) -> Floats:
    """Return the shading of staggered rows of round or oval dents."""
    rows, columns = shape
    side = round(spacing)
    y, x = np.ogrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    size = rng.uniform(0.2, 0.5)
    x, y = x / size, y / size / rng.uniform(0.7, 1.8)
    inside = (rng.uniform(2, 8) * (1 - np.hypot(x, y))).clip(0, 1)
    light = rng.uniform(0, math.tau)
    dent = inside * (rng.uniform(0.1, 0.9) * (x * math.cos(light) + y * math.sin(light)) - rng.uniform(0, 0.6))
    cell = np.vstack([dent, np.roll(dent, rng.choice([0, side // 2]), axis=1)]).astype(np.float32)
    round_count, along_count = round(columns / side), max(round(rows / len(cell)), 1)
    to_cell = [[round_count * side / columns, 0, rng.uniform(0, side)], [0, along_count * len(cell) / rows, 0]]
    return _repeated(cell, np.array(to_cell), shape)


def _repeated(cell: Floats, to_cell: Floats, shape: Shape) -> Floats:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(cell, to_cell, shape[::-1], flags=flags, borderMode=cv2.BORDER_WRAP)


def _chalk(rng: Generator, look: Look, shape: Shape, mm: float) -> Floats:
    powder = 1 + rng.uniform(0.05, 0.3) * _seamless(rng, shape, log_uniform(rng, 0.4, 5) / mm, 0.6 / mm)
    depth = look.chalking * (8 + 0.16 * (255 - max(look.colour)))
    return np.float32(depth) * powder * _patches(rng, shape, mm, rng.uniform(0.5, 2), log_uniform(rng, 0.4, 2))


def _patches(rng: Generator, shape: Shape, mm: float, amount: float, sharpness: float) -> Floats:
    """Return a cover from 0 to 1, in ragged patches that are drawn out along the cable."""
    width = log_uniform(rng, 12, 45) / mm
    level = _seamless(rng, shape, width * rng.uniform(1, 4), width)
    level += 0.2 * _seamless(rng, shape, width / 3, width / 5)
    return ((level + (amount - 1.5)) * sharpness).clip(0, 1)


def _seamless(rng: Generator, shape: Shape, grain_y: float, grain_x: float) -> Floats:
    rows, columns = shape
    lap_y, lap_x = min(rows, math.ceil(grain_y)), min(columns, math.ceil(grain_x))
    noise = field(rng, (rows + lap_y, columns + lap_x), max(grain_x, 1), max(grain_y, 1))
    noise[:lap_y] += (noise[rows:] - noise[:lap_y]) * np.linspace(1, 0, lap_y, dtype=np.float32)[:, None]
    noise[:, :lap_x] += (noise[:, columns:] - noise[:, :lap_x]) * np.linspace(1, 0, lap_x, dtype=np.float32)
    return noise[:rows, :columns]
