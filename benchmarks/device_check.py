"""Check that a network trains on a device, in float32 and in mixed precision, and that its export agrees with it.

    python benchmarks/device_check.py NET DATA OUT [--device cuda] [--steps 60]

It prints one line of JSON for each way of training, and fails if the loss does not fall or the export differs.
"""

import argparse
import json
import sys
from dataclasses import replace
from pathlib import Path

import torch

from bridgeseg.datasets import Dataset, ReadOptions, load_sample, read_dataset
from bridgeseg.training import make_config
from bridgeseg.training.config import NETWORK_ALONE
from bridgeseg.training.device import device_named
from bridgeseg.training.exporting import MAX_DIFFERENCE, largest_difference, to_onnx
from bridgeseg.training.loop import mixed_precision
from bridgeseg.training.plan import Weighted, spread
from bridgeseg.training.run import train_on
from bridgeseg.training.weights import load_net

PHOTOS = {"train": 16, "val": 2}
SETTINGS = {"pretrained": False, "batch": 4, "crop_px": 128, "zoom": 1.0, "validations": 1, "workers": 0}
WAYS = {"float32": {"precision": "float32"}, "mixed": {}, "graph": {"cuda_graph": True}}
STEPS_TO_LEARN = 30  # With fewer, a fall in the loss cannot be told from chance.


def a_few_photos(root: Path) -> Dataset:
    dataset = read_dataset(root, ReadOptions())
    samples = (sample for split, most in PHOTOS.items() for sample in spread(dataset.split(split), most))
    return replace(dataset, samples=tuple(samples))


def export_difference(run: Path, dataset: Dataset, device: torch.device) -> float:
    """Return the largest difference in probability between ONNX Runtime and torch on the device."""
    net, card = load_net(run)
    photos = [load_sample(sample)[0] for sample in dataset.split("val")]
    exported = to_onnx(net, card)
    return largest_difference(net.to(device), exported, photos)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("net")
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--steps", type=int, default=60)
    options = parser.parse_args()
    torch.backends.cudnn.allow_tf32 = False  # It keeps only ten bits of each float32.
    dataset, device, passed = a_few_photos(options.data), device_named(options.device), True
    given = {"net": options.net, "device": options.device, "steps": options.steps}
    for way, settings in WAYS.items():
        config, run = make_config(SETTINGS, NETWORK_ALONE, settings, given), options.out / way
        losses = [loss for *_, loss in train_on([Weighted(dataset)], run, config, export=False).losses]
        found = {"net": options.net, "way": way, "bfloat16": mixed_precision(config, device), "losses": losses}
        passed &= options.steps < STEPS_TO_LEARN or losses[-1] < losses[0]
        if way == "mixed":
            found["export_difference"] = difference = export_difference(run, dataset, device)
            passed &= difference <= MAX_DIFFERENCE
        print(json.dumps(found), flush=True)
    sys.exit(0 if passed else f"{options.net} failed a check on {device}.")


if __name__ == "__main__":
    main()
