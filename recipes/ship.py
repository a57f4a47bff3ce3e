"""Put a recipe's run into the package: python recipes/ship.py crack|area OPEN_DATA RUN

Converts it to int8, chooses each class's rule on the recipe's validation photos, and writes the files.
After `crack` or `area`, run `second_look.py`.
"""

import argparse
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import area
import crack
import numpy as np
from shipping import checked_onnx, round_to_half, write_model

from bridgeseg.datasets import Dataset, load_sample
from bridgeseg.records import Rgb
from bridgeseg.segment import ModelCard, Segmenter
from bridgeseg.segment.card import DetectionRule
from bridgeseg.segment.model import model_of
from bridgeseg.segment.passes import Model
from bridgeseg.segment.runtime import SHIPPED_FOLDER, open_session
from bridgeseg.training.int8 import quantised
from bridgeseg.training.int8.restore import restored_weights
from bridgeseg.training.plan import spread
from bridgeseg.training.rules import Tried, best_of, try_rules
from bridgeseg.training.weights import load_net, save_weights

TERMS = "Trained on public photos under MIT, CC0 and CC BY 4.0 terms, some with none stated: see docs/models.md."
NEEDS = {"corrosion": ("structure",), "exposed_rebar": ("spalling", "concrete")}  # The others need "concrete".
SET_NAMES = {"sound": "textures", "lines": "cast-walls"}  # A run names each set after its folder.
MIN_CONTEXT = 0.3
LEAST_AREA_PX = 20  # At this size a blowhole looks like a spall or a bar.
SLACK = 0.01  # The IoU that we give up for fewer false defects. The validation sets are too small to tell less.
DOUBT_RANGE = 0.15  # An area this far below the confidence that lists it is still shown to the reviewer.
# `second_look.py` prints what each confidence would list: from 0.7, nearly nine in ten held-out stretches are real.
CRACK_RULE = DetectionRule(
    threshold=0.35,
    min_confidence=0.7,
    min_sure_px=12,
    link_px=20,
    reference_px=1500,
    doubtful_from=0.3,
    second_look=True,
)


def calibration(folder: Path) -> list[Rgb]:
    """Return crops of some training photos of each set, from which int8 takes its ranges."""
    samples = (sample for dataset in crack.crack_sets(folder).values() for sample in spread(dataset.split("train"), 4))
    return [np.ascontiguousarray(load_sample(sample)[0][:384, :384]) for sample in samples]


def chosen(
    card: ModelCard, data: bytes, sets: Iterable[Dataset], rules: dict[str, list[DetectionRule]]
) -> dict[str, Tried]:
    segmenter = Segmenter([Model(card, model_of(open_session(data, "run"), "run").network)])
    tried = try_rules(segmenter, [sample for dataset in sets for sample in dataset.split("val")], rules)
    for each in (each for own in tried.values() for each in own):
        rule = each.rule
        print(each.label, rule.threshold, rule.min_confidence, rule.needs, f"{each.score:.3f}", each.false_defects)
    return {label: best_of(sorted(own, key=lambda each: -round(each.score, 3)), SLACK) for label, own in tried.items()}


def crack_card(card: ModelCard) -> ModelCard:
    working = replace(card.working, tile_px=1536, overlap_px=128, wide_zoom=0.25, mirror_px=2000, scout_px=2000)
    return replace(card, rules={"crack": CRACK_RULE}, working=working, scores={})


def area_rules(label: str) -> list[DetectionRule]:
    common = DetectionRule(min_size_px=LEAST_AREA_PX, reference_px=448, min_context=MIN_CONTEXT, refine=True)
    return [
        replace(
            common, threshold=threshold, min_confidence=level, doubtful_from=round(level - DOUBT_RANGE, 2), needs=needs
        )
        for needs in NEEDS.get(label, ("concrete",))
        for threshold, level in ((0.5, 0.85), (0.5, 0.75), (0.3, 0.75))  # The strictest wins a tie.
    ]


def area_card(card: ModelCard, data: bytes, folder: Path) -> ModelCard:
    sets, labels = area.area_sets(folder, None), [label for label in area.AREAS if label != "efflorescence"]
    names = ("bridges", "rebar", "sound", "fine", "tiles")
    best = chosen(card, data, (sets[name] for name in names), {label: area_rules(label) for label in labels})
    # Too few validation photos show efflorescence to choose by.
    rules = {label: best.get(label, best["spalling"]).rule for label in area.AREAS}
    return replace(
        card, rules=rules, scores={f"validation IoU, {label}": round(best[label].score, 3) for label in best}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", choices=("crack", "area"))
    parser.add_argument("data", type=Path)
    parser.add_argument("run", type=Path)
    parser.add_argument("--out", type=Path, default=SHIPPED_FOLDER)
    arguments = parser.parse_args()
    net, card = load_net(arguments.run)
    state = round_to_half(net)
    names = tuple(dict.fromkeys(SET_NAMES.get(name, name) for name in card.training_data))
    card = replace(card, terms=TERMS, training_data=names, companions=(), table={})
    photo = load_sample(area.concrete_damage(arguments.data, None).samples[0])[0][:301, :413]
    data = checked_onnx(net, card, photo)
    if arguments.name == "crack":
        data = quantised(data, card.net, calibration(arguments.data)).SerializeToString()
        card = crack_card(replace(card, precision="int8"))
    else:
        data = quantised(data, card.net, []).SerializeToString()  # A transformer finds its ranges on each run.
        card = area_card(replace(card, precision="int8"), data, arguments.data)
    write_model(path := arguments.out / f"{arguments.name}.onnx", data, card)
    restored = restored_weights(path) if arguments.name == "area" else {}
    save_weights(path.with_suffix(".safetensors"), {name: state[name] for name in state if name not in restored}, card)
    print(card)


if __name__ == "__main__":
    main()
