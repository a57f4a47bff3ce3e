"""A dataset as a list of samples that hold no pixels, and the loading of one sample."""

import base64
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray

from bridgeseg.datasets.names import UNJUDGED, ClassNaming
from bridgeseg.errors import InputError
from bridgeseg.files import read_text
from bridgeseg.media.photo import read_photo, upright
from bridgeseg.records import IGNORE, Rgb

Plane = NDArray[np.uint8]  # (H, W) of 0, 1 and IGNORE.
Size = tuple[int, int]  # Width, height.
Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")


class LabelSource(Protocol):
    """Where one photo's labels are. It is small, frozen and picklable, and reads its file only when asked."""

    def planes(self, size: Size) -> dict[str, Plane]:
        """Return a plane of `size` for each class that is labelled here, under the name that the file uses."""


@dataclass(frozen=True)
class Layer:
    """A source of labels, and how it lies on the upright photo."""

    source: LabelSource
    size: Size | None = None  # As it was drawn; None means the photo's.
    orientation: int = 1  # The photo's EXIF orientation, if the labels were drawn on its stored pixels.


@dataclass(frozen=True)
class Sample:
    """One labelled photo. One without layers is free of defects."""

    name: str  # Unique in its dataset: the path below the photo folder, with forward slashes.
    photo: Path  # A photo, or a LabelMe file that holds one.
    size: Size  # Upright.
    layers: tuple[Layer, ...] = ()
    split: Split | None = None
    group: str = ""  # Photos of one group never lie in two of the splits that we make.
    naming: ClassNaming = ClassNaming()  # noqa: RUF009


@dataclass(frozen=True)
class Dataset:
    """Labelled photos. `faults` is empty unless it came from `scan_dataset`."""

    root: Path
    classes: tuple[str, ...]  # Top first.
    samples: tuple[Sample, ...]
    warnings: tuple[str, ...] = ()
    layout: str = ""
    faults: tuple[str, ...] = ()

    def split(self, name: str) -> list[Sample]:
        return [sample for sample in self.samples if sample.split == name]


class _Embedded(msgspec.Struct, rename="camel"):
    image_data: str


def photo_source(photo: Path) -> Path | bytes:
    """Return what the photo reader takes: the path itself, or the picture inside a LabelMe file."""
    if photo.suffix.lower() != ".json":
        return photo
    try:
        return base64.b64decode(msgspec.json.decode(read_text(photo), type=_Embedded).image_data)
    except (ValueError, msgspec.DecodeError):
        raise InputError(f"{photo}: its imageData is damaged. Put the photo beside it.") from None


def load_sample(sample: Sample) -> tuple[Rgb, dict[str, Plane]]:
    """Return the upright photo and a plane for each class. A class missing from the dict is unlabelled there."""
    return read_photo(photo_source(sample.photo)), load_labels(sample)


def load_labels(sample: Sample) -> dict[str, Plane]:
    """Return the planes alone, without decoding the photo."""
    naming = sample.naming
    if not sample.layers:
        return {name: np.zeros(sample.size[::-1], np.uint8) for name in naming.classes}
    new_names, planes = dict(naming.new_names), dict[str, Plane]()
    for layer in sample.layers:
        for old, plane in layer.source.planes(layer.size or sample.size).items():
            if (name := new_names.get(old)) is not None:
                plane = fit(plane, sample.size, layer.orientation)
                planes[name] = _unite(planes[name], plane) if name in planes else plane
    for part, whole in naming.count_into:
        if part in planes and whole in planes:
            planes[whole] = np.where(planes[part] == 1, np.uint8(1), planes[whole])
    if UNJUDGED in planes:
        unjudged = (planes.pop(UNJUDGED) == 1) * np.uint8(IGNORE)
        planes = {name: _unite(plane, unjudged) for name, plane in planes.items()}
    return {name: planes[name] for name in naming.classes if name in planes}


def fit(plane: Plane, size: Size, orientation: int = 1) -> Plane:
    """Turn a plane upright and bring it to `size` by nearest neighbour."""
    plane = upright(plane, orientation)
    return plane if plane.shape[::-1] == size else cv2.resize(plane, size, interpolation=cv2.INTER_NEAREST_EXACT)


def same_proportions(size: Size, other: Size) -> bool:
    """Tell whether one picture can be the other resized, give or take a pixel of rounding."""
    (width, height), (large_width, large_height) = sorted([size, other])
    return abs(width * large_height - height * large_width) <= max(large_width, large_height)


def _unite(first: Plane, second: Plane) -> Plane:
    """A pixel is 1 if either says so, and 0 only if both do."""
    return np.where((first == 1) | (second == 1), np.uint8(1), np.maximum(first, second))
