"""YOLO's text files: one line per object, its class id and then its outline as fractions of the photo."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from numpy.typing import NDArray

from bridgeseg.datasets.listing import Entry, Listing
from bridgeseg.datasets.names import CLASS_LISTS, canonical, find_class_list, read_class_list
from bridgeseg.datasets.samples import Plane, Size, Split
from bridgeseg.datasets.shapes import NO_AREA, ONLY_BOXES, corners, plane_of
from bridgeseg.datasets.tree import SPLIT_WORDS, posix, role_of, split_of
from bridgeseg.errors import InputError
from bridgeseg.files import read_text
from bridgeseg.geometry import fill
from bridgeseg.records import IGNORE

MAX_OVERSHOOT = (
    0.5  # Of the photo's side. Outlines end a little past the edge; pixels taken for fractions end far past.
)

Names = tuple[tuple[int, str], ...]


@dataclass(frozen=True)
class YoloFile:
    """One text file as a source of labels; no file means no objects."""

    path: Path | None
    names: Names

    def planes(self, size: Size) -> dict[str, Plane]:
        shapes: dict[str, list[Any]] = {name: [] for _, name in self.names}
        for name, numbers in self.rows():
            if len(numbers) == 4:
                centre, half = numbers[:2], numbers[2:] / 2
                ring, value = np.array(corners(*(centre - half), *(centre + half))), IGNORE
            else:
                ring, value = numbers.reshape(-1, 2), 1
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
    path, settings = _settings(listing)
    names = _names(listing, path, settings, texts)
    listing.classes += [name for _, name in names]
    files: dict[Path, Path] = {}
    for text in texts:
        with listing.noting_faults():
            if photo := listing.photos.find(listing.folders_of(text), text.stem):
                files[photo] = text
            else:
                listing.warn("Label files without a photo are left out", text)
    labelled = {split_of(listing.folders_of(photo)) for photo in files}
    splits = _listed_splits(path, settings) if path else {}
    for photo in listing.photos.files:
        folders, source = listing.folders_of(photo), YoloFile(files.get(photo), names)
        if split_of(folders) in labelled:  # A whole split without labels is unlabelled, and not free of defects.
            with listing.noting_faults():
                _look_over(listing, photo, source)
                split = splits.get(photo.name) or splits.get("/".join(folders))
                listing.entries.append(Entry(photo, source.path or photo, source, None, split))


def _look_over(listing: Listing, photo: Path, source: YoloFile) -> None:
    counts = [len(numbers) for _, numbers in source.rows()]
    if source.path is None:
        listing.warn("Photos without a label file are taken as free of defects", photo)
    if 4 in counts and not listing.options.boxes:
        raise InputError(f"{source.path}: {ONLY_BOXES}")
    if min(counts, default=4) < 4:
        listing.warn(NO_AREA, source.path)


def _settings(listing: Listing) -> tuple[Path | None, dict[str, Any]]:
    for path in sorted(listing.with_suffix(".yaml", ".yml"), key=lambda path: (len(path.parts), path.stem != "data")):
        try:
            # Every value stays text, so that a class called "no" or "007" keeps its name.
            settings = yaml.load(read_text(path), yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError) as error:
            raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
        if isinstance(settings, dict) and "names" in settings:
            return path, settings
    return None, {}


def _names(listing: Listing, path: Path | None, settings: dict[str, Any], texts: list[Path]) -> Names:
    if listing.options.classes:
        return tuple(enumerate(map(canonical, listing.options.classes)))
    if path:
        listed = settings["names"]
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


def _listed_splits(path: Path, settings: dict[str, Any]) -> dict[str, Split]:
    """Map the folders, and the photos in the lists, that the settings name. What two splits share is in neither."""
    claims: dict[str, set[Split]] = {}
    for key in settings.keys() & SPLIT_WORDS.keys():
        for place in settings[key] if isinstance(settings[key], list) else [settings[key]]:
            place = "/".join(part for part in posix(str(place)).parts if part != "..")
            listed = place.endswith(".txt") and (path.parent / place).is_file()
            names = [posix(line).name for line in read_text(path.parent / place).split("\n")] if listed else [place]
            for name in filter(None, names):
                claims.setdefault(name, set()).add(SPLIT_WORDS[key])
    if len({split for splits in claims.values() for split in splits}) < 2:
        return {}
    return {name: splits.pop() for name, splits in claims.items() if len(splits) == 1}
