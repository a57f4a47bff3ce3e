"""LabelMe's JSON files, one per photo, in full or as scribbles; also dacl10k's form of them."""

import base64
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from bridgeseg.datasets.documents import files_of_kind, find_photo, read_json
from bridgeseg.datasets.drawings import NO_PHOTO, usable
from bridgeseg.datasets.folder_names import SPLIT_WORDS
from bridgeseg.datasets.listing import LabelEntry, Listing
from bridgeseg.datasets.names import canonical
from bridgeseg.datasets.samples import Plane, Size
from bridgeseg.datasets.shapes import LINES, Kind, Shape, as_points, blaming, corners, planes_of
from bridgeseg.errors import InputError
from bridgeseg.media.photo import open_image
from bridgeseg.records import Mask

# LabelMe's shape types, and X-AnyLabeling's.
KINDS: dict[str, Kind] = {"polygon": "polygon", "quadrilateral": "polygon", "circle": "circle", "mask": "bitmap"}
KINDS |= {"line": "line", "linestrip": "line", "point": "points", "points": "points"}
KINDS |= {"rectangle": "polygon", "oriented_rectangle": "box", "rotation": "box"}


class Drawn(msgspec.Struct):
    label: str | int
    points: list[tuple[float, float]] = []
    shape_type: str | None = None
    mask: str | None = None

    def shape(self, boxes: bool) -> Shape:
        """An upright rectangle is an outline, as in LabelMe's own export, unless `boxes` is set."""
        name, points = (self.shape_type or "polygon").strip().lower(), self.points
        if name not in KINDS:
            raise InputError(f"unknown shape type {name!r}. Known are: {', '.join(KINDS)}.")
        if name == "rectangle" and len(points) == 2:
            points = corners(*points[0], *points[1])
        kind = "box" if name == "rectangle" and boxes else KINDS[name]
        bitmap = partial(_decode_mask, self.mask or "") if kind == "bitmap" else None
        return Shape(str(self.label), kind, as_points(points), bitmap=bitmap)


def _decode_mask(text: str) -> Mask:
    with open_image(base64.b64decode(text)) as image:
        return np.asarray(image.convert("L")) > 0


class LabelMeDocument(msgspec.Struct, rename="camel"):
    shapes: list[Drawn] | None
    flags: dict[str, bool] | None = None
    image_path: str | None = None
    image_name: str | None = None
    image_data: msgspec.Raw = msgspec.Raw()
    image_width: int | None = None
    image_height: int | None = None
    split: str | None = None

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
        document = read_json(self.path, LabelMeDocument)
        flags = document.complete
        complete = {name: flags.get(name, False) if flags else not self.scribbles for name in self.classes}
        shapes = [drawn.shape(self.boxes) for drawn in document.shapes or []]
        return planes_of(str(self.path), shapes, size, complete, self.line_width_px)


def read_labelme(listing: Listing) -> None:
    """Pair each file with its photo, and decide for the whole set whether the shapes are scribbles."""
    options, entries, scribbled = listing.options, [], False
    classes = dict.fromkeys(map(canonical, options.classes))
    for path in files_of_kind(listing, "labelme"):
        with listing.noting_faults():
            document = read_json(path, LabelMeDocument)
            with blaming(path):
                shapes = usable(listing, path, [drawn.shape(options.boxes) for drawn in document.shapes or []])
            named = [shape.meaning[0] for shape in shapes] + list(document.complete)
            classes |= dict.fromkeys(name for name in named if name)
            scribbled = scribbled or (not document.complete and _has_scribbles(shapes))
            if entry := _entry(listing, path, document):
                entries.append(entry)
    if scribbled and options.scribbles is None:
        listing.warn("The shapes are taken as scribbles, so only drawn pixels count; --no-scribbles changes that")
    scribbles = scribbled if options.scribbles is None else options.scribbles
    source = LabelMeFile(Path(), tuple(classes), scribbles, options.line_width_px, options.boxes)
    listing.entries += [replace(entry, source=replace(source, path=entry.file)) for entry in entries]
    listing.classes += classes


def _entry(listing: Listing, path: Path, document: LabelMeDocument) -> LabelEntry | None:
    photo = find_photo(listing, path, document.image_path or document.image_name or "", path.stem)
    if photo is None and len(document.image_data) > len("null"):
        photo = path
    if photo is None:
        listing.warn(NO_PHOTO, path)
        return None
    width, height = document.image_width, document.image_height
    size = (width, height) if width and height else None
    return LabelEntry(photo, path, LabelMeFile(path), size, SPLIT_WORDS.get(document.split or ""))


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
