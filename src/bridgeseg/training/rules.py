"""Choosing each class's rule on the validation photos, by the defects that `inspect` would list under it."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from bridgeseg.classes import is_line
from bridgeseg.datasets import Sample, load_labels, load_sample
from bridgeseg.evaluation.counts import Counts, centreline_scores, count, ratio, total
from bridgeseg.geometry import paint
from bridgeseg.segment import Segmenter
from bridgeseg.segment.card import DetectionRule

SLACK = 0.005  # The score that we give up for fewer false defects.
CLEAR_GAIN = 0.02  # By which another rule must beat one that was chosen on other, and usually many more, photos.
LEAST_PHOTOS = 10  # That show a class. With fewer, the best rule says more about those photos than about the network.

SURE_LENGTHS_PX = (0, 15, 30, 50, 80)
LINK_PX, LINE_REFERENCE_PX = 12, 1500
CONFIDENCES = (0.6, 0.7, 0.8)


@dataclass(frozen=True)
class Tried:
    """One class's rule, and what it gave on the validation photos."""

    label: str
    rule: DetectionRule
    counts: Counts

    @property
    def score(self) -> float:
        """Centreline F1 for lines, whose labels are rarely as wide as they are; IoU for the rest."""
        counts = self.counts
        iou = ratio(counts.hit_px, counts.hit_px + counts.false_px + counts.missed_px)
        return (centreline_scores(counts)[2] if is_line(self.label) else iou) or 0.0

    @property
    def false_defects(self) -> int:
        return self.counts.listed - self.counts.real


def rules_to_try(label: str, rule: DetectionRule, inherited: bool) -> list[DetectionRule]:
    """Return `rule` and then its rivals: stricter ones for a new class, its neighbours for an inherited one."""
    if inherited:
        thresholds = (round(min(max(rule.threshold + step, 0.1), 0.9), 3) for step in (-0.15, 0.15))
        # The parent's doubts may not suit the new photos at all, as with cracks in asphalt or in paint.
        plain = replace(rule, min_confidence=0, min_sure_px=0, needs=None, second_look=False, doubtful_from=None)
        return [rule, *(replace(rule, threshold=each) for each in thresholds), plain]
    if is_line(label):
        linking = replace(rule, link_px=LINK_PX, reference_px=LINE_REFERENCE_PX)
        return [rule, *(replace(linking, min_sure_px=length) for length in SURE_LENGTHS_PX)]
    return [rule, *(replace(rule, min_confidence=each) for each in CONFIDENCES if each > rule.threshold)]


def try_rules(
    segmenter: Segmenter, samples: Sequence[Sample], rules: Mapping[str, Sequence[DetectionRule]]
) -> dict[str, list[Tried]]:
    """Score each class's rules, in order. The networks see each photo once, and no pixels are kept."""
    turns = range(max(map(len, rules.values()), default=0))
    # Each turn tries one rule of every class.
    tried = [{label: own[turn] for label, own in rules.items() if turn < len(own)} for turn in turns]
    needed, segmenters = segmenter.only(rules), [_with_rules(segmenter, each) for each in tried]
    counts = {label: [Counts()] * len(own) for label, own in rules.items()}
    for sample in samples:
        rgb, labels = load_sample(sample)
        if not labels.keys() & rules.keys():
            continue
        planes = needed.planes(rgb)
        for turn in (turn for turn in turns if tried[turn].keys() & labels.keys()):
            found = segmenters[turn].find(rgb, planes)
            for label in tried[turn].keys() & labels.keys():
                listed = [region for region in found if region.label == label]
                own = count(paint(listed, rgb.shape), labels[label], listed, lines=is_line(label))
                counts[label][turn] = total([counts[label][turn], own])
    return {label: [Tried(label, *pair) for pair in zip(rules[label], counts[label], strict=True)] for label in rules}


def best_of(tried: Sequence[Tried], slack: float = SLACK) -> Tried:
    """Of the rules within `slack` of the best score, return the first with the fewest false defects."""
    enough = max(each.score for each in tried) - slack
    return min((each for each in tried if each.score >= enough), key=lambda each: each.false_defects)


def choose_rules(
    segmenter: Segmenter, samples: Sequence[Sample], classes: Sequence[str], inherited: Collection[str] = ()
) -> dict[str, DetectionRule]:
    """Return a rule for each of `classes`. The segmenter's own stays unless enough photos speak for another."""
    own = {label: segmenter.rules[label] for label in classes}
    showing = Counter(label for sample in samples for label, plane in load_labels(sample).items() if (plane == 1).any())
    rivals = {
        label: rules_to_try(label, rule, label in inherited)
        for label, rule in own.items()
        if showing[label] >= LEAST_PHOTOS
    }
    for label, tried in try_rules(segmenter, samples if rivals else [], rivals).items():
        best = best_of(tried)
        if label not in inherited or best.score >= tried[0].score + CLEAR_GAIN:
            own[label] = best.rule
    return own


def _with_rules(segmenter: Segmenter, rules: Mapping[str, DetectionRule]) -> Segmenter:
    cards = (
        replace(card, rules={name: rules.get(name, own) for name, own in card.rules.items()})
        for card in segmenter.cards
    )
    models = [replace(model, card=card) for model, card in zip(segmenter.models, cards, strict=True)]
    return Segmenter(models, segmenter.mapper, look=segmenter.look).only(rules)
