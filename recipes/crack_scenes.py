"""Training scenes: exact cracks and their look-alikes, rendered onto real training photos and rendered concrete."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from bridgeseg.datasets import Sample, load_labels, load_sample
from bridgeseg.datasets.samples import fit
from bridgeseg.records import IGNORE
from bridgeseg.render.cracks import Crack, draw_cracks, random_cracks
from bridgeseg.render.distractors import add_distractors, strokes
from bridgeseg.render.noise import Field, blur, clouds, field, log_uniform
from bridgeseg.render.surface import concrete, photograph
from bridgeseg.segment.scaling import resized

SIDE = 448


@dataclass(frozen=True)
class Backgrounds:
    """Real photos whose cracks are labelled."""

    cracked: list[Sample]
    plain: list[Sample]
    bridges: list[Sample]  # Whole scenes; `concrete` says where in each a crack may be drawn.
    concrete: dict[Path, Sample]
    donors: list[Sample]  # Tightly labelled cracks, to be moved onto other walls.


def piece(rng: Generator, rgb: np.ndarray, planes: list[np.ndarray], zoom: float) -> list[np.ndarray]:
    """Cut the same turned square from a photo and its label planes."""
    centre = rng.uniform(0.25, 0.75, 2) * rgb.shape[1::-1]
    matrix = cv2.getRotationMatrix2D(tuple(centre), rng.choice([0, 90, 180, rng.uniform(0, 360)]), zoom)
    matrix[:, 2] += SIDE / 2 - centre

    def warp(picture: np.ndarray, flags: int) -> np.ndarray:
        return cv2.warpAffine(picture, matrix, (SIDE, SIDE), flags=flags, borderMode=cv2.BORDER_REFLECT)

    return [warp(rgb, cv2.INTER_CUBIC).astype(np.float32), *(warp(plane, cv2.INTER_NEAREST) for plane in planes)]


def bridge_piece(rng: Generator, photos: Backgrounds) -> list[np.ndarray]:
    sample = photos.bridges[rng.integers(len(photos.bridges))]
    rgb, labels = load_sample(sample)
    surface = load_labels(photos.concrete[sample.photo.resolve()])["concrete"]
    return piece(rng, rgb, [labels["crack"], surface], log_uniform(rng, 1, 3.5))


def background(rng: Generator, photos: Backgrounds) -> list[np.ndarray]:
    """Return a picture, its crack labels, and where a crack may be added."""
    kind, everywhere = rng.choice(4, p=(0.15, 0.35, 0.33, 0.17)), np.ones((SIDE, SIDE), np.uint8)
    if kind == 0:
        return [concrete(rng, SIDE, SIDE), everywhere * 0, everywhere]
    if kind == 3:
        return bridge_piece(rng, photos)
    choices = photos.cracked if kind == 1 else photos.plain
    rgb, labels = load_sample(choices[rng.integers(len(choices))])
    zoom = log_uniform(rng, 1, 2.2) if rng.random() < 0.88 else log_uniform(rng, 2.2, 6)
    if len(rgb) > 2 * SIDE:  # A scanned texture, whose grain is finer than most photos show.
        rgb, zoom = resized(rgb, (rgb.shape[1] // 2, len(rgb) // 2)), zoom if rng.random() < 0.7 else 2 * zoom
        labels = {"crack": fit(labels["crack"], rgb.shape[1::-1])}
    return [*piece(rng, rgb, [labels["crack"]], zoom), everywhere]


def least_depth(rng: Generator, picture: Field, blur_px: float, noise: float) -> float:
    """Return a crack's contrast, from barely visible to obvious against this picture's own texture."""
    grey = blur(picture.mean(2), max(blur_px, 0.8))
    texture = 1.5 * float(np.median(np.abs(grey - blur(grey, 5))[::4, ::4])) + 0.45 * noise + 0.5
    return log_uniform(rng, 1.8, 12) * texture / max(float(grey.mean()), 30)


def stain_banks(
    rng: Generator, picture: Field, cracks: list[Crack], tones: tuple[float, float], widest_px: float
) -> None:
    """Lay a ragged, grainy band along the cracks: dirt and damp where the tone is negative, lime where positive."""
    shape = picture.shape[:2]
    band = blur(strokes(shape, [crack.points for crack in cracks], log_uniform(rng, 6, widest_px)), 4)
    band = np.clip((band * (1 + 0.4 * clouds(rng, shape, 24, 0.7)) - 0.35) * rng.uniform(1.5, 6), 0, 1)
    tone = rng.uniform(*tones) + rng.uniform(0.02, 0.14) * clouds(rng, shape, 8, 0.9)[..., None]
    picture *= (1 + band[..., None] * (tone + rng.uniform(0, 0.06) * np.array([1, 0.2, -1.2]))).astype(np.float32)


def transplant(rng: Generator, picture: Field, donors: list[Sample], depth: float) -> np.ndarray:
    """Darken the picture as a real crack darkens its own wall, but by about `depth`; return its mask."""
    rgb, labels = load_sample(donors[rng.integers(len(donors))])
    donor, drawn = piece(rng, rgb, [(labels["crack"] == 1).view(np.uint8)], log_uniform(rng, 0.7, 1.5))
    if not drawn.any():
        return drawn > 0
    grey, near = donor.mean(2).clip(1), cv2.dilate(drawn, np.ones((7, 7), np.uint8)).astype(np.float32)
    wall = (blur(grey * (1 - near), 7) + 1e-3 * grey) / (blur(1 - near, 7) + 1e-3)
    darkening = np.log(grey / wall) * blur(near, 1.2)
    if (its_depth := -float(np.median(darkening[drawn > 0]))) < 0.02:  # A pale crack, or none to be seen.
        return np.zeros(drawn.shape, bool)
    picture *= np.exp(darkening * np.clip(depth / its_depth, 0.25, 3))[..., None]
    return drawn > 0


def add_crack(rng: Generator, picture: Field, blur_px: float, noise: float, widest_px: float = 45) -> np.ndarray:
    """Draw a crack, now and then between stained banks or filled with something pale; return its mask."""
    width_px = log_uniform(rng, 0.6, 4.5) if rng.random() < 0.86 else log_uniform(rng, 4.5, widest_px)
    needed = least_depth(rng, picture, blur_px, noise)
    survives = min(1.0, width_px / (2.5 * np.hypot(max(blur_px, 0.8), 0.4)))  # What blur leaves of its contrast.
    if needed / survives > 0.9:
        width_px *= min(2.5, needed / survives / 0.9)
    depth = np.clip(needed / survives, min(0.1 + 0.045 * width_px, 0.65), 0.92)
    cracks, kind = random_cracks(rng, picture.shape, width_px), rng.random()
    if kind < 0.22:
        stain_banks(rng, picture, cracks, (-0.4, 0.45), widest_px)
        depth = max(depth, rng.uniform(0.3, 0.6))
    elif kind < 0.27:
        mask = draw_cracks(rng, shade := np.ones_like(picture), cracks, max(float(depth), 0.3))
        picture *= 2 - shade
        return mask
    return draw_cracks(rng, picture, cracks, float(depth))


def scene(seed: int, photos: Backgrounds) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    picture, labels, surface = background(rng, photos)
    blur_px, noise = log_uniform(rng, 0.35, 1.7), log_uniform(rng, 0.5, 6)
    before = picture.copy()
    add_distractors(rng, picture)
    labels[(labels == 1) & (np.abs(picture - before).max(2) > 40)] = IGNORE
    uncracked = picture.copy()
    for _ in range(rng.choice(4, p=(0.18, 0.5, 0.24, 0.08))):
        if rng.random() < 0.4:
            crack = transplant(rng, picture, photos.donors, least_depth(rng, picture, blur_px, noise))
        else:
            crack = add_crack(rng, picture, blur_px, noise)
        labels[crack & (surface == 1)] = 1
    picture = np.where(surface[..., None] == 1, picture, uncracked)
    if rng.random() < 0.15:
        # Part of another scene in front, so that a photo's general look says nothing about whether it has cracks.
        front, its_labels, _ = bridge_piece(rng, photos)
        hidden = field(rng, picture.shape, 500) > 0.4
        picture[hidden], labels[hidden] = front[hidden], its_labels[hidden]
    return photograph(rng, picture, blur_px, noise, rng.choice([0, rng.uniform(0.3, 1.5)])), labels
