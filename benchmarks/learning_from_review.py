"""Does a review make the next model better? A labelled set's masks stand in for the reviewer.

    python benchmarks/learning_from_review.py DATA --out FOLDER [--minutes 5]

Ten photos are inspected and corrected through the review app's own actions, `bridgeseg train` learns from that
folder, and both models are scored on other photos: the set's test split, or else all the rest.
"""

import argparse
import random
import shutil
from pathlib import Path

import numpy as np

import bridgeseg
from bridgeseg.cli.main import main as run_command
from bridgeseg.datasets import Sample, load_sample, read_dataset
from bridgeseg.evaluation import evaluate
from bridgeseg.geometry import fill, paint, regions_of, trace
from bridgeseg.records import Mask
from bridgeseg.review.requests import Complete, Draw, EditRequest, Judge, Target
from bridgeseg.review.session import Review
from bridgeseg.surfaces import Sighting

GOOD_IOU = 0.7  # A finding that fits a true defect this well is accepted as it is.
SMALLEST_PX = 20  # Nobody would draw a speck.


def corrections(name: str, photo_defects: list[tuple[int, Mask]], truth: Mask, label: str) -> list[EditRequest]:
    """Accept each finding that fits, reject the others, and draw every true defect that is then missing."""
    actions = []
    undecided = dict(photo_defects)
    for region in regions_of(label, truth):
        true = paint([region], truth.shape)
        fits = [n for n, found in undecided.items() if (found & true).sum() >= GOOD_IOU * (found | true).sum()]
        if fits:
            actions.append(EditRequest(Judge("accepted"), [Target([Sighting(name, id)]) for id in fits]))
            del undecided[fits[0]]
        elif region.mask.sum() >= SMALLEST_PX:
            actions.append(EditRequest(Draw(label, outline=trace(region)), photo=name))
    return [*actions, EditRequest(Judge("rejected"), [Target([Sighting(name, id)]) for id in undecided])]


def review_like_the_truth(folder: Path, samples: dict[str, Sample], classes: list[str], complete: bool) -> None:
    review = Review(folder, classes)
    for name, sample in samples.items():
        photo, planes = review.inspection.photo(name, edits=False), load_sample(sample)[1]
        shape, actions = (photo.height, photo.width), []
        for label, plane in planes.items():
            found = [(one.id, paint([fill(one.outline, shape)], shape)) for one in photo.defects if one.label == label]
            actions += corrections(name, found, np.equal(plane, 1), label)
        for action in actions + [EditRequest(Complete(True), photo=name)] * complete:
            review.edit(action)


def print_scores(title: str, samples: list[Sample], model: str | Path, classes: list[str]) -> None:
    scores = evaluate(samples, bridgeseg.load_model(model).segment)
    for label in classes:
        figures = {
            "IoU": scores.iou[label],
            "centreline F1": scores.centreline_f1[label],
            "false alarms per photo": scores.false_alarms_per_photo[label],
        }
        print(f"{title}, {label}: " + ", ".join(f"{name} {x:.3f}" for name, x in figures.items() if x is not None))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="a new folder for the inspection and the run")
    parser.add_argument("--photos", type=int, default=10)
    parser.add_argument("--score-on", type=int, help="at most this many other photos")
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--model", default="default")
    parser.add_argument("--start", default="default")
    parser.add_argument("--partial", action="store_true", help='leave "Nothing is missing here" unticked')
    options = parser.parse_args()

    dataset, chance = read_dataset(options.data), random.Random(options.seed)
    classes = list(dataset.classes)
    chosen = chance.sample([one for one in dataset.samples if one.split != "test"] or dataset.samples, options.photos)
    groups = {one.group for one in chosen}
    others = [one for one in dataset.split("test") or dataset.samples if one.group not in groups]
    others = chance.sample(others, min(len(others), options.score_on or len(others)))

    photos, folder, run = options.out / "photos", options.out / "inspection", options.out / "run"
    photos.mkdir(parents=True)
    samples = {sample.name.replace("/", "_"): sample for sample in chosen}
    for name, sample in samples.items():
        shutil.copyfile(sample.photo, photos / name)
    bridgeseg.inspect(photos, folder, models=options.model)
    review_like_the_truth(folder, samples, classes, complete=not options.partial)

    try:
        run_command(
            ["train", str(folder), "--out", str(run), "--start", options.start, "--minutes", str(options.minutes)]
        )
    except SystemExit as ended:
        if ended.code:
            raise
    print(f"{dataset.root.name}: {len(chosen)} photos reviewed, {len(others)} others scored")
    print_scores("before", others, options.model, classes)
    print_scores("after", others, run, classes)


if __name__ == "__main__":
    main()
