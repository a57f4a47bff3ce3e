"""Train a sheath model: python recipes/sheath.py FRAMES RUN [--net compact|trans-dcn-slim]

FRAMES is what `sheath_frames.py` wrote. Both networks get the same frames and the same time, which suits a GPU.
"""

import argparse
import tomllib
from pathlib import Path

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
        "lighting": 0.6,
        "blur_px": 0.9,
    },
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "frames", "run":
        parser.add_argument(name, type=Path)
    parser.add_argument("--net", choices=NETWORKS, default="compact")
    parser.add_argument("--set", type=tomllib.loads, action="append", default=[], help="a setting, as TOML")
    arguments = parser.parse_args()
    config = make_config(SETTINGS, {"net": arguments.net}, NETWORKS[arguments.net], *arguments.set)
    train_on([Weighted(read_dataset(arguments.frames))], arguments.run, config, export=False, say=print)


if __name__ == "__main__":
    main()
