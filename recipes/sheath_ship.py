"""Put a run of `sheath.py` into the package, in int8: python recipes/sheath_ship.py FRAMES RUN"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from shipping import checked_onnx, round_to_half, write_model

from bridgeseg.datasets import load_sample, read_dataset
from bridgeseg.segment.runtime import SHIPPED_FOLDER
from bridgeseg.training.int8 import quantised
from bridgeseg.training.plan import spread
from bridgeseg.training.weights import load_net, save_weights

TERMS = (
    "Trained on simulated frames with pieces of public photos (CC0, CC BY 4.0, some none stated): see docs/cables.md."
)
TRAINING_DATA = (
    "simulated sheaths",
    "fine-cracks",
    "wall-cracks",
    "tunnel-tiles",
    "steel-bridges",
    "textures",
    "sound-surfaces",
)
THRESHOLD = 0.68  # Chosen on the development climbs.
CALIBRATION_FRAMES = 64


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "frames", "run":
        parser.add_argument(name, type=Path)
    parser.add_argument("--out", type=Path, default=SHIPPED_FOLDER)
    parser.add_argument("--float32", action="store_true")
    arguments = parser.parse_args()
    net, card = load_net(arguments.run)
    state = round_to_half(net)
    rules = {label: replace(rule, threshold=THRESHOLD) for label, rule in card.rules.items()}
    card = replace(card, rules=rules, terms=TERMS, training_data=TRAINING_DATA, table={})
    samples = spread(read_dataset(arguments.frames).split("train"), CALIBRATION_FRAMES)
    crops = [np.ascontiguousarray(load_sample(sample)[0][78:462, 100:484]) for sample in samples]
    data = checked_onnx(net, card, crops[0])
    if not arguments.float32:
        data, card = quantised(data, card.net, crops).SerializeToString(), replace(card, precision="int8")
    write_model(arguments.out / "sheath.onnx", data, card)
    save_weights(arguments.out / "sheath.safetensors", state, card)


if __name__ == "__main__":
    main()
