"""Write the simulated frames that the `sheath` model is trained on, as a dataset of masks.

python recipes/sheath_frames.py OPEN_DATA OUT [--frames N] [--first-sheath N] [--workers N]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from sheath_swatches import read_swatches

from bridgeseg.cable.simulator.marks import LABELS
from bridgeseg.cable.simulator.sound import Look, random_look
from bridgeseg.cable.simulator.stills import FRAMES_PER_SHEATH, stills
from bridgeseg.classes import colour_of

CLASSES = ("background", *LABELS)
FIRST_SEED = 1_000_000  # Far from the seeds of the tests and the benchmark.
VALIDATION_EVERY = 100
# The look-alikes that the simulator draws too seldom to learn from are added to these shares of the sheaths.
MORE_PRINT, MORE_WELDS, MORE_WET = 0.2, 0.15, 0.3

swatches_of = cache(read_swatches)  # Once in each process.


def look_of(number: int) -> Look:
    rng = np.random.default_rng([FIRST_SEED, number])
    look = random_look(rng, bare_share=0.08)
    return replace(
        look,
        lettering=look.lettering or rng.random() < MORE_PRINT,
        seams=look.seams or rng.random() < MORE_WELDS,
        wet=look.wet or rng.uniform(0.3, 1) * (rng.random() < MORE_WET),
    )


def write_sheath(data: Path, out: Path, number: int) -> None:
    """Write the frames of one sheath. Some sheaths, each with its own look, are for validation."""
    cv2.setNumThreads(1)
    split = "val" if number % VALIDATION_EVERY == 1 else "train"
    for side, (frame, labels) in enumerate(stills(FIRST_SEED + number, swatches_of(data), look_of(number))):
        name = f"sheath{number:05}-{side}"
        # JPEG's losses stand in for a video's.
        Image.fromarray(frame).save(out / "images" / split / f"{name}.jpg", quality=45 + (7 * number + 13 * side) % 51)
        mask = Image.fromarray(labels)
        mask.putpalette([part for label in CLASSES for part in colour_of(label)])
        mask.save(out / "masks" / split / f"{name}.png", compress_level=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--frames", type=int, default=6000)
    parser.add_argument("--first-sheath", type=int, default=0)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    for folder in ("images/train", "images/val", "masks/train", "masks/val"):
        (options.out / folder).mkdir(parents=True, exist_ok=True)
    (options.out / "classes.txt").write_text("\n".join(CLASSES) + "\n", encoding="utf-8")
    with ProcessPoolExecutor(options.workers) as pool:
        numbers = range(options.first_sheath, options.first_sheath + options.frames // FRAMES_PER_SHEATH)
        list(pool.map(partial(write_sheath, options.data, options.out), numbers, chunksize=8))


if __name__ == "__main__":
    main()
