"""Supervisely's projects: `img/a.jpg` with `ann/a.jpg.json` in each dataset's folder."""

import base64
import math
import zlib
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from bridgeseg.datasets.documents import files_of_kind, find_photo, read_json
from bridgeseg.datasets.drawings import NO_PHOTO, Drawing, add_drawings, usable
from bridgeseg.datasets.folder_names import SPLIT_WORDS
from bridgeseg.datasets.listing import Listing
from bridgeseg.datasets.samples import SPLITS
from bridgeseg.datasets.shapes import Kind, Shape, as_points, at_half_strength, blaming, corners, turned
from bridgeseg.errors import InputError
from bridgeseg.media.photo import open_image
from bridgeseg.records import Mask

KINDS: dict[str, Kind] = {"polygon": "polygon", "line": "line", "point": "points", "bitmap": "bitmap"}
KINDS |= {"alpha_mask": "bitmap", "rectangle": "box", "oriented_bbox": "box"}
PNG_SIGNATURE = b"\x89PNG"
MAX_BITMAP_BYTES = 200_000_000

Ring = list[tuple[float, float]]


class PolygonPoints(msgspec.Struct):
    exterior: Ring = []
    interior: list[Ring] = []


class Bitmap(msgspec.Struct):
    data: str
    origin: tuple[int, int]


class Object(msgspec.Struct, rename="camel"):
    class_title: str
    geometry_type: str | None = None
    points: PolygonPoints | Ring | None = None
    bitmap: Bitmap | None = None
    angle: float = 0.0  # Of an oriented box, in radians clockwise.


class ImageSize(msgspec.Struct):
    width: int
    height: int


class SuperviselyDocument(msgspec.Struct):
    size: ImageSize
    objects: list[Object]
    tags: list[str | dict[str, Any]] = []


class Class(msgspec.Struct):
    title: str
    shape: str = ""


class Meta(msgspec.Struct):
    classes: list[Class] = []


def read_supervisely(listing: Listing) -> None:
    """Pair each file with its photo. A photo's tag `train`, `val` or `test` gives its split."""
    metas = [read_json(path, Meta) for path in listing.with_suffix(".json") if path.name == "meta.json"]
    types = {each.title: each.shape for meta in metas for each in meta.classes}
    drawings = []
    for path in files_of_kind(listing, "supervisely"):
        with listing.noting_faults():
            if drawing := _drawing(listing, path, types):
                drawings.append(drawing)
    add_drawings(listing, drawings)


def _drawing(listing: Listing, path: Path, types: dict[str, str]) -> Drawing | None:
    if (photo := find_photo(listing, path, path.stem)) is None:
        listing.warn(NO_PHOTO, path)
        return None
    document = read_json(path, SuperviselyDocument)
    with blaming(path):
        shapes = usable(listing, path, [_shape(each, types) for each in document.objects])
    tags = [tag if isinstance(tag, str) else tag.get("value") or tag.get("name") for tag in document.tags]
    named = {SPLIT_WORDS.get(str(tag).lower()) for tag in tags}
    split = next((name for name in SPLITS[::-1] if name in named), None)
    return Drawing(photo, path, tuple(shapes), (document.size.width, document.size.height), split)


def _shape(drawn: Object, types: dict[str, str]) -> Shape:
    """Older projects give an object's type only with its class, in meta.json."""
    label, name = drawn.class_title, (drawn.geometry_type or types.get(drawn.class_title, "")).strip().lower()
    if name not in KINDS:
        raise InputError(f"unknown shape type {name!r}. Known are: {', '.join(KINDS)}.")
    if KINDS[name] == "bitmap":
        if drawn.bitmap is None:
            raise InputError(f"a mask labelled {label} has no bitmap.")
        return Shape(label, "bitmap", as_points(drawn.bitmap.origin), bitmap=partial(_decode, drawn.bitmap.data))
    rings = drawn.points if isinstance(drawn.points, PolygonPoints) else PolygonPoints(drawn.points or [])
    points = as_points(rings.exterior)
    if KINDS[name] == "box" and len(points) == 2:  # Its corners are the first and the last pixel inside it.
        points = turned(corners(*points.min(0), *points.max(0) + 1), math.degrees(drawn.angle))
    return Shape(label, KINDS[name], points, tuple(map(as_points, rings.interior)))


def _decode(text: str) -> Mask:
    """Read a PNG that is written in base64, with or without zlib in between. What is not transparent is drawn."""
    data = base64.b64decode(text)
    try:
        data = data if data.startswith(PNG_SIGNATURE) else zlib.decompressobj().decompress(data, MAX_BITMAP_BYTES)
    except zlib.error as error:
        raise ValueError(error) from None
    with open_image(data) as image:
        pixels = np.asarray(image.getchannel("A") if "A" in image.getbands() else image)
    return at_half_strength(pixels.max(2) if pixels.ndim == 3 else pixels)
