"""MVTec AD's folders: `test/<kind>/000.png` with `ground_truth/<kind>/000_mask.png`, and sound photos in `good/`."""

from collections import defaultdict
from pathlib import Path

from bridgeseg.datasets.folder_names import words_of
from bridgeseg.datasets.listing import LabelEntry, Listing
from bridgeseg.datasets.mask_files import MaskFile
from bridgeseg.datasets.mask_keys import key_of
from bridgeseg.datasets.names import canonical, find_class_list
from bridgeseg.datasets.tree import MASK_ENDING, FileIndex, pictures
from bridgeseg.errors import InputError
from bridgeseg.media.photo import photo_size

SOUND_KINDS = {"good", "ok", "normal"}


def _is_mask(path: Path) -> bool:
    return "".join(words_of(path.parent.parent.name)) == "groundtruth"


def find_mvtec_masks(listing: Listing) -> dict[Path, list[Path]]:
    """Return the masks with the photos that each could belong to; nothing where the folders are laid out otherwise."""
    photos = defaultdict(list)
    for path in pictures(listing.files):
        if listing.splits.of_last(listing.folders_of(path)[:-1]):
            photos[path.parents[2], path.parent.name, path.stem].append(path)
    masks = {
        mask: photos[mask.parents[2], mask.parent.name, MASK_ENDING.sub("", mask.stem)]
        for mask in pictures(listing.files)
        if len(listing.folders_of(mask)) > 1 and _is_mask(mask)
    }
    return masks if any(masks.values()) else {}


def read_mvtec(listing: Listing) -> None:
    """A mask's folder names its class, unless a class list does. The other classes are absent from its photo."""
    masks, by_kind = find_mvtec_masks(listing), defaultdict(list)
    listing.photos = FileIndex(listing.root, [path for path in pictures(listing.files) if path not in masks])
    for mask in (mask for mask in masks if mask.parent.name.lower() not in SOUND_KINDS):
        by_kind[mask.parent.name].append(mask)
    class_list, named = find_class_list([listing.root]), listing.options.classes
    keys = {
        kind: key_of(files, class_list, named or (() if class_list else [canonical(kind)]), listing.warn)
        for kind, files in by_kind.items()
    }
    classes = tuple(dict.fromkeys(name for key in keys.values() for name in key.classes))
    listing.classes += classes
    for kind, files in by_kind.items():
        for mask in files:
            with listing.noting_faults():
                if photo := _photo_of(listing, mask, masks[mask]):
                    listing.entries.append(
                        LabelEntry(photo, mask, MaskFile(mask, keys[kind], classes), photo_size(mask))
                    )
    if all(listing.splits.of(listing.folders_of(entry.photo)) == "test" for entry in listing.entries):
        listing.warn("All defects lie in the test split. To train on some of them, pass --ignore-splits")
    sound = (photo for photo in listing.photos.files if photo.parent.name.lower() in SOUND_KINDS)
    listing.entries += [LabelEntry(photo, photo, None) for photo in sound]


def _photo_of(listing: Listing, mask: Path, photos: list[Path]) -> Path | None:
    if len(photos) > 1:
        raise InputError(f"{mask} could belong to {photos[0]} or {photos[1]}. Rename or move one of them.")
    if not photos:
        listing.warn("Masks without a photo are left out", mask)
    return photos[0] if photos else None
