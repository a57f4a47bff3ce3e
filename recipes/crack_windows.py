"""Cut windows out of large photos where there is most to learn: on cracks, and where a model is wrong."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image
from tight_labels import disc
from writing import write_dataset

from bridgeseg.datasets import Dataset, Sample, load_sample
from bridgeseg.datasets.samples import Plane
from bridgeseg.records import IGNORE, Mask, Rgb
from bridgeseg.segment import Segmenter
from bridgeseg.segment.cores import allowed_cores
from bridgeseg.segment.scaling import resized

SIDE = 384
CELL_PX = 128
LEAST_PX = 60  # In a cell, to be worth a window.
VISIBLE_ZOOM = 0.5  # Below it a hairline may vanish, so cracks are not judged.


def reduced(rgb: Rgb, labels: Plane, zoom: float) -> tuple[Rgb, Plane]:
    if zoom == 1:
        return rgb, labels
    size = round(rgb.shape[1] * zoom), round(rgb.shape[0] * zoom)
    cracks, marked = (resized(mask * np.uint8(255), size) for mask in (labels == 1, labels > 0))
    unjudged = cv2.dilate((marked > 0).view(np.uint8), disc(3)) * np.uint8(IGNORE)
    return resized(rgb, size), np.where((cracks > 70) & (zoom >= VISIBLE_ZOOM), np.uint8(1), unjudged)


def windows_on(rng: Generator, mask: Mask, most: int) -> Iterator[tuple[slice, slice]]:
    """Yield windows round cells of the mask, the fuller ones likelier."""
    cells, pixels = np.unique(np.argwhere(mask) // CELL_PX, axis=0, return_counts=True)
    order = np.argsort(-pixels * rng.uniform(0.3, 1, len(pixels)))
    for cell in cells[order[pixels[order] >= LEAST_PX][:most]]:
        corner = np.minimum(cell * CELL_PX - (SIDE - CELL_PX) // 2, np.array(mask.shape) - SIDE)
        top, left = np.maximum(corner, 0)
        yield np.s_[top : top + SIDE, left : left + SIDE]


def crack_windows(
    model: Segmenter, samples: Iterable[Sample], out: Path, zooms: dict[float, tuple[int, int]]
) -> Dataset:
    """`zooms` gives for each zoom how many windows a photo yields at most: on cracks, and on false ones."""

    def write(number: int, sample: Sample) -> None:
        rng, (photo, planes) = np.random.default_rng(number), load_sample(sample)
        for zoom, (on_cracks, on_false) in zooms.items():
            rgb, labels = reduced(photo, planes["crack"], zoom)
            false = (model.predict(rgb)["crack"] > 100) & (cv2.dilate(labels, np.ones((15, 15), np.uint8)) == 0)
            chosen = [*windows_on(rng, labels == 1, on_cracks), *windows_on(rng, false, on_false)]
            for index, window in enumerate(chosen):
                name = f"{number}-{round(zoom * 100)}-{index}.png"
                Image.fromarray(rgb[window]).save(out / "images" / name, compress_level=0)
                Image.fromarray(labels[window]).save(out / "masks" / name, compress_level=1)

    with ThreadPoolExecutor(allowed_cores()) as pool:
        return write_dataset(out, ("crack",), lambda: list(pool.map(write, count(), samples)))
