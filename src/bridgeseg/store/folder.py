"""Reading an inspection folder, and where each of its files lies."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from bridgeseg.errors import InputError, UsageError
from bridgeseg.media.find import natural_key
from bridgeseg.records import Photo
from bridgeseg.store.record import FORMAT, decode_versioned, read_record

HEADER = "inspection.json"
PARTS = ("records", "masks", "overlays", "pictures", "frames", "edits")  # The subfolders that are ours.


class Header(msgspec.Struct):
    """What `inspection.json` holds."""

    format: int
    classes: tuple[str, ...]
    settings: dict[str, Any] = {}
    failures: dict[str, str] = {}


@dataclass(frozen=True)
class Inspection:
    """An inspection folder. Photos are read when asked for, so its size costs no memory."""

    folder: Path
    classes: tuple[str, ...]  # Mask value n is classes[n - 1].
    settings: dict[str, Any] = field(default_factory=dict, repr=False)  # Of the latest run.
    failures: dict[str, str] = field(default_factory=dict, repr=False)  # Input's path: one line that names it and why.

    def names(self) -> list[str]:
        """List the photos' names in natural order."""
        records = self.folder / "records"
        paths = (path for path in records.rglob("*.json") if path.is_file())
        return sorted((path.relative_to(records).as_posix()[:-5] for path in paths), key=natural_key)

    def photo(self, name: str, *, rejected: bool = False, shapes: bool = True, edits: bool = True) -> Photo:
        """Read one photo with a reviewer's edits applied.

        `rejected` keeps rejected defects. `shapes=False` is many times quicker and may leave outlines, centrelines
        and width profiles empty. `edits=False` gives the model's own output.
        """
        edited = edits and self.edits_path(name).exists()
        try:
            photo = read_record(self.record_path(name), shapes or edited)
        except FileNotFoundError:
            raise InputError(f"{self.folder} has no photo named {name}.") from None
        if not edited:
            return photo
        from bridgeseg.store.edits import apply_edits

        photo = apply_edits(self, photo)
        return photo if rejected else replace(photo, defects=tuple(d for d in photo.defects if d.status != "rejected"))

    def photos(self, *, rejected: bool = False, shapes: bool = True, edits: bool = True) -> Iterator[Photo]:
        """Yield every photo in turn; the options are those of `photo`."""
        return (self.photo(name, rejected=rejected, shapes=shapes, edits=edits) for name in self.names())

    def source_path(self, photo: Photo) -> Path:
        """Return the image file that holds the photo's pixels. It may have been moved since."""
        return self.folder / photo.source

    def record_path(self, name: str) -> Path:
        return self._path("records", name, ".json")

    def edits_path(self, name: str) -> Path:
        return self._path("edits", name, ".json")

    def mask_path(self, name: str) -> Path:
        return self._path("masks", name, ".png")

    def overlay_path(self, name: str) -> Path:
        """Return the JPEG of the whole photo, reduced, with the model's defects drawn on it."""
        return self._path("overlays", name, ".jpg")

    def pictures_path(self, name: str) -> Path:
        return self._path("pictures", name)

    def picture_path(self, name: str, defect_id: int) -> Path:
        """Return the JPEG close-up of one defect."""
        return self.pictures_path(name) / f"{defect_id}.jpg"

    def _path(self, part: str, name: str, suffix: str = "") -> Path:
        if not name or Path(name).anchor or ".." in (*Path(name).parts, *PurePosixPath(name).parts):
            raise InputError(f"{name!r} is not a photo's name.")
        return self.folder / part / f"{name}{suffix}"


def is_inspection(folder: Path) -> bool:
    """Tell whether `folder` holds an inspection."""
    return (folder / HEADER).is_file()


def open_inspection(folder: str | Path) -> Inspection:
    """Open a folder that `inspect` or `cable` wrote."""
    folder = Path(folder).resolve()
    if not is_inspection(folder):
        raise UsageError(f"{folder} is not an inspection folder: it has no {HEADER}. Make one with bridgeseg inspect.")
    header = decode_versioned(folder / HEADER, (folder / HEADER).read_bytes(), Header)
    return Inspection(folder, header.classes, header.settings, header.failures)


def encode_header(inspection: Inspection) -> bytes:
    """Return the bytes of `inspection.json`."""
    header = Header(FORMAT, inspection.classes, inspection.settings, inspection.failures)
    return msgspec.json.format(msgspec.json.encode(header)) + b"\n"
