"""Photos with a mask each: parallel folders, masks beside their photos, Pascal VOC and CVAT's mask export."""

import os
from collections import defaultdict
from pathlib import Path, PurePosixPath

from bridgeseg.datasets.listing import Entry, Listing
from bridgeseg.datasets.mask_files import MaskFile, MaskKey
from bridgeseg.datasets.mask_keys import key_of
from bridgeseg.datasets.names import canonical, find_class_list
from bridgeseg.datasets.samples import Split
from bridgeseg.datasets.tree import (
    MASK_ENDING,
    SPLIT_WORDS,
    FileIndex,
    below,
    folder_option,
    list_files,
    pictures,
    role_of,
)
from bridgeseg.errors import InputError
from bridgeseg.files import read_text
from bridgeseg.media.photo import photo_size
from bridgeseg.records import CLASSES


def find_masks(listing: Listing) -> list[Path]:
    """Return the pictures in folders named for masks, or else those that are named like a photo's mask."""
    found = pictures(listing.files)
    if in_folders := [path for path in found if role_of(listing.folders_of(path)) == "labels"]:
        return in_folders
    if by_ending := [path for path in found if MASK_ENDING.search(path.stem)]:
        return by_ending
    jpegs = {path.with_suffix("") for path in found if path.suffix.lower() in (".jpg", ".jpeg")}
    return [path for path in found if path.suffix.lower() == ".png" and path.with_suffix("") in jpegs]


def read_masks(listing: Listing) -> None:
    """Pair the dataset's own masks with their photos."""
    if listing.options.masks:
        add_mask_folder(listing, listing.options.masks, listing.options.classes)
    else:
        _add(listing, listing.root, find_masks(listing), listing.options.classes)


def add_mask_folder(listing: Listing, name: str, classes: tuple[str, ...] = ()) -> None:
    """Pair the masks of a folder that an option names."""
    folder = folder_option(listing.root, name)
    if not (masks := pictures(list_files(folder))):
        raise InputError(f"{folder}: no masks there.")
    _add(listing, folder, masks, classes)


def _add(listing: Listing, base: Path, masks: list[Path], classes: tuple[str, ...]) -> None:
    if not masks:
        return
    taken = set(masks)
    listing.photos = FileIndex(listing.photos.base, [path for path in listing.photos.files if path not in taken])
    splits, folder = _voc_splits(listing), Path(os.path.commonpath([path.parent for path in masks]))
    for name, files, key in _keys(listing, folder, masks, classes):
        listing.classes += key.classes
        paired: dict[Path, Path] = {}
        for mask in files:
            with listing.noting_faults():
                folders = tuple(part for part in below(mask, base)[:-1] if part != name)
                photo = listing.photos.find(folders, mask.stem, MASK_ENDING.sub("", mask.stem))
                if photo is None:
                    listing.warn("Masks without a photo are left out", mask)
                elif paired.setdefault(photo, mask) != mask:
                    raise InputError(f"{photo}: two masks, {paired[photo]} and {mask}. Name one folder with --masks.")
                else:
                    split = splits.get(photo.stem)
                    listing.entries.append(Entry(photo, mask, MaskFile(mask, key), photo_size(mask), split))


def _keys(
    listing: Listing, folder: Path, masks: list[Path], classes: tuple[str, ...]
) -> list[tuple[str, list[Path], MaskKey]]:
    """Return (subfolder, masks, key) for each class with a folder of its own, or one such for all the masks."""
    by_folder = defaultdict(list)
    for mask in masks:
        by_folder[mask.parent.name].append(mask)
    photo_folders = {photo.parent.name for photo in listing.photos.files}
    inside = [path for path in (folder, *folder.parents) if path.is_relative_to(listing.root)] or [folder, listing.root]
    class_list = find_class_list([*inside, masks[0].parent])
    named = {*CLASSES, *map(canonical, classes)}
    if len(by_folder) > 1 and not photo_folders & set(by_folder) and named & set(map(canonical, by_folder)):
        return [(name, files, key_of(files, None, [name], listing.warn)) for name, files in by_folder.items()]
    words = f"{listing.root.name} {folder.name}".lower()
    guess = next((name for name in CLASSES if name in words), "crack")
    return [("", masks, key_of(masks, class_list, classes, listing.warn, guess=guess))]


def _voc_splits(listing: Listing) -> dict[str, Split]:
    """Read lists such as ImageSets/Segmentation/val.txt. A photo in two of them counts as the later: val, test."""
    splits: dict[str, Split] = {}
    lists = [
        path for path in listing.with_suffix(".txt") if path.stem.lower() in SPLIT_WORDS and path.parent.name != "Main"
    ]
    for path in sorted(lists, key=lambda path: ["train", "val", "test"].index(SPLIT_WORDS[path.stem.lower()])):
        split = SPLIT_WORDS[path.stem.lower()]
        for line in filter(None, map(str.strip, read_text(path).split("\n"))):
            name = PurePosixPath(line.replace("\\", "/"))
            for stem in {name.name, name.stem if pictures([Path(name)]) else name.name}:
                if splits.get(stem, split) != split:
                    listing.warn("Photos listed in two splits are kept out of training", stem)
                splits[stem] = split
    return splits
