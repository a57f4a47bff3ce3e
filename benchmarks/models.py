"""Score the default models as `inspect` runs them: python benchmarks/models.py DATA [--only CHECK ...]

DATA holds the folders `open` and `research` that docs/models.md lists.
"""

import argparse
import math
import sys
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import same_wall

import bridgeseg
from bridgeseg.datasets import ReadOptions, Sample, load_sample, read_dataset
from bridgeseg.evaluation import evaluate
from bridgeseg.evaluation.counts import TOLERANCE_PX, centreline_scores, count, total
from bridgeseg.geometry import paint
from bridgeseg.media.find import find_photos
from bridgeseg.records import Region
from bridgeseg.segment import Segmenter
from bridgeseg.segment.scaling import resized

sys.path.insert(0, str(Path(__file__).parent.parent / "recipes"))
import open_sets

FIELD = ("field-cracks", "repeat-views/field")
CONFIDENCE_BANDS = (0, 0.4, 0.6, 0.8, 0.9, 1.001)
GAUGED = ("0640", "0659", "0662", "0648", "0641", "0653")  # One crack on several visits; the third has flash.


def research(data: Path, *names: str) -> list[Sample]:
    return [sample for name in names for sample in read_dataset(data / "research" / name).samples]


def listed(regions: list[Region], label: str = "crack") -> list[Region]:
    return [region for region in regions if region.label == label and not region.doubtful]


def is_real(crack: Region, labels: np.ndarray) -> bool:
    """Tell whether half of a crack's length lies on a label."""
    left, top = (max(0, side - TOLERANCE_PX) for side in crack.box[:2])
    near = labels[top : crack.box[3] + TOLERANCE_PX, left : crack.box[2] + TOLERANCE_PX]
    moved = replace(crack, x=crack.x - left, y=crack.y - top)
    return bool(count(paint([moved], near.shape), near, [moved]).real)


def cracks(model: Segmenter, data: Path) -> None:
    """Centreline scores, the same in an engineer's words, and whether the confidence means what it says."""
    for names in FIELD, ("uav75",):
        counts, rated, others = [], [], Counter()
        for rgb, labels in map(load_sample, research(data, *names)):
            candidates = model.candidates(rgb)
            counts.append(count(paint(listed(candidates), rgb.shape), labels["crack"], listed(candidates)))
            rated += [(each, is_real(each, labels["crack"])) for each in candidates if each.label == "crack"]
            others.update({each.label for each in candidates if each.label != "crack" and not each.doubtful})
        every, doubtful = total(counts), [real for each, real in rated if each.doubtful]
        print("{}: precision {:.3f}, recall {:.3f}, F1 {:.3f}".format(" + ".join(names), *centreline_scores(every)))
        print(f"  {every.real} of {every.listed} listed cracks are real ({every.real / every.listed:.1%})")
        print(f"  of ten labelled cracks {10 * every.found_defects / every.defects:.1f} are found")
        print(f"  a photo gets {(every.listed - every.real) / len(counts):.2f} false ones")
        print(f"  and {len(doubtful) / len(counts):.1f} doubtful ones, {sum(doubtful)} of {len(doubtful)} real")
        for low, high in pairwise(CONFIDENCE_BANDS):
            band = [real for each, real in rated if low <= each.confidence < high]
            print(f"  confidence {low} to {min(high, 1)}: {sum(band)} of {len(band)} real")
        print(f"  photos of {len(counts)} that list another class: {dict(others)}")


def steady(model: Segmenter, data: Path) -> None:
    """How far lengths and widths move when nothing on the wall has."""
    cracks_only = model.only(["crack"])
    same_wall.invariance(lambda rgb: listed(cracks_only.find(rgb)), [each.photo for each in research(data, *FIELD)])


def views(model: Segmenter, data: Path) -> None:
    """Whether the width intervals of one crack overlap between photos."""
    photos = {sample.photo.stem[-4:]: sample.photo for sample in research(data, *FIELD)}
    same_wall.repeat_views(lambda rgb: listed(model.find(rgb)), [photos[number] for number in GAUGED])


def zoomed(model: Segmenter, data: Path) -> None:
    """Enlarge the piece of each field photo that holds the most crack, as a close-up of a wide crack."""
    counts = {zoom: [] for zoom in (1, 4, 10, 20)}
    for rgb, labels in map(load_sample, research(data, FIELD[0])):
        side = 192
        density = cv2.blur((labels["crack"] == 1).astype(np.float32), (side, side))[side:-side, side:-side]
        top, left = np.array(np.unravel_index(density.argmax(), density.shape)) + side // 2
        window = np.s_[top : top + side, left : left + side]
        for zoom, own in counts.items():
            large = cv2.resize(rgb[window], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
            mask = resized(model.segment(large)["crack"] * np.uint8(255), (side, side)) > 0
            own.append(count(mask, labels["crack"][window]))
    for zoom, own in counts.items():
        print("{} times: precision {:.3f}, recall {:.3f}, F1 {:.3f}".format(zoom, *centreline_scores(total(own))))


def bars(model: Segmenter, data: Path) -> None:
    """One thing gets one class."""
    keep = ("exposed_rebar",)
    sets = {
        "steel-bridges test": open_sets.model_labelled(data / "open", "steel-bridges", keep).split("test"),
        "rebar-boxes val": open_sets.model_labelled(data / "open", "rebar-boxes", keep).split("val"),
        "concrete-damage, which trained": read_dataset(data / "open/concrete-damage").samples,
    }
    for title, samples in sets.items():
        pairs = ((rgb, labels[keep[0]] == 1) for rgb, labels in map(load_sample, samples))
        cracked = np.concatenate([model.segment(rgb)["crack"][bar] for rgb, bar in pairs if bar.any()])
        print(f"{title}: {cracked.mean():.2%} of the bars' pixels are also called crack")


def areas(model: Segmenter, data: Path) -> None:
    drawn = open_sets.model_labelled(data / "open", "steel-bridges", ("spalling", "exposed_rebar", "efflorescence"))
    sets = {
        "steel-bridges test": read_dataset(data / "open/steel-bridges"),
        "steel-bridges test, model-labelled": drawn,
        "tunnel-tiles test": read_dataset(data / "open/tunnel-tiles", ReadOptions(keep=("spalling", "leakage"))),
    }
    for title, dataset in sets.items():
        scores = evaluate(dataset.split("test"), model.only(dataset.classes).find)
        for label in dataset.classes:
            alarms, (low, high) = scores.false_alarms_per_photo[label], scores.iou_interval[label]
            print(
                f"{title}, {label}: IoU {scores.iou[label]:.3f} ({low:.2f} to {high:.2f}), {alarms:.2f} alarms a photo"
            )


def outlines(model: Segmenter, data: Path) -> None:
    """Join `tunnel-tiles` validation tiles, nine to a picture, so that their areas are small in a large photo."""
    samples = read_dataset(data / "open/tunnel-tiles").split("val")
    tiles = [load_sample(sample) for sample in samples if sample.size == (640, 640)]
    area = model.only(["spalling"]).models[-1]
    for refine in False, True:
        rules = {label: replace(rule, refine=refine) for label, rule in area.card.rules.items()}
        own, counts = Segmenter([replace(area, card=replace(area.card, rules=rules))]), {"spalling": [], "leakage": []}
        for first in range(0, len(tiles), 3):
            rows = [[tiles[(first + 3 * row + column) % len(tiles)] for column in range(3)] for row in range(3)]
            masks = own.segment(np.vstack([np.hstack([rgb for rgb, _ in row]) for row in rows]))
            for label, so_far in counts.items():
                truth = np.block([[labels[label] for _, labels in row] for row in rows])
                so_far.append(count(masks[label], truth, defects=False))
        for label, pooled in zip(counts, map(total, counts.values()), strict=True):
            iou = pooled.hit_px / (pooled.hit_px + pooled.false_px + pooled.missed_px)
            print(f"{label}, {'refined' if refine else 'from the whole view alone'}: IoU {iou:.3f}")


def walls(model: Segmenter, data: Path) -> None:
    scores = evaluate(research(data, "walls-voc"), model.only(["spalling"]).find, defects=False).as_dict()
    print("walls-voc spalling", {key: round(scores[key]["spalling"], 3) for key in ("iou", "precision", "recall")})


def sound(model: Segmenter, data: Path) -> None:
    samples = open_sets.sound_surfaces(data / "open").split("test")
    found = {each.name: {region.label for region in model.find(bridgeseg.read_photo(each.photo))} for each in samples}
    flagged = {name: labels for name, labels in found.items() if labels}
    print(f"sound-surfaces test: {len(flagged)} of {len(samples)} get a defect", flagged)


def scenes(model: Segmenter, data: Path) -> None:
    for path in sorted(find_photos(data / "research/scenes")):
        print(path.name, dict(Counter(region.label for region in model.find(bridgeseg.read_photo(path)))))


def scouting(model: Segmenter, data: Path) -> None:
    """What it costs to look at full size only along what half the size shows. `uav75` is scouted for this alone."""
    (crack,) = (each for each in model.models if "crack" in each.card.rules)
    large = [sample for sample in research(data, *FIELD) if math.prod(sample.size) > crack.card.working.scout_px**2]
    for title, samples in {"large field photos": large, "uav75": research(data, "uav75")}.items():
        for way, scout_px in ("whole", 0), ("scouted", 1):
            working = replace(crack.card.working, scout_px=scout_px, mirror_px=0)
            own = Segmenter([replace(crack, card=replace(crack.card, working=working))], model.mapper)
            counts = total(
                count(own.segment(rgb)["crack"], labels["crack"]) for rgb, labels in map(load_sample, samples)
            )
            print("{}, {}: precision {:.3f}, recall {:.3f}, F1 {:.3f}".format(title, way, *centreline_scores(counts)))


CHECKS = {
    check.__name__: check
    for check in (cracks, steady, views, zoomed, bars, areas, outlines, walls, sound, scenes, scouting)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=CHECKS, default=list(CHECKS))
    parser.add_argument("--model", nargs="+", default=["default"])
    arguments = parser.parse_args()
    for name in arguments.only:
        CHECKS[name](bridgeseg.load_model(*arguments.model), arguments.data)
