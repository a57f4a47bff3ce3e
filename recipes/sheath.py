"""Train a sheath model: python recipes/sheath.py FRAMES RUN [--net compact|trans-dcn-slim] [--start MODEL] [--cpu]

FRAMES is what `sheath_frames.py` wrote. Both networks get the same frames and the same time. With `--start`, training
goes on from a model, and a third of the crops are of that model's mistakes.
"""

import argparse
import tomllib
from pathlib import Path

from mistakes import mistakes

from bridgeseg import load_model
from bridgeseg.datasets import read_dataset
from bridgeseg.training import make_config
from bridgeseg.training.plan import Weighted
from bridgeseg.training.run import train_on

# A step has about as many pixels in either. Trans-DCN's taps reach 384 px, so it needs the larger crops.
NETWORKS = {
    "compact": {"options": {"widths": (32, 48, 64, 64)}, "batch": 20, "crop_px": 320},
    "trans-dcn-slim": {"batch": 10, "crop_px": 448},
}
SETTINGS = {
    "start": "encoder",
    "minutes": 2.75,
    "zoom": 1.0,
    "tile_px": 1536,
    "validations": 1,
    "keep_parent": False,
    "choose_rules": False,
    "choose_thresholds": False,
    "cache_mb": 40_000,
    "checkpoint_s": 600,
    "optimiser": {"rate": 2.5e-3, "encoder_factor": 0.6},
    "loss": {"cross_entropy": 3.0, "centreline": 0.05},
    "cuda_graph": True,
    "augment": {
        "repeats": 3,
        "zoom": (0.75, 1.4),
        "rotation_deg": 10,
        "on_defect": 0.55,
        "hsv": (0.12, 0.4, 0.0),  # Sheaths come in every colour.
        "lighting": 0.6,
        "blur_px": 0.9,
    },
}
ON_CPU = {"minutes": 20, "cache_mb": 7000, "cuda_graph": False, "augment": {"repeats": 1}, "average": 0.995}
CPU_BATCHES = {"compact": {"batch": 7, "crop_px": 256}, "trans-dcn-slim": {"batch": 3, "crop_px": 384}}
GOING_ON = {"optimiser": {"rate": 1.2e-3}, "augment": {"on_defect": 0.45}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "frames", "run":
        parser.add_argument(name, type=Path)
    parser.add_argument("--net", choices=NETWORKS, default="compact")
    parser.add_argument("--start", help="a run folder, or `sheath`")
    parser.add_argument("--cpu", action="store_true", help="small batches, and a longer time")
    parser.add_argument("--set", type=tomllib.loads, action="append", default=[], help="a setting, as TOML")
    arguments = parser.parse_args()
    sources = [Weighted(read_dataset(arguments.frames), 2)]
    layers = [SETTINGS, {"net": arguments.net}, NETWORKS[arguments.net]]
    if arguments.cpu:
        layers += [ON_CPU, CPU_BATCHES[arguments.net]]
    if arguments.start:
        layers += [GOING_ON, {"start": arguments.start}]
        folder = arguments.run.with_name(f"{arguments.run.name}-mistakes")
        sources.append(Weighted(mistakes(load_model(arguments.start), sources[0].dataset, folder), 1))
    train_on(sources, arguments.run, make_config(*layers, *arguments.set), export=False, say=print)


if __name__ == "__main__":
    main()
