"""Scoring a set, one photo at a time."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from bridgeseg.classes import top_first
from bridgeseg.datasets.listing import some_of
from bridgeseg.datasets.names import ClassNaming
from bridgeseg.datasets.predictions import SavedMasks
from bridgeseg.datasets.samples import Plane, Sample, load_labels, photo_source
from bridgeseg.errors import InputError, UsageError
from bridgeseg.evaluation.counts import confusion, count, has_centreline
from bridgeseg.evaluation.curves import histogram
from bridgeseg.evaluation.scores import PhotoCounts, Scores, scores_of
from bridgeseg.geometry import paint
from bridgeseg.media.photo import read_photo
from bridgeseg.records import Mask, Region, Rgb
from bridgeseg.segment import Segmenter

T = TypeVar("T")
PIXELS_AT_ONCE = 40_000_000  # In the photos that are predicted side by side.


@dataclass(frozen=True)
class Prediction:
    masks: Mapping[str, Mask]
    probabilities: Mapping[str, NDArray[np.uint8]] = field(default_factory=dict)
    listed: Mapping[str, Sequence[Region]] = field(default_factory=dict)  # A class's defects, where they are known.

    @classmethod
    def of(cls, regions: Sequence[Region], classes: Iterable[str], shape: tuple[int, ...]) -> "Prediction":
        """Make the masks of listed defects. Doubtful candidates count nowhere."""
        listed = {name: [each for each in regions if each.label == name and not each.doubtful] for name in classes}
        return cls({name: paint(own, shape) for name, own in listed.items()}, listed=listed)

    def named_as(self, naming: ClassNaming) -> "Prediction":
        """Merge the predicted classes as the labels were merged, so that both sides mean the same by a name."""
        masks, probabilities = _merged(self.masks, naming, np.maximum), _merged(self.probabilities, naming, np.maximum)
        # A bar inside its spall is one defect once the classes are one, so then the mask's patches count.
        listed: dict[str, Any] = _merged(self.listed, naming, lambda first, second: None)
        return Prediction(masks, probabilities, listed)


def _merged(by_class: Mapping[str, T], naming: ClassNaming, unite: Callable[[T, T], Any]) -> dict[str, T]:
    renamed = [(old, new) for old, new in naming.new_names if old not in naming.classes and new in naming.classes]
    merged = dict(by_class)
    for part, whole in *renamed, *naming.count_into:
        if part in merged:
            own = merged.pop(part) if (part, whole) in renamed else merged[part]
            merged[whole] = unite(merged[whole], own) if whole in merged else own
    return merged


Predictor = Callable[[Sample], Prediction]
Progress = Callable[[float, float], None]


def evaluate(
    samples: Sequence[Sample],
    predict: Callable[[Rgb], Sequence[Region] | Mapping[str, Mask]],
    *,
    defects: bool = True,
    progress: Progress | None = None,
) -> Scores:
    """Score `predict` on labelled photos. Raises InputError if one cannot be read.

    It gives listed defects, as `Segmenter.find` does, or masks, whose connected patches then stand for the defects.
    Without `defects`, the scores that need regions and skeletons are left n/a.
    """
    tally = Tally(samples, defects)
    for done, sample in enumerate(samples, 1):
        found = predict(read_photo(photo_source(sample.photo)))
        if isinstance(found, Mapping):
            tally.add(sample, Prediction(found))
        else:
            tally.add(sample, Prediction.of(found, top_first(each.label for each in found), sample.size[::-1]))
        if progress:
            progress(done, len(samples))
    return tally.scores()


def from_model(segmenter: Segmenter, *, probabilities: bool = False) -> Predictor:
    """Predict the very defects that `inspect` lists and, for curves, the probabilities before any rule."""

    def predict(sample: Sample) -> Prediction:
        naming, rgb = sample.naming, read_photo(photo_source(sample.photo))
        # Networks that cannot change a labelled class are most of the time, and none of the score.
        needed = segmenter.only({*naming.classes, *dict(naming.new_names), *dict(naming.count_into)})
        planes = needed.planes(rgb)
        prediction = Prediction.of(needed.find(rgb, planes), segmenter.classes, rgb.shape)
        return replace(prediction, probabilities=needed.predict(rgb, planes)) if probabilities else prediction

    return predict


def from_saved(masks: SavedMasks) -> Predictor:
    """Predict what was saved: an inspection folder's listed defects, or another tool's masks."""

    def predict(sample: Sample) -> Prediction:
        regions = masks.listed(sample.name, sample.size)
        if regions is None:
            return Prediction(masks.read(sample.name, sample.size))
        return Prediction.of(regions, masks.classes, sample.size[::-1])

    return predict


@dataclass(frozen=True)
class _Counted:
    """What one photo adds to a tally."""

    counts: PhotoCounts
    predicted: tuple[str, ...]  # The classes that its prediction came for.
    confusion: NDArray[np.int64]
    histograms: dict[str, NDArray[np.int64]]


class Tally:
    """Gathers the counts of a set. It keeps a few numbers for each photo, and no pixels."""

    def __init__(self, samples: Sequence[Sample], defects: bool = True) -> None:
        self.classes = top_first([name for sample in samples for name in sample.naming.classes])
        self.histograms: dict[str, NDArray[np.int64]] = {}
        self.predicted: dict[str, None] = {}  # The classes that predictions came for, in order.
        self._defects, self._photos, self._failures = defects, list[PhotoCounts](), list[str]()
        self._matrix = np.zeros((len(self.classes) + 1,) * 2, np.int64)

    def add(self, sample: Sample, prediction: Prediction) -> None:
        """Count one photo. A labelled class that the prediction lacks counts as missed."""
        self._take(self._counted(sample, prediction))

    def add_all(self, samples: Sequence[Sample], predict: Predictor, progress: Progress, threads: int = 1) -> None:
        """Count every photo that can be read, and note the others in the scores' `failures`.

        Photos are predicted and counted side by side, since a small one is a single tile and would keep only one
        core busy. There is one more of them than cores, whose tiles wait while another is counted.
        """

        def count_one(sample: Sample) -> _Counted:
            return self._counted(sample, predict(sample))

        largest_px = max((math.prod(sample.size) for sample in samples), default=1)
        at_once = max(1, min(threads + 1 if threads > 1 else 1, PIXELS_AT_ONCE // largest_px))
        with ThreadPoolExecutor(at_once) as pool:
            try:
                queued = deque(pool.submit(count_one, sample) for sample in samples)
                for done in range(1, len(samples) + 1):
                    try:
                        self._take(queued.popleft().result())
                    except InputError as error:
                        self._failures.append(str(error))
                    progress(done, len(samples))
            finally:
                pool.shutdown(cancel_futures=True)

    def _counted(self, sample: Sample, prediction: Prediction) -> _Counted:
        planes, prediction = load_labels(sample), prediction.named_as(sample.naming)
        masks = {name: _checked(prediction.masks.get(name), plane, sample) for name, plane in planes.items()}
        counts = {
            name: count(
                masks[name], plane, prediction.listed.get(name), defects=self._defects, lines=has_centreline(name)
            )
            for name, plane in planes.items()
        }
        rated = planes.keys() & prediction.probabilities.keys()
        return _Counted(
            PhotoCounts(sample.name, sample.group, counts),
            tuple(prediction.masks),
            confusion(masks, planes, self.classes) if planes else np.zeros_like(self._matrix),
            {name: histogram(prediction.probabilities[name], planes[name]) for name in rated},
        )

    def _take(self, counted: _Counted) -> None:
        self._photos.append(counted.counts)
        self.predicted |= dict.fromkeys(counted.predicted)
        self._matrix += counted.confusion
        for name, levels in counted.histograms.items():
            self.histograms[name] = levels + self.histograms.get(name, 0)

    def warnings(self) -> list[str]:
        unknown = [name for name in self.classes if name not in self.predicted]
        if not (unknown and self._photos):
            return []
        return [f"Nothing predicts {some_of(unknown, 20)}, so all of it counts as missed. See --keep and --rename."]

    def scores(self) -> Scores:
        return scores_of(
            self._photos,
            self.classes,
            self._matrix,
            unlabelled=self.predicted,
            defects=self._defects,
            failures=self._failures,
        )


def _checked(mask: Mask | None, plane: Plane, sample: Sample) -> Mask:
    if mask is None:
        return np.zeros(plane.shape, bool)
    if mask.shape != plane.shape or mask.dtype != bool:
        raise UsageError(f"{sample.name}: a mask must be bool {plane.shape}, got {mask.dtype} {mask.shape}.")
    return mask
