"""Cut out the places where a network is wrong on its own training frames, so that it can study them."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from tight_labels import disc
from writing import write_dataset

from bridgeseg.datasets import Dataset, Sample, load_sample
from bridgeseg.geometry import regions_of
from bridgeseg.segment import Segmenter

SIDE = 384
LEAST_WRONG_PX = 150  # In one patch, at least 3 px from anything right.


def write_mistakes(model: Segmenter, samples: Iterable[Sample], out: Path) -> None:
    """Write a window round each frame's largest false or missed patch, whatever its class."""
    for number, sample in enumerate(samples):
        rgb, labels = load_sample(sample)
        values = sum((labels[name] == 1) * np.uint8(value) for value, name in enumerate(model.classes, 1))
        found, true = np.sum(list(model.predict(rgb).values()), 0) > 100, values > 0
        near_found, near_true = (cv2.dilate(mask.view(np.uint8), disc(7)) > 0 for mask in (found, true))
        patches = regions_of("", (found & ~near_true) | (true & ~near_found))
        worst = max(patches, key=lambda patch: np.count_nonzero(patch.mask), default=None)
        if worst and np.count_nonzero(worst.mask) >= LEAST_WRONG_PX:
            centre = np.median(np.argwhere(worst.mask), 0) + np.array([worst.y, worst.x])
            top, left = np.clip(centre - SIDE / 2, 0, np.array(true.shape) - SIDE).astype(int)
            window = np.s_[top : top + SIDE, left : left + SIDE]
            Image.fromarray(rgb[window]).save(out / "images" / f"{number}.png", compress_level=1)
            Image.fromarray(values[window]).save(out / "masks" / f"{number}.png", compress_level=1)


def mistakes(model: Segmenter, dataset: Dataset, out: Path) -> Dataset:
    return write_dataset(out, model.classes, lambda: write_mistakes(model, dataset.split("train"), out))
