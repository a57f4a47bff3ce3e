"""Train the shipped sheath model: python recipes/sheath.py OPEN_DATA FRAMES RUN

FRAMES is what `sheath_frames.py` wrote. Real cracks are mixed in, so that the simulator is not all it knows.
"""

import argparse
import tomllib
from dataclasses import replace
from pathlib import Path

import open_sets
from tight_labels import tightened

from bridgeseg.datasets import Dataset, read_dataset
from bridgeseg.training import make_config
from bridgeseg.training.plan import Weighted
from bridgeseg.training.run import train_on

SETTINGS = {
    "start": "encoder",
    "options": {"widths": (32, 48, 64, 64)},  # Ribs, welds and robot parts need the wider context.
    "steps": 5000,
    "batch": 32,
    "crop_px": 320,
    "zoom": 1.0,
    "validations": 1,
    "cache_mb": 48000,
    "optimiser": {"rate": 3e-3},
    "loss": {"cross_entropy": 3.0, "centreline": 0.05},
    "augment": {"zoom": (0.75, 1.4), "rotation_deg": 10, "on_defect": 0.55, "lighting": 0.6, "blur_px": 0.9},
}


def for_training(dataset: Dataset) -> Dataset:
    """Leave out the validation photos: thresholds should suit sheaths."""
    return replace(dataset, samples=tuple(dataset.split("train")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "data", "frames", "run":
        parser.add_argument(name, type=Path)
    parser.add_argument("--set", type=tomllib.loads, action="append", default=[], help="a setting, as TOML")
    arguments = parser.parse_args()
    sources = [
        Weighted(read_dataset(arguments.frames), 88),
        Weighted(for_training(open_sets.read(arguments.data, "fine-cracks")), 7),
        Weighted(for_training(tightened(open_sets.read(arguments.data, "wall-cracks"))), 5),
    ]
    train_on(sources, arguments.run, make_config(SETTINGS, *arguments.set), say=print)


if __name__ == "__main__":
    main()
