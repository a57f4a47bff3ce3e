"""Rendered walls with area defects, beside pipes and cracks' stained banks, which are sound."""

import zlib
from collections.abc import Callable

import cv2
import numpy as np
from crack_scenes import SIDE
from drawn_cracks import stain_banks
from look_alikes import real_piece
from numpy.random import Generator
from tight_labels import disc
from writing import Labels

from bridgeseg.datasets import Sample, load_sample
from bridgeseg.geometry import paint, regions_of
from bridgeseg.records import IGNORE, Rgb
from bridgeseg.render.cracks import draw_cracks, random_cracks
from bridgeseg.render.damage import bars, leak, lime, pipe, rust_streak, spall
from bridgeseg.render.distractors import anywhere, coat, formwork
from bridgeseg.render.noise import Field, blur, clouds, log_uniform, wave
from bridgeseg.render.surface import concrete, photograph

SHAPE = (SIDE, SIDE)
CLEAR, FAINT = 0.4, 0.15  # Between these covers a stain is not judged.
PASTED_SHARES, MOST_PASTED_ZOOM = (0.07, 0.8), 1.5  # A pasted spall's extent against the wall's.
MOST_GAIN = 1.4  # On its brightness: more would blow it out.


def banked_crack(rng: Generator, picture: Field) -> None:
    """Draw a crack in a ragged band of dirty, grainy concrete."""
    cracks = random_cracks(rng, SHAPE, log_uniform(rng, 0.8, 7))
    stain_banks(rng, picture, cracks, (-0.35, 0.1), widest_px=80)
    draw_cracks(rng, picture, cracks, rng.uniform(0.5, 0.9))


def painted_over(rng: Generator, picture: Field) -> None:
    """Roll an even, squarish coat of grey over old graffiti. It is as dark as a leak."""
    down, across = np.indices(SHAPE) - anywhere(rng, SHAPE)[:, None, None]
    strokes_px = rng.uniform(1, 14) * wave(rng, SIDE, 25)
    inside = np.minimum(rng.uniform(50, 200) - np.abs(across), rng.uniform(50, 200) + strokes_px - np.abs(down))
    cover = np.clip(inside / 3 + 0.6 * clouds(rng, SHAPE, 8, 0.8), 0, 1).astype(np.float32)
    cover *= np.clip(2 * (rng.uniform(0.8, 4) + clouds(rng, SHAPE, 80, 0.85)), 0, 1)  # It flakes.
    grey = picture.mean() * rng.uniform(0.45, 0.85) * (1 + rng.normal(0, 0.025, 3))
    coat(picture, cover * rng.uniform(0.6, 0.95), grey)


def graded(cover: Field) -> Labels:
    return np.array([0, IGNORE, 1], np.uint8)[np.digitize(cv2.blur(cover, (5, 5)), (FAINT, CLEAR))]


def stained_wall(rng: Generator, picture: Field) -> Labels:
    rust = np.zeros(SHAPE, np.float32)
    for draw, probability in (formwork, 0.3), (banked_crack, 0.55):
        if rng.random() < probability:
            draw(rng, picture)
    for _ in range(rng.choice(4, p=(0.45, 0.3, 0.15, 0.1))):
        rust = np.maximum(rust, rust_streak(rng, picture))
    if rng.random() < 0.4:
        rust *= 1 - pipe(rng, picture)
    return graded(rust)


def seeping_wall(rng: Generator, picture: Field) -> Labels:
    """Lime is class 1 and a leak class 2, on walls that are no tunnel's."""
    if rng.random() < 0.4:
        painted_over(rng, picture)
        return np.zeros(SHAPE, np.uint8)
    is_leak = rng.random() < 0.5
    labels = graded((leak if is_leak else lime)(rng, picture))
    return labels + (is_leak & (labels == 1))


def spalled_wall(rng: Generator, picture: Field) -> Labels:
    """A spall is class 1, and a bar in it class 2."""
    if rng.random() < 0.5:
        banked_crack(rng, picture)
    hollow = spall(rng, picture)
    return (hollow > 0.5).astype(np.uint8) + (rng.random() < 0.8 and bars(rng, picture, hollow) > 0.5)


def pasted_spall(rng: Generator, picture: Field, donors: list[Sample]) -> Labels:
    """Move real spalls onto this wall, in its colour. Sound patches are moved too, so that a seam says nothing."""
    labels = np.zeros(SHAPE, np.uint8)
    for is_spall in (False,) * rng.integers(2) + (True,) * rng.choice([1, 1, 2]):
        rgb, planes = load_sample(donors[rng.integers(len(donors))])
        spalls = regions_of("", planes["spalling"] == 1)
        chosen = max(spalls, key=lambda region: np.count_nonzero(region.mask) * rng.uniform(0.3, 1))
        zoom = min(MOST_PASTED_ZOOM, SIDE * log_uniform(rng, *PASTED_SHARES) / max(chosen.mask.shape))
        centre = np.add(chosen.box[:2], chosen.box[2:]) / 2
        turn = cv2.getRotationMatrix2D(tuple(centre), rng.uniform(0, 360), zoom)
        turn[:, 2] += rng.uniform(0.1, 0.9, 2) * SIDE - centre
        bar = planes.get("exposed_rebar", planes["spalling"] * 0) == 1
        inside, on_bar, seen = (
            cv2.warpAffine(mask.astype(np.float32), turn, SHAPE) > 0.5
            for mask in (paint([chosen], bar.shape), bar, planes["spalling"] == 0)
        )
        smooth = cv2.GaussianBlur(rgb, (0, 0), max(0.1, 0.4 / zoom))
        moved = cv2.warpAffine(smooth, turn, SHAPE, borderMode=cv2.BORDER_REFLECT).astype(np.float32)
        around = (cv2.dilate(inside.view(np.uint8), disc(25)) > 0) & seen
        if not around.any():
            continue
        if not is_spall:
            moved = np.roll(picture, tuple(rng.integers(SIDE, size=2)), (0, 1))[::-1]
        gain = picture[around].mean(0) / moved[around if is_spall else inside].mean(0).clip(1)
        moved *= gain / max(1, gain.mean() / MOST_GAIN)
        coat(picture, blur(cv2.dilate(inside.astype(np.float32), disc(5)), 1.5), moved)
        labels[inside] = is_spall * (1 + on_bar[inside])
    return labels


def wall_scene(seed: int, draw: Callable[[Generator, Field], Labels], backgrounds: list[Sample]) -> tuple[Rgb, Labels]:
    """Draw on a piece of a real wall or, but for the stains, now and then on rendered concrete."""
    rng = np.random.default_rng([seed, zlib.crc32(getattr(draw, "func", draw).__name__.encode())])
    plain = draw is not stained_wall and rng.random() < 0.2
    labels = draw(rng, picture := concrete(rng, SIDE, SIDE) if plain else real_piece(rng, backgrounds, 0.5, 1.4))
    return photograph(rng, picture, 0.5, 1.5), labels
