"""Put a recipe's run into the package: python recipes/ship.py crack|area|sheath OPEN_DATA RUN

Chooses each class's rule on the recipe's own validation photos, then writes the model file with its card.
"""

import argparse
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import area
import crack
import numpy as np
import onnx

from bridgeseg.datasets import Dataset, load_sample
from bridgeseg.evaluation.counts import Counts, centreline_scores, count, total
from bridgeseg.files import write_atomic
from bridgeseg.geometry import paint
from bridgeseg.records import Rgb
from bridgeseg.segment import ModelCard, Segmenter
from bridgeseg.segment.card import Rule
from bridgeseg.segment.judging import judge
from bridgeseg.segment.model import SHIPPED_FOLDER, model_of, open_session
from bridgeseg.training.exporting import MAX_DIFFERENCE, largest_difference, to_onnx, with_card
from bridgeseg.training.int8 import quantised
from bridgeseg.training.plan import spread
from bridgeseg.training.weights import load_net, save_weights

TERMS = "Trained on public photos under MIT, CC0 and CC BY 4.0 terms, some with none stated: see docs/models.md."
NEEDS = {"corrosion": "structure"}  # Every other class needs "concrete".
MIN_CONTEXT = 0.3


def predictions(data: bytes, sets: Iterable[Dataset]) -> Iterator[tuple[dict, dict]]:
    segmenter = Segmenter([model_of(open_session(data, "run"), "run")])
    for sample in (sample for dataset in sets for sample in dataset.split("val")):
        rgb, labels = load_sample(sample)
        yield segmenter.predict(rgb), labels


def calibration(folder: Path) -> list[Rgb]:
    """Return crops of some training photos of each set, from which int8 takes its ranges."""
    samples = (sample for dataset in crack.crack_sets(folder).values() for sample in spread(dataset.split("train"), 6))
    return [np.ascontiguousarray(load_sample(sample)[0][:384, :384]) for sample in samples]


def pooled(label: str, rule: Rule, photos: list[tuple[dict, dict]], lines: bool) -> Counts:
    pairs = ((planes[label], labels[label]) for planes, labels in photos if label in labels)
    return total(
        count(paint(judge(label, plane, rule, None), plane.shape), truth, lines=lines) for plane, truth in pairs
    )


def best_rule(label: str, rules: list[Rule], photos: list[tuple[dict, dict]], slack: float) -> tuple[Rule, float]:
    """Of the rules within `slack` of the best score, return the one with the fewest false alarms, and its score."""
    scored = []
    for rule in rules:
        counts = pooled(label, rule, photos, lines=label == "crack")
        iou = counts.hit_px / max(1, counts.hit_px + counts.false_px + counts.missed_px)
        scored.append((counts.false_alarms, centreline_scores(counts)[2] if label == "crack" else iou, rule))
        print(f"{label} {rule}: {scored[-1][1]:.3f}, {counts.false_alarms} false alarms")
    enough = max(score for _, score, _ in scored) - slack
    _, score, rule = min((row for row in scored if row[1] >= enough), key=lambda row: row[0])
    return replace(rule, needs=NEEDS.get(label, "concrete"), min_context=MIN_CONTEXT), round(score, 3)


def crack_card(card: ModelCard, data: bytes, folder: Path) -> ModelCard:
    photos = list(predictions(data, crack.crack_sets(folder).values()))
    grid = product((0.3, 0.5), (15, 30, 50, 80))
    rules = [Rule(threshold, min_sure_px=sure_px, link_px=12, reference_px=1500) for threshold, sure_px in grid]
    rule, score = best_rule("crack", rules, photos, slack=0.003)
    working = replace(card.working, tile_px=1536, overlap_px=128, wide_zoom=0.25)
    return replace(card, rules={"crack": rule}, working=working, scores={"validation centreline F1": score})


def area_card(card: ModelCard, data: bytes, folder: Path) -> ModelCard:
    sets = area.area_sets(folder, None)
    photos = list(predictions(data, (sets[name] for name in ("bridges", "rebar", "sound", "fine", "wall"))))
    rules = [
        Rule(*values, min_size_px=12, reference_px=448) for values in product((0.3, 0.4, 0.5), (0.0, 0.6, 0.7, 0.8))
    ]
    chosen = {label: best_rule(label, rules, photos, slack=0.005) for label in area.AREAS[:-1]}
    scores = {f"validation IoU, {label}": score for label, (_, score) in chosen.items()}
    # Three validation photos show efflorescence, too few to choose by.
    kept = {label: rule for label, (rule, _) in chosen.items()} | {"efflorescence": chosen["spalling"][0]}
    return replace(card, rules=kept, scores=scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=("crack", "area", "sheath"))
    parser.add_argument("data", type=Path)
    parser.add_argument("run", type=Path)
    parser.add_argument("--out", type=Path, default=SHIPPED_FOLDER)
    arguments = parser.parse_args()
    net, card = load_net(arguments.run)
    # Half precision halves what fine-tuning needs shipped; the model file gets the same rounded weights.
    state = {name: tensor.half() if tensor.ndim > 1 else tensor for name, tensor in net.state_dict().items()}
    net.load_state_dict(state)
    data = to_onnx(net, card := replace(card, terms=TERMS))
    photo = load_sample(area.concrete_damage(arguments.data, None).samples[0])[0][:301, :413]
    if largest_difference(net, data, [np.ascontiguousarray(photo)]) > MAX_DIFFERENCE:
        raise SystemExit("The export differs from the network.")
    if arguments.name == "crack":
        data = quantised(data, card.net, calibration(arguments.data)).SerializeToString()
        card = crack_card(replace(card, precision="int8"), data, arguments.data)
    if arguments.name == "area":
        data = quantised(data, card.net, []).SerializeToString()  # A transformer finds its ranges on each run.
        card = area_card(replace(card, precision="int8"), data, arguments.data)
    else:
        save_weights(arguments.out / f"{arguments.name}.safetensors", state, card)
    write_atomic(arguments.out / f"{arguments.name}.onnx", with_card(onnx.load_from_string(data), card))
    print(card)


if __name__ == "__main__":
    main()
