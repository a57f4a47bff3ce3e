"""Score the default models as `inspect` runs them: python benchmarks/models.py DATA [--only CHECK ...]

DATA holds the folders `open` and `research` that docs/models.md lists.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import numpy as np

import bridgeseg
from bridgeseg.datasets import read_dataset
from bridgeseg.evaluation import evaluate
from bridgeseg.media.find import find_photos
from bridgeseg.segment import Segmenter, tiles

sys.path.insert(0, str(Path(__file__).parent.parent / "recipes"))
import open_sets


def cracks(model: Segmenter, data: Path) -> None:
    for name in "field-cracks", "uav75":
        scores = evaluate(read_dataset(data / "research" / name).samples, model.segment).as_dict()
        keys = ("centreline_f1", "centreline_precision", "centreline_recall", "false_alarms_per_photo")
        print(name, {key: round(scores[key]["crack"], 3) for key in keys})


def areas(model: Segmenter, data: Path) -> None:
    drawn = open_sets.model_labelled(data / "open", "steel-bridges", ("spalling", "exposed_rebar", "efflorescence"))
    for title, dataset in ("published", read_dataset(data / "open/steel-bridges")), ("model-labelled", drawn):
        scores = evaluate(dataset.split("test"), model.segment)
        for label in dataset.classes:
            alarms = scores.false_alarms_per_photo[label]
            print(
                f"steel-bridges test, {title} {label}: IoU {scores.iou[label]:.3f}, {alarms:.2f} false alarms a photo"
            )


def walls(model: Segmenter, data: Path) -> None:
    scores = evaluate(read_dataset(data / "research/walls-voc").samples, model.segment, defects=False).as_dict()
    print("walls-voc spalling", {key: round(scores[key]["spalling"], 3) for key in ("iou", "precision", "recall")})


def sound(model: Segmenter, data: Path) -> None:
    samples = open_sets.sound_surfaces(data / "open").split("test")
    found = {each.name: {region.label for region in model.find(bridgeseg.read_photo(each.photo))} for each in samples}
    flagged = {name: labels for name, labels in found.items() if labels}
    print(f"sound-surfaces test: {len(flagged)} of {len(samples)} get a defect", flagged)


def scenes(model: Segmenter, data: Path) -> None:
    for path in sorted(find_photos(data / "research/scenes")):
        print(path.name, dict(Counter(region.label for region in model.find(bridgeseg.read_photo(path)))))


def grid(model: Segmenter, data: Path) -> None:
    """Move every seam by half a tile, on the same pixels."""
    usual = tiles.tile_spans

    def shifted(length_px: int, tile_px: int, overlap_px: int) -> list[tuple[int, int]]:
        if len(spans := usual(length_px, tile_px, overlap_px)) == 1:
            return spans
        cuts = [0, *((start + end) // 2 // tiles.GRID_PX * tiles.GRID_PX for start, end in spans), length_px]
        return [(cuts[at], min(length_px, cuts[at + 1] + overlap_px)) for at in range(len(spans) + 1)]

    changed = pixels = 0
    for path in find_photos(data / "research/field-cracks/images"):
        before = model.segment(rgb := bridgeseg.read_photo(path))["crack"]
        with patch.object(tiles, "tile_spans", shifted):
            changed += np.count_nonzero(before != model.segment(rgb)["crack"])
        pixels += np.count_nonzero(before)
    print(f"field-cracks: shifting the tile grid changes {changed / pixels:.2%} of the crack pixels")


CHECKS = {check.__name__: check for check in (cracks, areas, walls, sound, scenes, grid)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=CHECKS, default=list(CHECKS))
    parser.add_argument("--model", nargs="+", default=["default"])
    arguments = parser.parse_args()
    for name in arguments.only:
        CHECKS[name](bridgeseg.load_model(*arguments.model), arguments.data)
