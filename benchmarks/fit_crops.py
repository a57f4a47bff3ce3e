"""Can a network fit eight real crops? One that cannot has a fault. Also: what int8 costs the fitted network.

python benchmarks/fit_crops.py DATA trans-dcn --steps 250 --rate 1e-3
python benchmarks/fit_crops.py DATA pid-mhenet --steps 120 --rate 3e-4 --pretrained
"""

import argparse
import json
from pathlib import Path

import numpy as np
import torch
from torch import nn

from bridgeseg.datasets import Sample, load_sample, read_dataset
from bridgeseg.records import Rgb
from bridgeseg.segment.card import DetectionRule, ModelCard
from bridgeseg.training.config import Config, Loss, Optimiser
from bridgeseg.training.crops import Targets
from bridgeseg.training.exporting import to_onnx, with_card
from bridgeseg.training.int8 import iou_on, quantised
from bridgeseg.training.loop import mixed_precision
from bridgeseg.training.losses import total_loss
from bridgeseg.training.optimiser import make_optimiser, rate_at
from bridgeseg.training.plan import spread
from bridgeseg.training.predictor import Normalise
from bridgeseg.training.weights import build_net

Crop = tuple[Rgb, Targets]


def crop_of(sample: Sample, side_px: int) -> Crop:
    """Cut round the middle one of a photo's crack pixels."""
    rgb, labels = load_sample(sample)
    crack = labels["crack"]
    middle = np.argwhere(crack == 1)[np.count_nonzero(crack == 1) // 2]
    top, left = np.clip(middle - side_px // 2, 0, np.array(crack.shape) - side_px)
    window = np.s_[top : top + side_px, left : left + side_px]
    return rgb[window].copy(), crack[window][None].copy()


def fit(net: nn.Module, crops: list[Crop], steps: int, settings: Optimiser) -> None:
    """Train on all the crops at once, with no augmentation, by cross-entropy and Dice."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    photos, targets = (torch.from_numpy(np.stack(part)).to(device) for part in zip(*crops, strict=True))
    images = Normalise().to(device)(photos)
    optimiser = make_optimiser(net.to(device, memory_format=torch.channels_last).train(), settings)
    for step in range(steps):
        for group in optimiser.param_groups:
            group["lr"] = rate_at(step / steps, settings)
        with torch.autocast(device.type, torch.bfloat16, mixed_precision(Config(), device)):
            output = net(images)
        (loss := total_loss(output, targets, Loss(centreline=0), exclusive=True)).backward()
        nn.utils.clip_grad_norm_(net.parameters(), settings.clip)
        optimiser.step()
        optimiser.zero_grad()
        if step % 10 == 0:
            print(f"step {step}: loss {loss.item():.3f}", flush=True)
    net.cpu().eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a crack dataset with training and test splits, such as DeepCrack")
    parser.add_argument("net")
    parser.add_argument("--steps", type=int, default=250)
    parser.add_argument("--rate", type=float, default=1e-3)
    parser.add_argument("--side", type=int, default=128, help="of a crop, in pixels")
    parser.add_argument("--pretrained", action="store_true")
    given = parser.parse_args()
    dataset = read_dataset(given.data)
    fitted, unseen = (
        [crop_of(sample, given.side) for sample in spread(dataset.split(split), count)]
        for split, count in (("train", 8), ("test", 48))
    )
    torch.manual_seed(0)
    card = ModelCard(given.net, ("crack",), {"crack": DetectionRule()}, exclusive=True)
    net = build_net(card, given.pretrained)
    fit(net, fitted, given.steps, Optimiser(rate=given.rate, warmup=0.1))
    full = to_onnx(net, card)
    small = with_card(quantised(full, card.net, [photo for photo, _ in fitted]), card)
    for precision, model in ("float32", full), ("int8", small):
        scores = {f"IoU, {len(crops)} crops": iou_on(model, crops)["crack"] for crops in (fitted, unseen)}
        print(json.dumps({"net": given.net, "precision": precision, "megabytes": len(model) / 1e6} | scores))


if __name__ == "__main__":
    main()
