"""Bring each step's batch to the device: from loader processes, past the teacher, and mirrored for its repeats."""

import itertools
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import DataLoader

from bridgeseg.segment.cores import allowed_cores
from bridgeseg.training.crops import Batches

MOST_WORKERS = 6
SHARED_MEMORY = Path("/dev/shm")
BATCHES_PER_WORKER = 4  # In shared memory at once, with room to spare.
REPEAT_LAG = 5  # Fresh batches between two uses of one, so that the optimiser's momentum has forgotten it.

Crops = tuple[NDArray[np.uint8], NDArray[np.uint8]] | list[Tensor]
Teacher = Callable[[Tensor], Tensor]  # Photos to probabilities, (N, channels, H, W).


class Batch(NamedTuple):
    photos: Tensor  # (N, H, W, 3).
    targets: Tensor  # (N, channels, H, W).
    taught: Tensor | None = None  # The teacher's probabilities, shaped like the targets.

    def oriented(self, orientation: int) -> "Batch":
        """Return one of a square's eight orientations. The first two keep what is up at the top."""

        def turned(tensor: Tensor, rows: int) -> Tensor:
            mirrored = [axis for axis, bit in ((rows + 1, 1), (rows, 2)) if orientation & bit]
            tensor = tensor.flip(mirrored) if mirrored else tensor
            return tensor.transpose(rows, rows + 1).contiguous() if orientation & 4 else tensor

        taught = None if self.taught is None else turned(self.taught, 2)
        return Batch(turned(self.photos, 1), turned(self.targets, 2), taught)


def on_device(array: NDArray[np.uint8] | Tensor, device: torch.device) -> Tensor:
    """Only CUDA may copy in the background: Apple's MPS would read the array after it has been freed."""
    return torch.as_tensor(array).to(device, non_blocking=device.type == "cuda")


def loaded(batches: Batches, first: int, device: torch.device, processes: int) -> Iterator[Crops]:
    """Yield the batches of crops from a number on."""
    config, numbers = batches.config, itertools.count(first)
    workers = config.workers
    if workers is None:
        workers = 0 if device.type == "cpu" else min(MOST_WORKERS, allowed_cores() // processes - 1)
    if workers <= 0 or sys.platform != "linux":
        return map(batches.__getitem__, numbers)
    batches.pool.preload()
    cv2.setNumThreads(0)  # OpenCV's threads do not survive a fork.
    # Tensors go through shared memory, which a container may all but lack. Plain arrays go down a pipe, slowly.
    batch_bytes = config.batch * config.crop_px**2 * (3 + len(batches.pool.channels))
    needed_bytes = batch_bytes * workers * BATCHES_PER_WORKER * processes
    shared = SHARED_MEMORY.is_dir() and shutil.disk_usage(SHARED_MEMORY).free > needed_bytes
    loader: DataLoader[Crops] = DataLoader(
        batches,  # type: ignore[arg-type]
        None,
        sampler=numbers,
        num_workers=workers,
        collate_fn=None if shared else tuple,
        pin_memory=shared and device.type == "cuda",
        multiprocessing_context="fork",
    )
    return iter(loader)


def feed(
    batches: Batches, first_step: int, device: torch.device, processes: int = 1, teacher: Teacher | None = None
) -> Iterator[Batch]:
    """Yield each step's batch from a step on. It depends on the step's number alone, so a run can resume."""
    augment, held = batches.config.augment, dict[int, Batch]()
    reach = (augment.repeats - 1) * REPEAT_LAG
    oldest = max(0, first_step // augment.repeats - reach)
    fresh = enumerate(loaded(batches, oldest, device, processes), oldest)
    for step in itertools.count(first_step):
        newest, repeat = divmod(step, augment.repeats)
        while newest not in held:
            number, crops = next(fresh)
            photos, targets = (on_device(part, device) for part in crops)
            held[number] = Batch(photos, targets, teacher(photos) if teacher else None)
            held.pop(number - reach - 1, None)
        yield held[max(0, newest - repeat * REPEAT_LAG)].oriented(repeat if augment.turns else repeat % 2)
