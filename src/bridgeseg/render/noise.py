"""Smooth random fields and curves, the raw material of everything rendered."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Field = NDArray[np.float32]  # (H, W), or (H, W, 3) for a picture in the making, in grey levels.
Path = NDArray[np.float64]  # (points, 2) as (x, y).


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def field(rng: Generator, shape: tuple[int, ...], grain_x: float, grain_y: float | None = None) -> Field:
    """Return (H, W) noise of about unit spread, with features of the given size in pixels."""
    height, width = shape[:2]
    coarse = rng.standard_normal((int(height / (grain_y or grain_x)) + 2, int(width / grain_x) + 2), np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def clouds(rng: Generator, shape: tuple[int, ...], grain: float, persistence: float = 0.55) -> Field:
    """Return noise of about unit spread with detail from `grain` down to a few pixels."""
    weights = [persistence**octave for octave in range(max(1, int(np.log2(grain))))]
    total = sum(weight * field(rng, shape, grain / 2**octave) for octave, weight in enumerate(weights))
    return np.asarray(total / float(np.linalg.norm(weights)), np.float32)


def wave(rng: Generator, count: int, grain: float) -> NDArray[np.float64]:
    """Return `count` values of about unit spread that run straight between random knots some `grain` apart."""
    knots = np.cumsum(rng.uniform(0.3, 1.7, int(count / grain / 0.3) + 3)) * grain - 2 * grain
    return np.interp(np.arange(count), knots, rng.standard_normal(len(knots)))


def walk(start: Path, headings: NDArray[np.float64]) -> Path:
    """Return the points reached by steps of one pixel along `headings`, in radians."""
    return start + np.cumsum(np.stack([np.cos(headings), np.sin(headings)], 1), 0)


def blur(picture: Field, sigma_px: float) -> Field:
    return cv2.GaussianBlur(picture, (0, 0), sigma_px)
