"""LabelMe's JSON files, one per photo, in full or as scribbles; also dacl10k's form of them."""

import base64
import math
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from bridgeseg.datasets.documents import files_of_kind, find_photo, read_json
from bridgeseg.datasets.listing import Entry, Listing
from bridgeseg.datasets.names import BACKGROUND, UNJUDGED, canonical
from bridgeseg.datasets.samples import Plane, Size
from bridgeseg.datasets.shapes import NO_AREA, corners, plane_of
from bridgeseg.datasets.tree import SPLIT_WORDS
from bridgeseg.errors import InputError
from bridgeseg.geometry import circle, fill, merge, stroke
from bridgeseg.media.photo import open_image
from bridgeseg.records import IGNORE, Region

LINES = ("line", "linestrip", "point", "points")
LEAST_POINTS = dict.fromkeys(LINES, 1) | {"polygon": 3, "oriented_rectangle": 3, "rectangle": 2, "circle": 2, "mask": 2}
PREFIXES = {"not_": 0, "ignore_": IGNORE}


class Shape(msgspec.Struct):
    label: str | int
    points: list[tuple[float, float]] = []
    shape_type: str | None = None
    mask: str | None = None

    @property
    def kind(self) -> str:
        return (self.shape_type or "polygon").strip().lower()

    @property
    def meaning(self) -> tuple[str | None, int]:
        """Return the class that the shape speaks of (None: all of them) and the value that it gives its pixels."""
        name = canonical(str(self.label))
        if name in (BACKGROUND, UNJUDGED):
            return None, 0 if name == BACKGROUND else IGNORE
        for prefix, value in PREFIXES.items():
            if name.lower().startswith(prefix):
                return canonical(name[len(prefix) :]), value
        return name, 1


class Document(msgspec.Struct, rename="camel"):
    shapes: list[Shape] | None
    flags: dict[str, bool] | None = None
    image_path: str | None = None
    image_name: str | None = None
    image_data: msgspec.Raw = msgspec.Raw()
    image_width: int | None = None
    image_height: int | None = None
    split: str | None = None

    @property
    def drawn(self) -> list[Shape]:
        return [shape for shape in self.shapes or [] if len(shape.points) >= LEAST_POINTS.get(shape.kind, 0)]

    @property
    def complete(self) -> dict[str, bool]:
        """For each class with a `complete_` flag, whether all of it is outlined."""
        flags = (self.flags or {}).items()
        return {canonical(flag[len("complete_") :]): on for flag, on in flags if flag.lower().startswith("complete_")}


@dataclass(frozen=True)
class LabelMeFile:
    """One JSON file as a source of labels."""

    path: Path
    classes: tuple[str, ...] = ()
    scribbles: bool = False
    line_width_px: float = 3.0
    boxes: bool = False

    def planes(self, size: Size) -> dict[str, Plane]:
        document = read_json(self.path, Document)
        shapes = []
        for shape in document.drawn:
            name, value = shape.meaning
            weak = self.boxes and shape.kind == "rectangle" and value == 1
            shapes.append((name, self._region(shape, size[::-1]), IGNORE if weak else value))
        planes, flags = {}, document.complete
        for wanted in self.classes:
            complete = flags.get(wanted, False) if flags else not self.scribbles
            own = [(region, value) for name, region, value in shapes if name in (wanted, None)]
            if complete or any(value != IGNORE for _, value in own):
                planes[wanted] = plane_of(own, size, 0 if complete else IGNORE)
        return planes

    def _region(self, shape: Shape, bounds: tuple[int, int]) -> Region:
        points = shape.points
        try:
            if shape.kind == "points":
                return merge([stroke([point], self.line_width_px, bounds) for point in points])
            if shape.kind in LINES:
                return stroke(points, self.line_width_px, bounds)
            if shape.kind == "circle":
                return circle(points[0], math.dist(*points[:2]), bounds)
            if shape.kind == "mask":
                with open_image(base64.b64decode(shape.mask or "")) as image:
                    left, top = np.min(points, 0).astype(int).tolist()
                    return Region("", left, top, np.asarray(image.convert("L")) > 0)
            if shape.kind == "rectangle" and len(points) == 2:
                points = corners(*points[0], *points[1])
            return fill([[points]], bounds)
        except ValueError as error:
            raise InputError(f"{self.path}: a {shape.kind} labelled {shape.label} is damaged. {error}") from None


def read_labelme(listing: Listing) -> None:
    """Pair each file with its photo, and decide for the whole set whether the shapes are scribbles."""
    options, entries, scribbled = listing.options, [], False
    classes = dict.fromkeys(map(canonical, options.classes))
    for path in files_of_kind(listing, "labelme"):
        with listing.noting_faults():
            document = read_json(path, Document)
            _look_over(listing, path, document)
            named = [shape.meaning[0] for shape in document.drawn] + list(document.complete)
            classes |= dict.fromkeys(name for name in named if name)
            scribbled = scribbled or (not document.complete and _has_scribbles(document.drawn))
            if entry := _entry(listing, path, document):
                entries.append(entry)
    if scribbled and options.scribbles is None:
        listing.warn("The shapes are taken as scribbles, so only drawn pixels count; --no-scribbles changes that")
    scribbles = scribbled if options.scribbles is None else options.scribbles
    source = LabelMeFile(Path(), tuple(classes), scribbles, options.line_width_px, options.boxes)
    listing.entries += [replace(entry, source=replace(source, path=entry.file)) for entry in entries]
    listing.classes += classes


def _look_over(listing: Listing, path: Path, document: Document) -> None:
    if len(document.drawn) < len(document.shapes or []):
        listing.warn(NO_AREA, path)
    for shape in document.drawn:
        if shape.kind not in LEAST_POINTS:
            raise InputError(f"{path}: unknown shape type {shape.kind!r}. Known are: {', '.join(LEAST_POINTS)}.")
        if shape.meaning[0] == "":
            raise InputError(f"{path}: a {shape.kind} has no label. Give it one.")
        if shape.kind in LINES and shape.meaning[1] == 1:
            width = f"{listing.options.line_width_px:g} px (--line-width-px)"
            listing.warn(f"The line width is assumed to be {width}, so widths learned from lines mean nothing", path)


def _entry(listing: Listing, path: Path, document: Document) -> Entry | None:
    photo = find_photo(listing, path, document.image_path or document.image_name or "", path.stem)
    if photo is None and len(document.image_data) > len("null"):
        photo = path
    if photo is None:
        listing.warn("Label files without a photo are left out (--photos names another folder)", path)
        return None
    width, height = document.image_width, document.image_height
    size = (width, height) if width and height else None
    return Entry(photo, path, LabelMeFile(path), size, SPLIT_WORDS.get(document.split or ""))


def _has_scribbles(shapes: list[Shape]) -> bool:
    """In a full labelling, a background shape only makes sense as a hole: an area that lies over a class's shape."""
    drawn = [shape for shape in shapes if shape.meaning[1] == 1 and shape.kind != "circle"]
    boxes = [(np.min(shape.points, 0), np.max(shape.points, 0)) for shape in drawn]
    for shape in shapes:
        if shape.meaning[1] == 0:
            low, high = np.min(shape.points, 0), np.max(shape.points, 0)
            apart = not any((low <= end).all() and (start <= high).all() for start, end in boxes)
            if shape.kind in LINES or (boxes and apart):
                return True
    return False
