"""Train the shipped area model: python recipes/area.py OPEN_DATA RUN [--fold K]

Beside the four area classes it learns two context channels, `concrete` and `structure`, that veto defects elsewhere.
The long first stage, kept beside RUN, never sees `concrete-damage`, so every fold can share it.
"""

import argparse
import tomllib
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import open_sets
from look_alikes import marked_wall, rough_wall, tagged_bridges, walls
from tight_labels import disc

from bridgeseg.datasets import Dataset, ReadOptions, Sample, folds, load_labels, read_dataset
from bridgeseg.datasets.names import Naming
from bridgeseg.datasets.samples import Layer, Plane, Size
from bridgeseg.records import IGNORE
from bridgeseg.training import make_config
from bridgeseg.training.plan import Weighted
from bridgeseg.training.run import train_on
from bridgeseg.training.weights import WEIGHTS_FILE

AREAS = ("exposed_rebar", "spalling", "corrosion", "efflorescence")
CONTEXT = ("concrete", "structure")
MEMBERS = ("bearing", "bracing", "deck", "floor_beam", "girder", "substructure")
FOLDS = 3
SETTINGS = {
    "net": "few-shot",
    "options": {"trained_blocks": 6},
    "steps": 2200,
    "batch": 4,
    "crop_px": 308,
    "average": 0.995,
    "cache_mb": 8000,
    "optimiser": {"rate": 1e-3, "encoder_factor": 0.04, "warmup": 0.08, "weight_decay": 0.05},
    "loss": {"cross_entropy": 2.0},
    "augment": {"zoom": (0.55, 1.7), "rotation_deg": 30, "lighting": 0.8, "hsv": (0.01, 0.3, 0), "on_defect": 0.5},
}
SECOND_STAGE = {"steps": 300, "seed": 1, "average": 0.99, "optimiser": {"rate": 5e-4}}
WEIGHTS = {
    "bridges": 46,
    "tagged": 10,
    "rebar": 17,
    "lime": 8,
    "sound": 6,
    "deck": 2,
    "fine": 3,
    "wall": 3,
    "marked": 5,
}
SECOND_WEIGHTS = WEIGHTS | {"damage": 55, "rough": 10, "sound": 18, "wall": 6, "lime": 12}


@dataclass(frozen=True)
class Joined:
    """Several sets' labels of one photo, and what we know of the whole photo besides."""

    parts: tuple[Sample, ...]
    absent: tuple[str, ...] = ()
    all_concrete: bool = False

    def planes(self, size: Size) -> dict[str, Plane]:
        planes = {name: np.zeros(size[::-1], np.uint8) for name in self.absent}
        for part in self.parts:
            planes |= load_labels(part)
        nothing = np.zeros(size[::-1], np.uint8)
        if "spalling" in self.absent and "crack" in planes:
            # A crack's banks are often chipped, and no crack set says where.
            planes["spalling"] = cv2.dilate((planes["crack"] == 1).view(np.uint8), disc(21)) * np.uint8(IGNORE)
        damaged = np.any([planes.get(name, nothing) == 1 for name in ("crack", "spalling", "efflorescence")], 0)
        for name in CONTEXT:
            planes[name] = np.where(damaged | self.all_concrete, np.uint8(1), planes.get(name, nothing + IGNORE))
        return planes


def joined(first: Dataset, *others: Dataset, absent: tuple[str, ...] = (), all_concrete: bool = False) -> Dataset:
    """Give the first set's samples, in its splits, all the labels that the sets have for their photos."""
    channels = AREAS + CONTEXT
    naming = Naming(classes=channels, new_names=tuple(zip(channels, channels, strict=True)))
    by_photo = [{sample.photo.resolve(): sample for sample in each.samples} for each in (*others, first)]
    samples = []
    for sample in first.samples:
        parts = tuple(each[photo] for each in by_photo if (photo := sample.photo.resolve()) in each)
        samples.append(replace(sample, layers=(Layer(Joined(parts, absent, all_concrete)),), naming=naming))
    return replace(first, classes=channels, samples=tuple(samples))


def concrete_damage(data: Path, fold: int | None) -> Dataset:
    """With a fold, that third of the photos is the test split. Otherwise all of them train."""
    dataset = read_dataset(data / "concrete-damage", ReadOptions(count_into={"exposed_rebar": "spalling"}))
    if fold is not None:
        return folds(dataset, FOLDS)[fold]
    return open_sets.all_training(dataset)


def showing(label: str, *datasets: Dataset) -> Dataset:
    """Return the training photos that show a rare class, to draw on them more often."""
    samples = (sample for dataset in datasets for sample in dataset.split("train"))
    return replace(datasets[0], samples=tuple(each for each in samples if np.any(load_labels(each).get(label) == 1)))


def area_sets(data: Path, fold: int | None) -> dict[str, Dataset]:
    drawn = ("exposed_rebar", "spalling", "efflorescence")
    bridges = (
        open_sets.model_labelled(data, "steel-bridges", drawn),
        open_sets.read(data, "steel-bridges"),
        open_sets.concrete_members(data),
        open_sets.members(data, "structure", MEMBERS),
    )
    deck = open_sets.read(data, "deck-cracks")
    return {
        "bridges": joined(*bridges),
        "damage": joined(concrete_damage(data, fold)),
        "rebar": joined(open_sets.model_labelled(data, "rebar-boxes", AREAS)),
        "sound": joined(open_sets.sound_surfaces(data, AREAS)),
        "deck": joined(replace(deck, samples=deck.samples[::4]), absent=AREAS, all_concrete=True),
        "fine": joined(open_sets.read(data, "fine-cracks"), absent=AREAS, all_concrete=True),
        "wall": joined(open_sets.read(data, "wall-cracks"), absent=AREAS, all_concrete=True),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("run", type=Path)
    parser.add_argument("--fold", type=int, choices=range(FOLDS), help="keep this third of concrete-damage out")
    parser.add_argument("--set", type=tomllib.loads, action="append", default=[], help="a setting, as TOML")
    arguments = parser.parse_args()
    sets, beside = area_sets(arguments.data, arguments.fold), arguments.run.parent
    plain = sets["fine"].split("train") + sets["deck"].split("train")[::4]
    for name, draw in ("marked", marked_wall), ("rough", rough_wall):
        sets[name] = joined(walls(partial(draw, backgrounds=plain), AREAS, beside / f"{name}-walls"), all_concrete=True)
    sets["tagged"] = tagged_bridges(sets["bridges"], AREAS, beside / "tagged-bridges")
    sets["lime"] = showing("efflorescence", sets["bridges"], sets["rebar"])
    # The last weights are kept and `ship.py` chooses the rules, so one small set is validation enough.
    sets = {name: each if name == "rebar" else open_sets.for_training(each) for name, each in sets.items()}

    def train(out: Path, weights: dict[str, int], *settings: dict) -> None:
        sources = [Weighted(sets[name], weight) for name, weight in weights.items()]
        train_on(sources, out, make_config(SETTINGS, *settings, *arguments.set), export=False, say=print)

    if not ((first := beside / "area-first-stage") / WEIGHTS_FILE).exists():
        train(first, WEIGHTS)
    train(arguments.run, SECOND_WEIGHTS, SECOND_STAGE, {"start": str(first)})


if __name__ == "__main__":
    main()
