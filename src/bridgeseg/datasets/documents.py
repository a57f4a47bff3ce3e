"""What LabelMe's and COCO's JSON files have in common: parsing, telling them apart, and paths to photos."""

import os
from pathlib import Path
from typing import TypeVar

import msgspec

from bridgeseg.datasets.listing import Listing
from bridgeseg.datasets.tree import absolute, posix
from bridgeseg.errors import InputError
from bridgeseg.files import read_text

T = TypeVar("T")


class _Keys(msgspec.Struct):
    shapes: msgspec.Raw = msgspec.Raw()
    annotations: msgspec.Raw = msgspec.Raw()
    images: msgspec.Raw = msgspec.Raw()


def read_json(path: Path, kind: type[T]) -> T:
    """Parse a JSON file into `kind`; the error names the place or the key that is wrong."""
    try:
        return msgspec.json.decode(read_text(path), type=kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: {str(error).replace('$.', '')}") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path}: cut off or not valid JSON ({error}). Save it again from the tool.") from None


def kind_of(path: Path) -> str | None:
    """Return "labelme", "coco", or None for a file that has another purpose. Raises InputError if it is damaged."""
    keys: _Keys | list[msgspec.Raw] = read_json(path, _Keys | list[msgspec.Raw])  # type: ignore[arg-type]
    if isinstance(keys, list):
        return None
    return "labelme" if len(keys.shapes) else "coco" if len(keys.images) and len(keys.annotations) else None


def files_of_kind(listing: Listing, kind: str) -> list[Path]:
    """Return the JSON files of one kind. One that cannot be parsed is a fault, since it may hold labels."""
    found = []
    for path in listing.with_suffix(".json"):
        with listing.noting_faults():
            if kind_of(path) == kind:
                found.append(path)
    return found


def find_photo(listing: Listing, file: Path, written: str, *more_names: str, hint: str = "") -> Path | None:
    """Follow a path as a label file gives it; if the files have moved since, go by the photo's name."""
    path = posix(written)
    folders = listing.folders_of(file)
    if listing.options.photos:
        direct = [listing.photos.base.joinpath(*folders, path), listing.photos.base / path]
    else:
        direct = [file.parent / path, listing.root / path]
    for candidate in direct:
        if os.path.isfile(candidate):  # noqa: PTH113 (it answers False for a name that the system cannot hold)
            return absolute(candidate)
    names = [name for name in (path.name, *more_names, path.stem) if name]
    written_folders = tuple(part for part in path.parts[:-1] if part != "..")
    for place in (*folders, hint, *written_folders), (*folders, hint), (hint,), written_folders[-1:]:
        if photo := listing.photos.find(place, *names):
            return photo
    return None
