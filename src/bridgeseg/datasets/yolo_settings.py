"""YOLO's `data.yaml`: where the dataset lies, and which of its photos are in which split."""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

import yaml

from bridgeseg.datasets.folder_names import SPLIT_WORDS
from bridgeseg.datasets.listing import Listing
from bridgeseg.datasets.samples import SPLITS, Split
from bridgeseg.datasets.tree import absolute, list_files, posix
from bridgeseg.errors import InputError
from bridgeseg.files import read_text

SUFFIXES = (".yaml", ".yml")
NOTHING = ("", "null", "~", "None")


@dataclass(frozen=True)
class YoloSettings:
    path: Path
    table: dict[str, Any]  # Every value is text, so that a class called "no" or "007" keeps its name.

    @property
    def task(self) -> str:
        return str(self.table.get("task", "")).lower()

    def written_places(self) -> list[tuple[Split, str]]:
        """Return the folders and lists of each split, as they are written."""
        given = [(SPLIT_WORDS[key.lower()], value) for key, value in self.table.items() if key.lower() in SPLIT_WORDS]
        places = [(split, each) for split, value in given for each in (value if isinstance(value, list) else [value])]
        return [(split, str(place)) for split, place in places if place not in NOTHING]

    def base(self) -> Path:
        """Return the folder that `path:` names or, where that is only on its author's machine, the file's own."""
        folder, written = self.path.parent, posix(str(self.table.get("path", "")))
        if not written.parts:
            return folder
        # YOLO looks in its own folder of datasets, which usually is the one above the file or `datasets` beside it.
        bases = [start / os.path.expanduser(written) for start in (folder, folder.parent, folder / "datasets")]  # noqa: PTH111
        bases += [folder.joinpath(*written.parts[cut:]) for cut in range(1, len(written.parts))]
        places = [posix(place) for _, place in self.written_places()] or [posix("images")]
        return absolute(next((base for base in bases if any(_exists(base / place) for place in places)), folder))

    def places(self) -> list[tuple[Split, str, Path | None]]:
        """Return each split's folders and lists: as written, and where they are."""
        base = self.base()
        return [(split, written, _locate(base, written)) for split, written in self.written_places()]


def _exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 (it answers False for a name that the system cannot hold)


def _locate(base: Path, written: str) -> Path | None:
    """Follow a path. Roboflow writes `../` before what lies inside, and a moved dataset keeps only a path's end."""
    path = posix(written)
    parts = [part for part in path.parts if part not in ("..", "/")]
    inside, *ends = [base.joinpath(*parts[cut:]) for cut in range(max(len(parts), 1))]
    return next((absolute(each) for each in (inside, base / path, *ends) if _exists(each)), None)


def find_settings(paths: Iterable[Path]) -> YoloSettings | None:
    """Return the uppermost YAML file that names classes."""
    for path in sorted(paths, key=lambda path: (len(path.parts), path.stem != "data")):
        try:
            # The file is typed by hand or pasted from a web page, and YAML takes only plain spaces.
            table = yaml.load(read_text(path).expandtabs(2).replace("\xa0", " "), yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError) as error:
            raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
        if isinstance(table, dict) and "names" in table:
            return YoloSettings(path, table)
    return None


def files_named_by(path: Path) -> tuple[Path, list[Path]] | None:
    """Return the dataset's folder and files, if `path` is or holds a YAML file that leads to another folder."""
    settings = None
    with suppress(InputError):  # The reader names the fault, if the dataset is YOLO's at all.
        files = [path] if path.is_file() else sorted(path.iterdir())
        settings = find_settings(file for file in files if file.suffix.lower() in SUFFIXES)
    if settings is None:
        return None
    base, places = settings.base(), [place for _, _, place in settings.places() if place]
    outside = [place for place in places if not place.is_relative_to(base)]
    if not outside and base == settings.path.parent:
        return None
    tops = [top for place in places for top in _with_labels(place)] if outside else [base]
    files = [file for top in tops for file in list_files(top) if file.suffix.lower() not in SUFFIXES]
    return Path(os.path.commonpath(tops)), list(dict.fromkeys([settings.path, *files]))


def _with_labels(place: Path) -> list[Path]:
    """Return a split's folder, and the one that has `labels` in place of its last `images`."""
    if place.is_file():
        return [place.parent]
    for folder in place, *place.parents:
        if folder.name == "images" and (labels := folder.with_name("labels") / place.relative_to(folder)).is_dir():
            return [place, labels]
    return [place]


def listed_splits(listing: Listing, settings: YoloSettings) -> dict[Path, Split]:
    """Return the split of each photo that the settings place. A split that only repeats `train` is none."""
    members = defaultdict[Split, set[Path]](set)
    for split, written, place in settings.places():
        if place is None:
            listing.warn(f"{settings.path.name} names places that are not there", written)
        elif place.is_file():
            members[split].update(_in_list(listing, place))
        else:
            members[split].update(photo for photo in listing.photos.files if photo.is_relative_to(place))
    training = members.pop("train", set())
    held_out = {photo: split for split in SPLITS if members[split] != training for photo in members[split]}
    for photo in sorted(training & held_out.keys()):
        listing.warn("Photos listed in two splits are kept out of training", photo)
    return dict.fromkeys(training, SPLITS[0]) | held_out if held_out else {}


def _in_list(listing: Listing, path: Path) -> list[Path]:
    """Return, for each line of a list, the photos whose paths end most like it."""
    by_name, photos = defaultdict(list), []
    for photo in listing.photos.files:
        for name in photo.name, photo.stem:
            by_name[name.casefold()].append(photo)
    for line in filter(None, map(str.strip, read_text(path).split("\n"))):
        written = posix(line.rstrip(",;").strip("\"'"))
        shared = {photo: _shared_end(photo.parts, written.parts) for photo in by_name[written.name.casefold()]}
        photos += [photo for photo, count in shared.items() if count == max(shared.values())]
        if not shared:
            listing.warn(f"Names in {path.name} have no photo", line)
    return photos


def _shared_end(first: tuple[str, ...], second: tuple[str, ...]) -> int:
    """Count the folders that two paths have in common just above their files."""
    pairs = zip(first[-2::-1], second[-2::-1], strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
