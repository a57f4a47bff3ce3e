"""This computer's folders, for choosing among them. Names are listed and counted; no file is opened here."""

import os
import string
import time
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from bridgeseg.errors import InputError
from bridgeseg.media.find import PHOTO_SUFFIXES, is_hidden, natural_key
from bridgeseg.store import Inspection

MOST_ELEMENTS = 500
_SEARCH_S = 3
_SEARCH_DEPTH = 5
_USUAL = ("Desktop", "Documents", "Downloads", "Pictures")
_CLOCK_SLACK_MS = 2000  # A memory card keeps times no finer.


class DroppedFile(msgspec.Struct):
    """One file of a dropped folder, as the browser describes it."""

    name: str  # Beginning with the folder's own.
    size: int
    modified_ms: float


def typed_folder(typed: str) -> Path:
    """Return the folder that a path names, as people paste it: perhaps in quotes, or from `~`."""
    path = Path(typed.strip().strip("\"'")).expanduser()
    if not path.is_dir():
        raise InputError(f"{path}: no such folder.")
    return path.resolve()


def places(inspection: Path) -> dict[str, Path]:
    """Return where photos usually are: beside the inspection, among the user's own folders, or on a card or a disk."""
    home = Path.home()
    mounts = (Path("/Volumes"), Path("/media", home.name), Path("/run/media", home.name))
    drives = [Path(f"{letter}:/") for letter in string.ascii_uppercase[2:]] if os.name == "nt" else []
    disks = [*(disk for mount in mounts for disk in _subfolders(mount)), *drives]
    named = {"Beside the inspection": inspection.parent, **{name: home / name for name in _USUAL}}
    named |= {disk.name or disk.anchor: disk for disk in disks} | {"Home": home}
    return {name: path for name, path in named.items() if os.path.isdir(path)}  # noqa: PTH112 (never raises)


def listing(typed: str, inspection: Path) -> dict[str, Any]:
    folder = typed_folder(typed) if typed.strip() else inspection.parent
    try:
        photos = sum(path.suffix.lower() in PHOTO_SUFFIXES and not is_hidden(path.name) for path in folder.iterdir())
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}.") from None
    return {
        "path": str(folder),
        "parent": None if folder.parent == folder else str(folder.parent),
        "folders": [(path.name, str(path)) for path in _subfolders(folder)],
        "photos": photos,
        "places": [(name, str(path)) for name, path in places(inspection).items()],
    }


def elements_in(folder: Path, inspection: Inspection) -> dict[str, Any]:
    """List the folders with photos in and below one, each with the element and material that it has, or would get."""
    from bridgeseg.pipeline.inputs import find_inputs

    below = defaultdict(list)
    for name in find_inputs([folder], inspection.folder).below[folder]:
        below[name.rpartition("/")[0]].append(str(folder / name))
    if len(below) > MOST_ELEMENTS:
        raise InputError(f"{folder} holds more than {MOST_ELEMENTS} folders of photos. Choose the folder of one job.")
    names = {str(inspection.folder / head.source): head.name for head in inspection.heads()}
    parts = []
    for part, files in below.items():
        known = next(
            (inspection.photo(names[file], shapes=False, edits=False) for file in files if file in names), None
        )
        element, material = (known.element or "", known.material) if known else (part or folder.name, None)
        facts = {"folder": str(folder / part), "shown": part or folder.name, "photos": len(files)}
        parts.append(facts | {"element": element, "material": material})
    return {"path": str(folder), "parts": parts}


def locate(name: str, sample: Sequence[DroppedFile], inspection: Path) -> Path | None:
    """Look in the usual places for a folder that was dropped on the page: its files have the same sizes and times."""
    for folder in _nearest_first(list(places(inspection).values()), inspection) if sample else ():
        if folder.name == name and all(_is_there(folder.parent, one) for one in sample):
            return folder.resolve()
    return None


def _nearest_first(starts: list[Path], skipped: Path) -> Iterator[Path]:
    waiting, seen, end = deque((path, 0) for path in starts), {skipped}, time.monotonic() + _SEARCH_S
    while waiting and time.monotonic() < end:
        folder, depth = waiting.popleft()
        if folder not in seen:
            seen.add(folder)
            yield folder
            waiting.extend((path, depth + 1) for path in (_subfolders(folder) if depth < _SEARCH_DEPTH else ()))


def _is_there(parent: Path, file: DroppedFile) -> bool:
    with suppress(OSError):
        status = (parent / file.name).stat()
        return status.st_size == file.size and abs(1000 * status.st_mtime - file.modified_ms) <= _CLOCK_SLACK_MS
    return False


def _subfolders(folder: Path) -> list[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        names = [one.name for one in entries if not is_hidden(one.name) and one.name.isprintable() and one.is_dir()]
        return [folder / name for name in sorted(names, key=natural_key)]
    return []
