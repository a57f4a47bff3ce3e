"""From the evidence on one defect to its change. What could not be seen is never called unchanged or repaired."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress, groupby

import numpy as np

from bridgeseg.changes.evidence import MIN_SHARED, Evidence
from bridgeseg.changes.patches import AreaComparison
from bridgeseg.changes.ridges import Segment
from bridgeseg.records import Defect, Floats, Mask
from bridgeseg.store.changes import Kind

MIN_DECIDED = 0.25  # Of a defect, to call it unchanged...
MIN_DECIDED_IF_ABSENT = 0.4  # ...and new or gone.
NEARLY_ALL = 0.8
MOSTLY_ABSENT = 0.7  # Of what was decided.
MIN_ADDED_SEGMENTS = 2
MIN_WIDER_SEGMENTS, MIN_WIDER_SHARE = 6, 0.15
LEAST_DARKNESS_PX = 0.02
# The uncertainty follows how alike two photos show the wall: the correlation of its grain. Each limit goes with
# one of these correlations. Below the first the light differs too much, or something covers the wall, to claim growth.
LIKENESS = (0.35, 0.5, 0.65, 0.8, 0.9)
MIN_LENGTH_GROWTH = (0.6, 0.2, 0.15, 0.08, 0.05)
MIN_WIDTH_RATIO = (3.5, 2.5, 1.5, 1.3, 1.18)  # Of three segments in four, along a stretch.
BARE_WALL = 0.5  # A correlation: nothing hid the place where a crack has grown.
SUSPECT_LENGTH_GROWTH, SUSPECT_WIDTH_RATIO = 0.15, 1.4  # Where such growth is not proven, neither is its absence.
MIN_AREA_GROWTH = 0.15
MOSTLY_CHANGED, HARDLY_CHANGED = 0.6, 0.35

NEW, GONE = "The earlier photos show this place without it.", "The later photos show this place without it."
DOUBTS = {
    "unseen": "The {other} photos do not show this place.",
    "too coarse": "One of the photos is too coarse or too blurred to show it.",
    "unclear": "The light differs too much, or something covers this place.",
}


@dataclass(frozen=True)
class Judgement:
    """Ratios are after over before. `marks` are on the defect's own surface."""

    change: Kind
    reason: str = ""
    length_ratio: float | None = None
    width_ratio: float | None = None
    area_ratio: float | None = None
    marks: tuple[Floats, ...] = ()
    absent_share: float = 0.0  # Of an earlier line that still shows, but for this notable part.


def judge(evidence: Evidence, defect: Defect, *, is_later: bool, was_listed: bool) -> Judgement:
    """Judge a defect of the later inspection, or one of the earlier alone. `was_listed`: the other lists it too."""
    if evidence.best is None:
        return _doubt("unseen", is_later)
    if evidence.patch is None:
        return _judge_line(evidence, defect.length_px or 1, is_later, was_listed)
    return _judge_area(evidence.patch, defect.area_px, is_later, was_listed)


def with_part_gone(later: Judgement, earlier: Judgement) -> Judgement:
    """Say of an unchanged line how much of the earlier one no longer shows, as where it has been coated."""
    if later.change != "unchanged" or not earlier.absent_share:
        return later
    reason = f"{earlier.absent_share:.0%} of what was listed before no longer shows. {later.reason}"
    return replace(later, reason=reason.strip())


def _judge_line(evidence: Evidence, length_px: float, is_later: bool, was_listed: bool) -> Judgement:
    shown = [one for one in evidence.segments if one.finding == "present"]
    missing = [one for one in evidence.segments if one.finding == "absent"]
    present, absent = _length(shown) / length_px, _length(missing) / length_px
    if absent >= MOSTLY_ABSENT * (present + absent):
        if present + absent < MIN_DECIDED_IF_ABSENT:
            return _doubt(evidence.doubt, is_later)
        marks = tuple(one.points for one in missing)
        if not is_later:
            return Judgement("gone", GONE, length_ratio=0.0, width_ratio=0.0, marks=marks)
        if not was_listed:
            return Judgement("new", NEW, marks=marks)
    if growth := _growth(evidence, shown, length_px, is_later):
        return growth
    if present < MIN_DECIDED:
        return _doubt(evidence.doubt, is_later)
    notes = [f"{present + absent:.0%} of it could be compared."] if present + absent < NEARLY_ALL else []
    lost = absent if not is_later and absent > MIN_DECIDED else 0.0
    notes += [f"{lost:.0%} of it no longer shows."] if lost else []
    return Judgement("unchanged", " ".join(notes), length_ratio=1.0, width_ratio=1.0, absent_share=lost)


def _growth(evidence: Evidence, shown: Sequence[Segment], length_px: float, is_later: bool) -> Judgement | None:
    """Say whether a line is longer or wider by more than the uncertainty, or may be."""
    absent = [one for branch in evidence.branches for one in _absent_runs(branch)] if is_later else []
    added = [one for one in absent if one.correlation >= BARE_WALL]
    ratios = _width_ratios(shown, is_later)
    found = Judgement("grown", length_ratio=1.0, width_ratio=1.0)
    if added and _length(added) >= _needed(MIN_LENGTH_GROWTH, [*shown, *added]) * _length(shown):
        ratio = round(length_px / max(length_px - _length(added), 1), 3)
        reason, marks = f"Longer by {ratio - 1:.0%}.", tuple(one.points for one in added)
        found = replace(found, reason=reason, length_ratio=ratio, marks=marks)
    if (wider := _wider(shown, ratios)).any():
        ratio = round(float(np.median(ratios[wider])), 3)
        reason, marks = f"{found.reason} Wider by {ratio - 1:.0%}.", tuple(one.points for one in compress(shown, wider))
        found = replace(found, reason=reason.strip(), width_ratio=ratio, marks=found.marks + marks)
    if found.marks:
        return found
    looks_longer = _length(absent) > SUSPECT_LENGTH_GROWTH * _length(shown)
    if looks_longer or (len(shown) >= MIN_WIDER_SEGMENTS and np.median(ratios) > SUSPECT_WIDTH_RATIO):
        looks = "longer" if looks_longer else "wider"
        return Judgement("not comparable", f"It looks {looks}, but the light differs too much to tell.")
    return None


def _absent_runs(branch: Sequence[Segment]) -> list[Segment]:
    """Return the absent segments but the lone ones, which are chance."""
    runs = (list(run) for finding, run in groupby(branch, key=lambda one: one.finding) if finding == "absent")
    return [one for run in runs if len(run) >= MIN_ADDED_SEGMENTS for one in run]


def _needed(limits: Sequence[float], segments: Sequence[Segment]) -> float:
    """Return the limit that holds for the likeness of the photos at these segments."""
    return float(np.interp(np.median([one.correlation for one in segments]), LIKENESS, limits, left=np.inf))


def _length(segments: Sequence[Segment]) -> float:
    return sum(one.length_px for one in segments)


def _width_ratios(shown: Sequence[Segment], is_later: bool) -> Floats:
    own, other = np.maximum(np.reshape([one.darkness for one in shown], (-1, 2)), LEAST_DARKNESS_PX).T
    return own / other if is_later else other / own


def _wider(shown: Sequence[Segment], ratios: Floats) -> Mask:
    """Mark the segments that are wider by more than the uncertainty.

    Another light darkens a crack here and there, by its direction. One that has opened is wider all along a stretch.
    """
    wider, window = np.zeros(len(shown), bool), min(MIN_WIDER_SEGMENTS, len(shown))
    if 2 * window < MIN_WIDER_SEGMENTS:
        return wider
    overall = _needed(MIN_WIDTH_RATIO, shown)
    for start in range(len(shown) - window + 1):
        stretch = slice(start, start + window)
        wider[stretch] |= np.percentile(ratios[stretch], 25) >= max(overall, _needed(MIN_WIDTH_RATIO, shown[stretch]))
    return wider & (wider.sum() >= MIN_WIDER_SHARE * len(shown))


def _judge_area(patch: AreaComparison, area_px: float, is_later: bool, was_listed: bool) -> Judgement:
    if patch.doubt:
        return _doubt(patch.doubt, is_later)
    seen, changed = patch.area_px / max(area_px, 1), patch.changed_px / patch.area_px
    if was_listed or max(patch.shares, default=0) >= MIN_SHARED:
        ratio = patch.area_px / max(patch.area_px - patch.beyond_px, 1)
        if is_later and ratio - 1 >= MIN_AREA_GROWTH:
            return Judgement("grown", f"Larger by {ratio - 1:.0%}.", area_ratio=round(ratio, 3), marks=patch.rims)
    elif changed >= MOSTLY_CHANGED and seen >= MIN_DECIDED_IF_ABSENT:
        if is_later:
            return Judgement("new", NEW, marks=patch.rims)
        return Judgement("gone", GONE, area_ratio=0.0, marks=patch.rims)
    elif changed > HARDLY_CHANGED:
        return _doubt("unclear", is_later)
    if seen < MIN_DECIDED:
        return _doubt("unseen", is_later)
    return Judgement("unchanged", f"{seen:.0%} of it could be compared." if seen < NEARLY_ALL else "", area_ratio=1.0)


def _doubt(cause: str, is_later: bool) -> Judgement:
    return Judgement("not comparable", DOUBTS[cause].format(other="earlier" if is_later else "later"))
