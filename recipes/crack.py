"""Train the shipped crack model: python recipes/crack.py OPEN_DATA RUN"""

import argparse
import tomllib
from pathlib import Path

import open_sets
from crack_scenes import Backgrounds, write_scenes
from tight_labels import tightened

from bridgeseg.datasets import Dataset, ReadOptions, read_dataset
from bridgeseg.segment.cores import allowed_cores
from bridgeseg.training import make_config
from bridgeseg.training.plan import Weighted
from bridgeseg.training.run import train_on

SETTINGS = {
    "start": "encoder",
    "steps": 10125,
    "batch": 12,
    "crop_px": 224,
    "zoom": 1.0,
    "validations": 1,
    "cache_mb": 6000,
    "optimiser": {"rate": 2e-3, "weight_decay": 0.05},
    "loss": {"cross_entropy": 2.0, "centreline": 0.25},
    "augment": {"zoom": (0.6, 1.9), "on_defect": 0.5, "hsv": (0.06, 0.6, 0), "blur_px": 1.1, "lighting": 1.1},
}


def crack_sets(data: Path) -> dict[str, Dataset]:
    return {
        "deck": tightened(open_sets.read(data, "deck-cracks")),
        "wall": tightened(open_sets.read(data, "wall-cracks")),
        "fine": open_sets.read(data, "fine-cracks"),
        "damage": open_sets.read(data, "concrete-damage", ReadOptions(keep=("crack",))),
        "bridges": open_sets.model_labelled(data, "steel-bridges", ("crack",)),
        "rebar": open_sets.model_labelled(data, "rebar-boxes", ("crack",)),
        "sound": open_sets.sound_surfaces(data, ("crack",)),
    }


def rendered(data: Path, sets: dict[str, Dataset], out: Path, count: int) -> Dataset:
    if not (out / "classes.txt").exists():
        train = {name: dataset.split("train") for name, dataset in sets.items()}
        concrete = {sample.photo.resolve(): sample for sample in open_sets.concrete_members(data).samples}
        photos = Backgrounds(
            cracked=train["fine"] * 12 + train["damage"] * 10 + train["wall"] + train["deck"][::2],
            plain=[sample for sample in train["sound"] if sample.name.startswith("deck")] * 3 + train["sound"],
            bridges=[sample for sample in train["bridges"] if sample.photo.resolve() in concrete],
            concrete=concrete,
        )
        write_scenes(out, count, photos, allowed_cores())
    return open_sets.all_training(read_dataset(out))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("run", type=Path)
    parser.add_argument("--scenes", type=int, default=3500, help="how many scenes to render, beside the run folder")
    parser.add_argument("--rendered", type=float, default=45, help="their weight; the real photos have 55")
    parser.add_argument("--set", type=tomllib.loads, action="append", default=[], help="a setting, as TOML")
    arguments = parser.parse_args()
    sets = crack_sets(arguments.data)
    sets["rendered"] = rendered(arguments.data, sets, arguments.run.parent / "rendered-cracks", arguments.scenes)
    weights = {
        "deck": 15,
        "rebar": 3,
        "wall": 7,
        "fine": 10,
        "damage": 4,
        "bridges": 12,
        "sound": 4,
        "rendered": arguments.rendered,
    }
    sources = [Weighted(sets[name], weight) for name, weight in weights.items()]
    train_on(sources, arguments.run, make_config(SETTINGS, *arguments.set), say=print)


if __name__ == "__main__":
    main()
