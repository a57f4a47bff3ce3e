"""Put a run of `sheath.py` into the package, in int8: python recipes/sheath_ship.py FRAMES RUN"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
from soup import averaged

from bridgeseg.datasets import load_sample, read_dataset
from bridgeseg.files import write_atomic
from bridgeseg.segment.runtime import SHIPPED_FOLDER
from bridgeseg.training.exporting import MAX_DIFFERENCE, largest_difference, to_onnx, with_card
from bridgeseg.training.int8 import quantised
from bridgeseg.training.plan import spread
from bridgeseg.training.weights import continue_from, load_net, read_weights, save_weights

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
    parser.add_argument("--average-with", metavar="START", help="the model that RUN went on from")
    parser.add_argument("--float32", action="store_true")
    arguments = parser.parse_args()
    net, card = load_net(arguments.run)
    if arguments.average_with:
        start = continue_from(*read_weights(arguments.average_with), card)
        net.load_state_dict(averaged(net.state_dict(), start.state_dict()))
    # Half precision halves what fine-tuning needs shipped; the model file gets the same rounded weights.
    state = {name: tensor.half() if tensor.ndim > 1 else tensor for name, tensor in net.state_dict().items()}
    net.load_state_dict(state)
    rules = {label: replace(rule, threshold=THRESHOLD) for label, rule in card.rules.items()}
    data = to_onnx(net, card := replace(card, rules=rules, terms=TERMS, training_data=TRAINING_DATA, table={}))
    samples = spread(read_dataset(arguments.frames).split("train"), CALIBRATION_FRAMES)
    crops = [np.ascontiguousarray(load_sample(sample)[0][78:462, 100:484]) for sample in samples]
    if largest_difference(net, data, crops[:1]) > MAX_DIFFERENCE:
        raise SystemExit("The export differs from the network.")
    if not arguments.float32:
        data, card = quantised(data, card.net, crops).SerializeToString(), replace(card, precision="int8")
    arguments.out.mkdir(parents=True, exist_ok=True)
    write_atomic(arguments.out / "sheath.onnx", with_card(onnx.load_from_string(data), card))
    save_weights(arguments.out / "sheath.safetensors", state, card)


if __name__ == "__main__":
    main()
