"""Train the shipped area model: python recipes/area.py OPEN_DATA START RUN [--fold K]

START is "area", to go on from the model that is installed, or "encoder" for DINOv2 alone.
Beside the five area classes it learns two context channels, `concrete` and `structure`, that veto defects elsewhere.
What is rendered on the way is kept beside RUN.
"""

import argparse
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import open_sets
from look_alikes import marked_wall, rough_wall, tagged_bridges
from stains import pasted_spall, seeping_wall, spalled_wall, stained_wall, wall_scene
from tight_labels import disc
from writing import write_scenes

from bridgeseg.datasets import Dataset, ReadOptions, Sample, folds, load_labels, read_dataset
from bridgeseg.datasets.names import ClassNaming
from bridgeseg.datasets.samples import Layer, Plane, Size
from bridgeseg.records import IGNORE
from bridgeseg.training import make_config
from bridgeseg.training.plan import Weighted
from bridgeseg.training.run import train_on
from bridgeseg.training.tensor_files import WEIGHTS_FILE
from bridgeseg.training.weights import read_weights, save_weights

AREAS = ("exposed_rebar", "spalling", "corrosion", "efflorescence", "leakage")
CONTEXT = ("concrete", "structure")
MEMBERS = ("bearing", "bracing", "deck", "floor_beam", "girder", "substructure")
FOLDS = 3
AVERAGED = {"patch_px": 16}  # Between the start's 14 and the training's 20, which validates worse.
SETTINGS = {
    "net": "few-shot",
    "options": {"trained_blocks": 6, "patch_px": 20},
    "steps": 2600,
    "batch": 4,
    "crop_px": 320,
    "average": 0.997,
    "keep_parent": False,
    "choose_rules": False,
    "cache_mb": 8000,
    "optimiser": {"rate": 6e-4, "encoder_factor": 0.04, "warmup": 0.04, "weight_decay": 0.05},
    "loss": {"cross_entropy": 2.0},
    "augment": {"zoom": (0.6, 1.7), "rotation_deg": 30, "lighting": 0.8, "hsv": (0.01, 0.3, 0), "on_defect": 0.55},
}
WEIGHTS = {
    "bridges": 38,
    "tagged": 4,
    "rebar": 13,
    "damage": 17,
    "lime": 5,
    "sound": 5,
    "deck": 1,
    "fine": 2,
    "wall": 3,
    "tiles": 19,
    "tile_spalls": 8,
    "tunnels": 5,
    "cast": 2,
    "textures": 2,
    "marked": 2,
    "rough": 2,
    "stained": 4,
    "seeping": 8,
    "spalled": 1,
    "pasted": 12,
}
SPALL = ("spalling", "exposed_rebar")
DAMAGE = ("crack", "spalling", "efflorescence", "leakage")  # What only concrete shows.
MARGIN_PX = 15


def unjudged(mask: np.ndarray) -> Plane:
    """Return a plane that is sound everywhere but in and near the mask, where it is not judged."""
    return cv2.dilate(mask.view(np.uint8), disc(MARGIN_PX)) * np.uint8(IGNORE)


def tunnel_tile(planes: dict[str, Plane]) -> dict[str, Plane]:
    """These leaks are often rusty or white, and these spalls may hold a bar. Pipes and cables are no corrosion."""
    leaks, spalls = planes["leakage"] == 1, planes["spalling"] == 1
    return {"exposed_rebar": unjudged(spalls), "corrosion": unjudged(leaks | spalls), "efflorescence": unjudged(leaks)}


def tunnel_photo(planes: dict[str, Plane]) -> dict[str, Plane]:
    """Map the publisher's classes to ours. Fallen lining may or may not be a spall."""
    wet = (planes["leakage_dark"] == 1) | (planes["leakage_green"] == 1)
    white, spalls, fallen = (planes[name] == 1 for name in ("leakage_white", "segment_damage", "lining_off"))
    return {
        "leakage": np.where(wet, np.uint8(1), unjudged(white)),
        "efflorescence": np.where(white, np.uint8(1), unjudged(wet | fallen)),
        "spalling": np.where(spalls, np.uint8(1), unjudged(fallen)),
        "exposed_rebar": unjudged(spalls | fallen),
        "corrosion": unjudged(wet | white | spalls),
    }


def dry_where_known(planes: dict[str, Plane]) -> dict[str, Plane]:
    """Nobody marked leaks on these bridges, but steel, sky and other defects are none."""
    dry = [planes[name] == 1 for name in ("spalling", "corrosion") if name in planes]
    dry += [planes["concrete"] == 0] if "concrete" in planes else []
    return {"leakage": np.where(np.any(dry, 0), np.uint8(0), np.uint8(IGNORE))} if dry else {}


@dataclass(frozen=True)
class Joined:
    """Several sets' labels of one photo, and what we know of the whole photo besides."""

    parts: tuple[Sample, ...]
    absent: tuple[str, ...] = ()
    all_concrete: bool = False
    implied: Callable[[dict[str, Plane]], dict[str, Plane]] = dict  # More planes, from the labelled ones.

    def planes(self, size: Size) -> dict[str, Plane]:
        planes = {name: np.zeros(size[::-1], np.uint8) for name in self.absent}
        for part in self.parts:
            planes |= load_labels(part)
        planes |= self.implied(planes)
        nothing = np.zeros(size[::-1], np.uint8)
        damaged = np.any([planes.get(name, nothing) == 1 for name in DAMAGE], 0)
        for name in CONTEXT:
            planes[name] = np.where(damaged | self.all_concrete, np.uint8(1), planes.get(name, nothing + IGNORE))
        return planes


def joined(
    first: Dataset, *others: Dataset, absent: tuple[str, ...] = (), all_concrete: bool = False, implied: Callable = dict
) -> Dataset:
    """Give the first set's samples, in its splits, all the labels that the sets have for their photos."""
    channels = AREAS + CONTEXT
    naming = ClassNaming(classes=channels, new_names=tuple(zip(channels, channels, strict=True)))
    by_photo = [{sample.photo.resolve(): sample for sample in each.samples} for each in (*others, first)]
    samples = []
    for sample in first.samples:
        parts = tuple(each[photo] for each in by_photo if (photo := sample.photo.resolve()) in each)
        samples.append(replace(sample, layers=(Layer(Joined(parts, absent, all_concrete, implied)),), naming=naming))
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
        "bridges": joined(*bridges, implied=dry_where_known),
        "damage": joined(concrete_damage(data, fold), absent=("leakage",)),
        "rebar": joined(open_sets.model_labelled(data, "rebar-boxes", drawn), implied=dry_where_known),
        "sound": joined(open_sets.sound_surfaces(data, AREAS)),
        "deck": joined(replace(deck, samples=deck.samples[::4]), absent=AREAS, all_concrete=True),
        "fine": joined(open_sets.read(data, "fine-cracks"), absent=AREAS, all_concrete=True),
        "wall": joined(open_sets.read(data, "wall-cracks"), absent=AREAS, all_concrete=True),
        "tiles": joined(open_sets.read(data, "tunnel-tiles"), implied=tunnel_tile),
        "tunnels": joined(open_sets.all_training(read_dataset(data / "tunnel-photos")), implied=tunnel_photo),
        "cast": joined(open_sets.cast_walls(data, AREAS), all_concrete=True),
        "textures": joined(open_sets.unlabelled(data / "textures/sound", AREAS), all_concrete=True),
    }


def rusty_spalls(planes: dict[str, Plane]) -> dict[str, Plane]:
    return {"corrosion": unjudged(planes["spalling"] == 1)}


def rendered_sets(data: Path, sets: dict[str, Dataset], beside: Path, fold: int | None) -> dict[str, Dataset]:
    large = open_sets.unlabelled(data / "cast-walls/lines", AREAS).samples + sets["textures"].samples
    walls = [*sets["fine"].split("train")[::2], *sets["deck"].split("train")[::8], *large * 2]

    def rendered(name: str, draw: Callable, classes: tuple[str, ...], count: int, implied: Callable = dict) -> Dataset:
        scenes = write_scenes(beside / name, classes, partial(wall_scene, draw=draw, backgrounds=walls), count)
        return joined(scenes, absent=AREAS, all_concrete=True, implied=implied)

    paste = partial(
        pasted_spall, donors=list(showing("spalling", sets["rebar"], sets["damage"], sets["damage"]).samples)
    )
    return {
        "marked": rendered("marked-walls", marked_wall, AREAS, 120),
        "rough": rendered("rough-walls", partial(rough_wall, backgrounds=walls), AREAS, 100),
        "stained": rendered("stained-walls", stained_wall, ("corrosion",), 200),
        "seeping": rendered("seeping-walls", seeping_wall, ("efflorescence", "leakage"), 300),
        "spalled": rendered("spalled-walls", spalled_wall, SPALL, 50),
        "pasted": rendered("pasted-walls" + ("" if fold is None else str(fold)), paste, SPALL, 400, rusty_spalls),
        "tagged": tagged_bridges(sets["bridges"], AREAS, beside / "tagged-bridges"),
    }


def average_with_start(weights: Path, start: str) -> None:
    """Weight averaging keeps most of what was learnt, and what the start knew of walls unlike the rendered ones."""
    learnt, card = read_weights(weights)
    before = read_weights(start)[0]
    mean = {name: (own + before[name]) / 2 if own.is_floating_point() else own for name, own in learnt.items()}
    save_weights(weights, mean, replace(card, options=card.options | AVERAGED))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("start")
    parser.add_argument("run", type=Path)
    parser.add_argument("--fold", type=int, choices=range(FOLDS), help="keep this third of concrete-damage out")
    parser.add_argument("--set", type=tomllib.loads, action="append", default=[], help="a setting, as TOML")
    arguments = parser.parse_args()
    sets = area_sets(arguments.data, arguments.fold)
    sets |= rendered_sets(arguments.data, sets, arguments.run.parent, arguments.fold)
    sets["tile_spalls"] = showing("spalling", sets["tiles"])
    sets["lime"] = showing("efflorescence", sets["bridges"], sets["rebar"])
    # The last weights are kept and `ship.py` chooses the rules, so one small set is validation enough.
    sets = {name: each if name == "tiles" else open_sets.for_training(each) for name, each in sets.items()}
    sources = [Weighted(sets[name], weight) for name, weight in WEIGHTS.items()]
    config = make_config(SETTINGS, {"start": arguments.start}, *arguments.set)
    train_on(sources, arguments.run, config, export=False, say=print)
    if arguments.start != "encoder":
        average_with_start(arguments.run / WEIGHTS_FILE, arguments.start)


if __name__ == "__main__":
    main()
