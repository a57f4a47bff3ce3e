"""Laying labels on their photos: the same size, the same way up."""

from collections import defaultdict
from pathlib import Path

from bridgeseg.datasets.listing import LabelEntry, Listing
from bridgeseg.datasets.mask_files import MaskFile
from bridgeseg.datasets.samples import SPLITS, Layer, Sample, Size, Split, photo_source, same_proportions
from bridgeseg.datasets.tree import below, name_of
from bridgeseg.errors import InputError
from bridgeseg.media.photo import MAX_MEGAPIXELS, open_image, orientation_of


def pair_up(listing: Listing) -> list[Sample]:
    """Make one sample of each photo that has labels, reading only the headers of pictures."""
    by_photo: dict[Path, list[LabelEntry]] = defaultdict(list)
    for entry in listing.entries:
        by_photo[entry.photo].append(entry)
    for photo in listing.photos.files:
        if photo not in by_photo and not listing.faults:
            listing.warn("Photos without labels are left out", name_of(photo, listing.photos.base))
    headers: dict[Path, tuple[Size, int]] = {}
    for photo in by_photo:
        with listing.noting_faults(), open_image(photo_source(photo)) as image:
            orientation = orientation_of(image)
            headers[photo] = (image.size[::-1] if orientation >= 5 else image.size), orientation
    # Sizes show whether labels were drawn on a quarter-turned photo as stored; a half turn must follow those.
    evidence = {_drawn_as_stored(entry, *headers[entry.photo]) for entry in listing.entries if entry.photo in headers}
    habit = next(iter(evidence - {None})) if len(evidence - {None}) == 1 else None
    samples: dict[str, Sample] = {}
    for photo, (size, orientation) in headers.items():
        with listing.noting_faults():
            entries = by_photo[photo]
            layers = tuple(_layer(listing, entry, size, orientation, habit) for entry in entries if entry.source)
            name = entries[0].name or name_of(photo, listing.photos.base)
            name = photo.as_posix().lstrip("/") if name in samples else name
            samples[name] = Sample(name, photo, size, layers, _split(listing, entries))
    return list(samples.values())


def _split(listing: Listing, entries: list[LabelEntry]) -> Split | None:
    if listing.options.ignore_splits:
        return None
    photo, given = entries[0].photo, {entry.split for entry in entries} - {None}
    if len(given) > 1:
        listing.warn("Photos listed in two splits are kept out of training", photo)
    by_folder = listing.splits.of(below(photo, listing.photos.base)[:-1])
    by_folder = by_folder or listing.splits.of(listing.folders_of(entries[0].file))
    return next((name for name in SPLITS[::-1] if name in given), by_folder)


def _drawn_as_stored(entry: LabelEntry, size: Size, orientation: int) -> bool | None:
    """Tell whether labels lie like the photo's stored pixels and not like the upright photo; None if sizes cannot."""
    if orientation < 5 or entry.size is None or same_proportions(size, size[::-1]):
        return None
    return same_proportions(entry.size, size[::-1])


def _layer(listing: Listing, entry: LabelEntry, size: Size, orientation: int, habit: bool | None) -> Layer:
    assert entry.source is not None
    if entry.size is None:
        return Layer(entry.source)
    if min(entry.size) < 1 or entry.size[0] * entry.size[1] > MAX_MEGAPIXELS * 1e6:
        raise InputError(f"{entry.file}: {entry.size[0]}x{entry.size[1]} px cannot be the size of a photo.")
    stored = _drawn_as_stored(entry, size, orientation)
    if stored is None and orientation > 1:
        stored = habit
        if habit is None and isinstance(entry.source, MaskFile):
            listing.warn("Masks of photos with an EXIF turn are taken as upright; see the contact sheet", entry.file)
    if stored:
        listing.warn("Masks were turned upright, as EXIF turns their photos", entry.file)
    upright = entry.size[::-1] if stored and orientation >= 5 else entry.size
    if not same_proportions(upright, size):
        raise InputError(
            f"{entry.file}: the labels are {entry.size[0]}x{entry.size[1]} px, another shape than the photo "
            f"{entry.photo.name} with {size[0]}x{size[1]} px. Export them again at the photo's size."
        )
    if upright != size:
        listing.warn(
            f"Masks were {'enlarged' if upright < size else 'reduced'} to the size of their photos", entry.file
        )
    return Layer(entry.source, entry.size, orientation if stored else 1)
