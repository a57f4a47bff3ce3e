"""Bare concrete, and the camera that photographs it."""

import cv2
import numpy as np
from numpy.random import Generator

from bridgeseg.records import Rgb
from bridgeseg.render.noise import Field, blur, clouds, field, log_uniform


def concrete(rng: Generator, width: int, height: int) -> Field:
    """Return (H, W, 3) of blotchy, grainy concrete under slanting light."""
    shape = (height, width)
    tone = 1 + rng.uniform(0.02, 0.09) * clouds(rng, shape, rng.uniform(60, 300), rng.uniform(0.5, 0.8))
    tone += rng.uniform(0.005, 0.04) * field(rng, shape, log_uniform(rng, 1, 3))
    tone += rng.uniform(0, 0.03) * field(rng, shape, log_uniform(rng, 3, 25), rng.uniform(80, 400))
    relief = clouds(rng, shape, log_uniform(rng, 4, 24), 0.5)
    tone += log_uniform(rng, 0.005, 0.08) * (relief - np.roll(relief, (1, 1), (0, 1)))
    colour = rng.uniform(110, 200) * (1 + rng.uniform(-0.03, 0.1) * np.array([1, 0.2, -1.2]))
    stain = field(rng, shape, 150)[..., None] * rng.normal(0, 0.8, 3).astype(np.float32)
    return tone[..., None] * colour.astype(np.float32) + stain


def photograph(rng: Generator, picture: Field, blur_px: float, noise: float, sharpen: float = 0.0) -> Rgb:
    """Blur by a Gaussian, add noise of this spread in grey levels, and sharpen as cameras do."""
    picture = blur(picture, blur_px) + noise * field(rng, picture.shape, rng.uniform(1, 1.8))[..., None]
    picture += noise * 0.5 * cv2.merge([field(rng, picture.shape, 4) for _ in range(3)])
    if sharpen:
        picture += sharpen * (picture - blur(picture, 1.2))
    return np.clip(picture + 0.5, 0, 255).astype(np.uint8)
