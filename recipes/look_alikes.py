"""Pictures of sound concrete that looks damaged: paint that is no efflorescence, roughness that is no spall."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from crack_scenes import SIDE, piece
from numpy.random import Generator
from PIL import Image
from writing import Labels

from bridgeseg.datasets import Dataset, Sample, load_sample
from bridgeseg.render.distractors import DISTRACTORS, INKS, coat, curve, drips, rough_seam, strokes
from bridgeseg.render.noise import Field, blur, clouds, field, log_uniform

LETTERS = list("ABCEFHKMNORSTWXZaegkmrsy0123478")


def tag(rng: Generator, shape: tuple[int, ...], centre: np.ndarray) -> Field:
    """Return the cover of one sprayed word, squiggle or rolled-on patch, seen at a slant."""
    canvas, kind = np.zeros((240, 480), np.float32), rng.choice(3, p=(0.55, 0.3, 0.15))
    if kind == 0:
        word, ink = "".join(rng.choice(LETTERS, rng.integers(1, 6))), np.zeros(canvas.shape, np.uint8)
        cv2.putText(ink, word, (40, 170), int(rng.choice([0, 2, 6, 7])), 4, 255, 2, cv2.LINE_AA)
        canvas[:] = cv2.dilate(ink, np.ones((rng.integers(1, 12),) * 2, np.uint8)) / 255
    elif kind == 1:
        lines = [curve(rng, canvas.shape, rng.integers(80, 500), 0.03) for _ in range(rng.integers(1, 5))]
        canvas = strokes(canvas.shape, lines, rng.uniform(4, 18))
    else:
        canvas[50:190, 60 : rng.integers(160, 420)] = 1
    rows, columns = np.indices(canvas.shape, np.float32)
    canvas = cv2.remap(canvas, *(axis + 6 * field(rng, canvas.shape, 60) for axis in (columns, rows)), cv2.INTER_LINEAR)
    canvas = blur(canvas, log_uniform(rng, 0.8, 4))
    if rng.random() < 0.4:  # Weathered.
        canvas *= np.clip(2 * clouds(rng, canvas.shape, 50) + rng.uniform(0, 2), 0, 1)
    linear = (np.eye(2) + rng.normal(0, 0.2, (2, 2))) * log_uniform(rng, 0.12, 0.6) * max(shape) / 480
    return cv2.warpAffine(canvas, np.column_stack([linear, centre - linear @ (200, 120)]), shape[1::-1])


def spray(rng: Generator, picture: Field, surface: np.ndarray) -> None:
    """Paint a few tags, mostly white, within the mask `surface`. They take the light of the wall under them."""
    spots, light = np.argwhere(surface)[:, ::-1], blur(picture.mean(2), 12)[..., None]
    for _ in range(rng.integers(1, 5)):
        cover = tag(rng, picture.shape, spots[rng.integers(len(spots))]) * surface * rng.uniform(0.45, 1)
        ink = np.array((240, 240, 238) if rng.random() < 0.75 else INKS[rng.integers(len(INKS))]) + rng.normal(0, 4, 3)
        coat(picture, cover, ink * np.clip(light / rng.uniform(110, 170), 0.25, 1.05))


def marked_wall(rng: Generator, picture: Field) -> Labels:
    """Graffiti, paint, joints and shadows on plain concrete."""
    for draw, probability in (DISTRACTORS | {rough_seam: 0.25}).items():
        if draw is not drips and rng.random() < 1.5 * probability:  # Drips are too like rust and lime.
            draw(rng, picture)
    if rng.random() < 0.5:
        spray(rng, picture, np.ones((SIDE, SIDE), bool))
    return np.zeros((SIDE, SIDE), np.uint8)


def rough_wall(rng: Generator, picture: Field, backgrounds: list[Sample]) -> Labels:
    """A straight-edged band of coarse texture, such as asphalt or a rough finish. A spall's edge is ragged."""
    rough = real_piece(rng, backgrounds, 1, 4)
    grain = clouds(rng, rough.shape, log_uniform(rng, 4, 24), 0.6)
    stones = np.tanh(2 * grain) + rng.uniform(0, 1.5) * (np.roll(grain, 2, 0) - grain)
    rough *= rng.uniform(0.5, 1.15) * (1 + rng.uniform(0.05, 0.3) * stones[..., None])
    heading = rng.choice([0, np.pi / 2]) + rng.normal(0, 0.15)
    band = strokes(rough.shape, [curve(rng, rough.shape, 4 * SIDE, 2e-4, heading)], log_uniform(rng, 30, 600))
    coat(picture, blur(band, log_uniform(rng, 0.6, 5)), rough)
    return np.zeros((SIDE, SIDE), np.uint8)


def real_piece(rng: Generator, backgrounds: list[Sample], *zooms: float) -> Field:
    return piece(rng, load_sample(backgrounds[rng.integers(len(backgrounds))])[0], [], rng.uniform(*zooms))[0]


def tagged_bridges(bridges: Dataset, classes: tuple[str, ...], out: Path) -> Dataset:
    """Copy the training photos that show much sound concrete, with graffiti on it. Their labels still hold."""
    out.mkdir(parents=True, exist_ok=True)
    samples = []
    for seed, sample in enumerate(bridges.split("train")):
        rgb, labels = load_sample(sample)
        surface = np.all([labels["concrete"] == 1, *(labels[name] == 0 for name in classes if name in labels)], 0)
        if surface.mean() > 0.15 and "efflorescence" in labels:
            spray(np.random.default_rng(seed), picture := rgb.astype(np.float32), surface)
            Image.fromarray(picture.clip(0, 255).astype(np.uint8)).save(path := out / f"{seed}.jpg", quality=88)
            samples.append(replace(sample, photo=path))
    return replace(bridges, samples=tuple(samples))
