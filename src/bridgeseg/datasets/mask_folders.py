"""Photos with a mask each: parallel folders, masks beside their photos, Pascal VOC and CVAT's mask export."""

import os
import re
from collections import defaultdict
from pathlib import Path

from bridgeseg.classes import CLASSES
from bridgeseg.datasets.folder_names import role_of
from bridgeseg.datasets.listing import LabelEntry, Listing
from bridgeseg.datasets.mask_files import MaskFile, MaskKey
from bridgeseg.datasets.mask_keys import key_of
from bridgeseg.datasets.names import canonical, find_class_list
from bridgeseg.datasets.samples import SPLITS, Split
from bridgeseg.datasets.tree import (
    MASK_ENDING,
    FileIndex,
    below,
    folder_option,
    list_files,
    pictures,
    posix,
)
from bridgeseg.errors import InputError
from bridgeseg.files import read_text
from bridgeseg.media.photo import photo_size


def masks_in_folders(listing: Listing) -> list[Path]:
    return [path for path in pictures(listing.files) if role_of(listing.folders_of(path)) == "labels"]


def find_masks(listing: Listing) -> list[Path]:
    """Return the pictures in folders named for masks, or else those that are named like a photo's mask."""
    found = pictures(listing.files)
    if in_folders := masks_in_folders(listing):
        return in_folders
    if by_ending := [path for path in found if MASK_ENDING.search(path.stem)]:
        return by_ending
    jpegs = {path.with_suffix("") for path in found if path.suffix.lower() in (".jpg", ".jpeg")}
    return [path for path in found if path.suffix.lower() == ".png" and path.with_suffix("") in jpegs]


def read_masks(listing: Listing) -> None:
    """Pair the dataset's own masks with their photos."""
    options = listing.options
    base = folder_option(listing.root, options.masks) if options.masks else listing.root
    masks = _masks_in(base) if options.masks else find_masks(listing)
    if not masks:
        return
    taken, folder = set(masks), Path(os.path.commonpath([path.parent for path in masks]))
    listing.photos = FileIndex(listing.photos.base, [path for path in listing.photos.files if path not in taken])
    if by_class := _folder_per_class(listing, masks):
        for name, files in by_class.items():
            _pair(listing, base, files, key_of(files, None, [name], listing.warn), without=name)
        return
    above = [path for path in folder.parents if path.is_relative_to(listing.root)]
    class_list = find_class_list([folder, *above, listing.root, masks[0].parent])
    guess = next((name for name in CLASSES if name in f"{listing.root.name} {folder.name}".lower()), "crack")
    _pair(listing, base, masks, key_of(masks, class_list, options.classes, listing.warn, guess=guess))


def add_extra_masks(listing: Listing, name: str) -> None:
    """Pair a further folder of masks. Its classes are in its own list, or else it shows the class that it is named."""
    folder = folder_option(listing.root, name)
    masks = _masks_in(folder)
    _pair(
        listing, folder, masks, key_of(masks, find_class_list([folder]), (), listing.warn, guess=canonical(folder.name))
    )


def _masks_in(folder: Path) -> list[Path]:
    if not (masks := pictures(list_files(folder))):
        raise InputError(f"{folder}: no masks there.")
    return masks


def _folder_per_class(listing: Listing, masks: list[Path]) -> dict[str, list[Path]]:
    """Sort masks that lie as masks/crack/a.png and masks/spalling/a.png by their folder; others give nothing."""
    by_folder = defaultdict(list)
    for mask in masks:
        by_folder[mask.parent.name].append(mask)
    names_a_class = {*CLASSES, *map(canonical, listing.options.classes)} & set(map(canonical, by_folder))
    like_the_photos = any(photo.parent.name in by_folder for photo in listing.photos.files)
    return by_folder if len(by_folder) > 1 and names_a_class and not like_the_photos else {}


def _pair(listing: Listing, base: Path, masks: list[Path], key: MaskKey, without: str = "") -> None:
    listing.classes += key.classes
    splits, paired = _voc_splits(listing), dict[Path, Path]()
    for mask in masks:
        with listing.noting_faults():
            folders = tuple(part for part in below(mask, base)[:-1] if part != without)
            photo = listing.photos.find(folders, mask.stem, MASK_ENDING.sub("", mask.stem))
            if photo is None:
                listing.warn("Masks without a photo are left out", mask)
            elif paired.setdefault(photo, mask) != mask:
                raise InputError(f"{photo}: two masks, {paired[photo]} and {mask}. Name one folder with --masks.")
            else:
                split = splits.get(photo.stem.casefold())
                listing.entries.append(LabelEntry(photo, mask, MaskFile(mask, key), photo_size(mask), split))


def _voc_splits(listing: Listing) -> dict[str, Split]:
    """Read lists such as ImageSets/Segmentation/val.txt into a split for each photo's name without extension."""
    named = ((path, listing.splits.of_last(listing.named_parts(path))) for path in listing.with_suffix(".txt"))
    lists = [(path, split) for path, split in named if split]
    lists = [(path, split) for path, split in lists if path.parent.name == "Segmentation"] or lists
    stems, splits = {photo.stem.casefold() for photo in listing.photos.files}, dict[str, Split]()
    for path, split in sorted(lists, key=lambda listed: SPLITS.index(listed[1])):
        for line in filter(None, map(str.strip, read_text(path).split("\n"))):
            # A line is a name or a path, perhaps with the mask's path after it.
            first = re.split(r"[\s,;]", line)[0]
            paths = [posix(written.casefold().strip("\"'")) for written in (line, line.rstrip(",;"), first)]
            stem = next((name for each in paths for name in (each.name, each.stem) if name in stems), None)
            if stem is None:
                listing.warn(f"Names in {path.name} have no photo", line)
                continue
            if splits.get(stem, split) != split:
                listing.warn("Photos listed in two splits are kept out of training", stem)
            splits[stem] = split
    return splits
