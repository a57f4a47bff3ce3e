"""From a folder to a Dataset: recognise the layout, pair the files, compare their sizes. No photo is decoded."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from bridgeseg.classes import found_on, top_first
from bridgeseg.datasets.coco import read_coco
from bridgeseg.datasets.cvat import read_cvat
from bridgeseg.datasets.documents import kind_of
from bridgeseg.datasets.folder_names import SplitNames, role_of
from bridgeseg.datasets.groups import groups_of
from bridgeseg.datasets.label_studio import read_label_studio
from bridgeseg.datasets.labelme import read_labelme
from bridgeseg.datasets.labelme_export import find_exports, read_exports
from bridgeseg.datasets.listing import LabelEntry, Listing
from bridgeseg.datasets.mask_folders import add_extra_masks, find_masks, masks_in_folders, read_masks
from bridgeseg.datasets.mvtec import find_mvtec_masks, read_mvtec
from bridgeseg.datasets.names import canonical, naming_of
from bridgeseg.datasets.options import ReadOptions
from bridgeseg.datasets.pairs import pair_up
from bridgeseg.datasets.reviewed import read_reviewed
from bridgeseg.datasets.samples import Dataset
from bridgeseg.datasets.supervisely import read_supervisely
from bridgeseg.datasets.tree import FileIndex, absolute, below, folder_option, list_files, photo_index, pictures
from bridgeseg.datasets.unread import refuse_boxes_in_text, refuse_other_layouts
from bridgeseg.datasets.yolo import find_texts, read_yolo
from bridgeseg.datasets.yolo_settings import files_named_by
from bridgeseg.errors import InputError, UsageError
from bridgeseg.store import is_inspection


def _read_sound(listing: Listing) -> None:
    listing.classes += map(canonical, listing.options.classes or found_on("structure"))
    listing.entries += [LabelEntry(photo, photo, None) for photo in listing.photos.files]


READERS: dict[str, Callable[[Listing], None]] = {
    "masks": read_masks,
    "labelme": read_labelme,
    "labelme-export": read_exports,
    "coco": read_coco,
    "cvat": read_cvat,
    "label-studio": read_label_studio,
    "supervisely": read_supervisely,
    "mvtec": read_mvtec,
    "yolo": read_yolo,
    "reviewed": read_reviewed,
    "sound": _read_sound,
}


def read_dataset(root: str | Path, options: ReadOptions | None = None) -> Dataset:
    """List the labelled photos of a folder, or of one label file. Raises InputError if any file is at fault."""
    dataset = scan_dataset(root, options)
    if dataset.faults:
        more = len(dataset.faults) - 1
        raise InputError(dataset.faults[0] + (f" (`bridgeseg check` lists {more:,} more.)" if more else ""))
    return dataset


def scan_dataset(root: str | Path, options: ReadOptions | None = None) -> Dataset:
    """Do what `read_dataset` does, but leave out the files at fault and name them all in `faults`."""
    options = options or ReadOptions()
    listing = _list(absolute(root), options)
    layout = options.layout or _recognise(listing)
    READERS[layout](listing)
    for folder in options.extra_masks:
        add_extra_masks(listing, folder)
    for name in options.sound:
        _add_sound(listing, folder_option(listing.root, name))
    _warn_of_names(listing)
    naming = naming_of(listing.classes, options)
    samples = pair_up(listing)
    if not samples and not listing.faults:
        refuse_other_layouts(listing.root)
        raise InputError(" ".join([f"{root}: no photo could be paired with labels ({layout}).", *listing.warnings]))
    groups = groups_of([sample.name for sample in samples], options.group)
    samples = [replace(s, group=g, naming=naming) for s, g in zip(samples, groups, strict=True)]
    faults = tuple(dict.fromkeys(listing.faults))
    return Dataset(listing.root, tuple(top_first(naming.classes)), tuple(samples), listing.warnings, layout, faults)


def _list(path: Path, options: ReadOptions) -> Listing:
    if not path.exists():
        raise UsageError(f"{path}: no such folder.")
    if path.is_file() and path.suffix.lower() not in (".json", ".xml", ".yaml", ".yml"):
        refuse_other_layouts(path)
        raise UsageError(f"{path}: name the dataset's folder, its JSON or XML file, or its data.yaml.")
    if is_inspection(path):
        return Listing(path, [], FileIndex(path, []), options)
    named = files_named_by(path) if options.layout in (None, "yolo") and not options.masks else None
    root, files = named or _files_at(path)
    if options.photos:
        base = folder_option(root, options.photos)
        return Listing(root, files, photo_index(base, list_files(base)), options)
    if options.layout == "sound":
        return Listing(root, files, FileIndex(root, pictures(files)), options)
    apart = [folder_option(root, name) for name in (options.masks, *options.extra_masks, *options.sound) if name]
    own = [file for file in files if not any(file.is_relative_to(folder) for folder in apart if folder != root)]
    if path.is_file() and not pictures(own) and role_of((root.name,)) == "labels":  # annotations/ lies beside images/.
        return Listing(root, own, photo_index(root.parent, list_files(root.parent)), options)
    return Listing(root, own, photo_index(root, own), options)


def _files_at(path: Path) -> tuple[Path, list[Path]]:
    """Return a dataset's folder and files. Where one label file is named, others like it do not count."""
    if not path.is_file():
        return path, list_files(path)
    rivals = {".json", ".xml", path.suffix.lower()}
    return path.parent, [file for file in list_files(path.parent) if file == path or file.suffix.lower() not in rivals]


def _recognise(listing: Listing) -> str:
    if is_inspection(listing.root):
        return "reviewed"
    if listing.options.masks:
        return "masks"
    damaged = None
    for path in *listing.with_suffix(".json"), *listing.with_suffix(".xml"):
        try:
            kind = kind_of(path)
        except InputError as error:
            damaged = damaged or error
            continue
        # These two tools' own files often lie beside the masks that were made from them.
        if kind and not (kind in ("cvat", "label-studio") and masks_in_folders(listing)):
            return kind
    if layout := _recognise_by_folders(listing):
        return layout
    if damaged:
        raise damaged
    refuse_other_layouts(listing.root)
    raise InputError(
        f"{listing.root}: found no masks, and no labels of LabelMe, COCO, YOLO, CVAT, Label Studio or Supervisely. "
        "Name the folder that holds both photos and labels, or pass --masks FOLDER; for photos that are all free of "
        "defects, pass --layout sound."
    )


def _recognise_by_folders(listing: Listing) -> str | None:
    if find_exports(listing):
        return "labelme-export"
    if find_mvtec_masks(listing):
        return "mvtec"
    texts = find_texts(listing)
    if find_masks(listing) and not (texts and listing.with_suffix(".yaml", ".yml")):
        return "masks"
    refuse_boxes_in_text(texts)
    return "yolo" if texts else None


def _add_sound(listing: Listing, folder: Path) -> None:
    if not (photos := pictures(list_files(folder))):
        raise InputError(f"{folder}: no photos there.")
    splits = SplitNames(below(photo, folder)[:-1] for photo in photos)
    for photo in photos:
        parts = below(photo, folder)
        listing.entries.append(
            LabelEntry(photo, photo, None, None, splits.of(parts[:-1]), "/".join((folder.name, *parts)))
        )


def _warn_of_names(listing: Listing) -> None:
    options, spellings = listing.options, defaultdict(set)
    renamed = {canonical(old) for old in options.rename}
    for name in set(listing.classes) - renamed:
        spellings[name.casefold()].add(name)
    for names in spellings.values():
        if len(names) > 1:
            listing.warn("Names that differ in case are two classes unless you --rename one", "/".join(sorted(names)))
    known = {*listing.classes, *map(canonical, options.rename.values())}
    for name in *options.rename, *options.count_into, *options.count_into.values(), *options.keep:
        if canonical(name) not in known:
            listing.warn("Options name classes that this dataset does not have", name)
