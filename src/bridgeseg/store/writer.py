"""Writing an inspection folder, so that a kill, a full disk or a second run leaves every photo whole."""

import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bridgeseg.errors import UsageError
from bridgeseg.files import write_atomic
from bridgeseg.records import Photo, Region
from bridgeseg.store.folder import HEADER, PARTS, SET_ASIDE, Inspection, encode_header, is_inspection, open_inspection
from bridgeseg.store.record import Origin, encode_record

if TYPE_CHECKING:
    from bridgeseg.media.pixels import Pixels

MAX_CLASSES = 254  # A palette holds 256 values; 0 is background and 255 means "not judged".
_SCRATCH = ".scratch"


@contextmanager
def writing(
    folder: str | Path,
    classes: Sequence[str],
    settings: Mapping[str, Any],
    notify: Callable[[str], None] | None = None,
) -> Iterator[Inspection]:
    """Create or continue an inspection, and hold it against other runs, which wait their turn.

    Classes are only ever added to a folder, so masks from earlier runs keep their meaning. `settings` is JSON data.
    """
    from filelock import FileLock, Timeout

    folder = Path(folder).resolve()
    _check_ours(folder)
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        if notify:
            notify(f"Another run is writing to {folder}; waiting for it to end.")
        lock.acquire()
    try:
        earlier = open_inspection(folder) if is_inspection(folder) else Inspection(folder, (), dict(settings))
        if ("cable" in earlier.settings) != ("cable" in settings):
            raise UsageError(f"{folder}: photos and a cable cannot share an inspection. Choose another folder.")
        names = tuple(dict.fromkeys((*earlier.classes, *classes)))
        if len(names) > MAX_CLASSES:
            raise UsageError(f"{len(names)} classes are more than the {MAX_CLASSES} that a mask can hold.")
        inspection = replace(earlier, classes=names, settings=dict(settings))
        shutil.rmtree(folder / _SCRATCH, ignore_errors=True)  # What a killed run left half made.
        # Removed at the end, when a report that review is writing now has long been renamed.
        abandoned = [
            path for path in folder.glob(f".{'?' * 32}.part.*") if path.suffix in (".csv", ".html", ".json", ".txt")
        ]
        save_header(inspection)
        write_atomic(folder / "classes.txt", "".join(f"{name}\n" for name in ("background", *names)))
        yield inspection
        for path in abandoned:
            path.unlink(missing_ok=True)
    finally:
        shutil.rmtree(folder / _SCRATCH, ignore_errors=True)
        lock.release()


def save_failures(inspection: Inspection, failures: Mapping[str, str]) -> Inspection:
    """Store which inputs failed, each with its one line, and return the inspection that lists them."""
    return save_header(replace(inspection, failures=dict(failures)))


def save_header(inspection: Inspection) -> Inspection:
    """Write `inspection.json`, and return its argument."""
    write_atomic(inspection.folder / HEADER, encode_header(inspection), durable=True)
    return inspection


def save_photo(
    inspection: Inspection, photo: Photo, pixels: "Pixels", regions: Sequence[Region], origin: Origin | None = None
) -> None:
    """Store a photo's record, mask, overlay and defect pictures, in place of any under that name.

    Safe from many threads or machines at once, for different photos, while one run holds the folder.
    """
    from bridgeseg.store.mask_png import write_mask

    with _staging(inspection) as scratch:
        write_mask(scratch / "mask", (photo.width, photo.height), regions, inspection.classes)
        (scratch / "record").write_bytes(encode_record(photo, origin or Origin()))
        if inspection.edits_path(photo.name).exists():
            from bridgeseg.store.edits import apply_edits

            photo = apply_edits(inspection.folder, photo, inspection.grade, lambda: pixels)
        for path, jpeg in _drawings(inspection, photo, pixels):
            is_overlay = path == inspection.overlay_path(photo.name)
            (scratch / "overlay" if is_overlay else scratch / "pictures" / path.name).write_bytes(jpeg)
        _commit(inspection, photo.name, scratch)


def redraw(inspection: Inspection, photo: Photo, pixels: "Pixels") -> None:
    """Draw the overlay and defect pictures of a reviewed photo again. Its record and mask stay the model's."""
    for path, jpeg in _drawings(inspection, photo, pixels):
        write_atomic(path, jpeg)


def save_record(inspection: Inspection, photo: Photo, origin: Origin) -> None:
    """Replace a photo's record alone: for new sizes or grades of the same defects."""
    write_atomic(inspection.record_path(photo.name), encode_record(photo, origin))


def drop_photo(inspection: Inspection, name: str) -> None:
    """Remove a photo's record, mask and pictures. A reviewer's edits stay."""
    for path in inspection.record_path(name), inspection.mask_path(name), inspection.overlay_path(name):
        path.unlink(missing_ok=True)
    shutil.rmtree(inspection.pictures_path(name), ignore_errors=True)


def set_aside(inspection: Inspection, name: str) -> None:
    """Take a photo or a video out of the inspection, moving its results to `set-aside/`. A reviewer's edits stay."""
    video = inspection.video(name)
    for frame in (video.frames or ()) if video else ():
        set_aside(inspection, frame)
    parts = inspection.record_path, inspection.mask_path, inspection.overlay_path, inspection.pictures_path
    for path in (part(name) for part in (*parts, inspection.video_path)):
        if path.exists():
            target = inspection.folder / SET_ASIDE / path.relative_to(inspection.folder)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.rmtree(target, ignore_errors=True)
            path.replace(target)


def _drawings(inspection: Inspection, photo: Photo, pixels: "Pixels") -> Iterator[tuple[Path, bytes]]:
    from bridgeseg.store.pictures import Canvas, encode_jpeg

    canvas = Canvas(pixels)
    standing = [defect for defect in photo.defects if defect.status != "rejected"]
    yield inspection.overlay_path(photo.name), encode_jpeg(canvas.overlay(standing))
    for defect in photo.defects:
        yield inspection.picture_path(photo.name, defect.id), encode_jpeg(canvas.picture(defect))


@contextmanager
def _staging(inspection: Inspection) -> Iterator[Path]:
    scratch = inspection.folder / _SCRATCH / uuid.uuid4().hex
    (scratch / "pictures").mkdir(parents=True)
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _commit(inspection: Inspection, name: str, scratch: Path) -> None:
    """Move finished files into place. The record goes first and comes last, so it never vouches for a mixture."""
    moves = {
        "mask": inspection.mask_path(name),
        "overlay": inspection.overlay_path(name),
        "pictures": inspection.pictures_path(name),
        "record": inspection.record_path(name),
    }
    for target in moves.values():
        target.parent.mkdir(parents=True, exist_ok=True)
    moves["record"].unlink(missing_ok=True)
    if moves["pictures"].exists():
        moves["pictures"].replace(scratch / "earlier")
    for part, target in moves.items():
        (scratch / part).replace(target)


def _check_ours(folder: Path) -> None:
    """Refuse a folder where writing would replace someone's own files, such as a dataset's masks."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. Give a folder for the results.")
    names = (*PARTS, "classes.txt", "defects.csv", "report.html")
    taken = [name for name in names if (folder / name).exists()]
    if taken and not is_inspection(folder):
        raise UsageError(f"{folder} already holds {taken[0]}, which bridgeseg did not write. Choose another folder.")
