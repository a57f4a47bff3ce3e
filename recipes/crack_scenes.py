"""Training scenes: exact cracks and their look-alikes, rendered onto real training photos and rendered concrete."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from drawn_cracks import add_crack, least_depth
from finishes import denoised, flakes, spray, stipple
from handwriting import handwriting
from numpy.random import Generator

from bridgeseg.datasets import Sample, load_labels, load_sample
from bridgeseg.datasets.samples import fit
from bridgeseg.records import IGNORE
from bridgeseg.render.distractors import add_distractors, rough_seam
from bridgeseg.render.noise import Field, blur, field, log_uniform
from bridgeseg.render.surface import concrete, photograph
from bridgeseg.segment.scaling import resized

SIDE = 448
FINISHES = {stipple: 0.2, flakes: 0.1, rough_seam: 0.1, handwriting: 0.2}  # Each with its probability in a scene.
SPRAYED_SHARE, DENOISED_SHARE = 0.12, 0.3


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


def scene(seed: int, photos: Backgrounds) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    picture, labels, surface = background(rng, photos)
    blur_px, noise = log_uniform(rng, 0.35, 1.7), log_uniform(rng, 0.5, 6)
    before = picture.copy()
    for finish, probability in FINISHES.items():
        # A coat would hide the photo's own cracks.
        if rng.random() < probability and not (finish is stipple and labels.any()):
            finish(rng, picture)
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
    if rng.random() < SPRAYED_SHARE:
        spray(rng, picture)
    if rng.random() < 0.15:
        # Part of another scene in front, so that a photo's general look says nothing about whether it has cracks.
        front, its_labels, _ = bridge_piece(rng, photos)
        hidden = field(rng, picture.shape, 500) > 0.4
        picture[hidden], labels[hidden] = front[hidden], its_labels[hidden]
    rgb = photograph(rng, picture, blur_px, noise, rng.choice([0, rng.uniform(0.3, 1.5)]))
    return denoised(rng, rgb) if rng.random() < DENOISED_SHARE else rgb, labels
