"""Can a network fit eight real crops from a random start? One that cannot has a fault.

python benchmarks/fit_crops.py DATA trans-dcn
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from accelerate import PartialState
from PIL import Image

from bridgeseg.datasets import load_sample, read_dataset
from bridgeseg.evaluation import evaluate
from bridgeseg.training import make_config
from bridgeseg.training.plan import Weighted, spread
from bridgeseg.training.predictor import segmenter_of
from bridgeseg.training.run import train_on
from bridgeseg.training.weights import load_net

SIDE_PX = 256
STILL = {"zoom": (1, 1), "aspect": 0, "rotation_deg": 0, "turns": False, "hsv": (0, 0, 0)} | dict.fromkeys(
    ("lighting", "shadow", "blur", "noise", "jpeg"), 0
)


def save_crops(data: Path, folder: Path) -> None:
    """Cut eight evenly spread training photos round the middle one of their crack pixels."""
    for index, sample in enumerate(spread(read_dataset(data).split("train"), 8)):
        rgb, labels = load_sample(sample)
        crack = labels["crack"] == 1
        middle = np.argwhere(crack)[np.count_nonzero(crack) // 2]
        top, left = np.clip(middle - SIDE_PX // 2, 0, np.array(crack.shape) - SIDE_PX)
        for kind, picture in ("images", rgb), ("masks", crack * np.uint8(255)):
            (folder / kind).mkdir(parents=True, exist_ok=True)
            Image.fromarray(picture[top : top + SIDE_PX, left : left + SIDE_PX]).save(folder / kind / f"{index}.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a crack dataset with a training split, such as DeepCrack")
    parser.add_argument("net")
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--rate", type=float, default=5e-4)
    given = parser.parse_args()
    settings = {"net": given.net, "steps": given.steps, "batch": 8, "crop_px": SIDE_PX, "zoom": 1, "augment": STILL}
    settings |= {"pretrained": False, "head": "softmax", "choose_thresholds": False, "loss": {"centreline": 0}}
    config = make_config(settings, {"optimiser": {"rate": given.rate, "warmup": 0.1}})
    with TemporaryDirectory() as name:
        save_crops(given.data, Path(name, "crops"))
        dataset = read_dataset(Path(name, "crops"))
        dataset = replace(dataset, samples=tuple(replace(sample, split="train") for sample in dataset.samples))
        history = train_on([Weighted(dataset)], Path(name, "run"), config, export=False)
        net, card = load_net(Path(name, "run"))
        scores = evaluate(dataset.samples, segmenter_of(net.to(PartialState().device), card).segment, defects=False)
    curve = {validation.step: round(validation.score, 3) for validation in history.validations}
    print(json.dumps({"net": given.net, "crops": scores.photos, "iou": scores.iou, "iou_by_step": curve}))


if __name__ == "__main__":
    main()
