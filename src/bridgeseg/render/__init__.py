"""Rendered concrete with cracks of known geometry, for tests, training and the sample photos."""

from dataclasses import dataclass

import numpy as np

from bridgeseg.records import Mask, Rgb
from bridgeseg.render.cracks import Crack, draw_cracks, random_cracks
from bridgeseg.render.distractors import formwork, pores
from bridgeseg.render.noise import log_uniform
from bridgeseg.render.surface import concrete, photograph

__all__ = ["Crack", "Scene", "render_concrete"]


@dataclass(frozen=True, eq=False)
class Scene:
    rgb: Rgb
    mask: Mask
    cracks: tuple[Crack, ...]  # Every branch; a path may run on beyond the picture.


def render_concrete(
    seed: int, width: int, height: int, cracks: int = 1, width_px: tuple[float, float] = (2.0, 6.0), seams: bool = False
) -> Scene:
    """Render a wall with this many branching cracks and, with `seams`, formwork lines. A seed fixes the picture."""
    rng = np.random.default_rng(seed)
    picture, mask, branches = concrete(rng, width, height), np.zeros((height, width), bool), list[Crack]()
    pores(rng, picture)
    if seams:
        formwork(rng, picture)
    for _ in range(cracks):
        new = random_cracks(rng, mask.shape, log_uniform(rng, *width_px))
        mask |= draw_cracks(rng, picture, new, depth=rng.uniform(0.7, 0.9))
        branches += new
    return Scene(photograph(rng, picture, blur_px=0.7, noise=1.5), mask, tuple(branches))
