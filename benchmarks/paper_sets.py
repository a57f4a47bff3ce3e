"""Write the two datasets on which the papers' networks are compared.

    python benchmarks/paper_sets.py concrete DATA OUT     # from DATA's tunnel-tiles, concrete-damage and walls-voc
    python benchmarks/paper_sets.py sheath OUT [--frames N] [--workers N]

A photo's name is its source, "+" and a number, so the pattern '[^/]+(?=\\+)' groups the photos of one source.
"""

import argparse
import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from bridgeseg.cable.simulator.marks import LABELS
from bridgeseg.cable.simulator.stills import FRAMES_PER_SHEATH, stills
from bridgeseg.datasets import ReadOptions, Sample, load_labels, load_sample, read_dataset, with_splits
from bridgeseg.records import Rgb

# The paper has efflorescence in place of leakage, but no public set outlines it.
CONCRETE_CLASSES = ("exposed_rebar", "crack", "spalling", "leakage")  # Top first.
TUNNEL_ZOOM, DAMAGE_ZOOM, DAMAGE_TILE_PX = 0.6, 0.8, 288
DAMAGE_SPLITS = ("test", "train", "train", "test", "train", "val", "test", "train", "train")
JPEG_QUALITY = 70  # With the zooms, this keeps the set under 15 MB.

FIRST_SHEATH_SEED = 7_000_000  # Far from the seeds of the shipped model, the tests and the cable benchmark.
SHEATH_SPLITS = ("val", *["test"] * 8, *["train"] * 51)
FRAME_WIDTH_PX = 544

Labelled = tuple[str, str, Rgb, np.ndarray]  # The split, the name, the photo and its class numbers.


def write(out: Path, photo: Labelled, quality: int) -> None:
    split, name, rgb, mask = photo
    Image.fromarray(rgb).save(out / "images" / split / f"{name}.jpg", quality=quality, optimize=True)
    Image.fromarray(mask).save(out / "masks" / split / f"{name}.png")


def make_folders(out: Path) -> None:
    for kind in "images", "masks":
        for split in "train", "val", "test":
            (out / kind / split).mkdir(parents=True, exist_ok=True)


def name_classes(out: Path, classes: tuple[str, ...]) -> None:
    """The last file to be written: a set that has it is whole."""
    (out / "classes.txt").write_text("\n".join(("background", *classes)) + "\n", encoding="utf-8")


def flattened(sample: Sample, zoom: float) -> tuple[Rgb, np.ndarray]:
    """Return the photo and one class number for each pixel. As in the paper, what is not outlined is background."""
    rgb, planes = load_sample(sample)
    reduced = partial(cv2.resize, dsize=None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    rgb = reduced(rgb)
    mask = np.zeros(rgb.shape[:2], np.uint8)
    for number, label in reversed(list(enumerate(CONCRETE_CLASSES, 1))):
        if label in planes:
            mask[reduced((planes[label] == 1).astype(np.float32)) >= 0.5] = number
    return rgb, mask


def tunnel_tiles(root: Path) -> Iterator[Labelled]:
    """The publisher's splits are by source photo."""
    for sample in read_dataset(root, ReadOptions()).samples:
        parts = sample.photo.stem.split("_")  # Three numbers name the photo, and a fourth its tile.
        yield sample.split, f"tunnel-{'_'.join(parts[:3])}+{''.join(parts[3:])}", *flattened(sample, TUNNEL_ZOOM)


def concrete_damage(root: Path) -> Iterator[Labelled]:
    """The only photos with outlined bars, so those are dealt out evenly. Each is cut into six tiles."""
    samples = read_dataset(root, ReadOptions()).samples
    by_bars = sorted(samples, key=lambda sample: -np.count_nonzero(load_labels(sample)["exposed_rebar"] == 1))
    for place, sample in enumerate(by_bars):
        split, (rgb, mask) = DAMAGE_SPLITS[(place + 1) % len(DAMAGE_SPLITS)], flattened(sample, DAMAGE_ZOOM)
        for row, column in np.ndindex(*(side // DAMAGE_TILE_PX for side in mask.shape)):
            tile = tuple(slice(at * DAMAGE_TILE_PX, (at + 1) * DAMAGE_TILE_PX) for at in (row, column))
            yield split, f"damage-{sample.photo.stem}+{row}{column}", rgb[tile], mask[tile]


def walls(root: Path) -> Iterator[Labelled]:
    """The publisher's validation photos are the test photos; every thirtieth of the rest is for validation."""
    for place, sample in enumerate(with_splits(read_dataset(root, ReadOptions())).samples):
        split = "test" if sample.split == "val" else "train" if place % 30 else "val"
        yield split, f"wall-{sample.photo.stem}+0", *flattened(sample, 1)


def write_concrete(data: Path, out: Path) -> None:
    make_folders(out)
    sources = {"open/tunnel-tiles": tunnel_tiles, "open/concrete-damage": concrete_damage, "research/walls-voc": walls}
    for folder, photos_of in sources.items():
        for photo in photos_of(data / folder):
            write(out, photo, JPEG_QUALITY)
    name_classes(out, CONCRETE_CLASSES)


def write_sheath(out: Path, number: int) -> None:
    """Write the frames of one simulated sheath, cut to one width. JPEG's losses stand in for a video's."""
    cv2.setNumThreads(1)
    split = SHEATH_SPLITS[number % len(SHEATH_SPLITS)]
    for side, (frame, mask) in enumerate(stills(FIRST_SHEATH_SEED + number)):
        left = (frame.shape[1] - FRAME_WIDTH_PX) // 2
        middle = np.s_[:, left : left + FRAME_WIDTH_PX]
        write(out, (split, f"sheath{number}+{side}", frame[middle], mask[middle]), quality=55 + 7 * number % 40)


def write_sheaths(out: Path, frames: int, workers: int) -> None:
    make_folders(out)
    with ProcessPoolExecutor(workers) as pool:
        list(pool.map(partial(write_sheath, out), range(frames // FRAMES_PER_SHEATH)))
    name_classes(out, LABELS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    sets = parser.add_subparsers(dest="set", required=True)
    concrete, sheath = sets.add_parser("concrete"), sets.add_parser("sheath")
    concrete.add_argument("data", type=Path)
    concrete.add_argument("out", type=Path)
    sheath.add_argument("out", type=Path)
    sheath.add_argument("--frames", type=int, default=1800)
    sheath.add_argument("--workers", type=int, default=os.cpu_count())
    options = parser.parse_args()
    if options.set == "concrete":
        write_concrete(options.data, options.out)
    else:
        write_sheaths(options.out, options.frames, options.workers)


if __name__ == "__main__":
    main()
