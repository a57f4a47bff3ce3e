"""A few labelled pieces of validation photos, kept in the run so that any later export can be checked on them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from bridgeseg.datasets import Sample
from bridgeseg.errors import InputError
from bridgeseg.records import Rgb
from bridgeseg.segment import ModelCard
from bridgeseg.training.config import Augment
from bridgeseg.training.crops import Targets, cut
from bridgeseg.training.photos import prepare
from bridgeseg.training.plan import spread
from bridgeseg.training.weights import read_tensors, write_tensors

TILES_FILE = "tiles.safetensors"
MAX_TILES, MAX_SIDE_PX = 24, 384
AS_IT_IS = Augment(zoom=(1, 1), aspect=0, rotation_deg=0, turns=False, on_defect=0.8)


def save_real_tiles(run: Path, samples: Sequence[Sample], card: ModelCard) -> None:
    tensors, rng = {}, np.random.default_rng(0)
    for index, sample in enumerate(spread(samples, MAX_TILES)):
        photo = prepare(sample, card.channels, card.working)
        rgb, targets = cut(rng, photo, card.channels, int(np.clip(min(photo.rgb.shape[:2]), 64, MAX_SIDE_PX)), AS_IT_IS)
        # Odd sizes, each different, show up a graph that has a size baked in.
        height, width = len(rgb) - index % 5, len(rgb) - 3 * (index % 7) - 1
        tensors[f"photo{index}"] = torch.from_numpy(rgb[:height, :width])
        tensors[f"targets{index}"] = torch.from_numpy(targets[:, :height, :width])
    write_tensors(run / TILES_FILE, tensors, {})


def read_real_tiles(run: Path) -> list[tuple[Rgb, Targets]]:
    if not (run / TILES_FILE).exists():
        raise InputError(f"{run}: {TILES_FILE} is missing, so the export cannot be checked. Repeat the run's command.")
    tensors = read_tensors(run / TILES_FILE)[0]
    return [(tensors[f"photo{at}"].numpy(), tensors[f"targets{at}"].numpy()) for at in range(len(tensors) // 2)]
