"""Cut training crops: where, how large and which way up."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bridgeseg.records import IGNORE, Rgb
from bridgeseg.render.noise import log_uniform
from bridgeseg.training.config import Augment, Config
from bridgeseg.training.lighting import relight
from bridgeseg.training.photos import CENTRELINE, DEFECT, PhotoPool, TrainingPhoto

Targets = NDArray[np.uint8]  # (channels, H, W): 0 sound, 1 defect, 2 its centreline, IGNORE.

TARGET_OF_GRADE = np.digitize(np.arange(256), [DEFECT // 2 + 1, (DEFECT + CENTRELINE) // 2 - 20]).astype(np.uint8)


def placement(rng: Generator, photo: TrainingPhoto, side: int, augment: Augment) -> NDArray[np.float64]:
    """Return the 2x3 map from a crop's pixels to the photo's."""
    angle = np.radians(
        rng.uniform(-1, 1) * augment.rotation_deg * rng.integers(2) + 90 * rng.integers(4) * augment.turns
    )
    stretch = rng.uniform(1 - augment.aspect, 1 + augment.aspect, 2) * (rng.choice([-1, 1]), 1)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn / (stretch * log_uniform(rng, *augment.zoom))
    size, reach = np.array(photo.rgb.shape[1::-1]), np.abs(linear).max(1) * side / 2
    # Centres stay where the crop lies inside the photo, or the photo inside the crop.
    low, high = np.minimum(reach, size - reach), np.maximum(reach, size - reach)
    centre = rng.uniform(low - reach / 4, high + reach / 4)
    if photo.anchors and rng.random() < augment.on_defect:
        points = photo.anchors[rng.integers(len(photo.anchors))]
        centre = points[rng.integers(len(points))] + rng.uniform(-0.75, 0.75, 2) * reach
    return np.column_stack([linear, np.clip(centre, low, high) - 0.5 - linear @ np.full(2, (side - 1) / 2)])


def cut(
    rng: Generator, photo: TrainingPhoto, channels: Sequence[str], side: int, augment: Augment
) -> tuple[Rgb, Targets]:
    """Return one crop with its targets, in the photo's own light."""
    matrix = placement(rng, photo, side, augment)
    border = cv2.BORDER_REFLECT if augment.fill is None else cv2.BORDER_CONSTANT

    def warp(picture: NDArray[np.uint8], beyond: int = 0) -> NDArray[np.uint8]:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(picture, matrix, (side, side), flags=flags, borderMode=border, borderValue=(beyond,) * 3)

    targets = np.full((len(channels), side, side), IGNORE, np.uint8)
    for target, label in zip(targets, channels, strict=True):
        if label in photo.truth:
            truth = photo.truth[label]
            target[:] = 0 if truth is None else cv2.LUT(warp(truth), TARGET_OF_GRADE)
        if label in photo.ignored:
            target[(warp(photo.ignored[label]) > 127) & (target == 0)] = IGNORE
    return warp(photo.rgb, augment.fill or 0), targets


@dataclass(frozen=True)
class Batches:
    """Step number to batch, (N, H, W, 3) and (N, channels, H, W): the same on every call, so a run can resume."""

    pool: PhotoPool
    config: Config
    rank: int = 0

    def __getitem__(self, step: int) -> tuple[NDArray[np.uint8], Targets]:
        config, crops, targets = self.config, [], []
        rng = np.random.default_rng([config.seed, self.rank, step])
        for _ in range(config.batch):
            photo = self.pool.draw(rng, step * config.batch * config.crop_px**2)
            rgb, target = cut(rng, photo, self.pool.channels, config.crop_px, config.augment)
            crops.append(relight(rng, rgb, config.augment))
            targets.append(target)
        return np.stack(crops), np.stack(targets)
