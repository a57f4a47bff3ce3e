"""Reading an inspection folder, and where each of its files lies."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

import msgspec

from bridgeseg.errors import InputError, UsageError
from bridgeseg.media.find import natural_key
from bridgeseg.records import Defect, Grade, Photo
from bridgeseg.store.record import FORMAT, DamagedError, VideoRecord, decode_versioned, read_origin, read_record

if TYPE_CHECKING:
    from bridgeseg.grading import Rules
    from bridgeseg.media.pixels import Pixels

HEADER = "inspection.json"
SET_ASIDE = "set-aside"
# The subfolders that are ours.
PARTS = ("records", "masks", "overlays", "pictures", "frames", "videos", "edits", SET_ASIDE)
EXPORTS = ("labelme", "coco", "sheath")  # Subfolders that other commands fill with pictures.


class Header(msgspec.Struct):
    """What `inspection.json` holds."""

    format: int
    classes: tuple[str, ...]
    settings: dict[str, Any] = {}
    failures: dict[str, str] = {}
    elsewhere: tuple[str, ...] = ()


@dataclass(frozen=True)
class Inspection:
    """An inspection folder. Photos are read when asked for, so its size costs no memory."""

    folder: Path
    classes: tuple[str, ...]  # Mask value n is classes[n - 1].
    settings: dict[str, Any] = field(default_factory=dict, repr=False)  # Of the latest run.
    failures: dict[str, str] = field(default_factory=dict, repr=False)  # Input's path: one line that names it and why.
    elsewhere: tuple[str, ...] = field(default=(), repr=False)  # Photos from a memory card that has been swapped.

    def names(self) -> list[str]:
        """List the photos' names in natural order."""
        return sorted(self._names_in("records"), key=natural_key)

    def origins(self) -> dict[str, tuple[str, str]]:
        """Map the name of each photo and video to its file's absolute path and digest."""
        origins = {}
        for name in self._names_in("records"):
            with suppress(DamagedError):
                source, origin = read_origin(self.record_path(name))
                origins[name] = str(self.folder / source), origin.digest
        for name in self._names_in("videos"):
            if video := self.video(name):
                origins[name] = str(self.folder / video.source), video.origin.digest
        return origins

    def video(self, name: str) -> VideoRecord | None:
        """Return what is known of a video, or None if nothing is."""
        try:
            return decode_versioned(self.video_path(name), self.video_path(name).read_bytes(), VideoRecord)
        except (FileNotFoundError, DamagedError):
            return None

    def photo(
        self, name: str, *, rejected: bool = False, shapes: bool = True, profiles: bool = False, edits: bool = True
    ) -> Photo:
        """Read one photo with a reviewer's edits applied.

        `rejected` keeps rejected defects. `shapes=False` is many times quicker and may leave outlines, centrelines
        and, unless `profiles`, width profiles empty. `edits=False` gives the model's own output.
        """
        edited = edits and self.edits_path(name).exists()
        try:
            photo = read_record(self.record_path(name), shapes or edited, profiles)
        except FileNotFoundError:
            raise InputError(f"{self.folder} has no photo named {name}.") from None
        if not edited:
            return photo
        from bridgeseg.store.edits import apply_edits

        with ExitStack() as files:
            found = photo
            photo = apply_edits(self.folder, found, self.grade, lambda: files.enter_context(self.pixels(found)))
        return photo if rejected else replace(photo, defects=tuple(d for d in photo.defects if d.status != "rejected"))

    def photos(self, *, rejected: bool = False, shapes: bool = True, edits: bool = True) -> Iterator[Photo]:
        """Yield every photo in turn; the options are those of `photo`."""
        return (self.photo(name, rejected=rejected, shapes=shapes, edits=edits) for name in self.names())

    def source_path(self, photo: Photo) -> Path:
        """Return the image file that holds the photo's pixels. It may have been moved since."""
        return self.folder / photo.source

    def pixels(self, photo: Photo) -> AbstractContextManager["Pixels"]:
        """Open the photo's pixels: an RGB array, or for a mosaic something that is sliced like one."""
        from bridgeseg.media.mosaic import open_pixels

        return open_pixels(self.source_path(photo), photo.width * photo.height / 1e6)

    @cached_property
    def rules(self) -> "Rules":
        """The grading rules of the latest run."""
        from bridgeseg.grading import stored_rules

        return stored_rules(self.settings)

    def grade(self, defect: Defect, photo: Photo) -> Grade | None:
        """Grade one of a photo's defects by this inspection's rules."""
        from bridgeseg.grading import grade

        return grade(defect, photo.scale, self.rules.material(photo.material), self.rules)

    def record_path(self, name: str) -> Path:
        return self._path("records", name, ".json")

    def video_path(self, name: str) -> Path:
        return self._path("videos", name, ".json")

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

    def _names_in(self, part: str) -> Iterator[str]:
        top = self.folder / part
        for parent, _, files in os.walk(top):
            below = Path(parent).relative_to(top).parts
            yield from ("/".join((*below, name[:-5])) for name in files if _is_record(name))

    def _path(self, part: str, name: str, suffix: str = "") -> Path:
        if not name or Path(name).anchor or ".." in (*Path(name).parts, *PurePosixPath(name).parts):
            raise InputError(f"{name!r} is not a photo's name.")
        return self.folder / part / f"{name}{suffix}"


def _is_record(name: str) -> bool:
    return name.endswith(".json") and not name.startswith("._") and not name.endswith(".part.json")


def is_inspection(folder: Path) -> bool:
    """Tell whether `folder` holds an inspection."""
    return (folder / HEADER).is_file()


def open_inspection(folder: str | Path) -> Inspection:
    """Open a folder that `inspect` or `cable` wrote."""
    folder = Path(folder).resolve()
    if not is_inspection(folder):
        raise UsageError(f"{folder} is not an inspection folder: it has no {HEADER}. Make one with bridgeseg inspect.")
    header = decode_versioned(folder / HEADER, (folder / HEADER).read_bytes(), Header)
    return Inspection(folder, header.classes, header.settings, header.failures, header.elsewhere)


def encode_header(inspection: Inspection) -> bytes:
    """Return the bytes of `inspection.json`."""
    header = Header(FORMAT, inspection.classes, inspection.settings, inspection.failures, inspection.elsewhere)
    return msgspec.json.format(msgspec.json.encode(header)) + b"\n"
