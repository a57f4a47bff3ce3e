"""The two sources of regions: models, or masks that another tool made."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from bridgeseg.classes import top_first
from bridgeseg.geometry import regions_of
from bridgeseg.media.pixels import Pyramid
from bridgeseg.pipeline.settings import Settings
from bridgeseg.pipeline.windows import Pieces, find_by_windows, is_one_window
from bridgeseg.segment import load_model

Step = Callable[[float], None]  # Hears the share of one long task that is done.


@dataclass(frozen=True)
class Detector:
    """`find(name, photo, step)` gives a photo's defects. Thread-safe."""

    find: Callable[[str, Pyramid, Step], list[Pieces]]
    classes: tuple[str, ...]
    fingerprint: str
    provider: str | None = None
    warnings: tuple[str, ...] = ()
    listing_confidence: dict[str, float] = field(default_factory=dict)


def load_detector(settings: Settings, threads: int | None) -> Detector:
    """Open the models or the masks that `settings` names."""
    if settings.masks is not None:
        return _from_masks(Path(settings.masks))
    segmenter = load_model(*settings.model_paths, threads=threads)

    def find(name: str, photo: Pyramid, step: Step) -> list[Pieces]:
        if isinstance(photo.pixels, np.ndarray) and is_one_window(photo.pixels):
            return [[region] for region in segmenter.candidates(photo)]
        return find_by_windows(segmenter.candidates, photo.pixels, step)

    return Detector(
        find,
        segmenter.classes,
        segmenter.fingerprint,
        segmenter.provider,
        listing_confidence=segmenter.listing_confidence,
    )


def _from_masks(folder: Path) -> Detector:
    from bridgeseg.datasets.predictions import SavedMasks
    from bridgeseg.store.staleness import digest, stamp_of

    saved = SavedMasks(folder)
    classes = tuple(top_first(saved.classes))

    def find(name: str, photo: Pyramid, step: Step) -> list[Pieces]:
        masks = saved.read(name, (photo.shape[1], photo.shape[0]))
        return [[region] for label in classes if label in masks for region in regions_of(label, masks[label])]

    stamps = sorted(stamp_of(path) for path in folder.rglob("*") if path.is_file())
    return Detector(find, classes, digest(classes, stamps), warnings=tuple(saved.warnings))
