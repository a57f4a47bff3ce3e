"""Fit the second look to the shipped crack and area models: python recipes/second_look.py OPEN_DATA TRACED_WALLS

TRACED_WALLS is a folder for the traces of `cast-walls`. A head on DINOv2's patches learns which lines are
cracks. Its opinions of photos that it did not learn from then calibrate the confidence.
"""

import argparse
import hashlib
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import onnx
from look_examples import Example, examples, patches_of
from look_graph import Head, look_graph, share_weights
from sklearn.linear_model import LogisticRegression, Ridge
from traced_walls import TILE_PX

from bridgeseg.files import write_atomic
from bridgeseg.records import IGNORE
from bridgeseg.segment import load_model
from bridgeseg.segment.card import METADATA_KEY, DetectionRule
from bridgeseg.segment.judging import growth_of, length_px, pixels_of, region_of
from bridgeseg.segment.runtime import SHIPPED_FOLDER, open_session
from bridgeseg.segment.second_look import (
    ENCODER_FILE,
    LOOK_FILE,
    TRIAL_FEED,
    LookCard,
    PhotoEvidence,
    evidence,
    looker_of,
    stretches,
)

BLOCKS = (6, 9)
PENALTY = 0.3  # On the head's squared weights, against the mean loss. Strong, so that it holds on other walls.
CUT = -0.2
MOST_PATCHES = 40  # Of one candidate.
MARK_WEIGHT = 0.5
SETS = "cast-walls tunnel-photos tunnel-tiles steel-bridges rebar-boxes concrete-damage fine-cracks deck-cracks wall-cracks sound-surfaces textures"  # noqa: E501
# The first leaves out whole kinds of photo, which is harsher than new bridges will be; the second is kinder.
FOLDINGS: tuple[Callable[[Example], object], ...] = (
    lambda example: example.family,
    lambda example: zlib.crc32(example.name[:3].encode()) % 3,
)


class Stretch(NamedTuple):
    family: str
    terms: dict[str, float]
    length: float  # Divided by the rule's growth.
    on_label: float  # The share of its judged pixels.


def labelled_patches(example: Example) -> Iterator[tuple[np.ndarray, bool, float]]:
    """Yield the features, truth and weight of the patches that a line plainly is, or is not, a crack in."""
    lines = example.candidates + example.marks
    for number, truth in enumerate(np.split(example.truth, np.cumsum([len(each) for each in lines])[:-1])):
        patches, which = np.unique(patches_of(lines[number], example.shape, example.grid), return_inverse=True)
        pixels, true, false = (np.bincount(which, counted) for counted in (None, truth == 1, truth == 0))
        is_mark = number >= len(example.candidates)
        plain = np.flatnonzero((pixels >= 5) & ((false > 0.9 * pixels) | ((true > 0.6 * pixels) & (not is_mark))))
        chosen = plain[:: len(plain) // MOST_PATCHES + 1]
        for at in chosen:
            weight = np.sqrt(len(plain)) / len(chosen) * (MARK_WEIGHT if is_mark else 1)
            yield example.features[np.searchsorted(example.patches, patches[at])], true[at] > false[at], weight


def balanced(weights: np.ndarray, groups: Sequence[object]) -> np.ndarray:
    """Scale each group's total weight to the root of what it was, and the whole to one."""
    which = np.unique(np.array(groups), axis=0, return_inverse=True)[1]
    weights = weights / np.sqrt(np.bincount(which, weights))[which]
    return weights / weights.sum()


def fit_head(training: Sequence[Example]) -> Head:
    """Cracks and false lines weigh the same in each kind of photo, so that the look of a wall says nothing."""
    rows = [(*patch, example.kind) for example in training for patch in labelled_patches(example)]
    features, truth, weights, families = map(np.array, zip(*rows, strict=True))
    weights = balanced(weights, families)
    for family in np.unique(families):
        own, total = families == family, weights[families == family].sum()
        for kind in own & truth, own & ~truth:
            weights[kind] *= total / 2 / max(weights[kind].sum(), 1e-9)
    features = features.astype(np.float32)
    mean, spread = features.mean(0), features.std(0)
    head = Ridge(PENALTY).fit((features - mean) / spread, np.where(truth, 1, -1), weights)
    slopes = head.coef_ / spread
    return slopes, float(head.intercept_ - slopes @ mean)


def stretches_of(example: Example, head: Head, rule: DetectionRule) -> Iterator[Stretch]:
    opinions = np.full(example.grid, np.nan, np.float32)
    opinions.flat[example.patches] = example.features @ head[0] + head[1]
    truth, growth = example.spread(example.truth), growth_of(rule, example.shape)
    seen = PhotoEvidence(example.spread(example.probabilities), opinions, example.grey, growth)
    for whole in (region_of("crack", pixels) for pixels in example.candidates):
        for stretch in stretches(whole, opinions, example.shape, CUT, rule.link_px * growth):
            if example.kind == "walls" and max(stretch.mask.shape) < TILE_PX:
                continue  # Labels of whole tiles cannot say whether so short a stretch is the tile's crack.
            labels = truth[*pixels_of(stretch).T[::-1]]
            if len(judged := labels[labels != IGNORE]) > len(labels) / 2:
                terms = evidence(stretch, whole, seen)
                yield Stretch(
                    "marked" if example.marks else example.family,
                    terms,
                    length_px(stretch.mask) / growth,
                    float(judged.mean()),
                )


def held_out(everything: Sequence[Example], rule: DetectionRule) -> Iterator[Stretch]:
    """Yield every stretch once for each folding, judged by a head that did not see their fold."""
    for fold_of in FOLDINGS:
        for fold in dict.fromkeys(map(fold_of, everything)):
            head = fit_head([example for example in everything if fold_of(example) != fold])
            for example in (example for example in everything if fold_of(example) == fold):
                yield from stretches_of(example, head, rule)


def calibrated(rows: Sequence[Stretch]) -> tuple[dict[str, float], float]:
    terms, real = [list(row.terms.values()) for row in rows], [row.on_label >= 0.5 for row in rows]
    weights = balanced(np.ones(len(rows)), [row.family for row in rows]) * len(rows)
    fitted = LogisticRegression(max_iter=500).fit(terms, real, weights)
    return dict(zip(rows[0].terms, fitted.coef_[0].round(3).tolist(), strict=True)), round(
        float(fitted.intercept_[0]), 3
    )


def report(rows: Sequence[Stretch], card: LookCard) -> None:
    confidence = np.array([card.confidence(row.terms) for row in rows])
    length, on_label = np.array([(row.length, row.on_label) for row in rows]).T
    for level in 0, 0.2, 0.4, 0.5, 0.6, 0.7, 0.8:
        listed = confidence >= level
        true_px = (length * on_label)[listed].sum()
        print(
            f"from {level}: {listed.sum()} listed, {(on_label[listed] >= 0.5).mean():.1%} of them real and "
            f"{true_px / length[listed].sum():.1%} of their length; "
            f"{true_px / (length @ on_label):.1%} of the true length is kept"
        )


def write_look(everything: Sequence[Example], rule: DetectionRule, area: bytes, out: Path) -> None:
    rows = list(held_out(everything, rule))
    card = LookCard(*calibrated(rows), CUT, hashlib.sha256(area).hexdigest(), tuple(SETS.split()))
    print(card)
    report(rows, card)
    model = look_graph(BLOCKS, fit_head(everything))
    share_weights(model, area)
    onnx.helper.set_model_props(model, {METADATA_KEY: msgspec.json.encode(card).decode()})
    write_atomic(out / LOOK_FILE, model.SerializeToString())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in "data", "traces":
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    area, model = (SHIPPED_FOLDER / ENCODER_FILE).read_bytes(), load_model("crack")
    session = open_session(look_graph(BLOCKS, None).SerializeToString(), LOOK_FILE, trial=TRIAL_FEED)
    found = examples(arguments.data, model, rule := model.rules["crack"], looker_of(session), arguments.traces)
    write_look(list(found), rule, area, SHIPPED_FOLDER)


if __name__ == "__main__":
    main()
