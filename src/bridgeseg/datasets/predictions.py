"""Masks that were saved for photos: by another tool, or in an inspection folder."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from bridgeseg.classes import top_first
from bridgeseg.datasets.folder_names import role_of
from bridgeseg.datasets.mask_files import MaskFile, MaskKey
from bridgeseg.datasets.mask_keys import key_of
from bridgeseg.datasets.names import find_class_list
from bridgeseg.datasets.samples import Size, fit, same_proportions
from bridgeseg.datasets.tree import MASK_ENDINGS, FileIndex, below
from bridgeseg.errors import InputError, UsageError
from bridgeseg.geometry import fill, paint
from bridgeseg.media.find import find_photos
from bridgeseg.records import Mask, Region
from bridgeseg.store import Inspection, is_inspection, open_inspection


class SavedMasks:
    """A folder of masks named like their photos: `a.png`, `a.jpg.png` or `a_mask.png` for `a.jpg`.

    Values are named by `classes` (from 1), or else by a class list in or above the folder, or else as in `like`.
    An inspection folder gives its model's own regions, which may overlap, without a reviewer's edits.
    """

    def __init__(self, folder: str | Path, classes: Sequence[str] = (), like: MaskKey | None = None) -> None:
        self.folder, self.warnings = Path(folder).absolute(), list[str]()
        self._inspection: Inspection | None = None
        self.has_class_list = True
        self._claims: dict[Path, str] = {}
        if not self.folder.is_dir():
            raise UsageError(f"{folder}: no such folder of masks.")
        if is_inspection(self.folder):
            self._inspection = open_inspection(self.folder)
            self._photos = self._inspection.originals() | {name: name for name in self._inspection.names()}
            self._index = FileIndex(self.folder, (self.folder / f"{name}.png" for name in self._photos))
            self.classes = tuple(self._inspection.classes)
            return
        files = find_photos(self.folder)
        files = [path for path in files if role_of(below(path, self.folder)[:-1]) == "labels"] or files
        files = [path for path in files if path.suffix.lower() == ".png"] if _mostly_png(files) else files
        if not files:
            raise InputError(f"{folder}: no masks there.")
        # The list above is only this folder's if the folder is the usual masks/ beside it.
        above = [self.folder.parent] if role_of((self.folder.name,)) == "labels" else []
        above += self.folder.parents[:2] if role_of((self.folder.parent.name,)) == "labels" else []
        class_list = find_class_list([self.folder, *above])
        self.has_class_list = class_list is not None
        self._key = key_of(files, class_list, classes, self.warnings.append, like=like)
        self._index, self.classes = FileIndex(self.folder, files), tuple(top_first(self._key.classes))

    def find(self, name: str) -> Path | None:
        """Return the mask of the photo whose path below its folder is `name`, if there is one."""
        photo = PurePosixPath(name)
        stems = (f"{photo.stem}{mark}{ending}" for ending in MASK_ENDINGS for mark in "_-")
        return self._index.find(photo.parts[:-1], f"{photo.name}.png", photo.stem, photo.name, *stems)

    def reserve(self, names: Sequence[str]) -> None:
        """Give a mask that fits several photos to the first of them, in whatever order they are read afterwards."""
        for name in names:
            if path := self.find(name):
                self._claims.setdefault(path, name)

    def read(self, name: str, size: Size) -> dict[str, Mask]:
        """Return a bool (H, W) mask for each class, at the upright photo's `size` (width, height)."""
        if (regions := self.listed(name, size)) is not None:
            return {label: paint((one for one in regions if one.label == label), size[::-1]) for label in self.classes}
        path = self._claim(name)
        planes = MaskFile(path, self._key).planes()
        for plane in planes.values():
            _check_shape(path, (plane.shape[1], plane.shape[0]), name, size)
        return {label: fit(plane, size) == 1 for label, plane in planes.items()}

    def listed(self, name: str, size: Size) -> list[Region] | None:
        """Return the defects that an inspection folder lists for a photo of `size`; None for plain masks."""
        if self._inspection is None:
            return None
        path = self._claim(name)
        stored = self._photos[path.relative_to(self.folder).as_posix().removesuffix(".png")]
        photo = self._inspection.photo(stored, edits=False)
        _check_shape(path, (photo.width, photo.height), name, size)
        zoom = np.divide(size, (photo.width, photo.height))
        return [
            fill(([np.reshape(ring, (-1, 2)) * zoom for ring in rings] for rings in one.outline), size[::-1], one.label)
            for one in photo.defects
            if one.status != "doubtful"
        ]

    def _claim(self, name: str) -> Path:
        if (path := self.find(name)) is None:
            raise InputError(f"{name}: no mask for it in {self.folder}.")
        if (other := self._claims.setdefault(path, name)) != name:
            raise InputError(f"{name}: {path} is the mask of {other}. Lay the masks out in folders like the photos.")
        return path


def _check_shape(path: Path, drawn: Size, name: str, size: Size) -> None:
    if not same_proportions(drawn, size):
        raise InputError(
            f"{path}: the mask is {drawn[0]}x{drawn[1]} px, another shape than the upright photo "
            f"{name} with {size[0]}x{size[1]} px."
        )


def _mostly_png(files: list[Path]) -> bool:
    """PNG masks may lie beside the JPEG photos that they belong to."""
    return 2 * sum(path.suffix.lower() == ".png" for path in files) >= len(files)
