"""LabelMe's export of one folder for each photo: `img.png`, `label.png` and the names of its own values."""

from pathlib import Path

from bridgeseg.datasets.listing import LabelEntry, Listing
from bridgeseg.datasets.mask_files import MaskFile, MaskKey
from bridgeseg.datasets.names import BACKGROUND, UNJUDGED, canonical, read_class_list
from bridgeseg.datasets.tree import FileIndex
from bridgeseg.errors import InputError
from bridgeseg.media.photo import photo_size

PHOTO, MASK, NAMES = "img.png", "label.png", "label_names.txt"


def find_exports(listing: Listing) -> list[Path]:
    """Return the folders that hold a photo and its mask."""
    files = set(listing.files)
    return [path.parent for path in listing.files if path.name == MASK and path.with_name(PHOTO) in files]


def read_exports(listing: Listing) -> None:
    """Read each folder by its own names: LabelMe numbers the classes anew for every photo."""
    keys = {}
    for folder in find_exports(listing):
        with listing.noting_faults():
            keys[folder] = _key(folder)
    named = (name for key in keys.values() for name in key.classes)
    classes = tuple(dict.fromkeys([*map(canonical, listing.options.classes), *named]))
    listing.classes += classes
    listing.photos = FileIndex(listing.root, [folder / PHOTO for folder in keys])
    for folder, key in keys.items():
        with listing.noting_faults():
            mask = folder / MASK
            listing.entries.append(LabelEntry(folder / PHOTO, mask, MaskFile(mask, key, classes), photo_size(mask)))


def _key(folder: Path) -> MaskKey:
    if not (folder / NAMES).is_file():
        raise InputError(f"{folder}: no {NAMES} says what the values of {MASK} are. Export the folder again.")
    names = [line.name for line in read_class_list(folder / NAMES)]
    if names[:2] == [UNJUDGED, BACKGROUND]:  # LabelMe's own list starts at -1.
        del names[0]
    return MaskKey(tuple(enumerate(names if names[0] == BACKGROUND else [BACKGROUND, *names])))
