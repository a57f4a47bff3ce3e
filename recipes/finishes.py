"""What is done to a wall and to its photo that hides a hairline or looks like one."""

from itertools import product

import cv2
import numpy as np
from numpy.random import Generator

from bridgeseg.records import Rgb
from bridgeseg.render.cracks import Crack, coverage
from bridgeseg.render.distractors import INKS, coat, curve, strokes
from bridgeseg.render.noise import Field, blur, clouds, field, log_uniform, wave


def stipple(rng: Generator, picture: Field) -> None:
    """A rolled or sprayed coat: it flattens the wall's own grain, and is dotted with soft, dirty pits."""
    shape, size_px = picture.shape, log_uniform(rng, 2, 9)
    coat(picture, np.full(shape[:2], rng.uniform(0.3, 0.9), np.float32), picture.mean((0, 1)) + rng.normal(0, 12, 3))
    pits = np.clip(clouds(rng, shape, size_px * 2, 0.6) + 0.25 * field(rng, shape, 90) - rng.uniform(0.6, 1.8), 0, 1.2)
    relief = blur(field(rng, shape, size_px), 0.8)
    shading = rng.uniform(0, 0.06) * (relief - np.roll(relief, 1, rng.integers(2)))
    picture *= (1 + shading - rng.uniform(0.08, 0.3) * blur(pits, 0.8))[..., None]


def flakes(rng: Generator, picture: Field) -> None:
    """Paint that has flaked off in islands, some of whose edges throw a thin shadow."""
    shape = picture.shape
    level = clouds(rng, shape, log_uniform(rng, 12, 90), rng.uniform(0.5, 0.8)) + field(rng, shape, 250)
    bare = np.clip((level - rng.uniform(0.3, 1.5)) * 12, 0, 1)
    shadow = np.maximum(bare - np.roll(bare, tuple(rng.integers(-2, 3, 2)), (0, 1)), 0)
    tone = (rng.uniform(-0.3, 0.45) + rng.normal(0, 0.04, 3)).astype(np.float32)
    picture *= (1 + bare[..., None] * tone) * (1 - rng.uniform(0, 0.45) * shadow[..., None])


def spray(rng: Generator, picture: Field) -> None:
    """Sprayed strokes, which darken and tint the wall but leave its cracks to be seen."""
    shape, width_px = picture.shape, log_uniform(rng, 8, 60)
    lines = [curve(rng, shape, rng.integers(100, 600), 0.004) for _ in range(rng.integers(1, 5))]
    cover = blur(strokes(shape, lines, width_px), width_px * rng.uniform(0.1, 0.35))
    cover *= np.clip(1 + rng.uniform(0, 0.3) * field(rng, shape, 2.5), 0, 1) * rng.uniform(0.5, 0.95)
    ink = np.clip(np.array(INKS[rng.integers(len(INKS))]) / picture.mean((0, 1)).clip(30), 0.3, 1.4)
    picture *= 1 + cover[..., None] * (ink.astype(np.float32) - 1)


def board_seams(rng: Generator, picture: Field) -> None:
    """The seams between boards, ragged enough to pass for cracks from close by: only they keep to straight lines."""
    shape, length_px = picture.shape, int(2 * np.hypot(*picture.shape[:2]))
    heading = rng.choice([0, np.pi / 2]) + rng.normal(0, 0.08)
    across = np.array([-np.sin(heading), np.cos(heading)])
    first, board_px = curve(rng, shape, length_px, 0, heading), log_uniform(rng, 90, 500)
    width_px, stray_px, grain_px = log_uniform(rng, 1, 5), log_uniform(rng, 0.5, 2.5), log_uniform(rng, 4, 16)
    lips_px = (0, log_uniform(rng, 5, 22)) if rng.random() < 0.35 else (0,)  # A fin has two.
    seams = []
    for board, lip_px in product(range(rng.choice([1, 2, 5])), lips_px):
        straying = stray_px * (wave(rng, length_px, grain_px) + wave(rng, length_px, 5 * grain_px))
        points = first + ((-1) ** board * ((board + 1) // 2) * board_px + lip_px + straying)[:, None] * across
        seams.append(Crack(points, width_px * np.exp(0.3 * wave(rng, length_px, 2 * grain_px))))
    fading = np.clip(0.7 + rng.uniform(0.1, 0.4) * field(rng, shape, rng.uniform(80, 400)), 0.15, 1.2)
    depth = log_uniform(rng, 0.15, 0.6) * fading * np.clip(1 + 0.3 * clouds(rng, shape, 12), 0, 1.3)
    picture *= 1 - (blur(coverage(seams, shape)[0], rng.uniform(0.3, 1.2)) * depth)[..., None]


def denoised(rng: Generator, rgb: Rgb) -> Rgb:
    """Smooth faint detail away and sharpen the rest, as small cameras do."""
    smooth = cv2.bilateralFilter(rgb, 5, rng.uniform(8, 30), 2)
    amount = rng.uniform(0, 1)
    return cv2.addWeighted(smooth, 1 + amount, cv2.GaussianBlur(smooth, (0, 0), 1.3), -amount, 0)
