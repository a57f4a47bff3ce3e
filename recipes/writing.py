"""Write rendered or cut-out pictures as a dataset of masks, on every core."""

from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import open_sets
from numpy.typing import NDArray
from PIL import Image

from bridgeseg.datasets import Dataset, ReadOptions, read_dataset
from bridgeseg.records import Rgb
from bridgeseg.segment.cores import allowed_cores

Labels = NDArray[np.uint8]  # (H, W): 0, a class's number from 1, or IGNORE.
Scene = Callable[[int], tuple[Rgb, Labels]]  # From a seed.
CLASSES_FILE = "classes.txt"  # Written last, so it marks a folder as complete.
LEAST_QUALITY, QUALITIES = 70, 27  # Of the JPEG files.


def fill_once(out: Path, classes: Sequence[str], fill: Callable[[], object]) -> None:
    """Let `fill` write into `images` and `masks`, unless the folder is complete."""
    if not (out / CLASSES_FILE).exists():
        for folder in "images", "masks":
            (out / folder).mkdir(parents=True, exist_ok=True)
        fill()
        (out / CLASSES_FILE).write_text("\n".join(("background", *classes)) + "\n")


def write_dataset(out: Path, classes: Sequence[str], fill: Callable[[], object]) -> Dataset:
    """Fill a folder once, and read all of it for training."""
    fill_once(out, classes, fill)
    count_into = {"exposed_rebar": "spalling"} if "exposed_rebar" in classes else {}
    return open_sets.all_training(read_dataset(out, ReadOptions(count_into=count_into)))


def write_some(out: Path, scene: Scene, seeds: range) -> None:
    cv2.setNumThreads(0)
    for seed in seeds:
        rgb, labels = scene(seed)
        Image.fromarray(rgb).save(out / "images" / f"{seed}.jpg", quality=LEAST_QUALITY + seed % QUALITIES)
        Image.fromarray(labels).save(out / "masks" / f"{seed}.png", compress_level=1)


def write_scenes(out: Path, classes: Sequence[str], scene: Scene, count: int) -> Dataset:
    def fill() -> None:
        with ProcessPoolExecutor(workers := allowed_cores()) as pool:
            for job in [pool.submit(write_some, out, scene, range(first, count, workers)) for first in range(workers)]:
                job.result()

    return write_dataset(out, classes, fill)
