"""COCO's JSON files: polygons and both forms of run lengths, for many photos in one file."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from bridgeseg.datasets.documents import files_of_kind, find_photo, read_json
from bridgeseg.datasets.folder_names import SPLIT_WORDS, words_of
from bridgeseg.datasets.listing import LabelEntry, Listing
from bridgeseg.datasets.names import canonical
from bridgeseg.datasets.samples import Plane, Size
from bridgeseg.datasets.shapes import NO_AREA, ONLY_BOXES, corners, turned
from bridgeseg.errors import InputError
from bridgeseg.geometry import fill, paint_onto
from bridgeseg.records import IGNORE, Region


class Runs(msgspec.Struct):
    size: tuple[int, int]  # Height, width.
    counts: list[int] | str


class Attributes(msgspec.Struct):
    rotation: float = 0.0  # CVAT's: of a box, in degrees clockwise about its middle.


class CocoAnnotation(msgspec.Struct):
    image_id: int | str
    category_id: int | str
    segmentation: msgspec.Raw = msgspec.Raw(b"null")  # Parsed one at a time: as Python floats they take far more room.
    bbox: list[float] | None = None
    attributes: Attributes | list[Any] | None = None


class Image(msgspec.Struct):
    id: int | str
    file_name: str
    width: int | None = None
    height: int | None = None


class Category(msgspec.Struct):
    id: int | str
    name: str


class CocoDocument(msgspec.Struct):
    images: list[Image]
    annotations: list[CocoAnnotation]
    categories: list[Category]


Outline = list[list[float] | float] | Runs | None  # Some tools leave out the list around a single polygon.
Object = tuple[str, bytes, int]  # Class, its segmentation as JSON, and the value of its pixels.


@dataclass(frozen=True)
class CocoObjects:
    """One photo's annotations as a source of labels."""

    where: str
    objects: tuple[Object, ...]
    classes: tuple[str, ...] = ()

    def planes(self, size: Size) -> dict[str, Plane]:
        planes = {name: np.zeros(size[::-1], np.uint8) for name in self.classes}
        for name, text, value in sorted(self.objects, key=lambda item: item[2] == 1):
            try:
                region = _region(_parse(text), size)
            except ValueError as error:
                raise InputError(f"{self.where}: {error}") from None
            paint_onto(planes[name], region, value)
        return planes


def read_coco(listing: Listing) -> None:
    """Read every COCO file. Categories that nothing is labelled with, such as a parent of the others, are dropped."""
    entries: list[tuple[LabelEntry, CocoObjects]] = []
    for path in files_of_kind(listing, "coco"):
        with listing.noting_faults():
            entries += _entries(listing, path)
    used = [name for _, source in entries for name, _, _ in source.objects]
    classes = tuple(dict.fromkeys([*map(canonical, listing.options.classes), *used]))
    listing.entries += [replace(entry, source=replace(source, classes=classes)) for entry, source in entries]
    listing.classes += classes


def _entries(listing: Listing, path: Path) -> list[tuple[LabelEntry, CocoObjects]]:
    document = read_json(path, CocoDocument)
    names = {str(category.id): canonical(category.name) for category in document.categories}
    objects: dict[str, list[Object]] = {str(image.id): [] for image in document.images}
    if len(objects) < len(document.images) or len(names) < len(document.categories):
        raise InputError(f"{path}: two images or two categories have the same id. Export the file again.")
    for number, annotation in enumerate(document.annotations, 1):
        if str(annotation.category_id) not in names:
            raise InputError(f"{path}: annotation {number} has category {annotation.category_id}, which is not listed.")
        if str(annotation.image_id) not in objects:
            listing.warn("Annotations of images that the file does not list are left out", path)
        elif shape := _shape(listing, path, number, annotation):
            objects[str(annotation.image_id)].append((names[str(annotation.category_id)], *shape))
    split_word = next((word for word in words_of(path.stem) if word in SPLIT_WORDS), "")
    split = SPLIT_WORDS.get(split_word) or listing.splits.of(listing.named_parts(path))
    entries = []
    for image in document.images:
        with listing.noting_faults():
            # instances_val.json speaks of the photos in val/, also where train/ has some of the same names.
            photo = find_photo(listing, path, image.file_name, hint=split_word or (path.stem if split else ""))
            if photo is None:
                listing.warn("Images without a photo are left out (--photos names another folder)", image.file_name)
                continue
            source = CocoObjects(f"{path}: {image.file_name}", tuple(objects[str(image.id)]))
            size = (image.width, image.height) if image.width and image.height else None
            entries.append((LabelEntry(photo, path, source, size, split), source))
    return entries


def _shape(listing: Listing, path: Path, number: int, annotation: CocoAnnotation) -> tuple[bytes, int] | None:
    text = bytes(annotation.segmentation)
    try:
        outline = _parse(text)
    except ValueError as error:
        raise InputError(f"{path}: annotation {number} has a damaged segmentation. {error}") from None
    if outline:
        return text, 1
    left, top, width, height = [*(annotation.bbox or []), 0, 0, 0, 0][:4]
    if min(width, height) <= 0 or msgspec.json.decode(text) not in (None, [], [[]]):
        listing.warn(NO_AREA, f"annotation {number} of {path.name}")
        return None
    if not listing.options.boxes:
        raise InputError(f"{path}: {ONLY_BOXES}")
    degrees = annotation.attributes.rotation if isinstance(annotation.attributes, Attributes) else 0
    ring = turned(corners(left, top, left + width, top + height), degrees)
    return msgspec.json.encode(ring.ravel().tolist()), IGNORE


def _parse(text: bytes) -> Runs | list[list[float]]:
    """Return run lengths, or the polygons that have three points or more."""
    try:
        outline = msgspec.json.decode(text, type=Outline, strict=False)
    except msgspec.DecodeError as error:
        raise ValueError(error) from None
    if isinstance(outline, Runs):
        return outline
    parts = outline or []
    rings = [part for part in parts if isinstance(part, list)] + [[part for part in parts if isinstance(part, float)]]
    if any(len(ring) % 2 for ring in rings):
        raise ValueError("A polygon has an odd number of coordinates.")
    return [ring for ring in rings if len(ring) >= 6]


def _region(outline: Runs | list[list[float]], size: Size) -> Region:
    return _decode(outline, size) if isinstance(outline, Runs) else fill(([ring] for ring in outline), size[::-1])


def _decode(runs: Runs, size: Size) -> Region:
    """Expand only the columns that the object touches, so that the cost follows its size and not the photo's."""
    height, width = runs.size
    if (width, height) != size:
        raise ValueError(f"a mask is {width}x{height} px, but its image is {size[0]}x{size[1]}.")
    counts = _unpack(runs.counts) if isinstance(runs.counts, str) else runs.counts
    if sum(counts) != height * width or min(counts) < 0:
        raise ValueError("a mask's run lengths do not add up to its size. Export the file again.")
    counts = [*counts, 0] if len(counts) % 2 == 0 else list(counts)
    left = counts[0] // height
    counts[0] %= height
    counts[-1] %= height
    pixels = np.repeat(np.arange(len(counts)) % 2 == 1, counts)
    return Region("", left, 0, pixels.reshape(-1, height).T)


def _unpack(text: str) -> list[int]:
    """Undo COCO's packing: five bits a character, low bits first, each count as its step from the one two back."""
    counts: list[int] = []
    value = shift = 0
    for letter in text:
        code = ord(letter) - 48
        value, shift = value | (code & 31) << shift, shift + 5
        if shift > 64:
            raise ValueError("a mask's run lengths are damaged. Export the file again.")
        if not code & 32:
            value -= 1 << shift if code & 16 else 0
            counts.append(value + (counts[-2] if len(counts) > 2 else 0))
            value = shift = 0
    return counts
