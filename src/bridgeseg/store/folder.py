"""Reading an inspection folder, and where each of its files lies."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

import msgspec

from bridgeseg import grading
from bridgeseg.errors import InputError, UsageError
from bridgeseg.media.find import natural_key
from bridgeseg.records import Defect, Grade, Photo
from bridgeseg.store.carry_over import current_edits
from bridgeseg.store.decisions import read_decisions
from bridgeseg.store.edits import lay_over, needs_shapes, read_edits
from bridgeseg.store.presentation import Presentation, read_presentation
from bridgeseg.store.record import Head, Origin, VideoRecord, read_head, read_record
from bridgeseg.store.register import Register
from bridgeseg.store.runs import RUNS, Run, latest_run, read_run
from bridgeseg.store.versions import FORMAT, DamagedError, decode_versioned, read_derived
from bridgeseg.surfaces import SiteMeasurements

if TYPE_CHECKING:
    from bridgeseg.media.pixels import Pixels

HEADER = "inspection.json"
SET_ASIDE = "set-aside"
SCRATCH = ".scratch"
# The subfolders that are ours.
PARTS = (
    "records",
    "masks",
    "overlays",
    "pictures",
    "frames",
    "videos",
    "edits",
    "surfaces",
    "views",
    "maps",
    "changes",
    RUNS,
    SET_ASIDE,
)
EXPORTS = ("labelme", "coco", "sheath")  # Subfolders that other commands fill with pictures.


_NOTHING_MEASURED = SiteMeasurements()


class Header(msgspec.Struct):
    """What `inspection.json` holds."""

    format: int
    classes: tuple[str, ...]
    settings: dict[str, Any] = {}
    failures: dict[str, str] = {}
    elsewhere: tuple[str, ...] = ()
    copies: dict[str, tuple[str, str]] = {}


@dataclass(frozen=True)
class Inspection:
    """An inspection folder. Photos are read when asked for, so its size costs no memory."""

    folder: Path
    classes: tuple[str, ...]  # Mask value n is classes[n - 1].
    settings: dict[str, Any] = field(default_factory=dict, repr=False)  # Of the latest run.
    failures: dict[str, str] = field(default_factory=dict, repr=False)  # Input's path: one line that names it and why.
    elsewhere: tuple[str, ...] = field(default=(), repr=False)  # Photos from a memory card that has been swapped.
    format: int = field(default=FORMAT, repr=False)
    copies: dict[str, tuple[str, str]] = field(default_factory=dict, repr=False)  # By name: the file, and its digest.

    def names(self, *, removed: bool = False) -> list[str]:
        """List the photos' names in natural order. `removed` keeps those that the reviewer left out."""
        names = sorted(self._names_in("records"), key=natural_key)
        if removed or not read_decisions(self.folder).removed:
            return names
        return [head.name for head in self.heads()]

    def head(self, name: str) -> Head:
        """Return a photo's size, source, identity and origin, which is quicker than reading it."""
        return read_head(self.record_path(name))

    def heads(self, *, removed: bool = False) -> Iterator[Head]:
        """Yield the head of each photo in `names`."""
        left_out = () if removed else read_decisions(self.folder).removed
        for name in self.names(removed=True):
            with suppress(FileNotFoundError):  # A run is replacing it at this moment.
                if (head := self.head(name)).identity not in left_out:
                    yield head

    def inputs(self) -> dict[str, tuple[str, Origin]]:
        """Map the name of each photo file and video to its absolute path and what its results were made from."""
        inputs = {}
        for name in self._names_in("records"):
            with suppress(DamagedError, FileNotFoundError):
                if (head := self.head(name)).time_s is None:
                    inputs[name] = str(self.folder / head.source), head.origin
        for name in self._names_in("videos"):
            if video := self.video(name):
                inputs[name] = str(self.folder / video.source), video.origin
        return inputs

    def originals(self) -> dict[str, str]:
        """Map the name of each file that only repeats a photo to that photo's."""
        names = {head.origin.digest: head.name for head in self.heads(removed=True) if head.time_s is None}
        return {name: names[digest] for name, (_, digest) in self.copies.items() if digest in names}

    def frames(self, video: str) -> list[str]:
        """List the names of the frames that a video has given."""
        return [f"{video}/{name}" for name in self._names_in(f"records/{video}")]

    def video(self, name: str) -> VideoRecord | None:
        """Return what is known of a video, or None if nothing is."""
        return read_derived(self.video_path(name), VideoRecord)

    def photo(
        self,
        name: str,
        *,
        rejected: bool = False,
        doubtful: bool = False,
        shapes: bool = True,
        profiles: bool = False,
        edits: bool = True,
    ) -> Photo:
        """Read one photo with a reviewer's edits applied.

        `rejected` keeps rejected defects, and `doubtful` the candidates that wait for a reviewer. `shapes=False` is
        many times quicker and may leave outlines, centrelines and, unless `profiles`, width profiles empty.
        `edits=False` gives the model's own output.
        """
        try:
            photo = read_record(self.record_path(name), shapes, profiles)
        except FileNotFoundError:
            raise InputError(f"{self.folder} has no photo named {name}.") from None
        if edits and self.edits_path(name).exists():
            photo = self._reviewed(photo) if shapes else self._reviewed_bare(photo, profiles)
        hidden = {"rejected": not rejected, "doubtful": not doubtful}
        kept = tuple(defect for defect in photo.defects if not hidden.get(defect.status))
        return photo if len(kept) == len(photo.defects) else replace(photo, defects=kept)

    def photos(
        self, *, rejected: bool = False, doubtful: bool = False, shapes: bool = True, edits: bool = True
    ) -> Iterator[Photo]:
        """Yield every photo in turn; the options are those of `photo`."""
        for name in self.names():
            yield self.photo(name, rejected=rejected, doubtful=doubtful, shapes=shapes, edits=edits)

    def register(self, *, profiles: bool = True) -> Register:
        """Return the surfaces and the physical defects, as they are now."""
        return Register(self, profiles)

    @property
    def presentation(self) -> Presentation:
        """The structure's details, the title and the units of every report."""
        return read_presentation(self.folder)

    def source_path(self, photo: Photo) -> Path:
        """Return the image file that holds the photo's pixels. It may have been moved since."""
        return self.folder / photo.source

    def pixels(self, photo: Photo) -> AbstractContextManager["Pixels"]:
        """Open the photo's pixels: an RGB array, or for a mosaic something that is sliced like one."""
        from bridgeseg.media.mosaic import open_pixels

        return open_pixels(self.source_path(photo), photo.width * photo.height / 1e6)

    def run_of(self, photo: Photo | Head) -> Run:
        """Return the models and rules that gave a photo its defects."""
        if photo.run not in self._runs:
            self._runs[photo.run] = read_run(self.folder, photo.run) or self._runs[""]
        return self._runs[photo.run]

    def runs(self) -> list[Run]:
        """List the runs that the photos belong to."""
        return list({head.run: self.run_of(head) for head in self.heads()}.values())

    @property
    def rules(self) -> grading.Rules:
        """The grading rules of the latest run."""
        return self._runs[""].rules

    def grade(self, defect: Defect, photo: Photo, measured: SiteMeasurements = _NOTHING_MEASURED) -> Grade | None:
        """Grade one of a photo's defects by the rules of that photo's run."""
        rules = self.run_of(photo).rules
        return grading.grade(defect, photo.scale, photo.material, rules, warnings=photo.warnings, measured=measured)

    def listing_confidence(self, photo: Photo, label: str) -> float | None:
        """Return the confidence from which a photo's models list a candidate of this class."""
        return self.run_of(photo).listing_confidence.get(label)

    def record_path(self, name: str) -> Path:
        return self._path("records", name, ".json")

    def video_path(self, name: str) -> Path:
        return self._path("videos", name, ".json")

    def edits_path(self, name: str) -> Path:
        return self._path("edits", name, ".json")

    def view_path(self, identity: str) -> Path:
        """Return the file with the features by which a photo is placed."""
        return self._path("views", identity, ".bin")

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

    @cached_property
    def _runs(self) -> dict[str, Run]:
        return {"": latest_run(self.settings, self.classes)}

    def _reviewed(self, found: Photo) -> Photo:
        with ExitStack() as files:
            edits = current_edits(self.folder, found, lambda: files.enter_context(self.pixels(found)))
        if edits is None:
            return found
        if not edits.fits(found):
            return replace(
                found, notes=(*found.notes, "Its review was of another photo with this name, and is not used.")
            )
        return lay_over(found, edits, self.grade)

    def _reviewed_bare(self, found: Photo, profiles: bool) -> Photo:
        edits = read_edits(self.folder, found.name, shapes=False, profiles=profiles)
        if edits and edits.fits(found) and not needs_shapes(found, edits):
            return lay_over(found, edits, self.grade)
        return self._reviewed(read_record(self.record_path(found.name)))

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
    return Inspection(folder, **msgspec.structs.asdict(header))


def encode_header(inspection: Inspection) -> bytes:
    """Return the bytes of `inspection.json`."""
    header = Header(
        FORMAT, inspection.classes, inspection.settings, inspection.failures, inspection.elsewhere, inspection.copies
    )
    return msgspec.json.format(msgspec.json.encode(header)) + b"\n"
