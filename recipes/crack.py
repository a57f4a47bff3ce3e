"""Train the shipped crack model for one round: python recipes/crack.py OPEN_DATA START RUN

START is a folder with an earlier `crack.onnx` and `crack.safetensors`. That model traces the hairlines of
`cast-walls`, shows where it goes wrong, and is trained further. What is made on the way is kept beside RUN.
"""

import argparse
import tomllib
from functools import partial
from pathlib import Path

import open_sets
from crack_scenes import Backgrounds, scene
from crack_windows import crack_windows
from tight_labels import tightened
from traced_walls import traced_walls
from writing import write_scenes

from bridgeseg.datasets import Dataset, ReadOptions
from bridgeseg.segment import Segmenter, load_model
from bridgeseg.training import make_config
from bridgeseg.training.plan import Weighted
from bridgeseg.training.run import train_on

CRACK = ("crack",)
SCENES = 6000
SETTINGS = {
    "steps": 18000,
    "batch": 12,
    "crop_px": 224,
    "zoom": 1.0,
    "validations": 1,
    "keep_parent": False,
    "choose_rules": False,
    "cache_mb": 12000,
    "optimiser": {"rate": 2e-3, "weight_decay": 0.05},
    "loss": {"cross_entropy": 2.0, "centreline": 0.3},
    "augment": {
        "zoom": (0.5, 1.9),
        "on_defect": 0.5,
        "hsv": (0.06, 0.6, 0),
        "blur": 0.3,
        "blur_px": 1.4,
        "jpeg": 0.2,
        "lighting": 1.1,
    },
}
WEIGHTS = {
    "deck": 9,
    "wall": 4,
    "fine": 6,
    "damage": 2,
    "rebar": 2,
    "bridges": 4,
    "sound": 2,
    "tiles": 5,
    "lines": 2,
    "textures": 1,
    "hairlines": 20,
    "tunnels": 3,
    "mistakes": 6,
    "rendered": 36,
}


def crack_sets(data: Path) -> dict[str, Dataset]:
    only = ReadOptions(keep=CRACK)
    return {
        "deck": tightened(open_sets.read(data, "deck-cracks")),
        "wall": tightened(open_sets.read(data, "wall-cracks")),
        "fine": open_sets.read(data, "fine-cracks"),
        "damage": open_sets.read(data, "concrete-damage", only),
        "bridges": open_sets.model_labelled(data, "steel-bridges", CRACK),
        "rebar": open_sets.model_labelled(data, "rebar-boxes", CRACK),
        "sound": open_sets.sound_surfaces(data, CRACK),
        "tiles": tightened(open_sets.read(data, "tunnel-tiles", only)),
        "tunnels": tightened(open_sets.read(data, "tunnel-photos", only)),
        "lines": open_sets.unlabelled(data / "cast-walls/lines", CRACK),
        "textures": open_sets.unlabelled(data / "textures/sound", CRACK),
    }


def window_sets(model: Segmenter, data: Path, sets: dict[str, Dataset], out: Path) -> dict[str, Dataset]:
    """Sets whose labels miss side cracks are not searched for mistakes."""
    walls = traced_walls(model, data, out / "traced-walls").split("train")
    names = ("bridges", "rebar", "damage", "sound", "tiles", "lines")
    others = [sample for name in names for sample in sets[name].split("train")] + sets["textures"].split("train") * 5
    return {
        "hairlines": crack_windows(model, walls, out / "cast-walls", {1: (12, 8), 0.5: (6, 6), 0.25: (0, 3)}),
        "tunnels": crack_windows(
            model, sets["tunnels"].split("train"), out / "tunnel-photos", {1: (12, 4), 0.5: (4, 2)}
        ),
        "mistakes": crack_windows(model, others, out / "mistakes", {1: (0, 2)}),
    }


def rendered(data: Path, sets: dict[str, Dataset], out: Path) -> Dataset:
    train = {name: dataset.split("train") for name, dataset in sets.items()}
    concrete = {sample.photo.resolve(): sample for sample in open_sets.concrete_members(data).samples}
    decks = [sample for sample in train["sound"] if sample.name.startswith("deck")]
    photos = Backgrounds(
        cracked=train["fine"] * 8 + train["damage"] * 6 + train["wall"] + train["deck"][::2] + train["hairlines"],
        plain=decks * 2 + train["sound"] + train["lines"] * 4 + train["textures"] * 8,
        bridges=[sample for sample in train["bridges"] if sample.photo.resolve() in concrete],
        concrete=concrete,
        donors=train["hairlines"] + train["tunnels"] + train["fine"] * 3,
    )
    return write_scenes(out, CRACK, partial(scene, photos=photos), SCENES)


def crack_sources(data: Path, start: Path, run: Path) -> list[Weighted]:
    sets = crack_sets(data)
    sets |= window_sets(load_model(start), data, sets, run.with_name(f"{run.name}-windows"))
    sets["rendered"] = rendered(data, sets, run.with_name(f"{run.name}-scenes"))
    # The last weights are kept and the rules are chosen later, so one small set is validation enough.
    sets = {name: each if name == "fine" else open_sets.for_training(each) for name, each in sets.items()}
    return [Weighted(sets[name], weight) for name, weight in WEIGHTS.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in "data", "start", "run":
        parser.add_argument(name, type=Path)
    parser.add_argument("--set", type=tomllib.loads, action="append", default=[], help="a setting, as TOML")
    arguments = parser.parse_args()
    sources = crack_sources(arguments.data, arguments.start / "crack.onnx", arguments.run)
    config = make_config(SETTINGS, {"start": str(arguments.start / "crack.safetensors")}, *arguments.set)
    train_on(sources, arguments.run, config, export=False, say=print)


if __name__ == "__main__":
    main()
