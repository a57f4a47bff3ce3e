"""Show a crop as another day and another camera would: colour, shade, blur, noise and compression."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bridgeseg.records import Rgb
from bridgeseg.render.noise import field, log_uniform
from bridgeseg.training.config import Augment

LUMA = np.array([0.299, 0.587, 0.114])


def recolour(rng: Generator, rgb: Rgb, augment: Augment) -> Rgb:
    """Apply hue, saturation, value, contrast and white balance as one matrix, which is one pass over the pixels."""
    hue, saturation, value = rng.uniform(-1, 1, 3) * augment.hsv
    about_grey = cv2.Rodrigues(np.full(3, 2 * np.pi * hue / np.sqrt(3)))[0]
    matrix = (LUMA + (np.eye(3) - LUMA) * (1 + saturation)) @ about_grey
    mean = np.array(cv2.mean(rgb[::8, ::8])[:3])
    contrast = np.exp(rng.uniform(-0.55, 0.35) * augment.lighting)
    gain = (1 + value) * np.exp((rng.uniform(-0.45, 0.25) + rng.normal(0, 0.05, 3)) * augment.lighting)
    affine = np.column_stack([matrix * contrast, matrix @ mean * (1 - contrast)]) * gain[:, None]
    return cv2.transform(rgb, affine)


def shade(rng: Generator, rgb: Rgb) -> Rgb:
    """Cast a shadow with a soft or a hard edge."""
    level = field(rng, (48, 48), rng.uniform(12, 60)) * log_uniform(rng, 0.5, 12)
    light = (255 * (1 - rng.uniform(0.15, 0.6) * np.clip(level, 0, 1))).astype(np.uint8)
    return cv2.multiply(rgb, cv2.cvtColor(cv2.resize(light, rgb.shape[1::-1]), cv2.COLOR_GRAY2RGB), scale=1 / 255)


@cache
def grain(side: int) -> NDArray[np.uint8]:
    """Return sensor noise around 128, with a spread of about 32 and twice the crop's size, to cut pieces from."""
    rng, shape = np.random.default_rng(0), (2 * side, 2 * side)
    noise = field(rng, shape, 1.3)[..., None] + 0.5 * np.dstack([field(rng, shape, 3) for _ in range(3)])
    return np.clip(128 + 32 * noise, 0, 255).astype(np.uint8)


def relight(rng: Generator, rgb: Rgb, augment: Augment) -> Rgb:
    rgb, side = recolour(rng, rgb, augment), len(rgb)
    if rng.random() < augment.shadow:
        rgb = shade(rng, rgb)
    if rng.random() < augment.blur:
        sigma_x, sigma_y = rng.uniform(0.25, 1, 2) * augment.blur_px
        rgb = cv2.GaussianBlur(rgb, (0, 0), sigma_x, sigmaY=sigma_y)
    if rng.random() < augment.noise:
        (top, left), share = rng.integers(side, size=2), log_uniform(rng, 1, 8) / 32
        rgb = cv2.addWeighted(rgb, 1, grain(side)[top : top + side, left : left + side], share, -128 * share)
    if rng.random() < augment.jpeg:
        data = cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 90))])[1]
        rgb = cv2.imdecode(data, cv2.IMREAD_COLOR)
    return rgb
