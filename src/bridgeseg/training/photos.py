"""Which photos a training step draws on, decoded at the working scale and held in bounded memory."""

from collections import OrderedDict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bridgeseg.datasets import Sample, load_sample
from bridgeseg.geometry import regions_of, skeleton_of
from bridgeseg.records import IGNORE, Rgb
from bridgeseg.segment.card import WorkingScale
from bridgeseg.segment.cores import allowed_cores
from bridgeseg.segment.scaling import resized

# A truth plane is graded, so that one bilinear warp carries both a thin defect and its centreline without gaps.
DEFECT, CENTRELINE = 128, 255
MAX_ANCHORS = 256
MAX_SKELETON_WIDTH_PX = 24  # Broader patches have no centreline worth learning, and are slow to thin.
DECODED_PER_CROPPED_PX = 0.3  # When photos come and go, this keeps decoding to a few percent of a step.


@dataclass(frozen=True, eq=False)
class TrainingPhoto:
    rgb: Rgb
    truth: dict[str, NDArray[np.uint8] | None]  # The classes labelled here; None where there is none of it.
    ignored: dict[str, NDArray[np.uint8]]  # 255 where nobody judged, for the classes with such pixels.
    anchors: list[NDArray[np.int32]]  # For each class present, some of its pixels as (x, y).


def thickness_px(mask: NDArray[np.bool_]) -> float:
    """Return a patch's mean width: twice its area over its perimeter."""
    rings = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    return 2 * np.count_nonzero(mask) / max(1.0, sum(cv2.arcLength(ring, True) for ring in rings))


def graded(label: str, mask: NDArray[np.bool_]) -> NDArray[np.uint8]:
    plane = mask * np.uint8(DEFECT)
    for region in regions_of(label, mask):
        if thickness_px(region.mask) <= MAX_SKELETON_WIDTH_PX:
            left, top, right, bottom = region.box
            plane[top:bottom, left:right][skeleton_of(region.mask)] = CENTRELINE
    return plane


def prepare(sample: Sample, channels: Sequence[str], working: WorkingScale) -> TrainingPhoto:
    """Decode one sample and bring it to the working scale."""
    rgb, labels = load_sample(sample)
    size = working.size_of(rgb.shape[1], rgb.shape[0])
    photo = TrainingPhoto(resized(rgb, size), {}, {}, [])
    for label in (label for label in channels if label in labels):
        ignored = labels[label] == IGNORE
        if ignored.any():
            photo.ignored[label] = resized(ignored * np.uint8(255), size)
        mask = resized((labels[label] == 1) * np.uint8(255), size) > 100
        points = cv2.findNonZero(mask.view(np.uint8))
        photo.truth[label] = None if points is None else graded(label, mask)
        if points is not None:
            photo.anchors.append(points.reshape(-1, 2)[:: len(points) // MAX_ANCHORS + 1].copy())
    return photo


class PhotoPool:
    """Draws photos by weight. The draws depend on the seed and the step alone, never on what is cached.

    If all the photos fit in `cache_mb`, every draw is from all of them. Otherwise it is from a window that slides
    along an endless seeded sequence of them, so that each decoded photo gives many crops.
    """

    def __init__(
        self,
        samples: Sequence[Sample],
        weights: Sequence[float],
        channels: Sequence[str],
        working: WorkingScale,
        cache_mb: int,
        seed: int,
    ) -> None:
        self.samples, self.channels, self.working, self.seed = samples, channels, working, seed
        self.cumulative = np.cumsum(weights) / np.sum(weights)
        sizes = [sample.size for sample in samples]
        self.decoded_px = float(np.mean([width * height for width, height in sizes]))
        kept_px = np.mean([np.prod(working.size_of(*size)) for size in sizes])
        self.capacity = max(4, int(cache_mb * 1e6 / (kept_px * (3 + len(channels)))))
        self.cache = OrderedDict[int, TrainingPhoto]()

    @property
    def fits(self) -> bool:
        return len(self.samples) <= self.capacity

    def preload(self) -> None:
        """Decode everything, if it fits, so that loader processes share one copy."""
        if self.fits:
            with ThreadPoolExecutor(allowed_cores()) as pool:
                photos = pool.map(lambda sample: prepare(sample, self.channels, self.working), self.samples)
                self.cache.update(enumerate(photos))

    def draw(self, rng: Generator, cropped_px: int) -> TrainingPhoto:
        """Return a photo for a step, given how many pixels were cropped before it."""
        if not self.fits:
            newest = 8 + int(cropped_px * DECODED_PER_CROPPED_PX / self.decoded_px)
            rng = np.random.default_rng([self.seed, int(rng.integers(max(0, newest - self.capacity + 2), newest))])
        index = int(np.searchsorted(self.cumulative[:-1], rng.random()))
        if index not in self.cache:
            if len(self.cache) >= self.capacity:
                self.cache.popitem(last=False)
            self.cache[index] = prepare(self.samples[index], self.channels, self.working)
        self.cache.move_to_end(index)
        return self.cache[index]
