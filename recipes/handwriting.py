"""Figures as inspectors write them beside a crack, in crayon, pencil or felt pen."""

import numpy as np
from numpy.random import Generator
from scipy.interpolate import make_interp_spline

from bridgeseg.render.distractors import INKS, anywhere, coat, strokes
from bridgeseg.render.noise import Field, Path, blur, field, log_uniform

# Each sign's strokes, as the points "xy" that they pass on a grid of ten by ten, y downwards.
SIGNS = {
    "0": ["50 12 06 39 77 72 40"],
    "1": ["13 50", "50 49"],
    "2": ["12 40 72 46 09", "09 48 89"],
    "3": ["11 50 62 34", "34 76 59 08"],
    "4": ["40 06", "06 86", "63 59"],
    "5": ["80 20", "20 14", "14 54 77 39 08"],
    "6": ["60 23 17 49 77 45 16"],
    "7": ["00 80", "80 55 39", "25 75"],
    "8": ["61 30 12 55 68 29 17 54 61"],
    "9": ["71 30 02 34 71", "71 66 29"],
    "m": ["04 09", "06 24 46 49", "46 64 86 89"],
    "x": ["03 89", "83 09"],
    "-": ["15 75"],
    "/": ["70 19"],
}
SHAKE = 0.04  # Of a sign's height.


def stroke_of(rng: Generator, points: str) -> Path:
    """Return a smooth curve through the points, for a sign of height 1."""
    knots = np.array([[int(figure) for figure in point] for point in points.split()]) * (0.075, 0.11)
    knots += rng.normal(0, SHAKE, knots.shape)
    return make_interp_spline(np.linspace(0, 1, len(knots)), knots, min(len(knots) - 1, 3))(np.linspace(0, 1, 60))


def handwriting(rng: Generator, picture: Field) -> None:
    shape, height_px = picture.shape, log_uniform(rng, 30, 260)
    signs = rng.choice(list(SIGNS), rng.integers(2, 8))
    turn = rng.choice([0, rng.uniform(0, 2 * np.pi)]) + rng.normal(0, 0.15)
    to_picture = height_px * np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    centre, pitch = anywhere(rng, shape), rng.uniform(0.7, 1.1)
    lines = [
        (stroke_of(rng, points) + np.array([pitch * (place - len(signs) / 2), -0.5])) @ to_picture + centre
        for place, sign in enumerate(signs)
        for points in SIGNS[sign]
    ]
    width_px = max(1, height_px * log_uniform(rng, 0.012, 0.09))
    cover = blur(strokes(shape, lines, width_px), 0.3 + width_px * rng.uniform(0, 0.2))
    skipping = rng.uniform(0, 0.6) * field(rng, shape, rng.uniform(1.5, 5)) + 0.25 * field(rng, shape, 50)
    ink = INKS[rng.choice([0, 1, 1, 2, 3])] + rng.normal(0, 12, 3)
    coat(picture, cover * np.clip(0.8 + skipping, 0, 1) * log_uniform(rng, 0.2, 0.9), ink)
