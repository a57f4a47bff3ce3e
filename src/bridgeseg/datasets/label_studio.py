"""Label Studio's JSON export: a list of tasks, with shapes in percent of the photo."""

import base64
import re
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import parse_qs, unquote, urlsplit

import msgspec
import numpy as np

from bridgeseg.datasets.brush import decode_brush
from bridgeseg.datasets.documents import files_of_kind, find_photo, read_json
from bridgeseg.datasets.drawings import NO_PHOTO, Drawing, add_drawings, usable
from bridgeseg.datasets.listing import Listing
from bridgeseg.datasets.samples import Size
from bridgeseg.datasets.shapes import Shape, as_points, at_half_strength, blaming, corners, ellipse, turned
from bridgeseg.datasets.tree import posix
from bridgeseg.errors import InputError
from bridgeseg.media.find import PHOTO_SUFFIXES
from bridgeseg.media.photo import open_image, photo_size
from bridgeseg.records import Mask

T = TypeVar("T")

TOOLS = ("polygon", "brush", "bitmask", "rectangle", "ellipse", "keypoint", "vector", "magicwand")
GEOMETRY = {"points", "vertices", "rle", "imageDataURL", "x"}
UPLOAD_MARK = re.compile(r"^[0-9a-f]{8}(-[0-9a-f]{4}){0,3}(-[0-9a-f]{12})?-")  # Put before an uploaded file's name.


class Vertex(msgspec.Struct):
    x: float
    y: float


class Value(msgspec.Struct, rename="camel"):
    points: list[tuple[float, float]] = []
    vertices: list[Vertex] = []
    closed: bool = False
    rle: msgspec.Raw = msgspec.Raw()  # Parsed when it is drawn: as Python numbers it takes far more room.
    image_data_url: str = msgspec.field(default="", name="imageDataURL")
    x: float = 0.0
    y: float = 0.0
    width: float = 0.0
    height: float = 0.0
    radius_x: float = 0.0
    radius_y: float = 0.0
    rotation: float = 0.0


class StudioResult(msgspec.Struct):
    type: str = ""
    id: str | int | None = None
    value: dict[str, msgspec.Raw] = {}
    original_width: int | None = None
    original_height: int | None = None

    @property
    def tool(self) -> str:
        return self.type.strip().lower().removesuffix("labels")


class StudioAnnotation(msgspec.Struct):
    result: list[StudioResult] = []
    was_cancelled: bool = False
    ground_truth: bool = False
    updated_at: str | None = None


class StudioTask(msgspec.Struct):
    data: dict[str, Any]
    annotations: list[StudioAnnotation] = []
    completions: list[StudioAnnotation] = []  # Their name before version 1.0.


def read_label_studio(listing: Listing) -> None:
    """Read every export. A task that was submitted without shapes is free of defects; predictions are no labels."""
    drawings = []
    for path in files_of_kind(listing, "label-studio"):
        with listing.noting_faults():
            tasks: list[StudioTask] | StudioTask = read_json(path, list[StudioTask] | StudioTask)  # type: ignore[arg-type]
            for task in tasks if isinstance(tasks, list) else [tasks]:
                with listing.noting_faults():
                    if drawing := _drawing(listing, path, task):
                        drawings.append(drawing)
    add_drawings(listing, drawings)


def _drawing(listing: Listing, path: Path, task: StudioTask) -> Drawing | None:
    written = _photo_path(task)
    done = [each for each in (*task.annotations, *task.completions) if not each.was_cancelled]
    if not done:
        listing.warn("Tasks that were skipped or never submitted are left out", posix(written).name)
        return None
    own_name = UPLOAD_MARK.sub("", posix(written).name)
    if (photo := find_photo(listing, path, written, own_name, own_name.replace("_", " "))) is None:
        listing.warn(NO_PHOTO, own_name)
        return None
    if len(done) > 1:
        listing.warn("Of a task's several annotations, its ground truth or else the latest counts", own_name)
    results = max(reversed(done), key=lambda each: (each.ground_truth, each.updated_at or "")).result
    stated = ((each.original_width, each.original_height) for each in results)
    size = next(((width, height) for width, height in stated if width and height), None) or photo_size(photo)
    with blaming(f"{path}: {own_name}"):
        drawn = [(result, _labels(result, results)) for result in _drawn(results)]
        shapes = usable(listing, path, [_shape(label, result, size) for result, labels in drawn for label in labels])
    return Drawing(photo, path, tuple(shapes), size, listing.splits.of_last(listing.named_parts(path)))


def _photo_path(task: StudioTask) -> str:
    """Return the path in the address of a task's photo, whatever the project calls that field. Nothing is fetched."""
    for address in task.data.get("image"), *task.data.values():
        if isinstance(address, str):
            parts = urlsplit(re.sub(r"^\w+://[^/]*", "", address))
            for path in *parse_qs(parts.query).get("d", ()), unquote(parts.path), address:
                if posix(path).suffix.lower() in PHOTO_SUFFIXES:
                    return path
    return str(task.data.get("image", "a task without an image"))


def _drawn(results: list[StudioResult]) -> list[StudioResult]:
    """Return the results that are shapes. The others are answers about the photo, or about the shape of their id."""
    drawn = [result for result in results if result.tool in TOOLS]
    ids = {result.id for result in drawn} - {None}
    for result in results:
        if result.tool not in TOOLS and result.id not in ids and GEOMETRY & result.value.keys():
            raise InputError(f"unknown shape type {result.type!r}. Known are: {', '.join(TOOLS)}.")
    return drawn


def _labels(shape: StudioResult, results: list[StudioResult]) -> list[str]:
    """A tool without labels of its own has them in another result with the same id."""
    parts = [shape, *(each for each in results if shape.id is not None and each.id == shape.id)]
    for ending in "labels", "choices":
        for names in (names for part in parts for key, names in part.value.items() if key.endswith(ending)):
            if labels := _converted(names, list[str | int]):
                return list(map(str, labels))
    return [""]


def _converted(text: bytes | msgspec.Raw, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=kind, strict=False)
    except msgspec.DecodeError as error:
        raise ValueError(str(error).replace("$.", "")) from None


def _shape(label: str, result: StudioResult, size: Size) -> Shape:
    value, px = _converted(msgspec.json.encode(result.value), Value), np.array(size) / 100
    place = as_points((value.x, value.y)) * px
    if len(value.rle) or value.image_data_url:
        return Shape(
            label, "bitmap", as_points((0, 0)), bitmap=partial(_decode, bytes(value.rle), value.image_data_url, size)
        )
    if result.tool == "polygon":
        return Shape(label, "polygon", as_points(value.points) * px)
    if result.tool == "vector":
        points = as_points([(vertex.x, vertex.y) for vertex in value.vertices])
        return Shape(label, "polygon" if value.closed else "line", points * px)
    if result.tool == "rectangle":
        ring = as_points(corners(0, 0, value.width, value.height)) * px + place
        return Shape(label, "box", turned(ring, value.rotation, about=place))
    if result.tool == "ellipse":
        return Shape(label, "polygon", ellipse(place, px * (value.radius_x, value.radius_y), value.rotation))
    if result.tool == "keypoint":
        return Shape(label, "points", place)
    raise InputError(f"a mask labelled {label} has no pixels. Export the file again.")


def _decode(rle: bytes, png_address: str, size: Size) -> Mask:
    if rle:
        return at_half_strength(decode_brush(bytes(_converted(rle, list[int])), size))
    with open_image(base64.b64decode(png_address.rpartition(",")[2])) as image:
        return at_half_strength(np.asarray(image.convert("RGBA").getchannel("A")))
