"""Narrow loosely drawn crack labels to the dark line inside them, so that the model learns the crack's own width."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from bridgeseg.datasets import Dataset, Sample, load_sample
from bridgeseg.datasets.samples import Layer, Plane, Size
from bridgeseg.records import IGNORE
from bridgeseg.training.photos import thickness_px


def disc(diameter_px: float) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (int(diameter_px) | 1,) * 2)


@dataclass(frozen=True)
class Tightened:
    loose: Sample

    def planes(self, size: Size) -> dict[str, Plane]:
        rgb, labels = load_sample(self.loose)
        drawn = labels["crack"] == 1
        if not drawn.any():
            return labels
        width_px = min(thickness_px(drawn), 25)
        grey = cv2.GaussianBlur(rgb.mean(2, dtype=np.float32), (0, 0), 0.9)
        band = cv2.dilate(drawn.view(np.uint8), disc(5)) > 0
        darkness = (cv2.blur(cv2.dilate(grey, disc(2 * width_px + 5)), (5, 5)) - grey) * band
        share = darkness / np.maximum(cv2.dilate(darkness, disc(width_px + 6)), 1)
        plane = np.zeros(drawn.shape, np.uint8)
        plane[(share > 0.5) | (drawn & (share > 0.4))] = IGNORE
        plane[(share > 0.68) & (cv2.dilate(drawn.view(np.uint8), disc(3)) > 0)] = 1
        return {"crack": plane}


def tightened(dataset: Dataset) -> Dataset:
    """Tighten the training labels; validation keeps the published ones."""
    samples = (
        replace(sample, layers=(Layer(Tightened(sample)),)) if sample.split == "train" else sample
        for sample in dataset.samples
    )
    return replace(dataset, samples=tuple(samples))
