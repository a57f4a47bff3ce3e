"""The public sets that train the shipped models, each read with the splits that all the recipes share."""

import zlib
from dataclasses import replace
from pathlib import Path

from bridgeseg.datasets import Dataset, ReadOptions, read_dataset, with_splits

LABELS = Path(__file__).parent.parent / "labels"
DEFECTS = ("crack", "exposed_rebar", "spalling", "corrosion", "efflorescence")


def read(data: Path, name: str, options: ReadOptions | None = None) -> Dataset:
    return with_splits(read_dataset(data / name, options or ReadOptions()))


def model_labelled(data: Path, name: str, keep: tuple[str, ...]) -> Dataset:
    """Read a set's photos with the project's own outlines."""
    options = ReadOptions(photos=str((data / name / "images").resolve()), classes=DEFECTS, keep=keep)
    return replace(with_splits(read_dataset(LABELS / name, options)), root=data / name)


def sound_surfaces(data: Path, classes: tuple[str, ...] = DEFECTS) -> Dataset:
    """Split by a hash of the name: about a third for the test, a sixth for validation, half for training."""
    dataset = read_dataset(data / "sound-surfaces", ReadOptions(layout="sound", classes=classes))
    splits = ("test", "test", "val", "train", "train", "train")
    samples = (replace(sample, split=splits[zlib.crc32(sample.name.encode()) % 6]) for sample in dataset.samples)
    return with_splits(replace(dataset, samples=tuple(samples)))


def members(data: Path, name: str, kinds: tuple[str, ...]) -> Dataset:
    """Read `steel-bridges` with these kinds of member merged into one class."""
    options = ReadOptions(masks="elements", rename=dict.fromkeys(kinds, name), keep=(name,))
    return read(data, "steel-bridges", options)


def concrete_members(data: Path) -> Dataset:
    return members(data, "concrete", ("deck", "substructure"))
