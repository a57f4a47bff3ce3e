"""YOLO's text files: one line per object, its class id and then its outline as fractions of the photo."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bridgeseg.datasets.folder_names import role_of, words_of
from bridgeseg.datasets.listing import LabelEntry, Listing
from bridgeseg.datasets.names import CLASS_LISTS, canonical, find_class_list, read_class_list
from bridgeseg.datasets.samples import Plane, Size
from bridgeseg.datasets.shapes import NO_AREA, ONLY_BOXES, corners, plane_of
from bridgeseg.datasets.yolo_settings import YoloSettings, find_settings, listed_splits
from bridgeseg.errors import InputError
from bridgeseg.files import read_text
from bridgeseg.geometry import fill
from bridgeseg.media.photo import photo_size
from bridgeseg.records import IGNORE

# Of the photo's side. Outlines end a little past the edge; pixels taken for fractions end far past.
MAX_OVERSHOOT = 0.5
ROUNDING_PX = 1.5  # How far corners that were rounded to pixels leave a rectangle's diagonals from being alike.

Names = tuple[tuple[int, str], ...]


@dataclass(frozen=True)
class YoloFile:
    """One text file as a source of labels; no file means no objects."""

    path: Path | None
    names: Names
    oriented: bool = False  # Each row is the four corners of a rotated box.

    def planes(self, size: Size) -> dict[str, Plane]:
        shapes: dict[str, list[Any]] = {name: [] for _, name in self.names}
        for name, numbers in self.rows():
            if len(numbers) == 4:
                centre, half = numbers[:2], numbers[2:] / 2
                ring, value = np.array(corners(*(centre - half), *(centre + half))), IGNORE
            else:
                ring, value = numbers.reshape(-1, 2), IGNORE if self.oriented else 1
            shapes[name].append((fill([[ring * size]], size[::-1]), value))
        return {name: plane_of(drawn, size) for name, drawn in shapes.items()}

    def rows(self) -> list[tuple[str, NDArray[np.float64]]]:
        """Return each object's class and numbers. Raises InputError with the line that is wrong."""
        rows, names = [], dict(self.names)
        for number, line in enumerate(read_text(self.path).split("\n") if self.path else [], 1):
            if not (words := line.partition("#")[0].split()):
                continue
            where = f"{self.path}: line {number}"
            try:
                numbers = np.array(words, np.float64)
            except ValueError:
                raise InputError(
                    f"{where} is not a class id and numbers with decimal points, split by spaces."
                ) from None
            if numbers[0] not in names:
                raise InputError(f"{where} has class id {words[0]}, which the list of class names does not have.")
            if len(numbers) % 2 == 0:
                raise InputError(f"{where} has an odd number of coordinates. Export the labels without confidences.")
            if not (np.abs(numbers[1:] - 0.5) <= 0.5 + MAX_OVERSHOOT).all():
                raise InputError(f"{where} has coordinates in pixels. YOLO needs fractions of the photo, from 0 to 1.")
            rows.append((names[numbers[0]], numbers[1:]))
        return rows


def find_texts(listing: Listing) -> list[Path]:
    """Return the text files that lie in a folder of labels or beside a photo of their name."""
    beside = {photo.with_suffix("") for photo in listing.photos.files}
    texts = (path for path in listing.with_suffix(".txt") if path.name.lower() not in CLASS_LISTS)
    return [path for path in texts if role_of(listing.folders_of(path)) == "labels" or path.with_suffix("") in beside]


def read_yolo(listing: Listing) -> None:
    """Pair text files with photos. As in YOLO itself, a photo without one has no objects."""
    texts = find_texts(listing) or [
        path for path in listing.with_suffix(".txt") if path.name.lower() not in CLASS_LISTS
    ]
    settings = find_settings(listing.with_suffix(".yaml", ".yml"))
    names = _names(listing, settings, texts)
    listing.classes += [name for _, name in names]
    files: dict[Path, Path] = {}
    for text in texts:
        with listing.noting_faults():
            if photo := listing.photos.find(listing.folders_of(text), text.stem):
                files[photo] = text
            else:
                listing.warn("Label files without a photo are left out", text)
    listed = listed_splits(listing, settings) if settings else {}
    splits = {
        photo: listed.get(photo) or listing.splits.of(listing.folders_of(photo)) for photo in listing.photos.files
    }
    labelled, sources = {splits[photo] for photo in files}, dict[Path, YoloFile]()
    for photo, split in splits.items():
        if split in labelled:  # A whole split without labels is unlabelled, and not free of defects.
            with listing.noting_faults():
                source = YoloFile(files.get(photo), names)
                _look_over(listing, photo, source)
                sources[photo] = source
    oriented = _are_oriented_boxes(listing, settings, sources)
    if oriented and not listing.options.boxes:
        raise InputError(
            f"{listing.root}: {ONLY_BOXES} They are rotated boxes (YOLO OBB); if these rectangles are the defects' "
            "own outlines, write `task: segment` in data.yaml."
        )
    for photo, source in sources.items():
        listing.entries.append(
            LabelEntry(photo, source.path or photo, replace(source, oriented=oriented), None, splits[photo])
        )


def _are_oriented_boxes(listing: Listing, settings: YoloSettings | None, sources: dict[Path, YoloFile]) -> bool:
    """A rotated box is written just like an outline of four points, so only the whole set can tell them apart."""
    task = settings.task if settings else ""
    if task == "segment":
        return False
    rings = []
    for photo, source in sources.items():
        rows = [numbers for _, numbers in source.rows()]
        if any(len(numbers) != 8 for numbers in rows):
            return False
        with listing.noting_faults():
            size = photo_size(photo)
            rings += [numbers.reshape(4, 2) * size for numbers in rows]
    rectangles = [ring for ring in rings if _is_rectangle(ring)]
    said = "obb" in (task, *words_of(listing.root.name), *words_of(settings.path.stem if settings else ""))
    rotated = any(np.abs(np.diff(ring, axis=0)).min(axis=1).max() > ROUNDING_PX for ring in rectangles)
    # Boxes that the photo's edge has cut are no rectangles any more.
    return bool(rings) and (said or (2 * len(rectangles) >= len(rings) and (rotated or listing.options.boxes)))


def _is_rectangle(ring: NDArray[np.float64]) -> bool:
    """A rectangle's diagonals are equally long, and meet in their middles."""
    lengths, middles = np.hypot(*(ring[2:] - ring[:2]).T), (ring[2:] + ring[:2]) / 2
    return bool(abs(lengths[0] - lengths[1]) <= ROUNDING_PX and np.hypot(*(middles[0] - middles[1])) <= ROUNDING_PX)


def _look_over(listing: Listing, photo: Path, source: YoloFile) -> None:
    counts = [len(numbers) for _, numbers in source.rows()]
    if source.path is None:
        listing.warn("Photos without a label file are taken as free of defects", photo)
    if 4 in counts and not listing.options.boxes:
        raise InputError(f"{source.path}: {ONLY_BOXES}")
    if min(counts, default=4) < 4:
        listing.warn(NO_AREA, source.path)


def _names(listing: Listing, settings: YoloSettings | None, texts: list[Path]) -> Names:
    if listing.options.classes:
        return tuple(enumerate(map(canonical, listing.options.classes)))
    if settings:
        path, listed = settings.path, settings.table["names"]
        pairs = list(listed.items() if isinstance(listed, dict) else enumerate(listed))
        if isinstance(listed, str) or not all(
            str(key).isdecimal() and isinstance(name, str) and name for key, name in pairs
        ):
            raise InputError(f"{path}: names must be a list such as [crack, spalling], or lines such as 0: crack.")
        return tuple((int(key), canonical(name)) for key, name in pairs)
    if class_list := find_class_list([listing.root, *(text.parent for text in texts[:1])]):
        lines = read_class_list(class_list)
        return tuple((index if line.value is None else line.value, line.name) for index, line in enumerate(lines))
    raise InputError(f"{listing.root}: no data.yaml or classes.txt names the classes. Add one, or pass --classes.")
