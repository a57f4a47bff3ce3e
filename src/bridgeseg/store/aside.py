"""Taking a photo out of the inspection, and bringing it back under any name when its contents turn up again.

A renamed photo goes out and comes back. So does one that was deleted, replaced or damaged, and later restored.
"""

import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bridgeseg.files import write_atomic
from bridgeseg.store.edits import edits_lock, put_edits_aside, settle_edits
from bridgeseg.store.folder import SET_ASIDE, Inspection
from bridgeseg.store.record import Head, content_key, encode_record, read_head, read_record
from bridgeseg.store.versions import DamagedError

_RECORD = "record.json"


def set_aside(inspection: Inspection, name: str) -> None:
    """Move the results of a photo, or of a video's frames, to `set-aside/`, and its review to `edits/.aside/`."""
    for frame in inspection.frames(name):
        set_aside(inspection, frame)
    inspection.video_path(name).unlink(missing_ok=True)
    try:
        head = read_head(inspection.record_path(name))
    except (FileNotFoundError, DamagedError):
        inspection.record_path(name).unlink(missing_ok=True)
        return
    shelf = _shelf(inspection, _key_of(head))
    shutil.rmtree(shelf, ignore_errors=True)
    shelf.mkdir(parents=True)
    put_edits_aside(inspection.folder, name, head.identity)
    inspection.record_path(name).replace(shelf / _RECORD)  # Before the rest, so that it never vouches for a part.
    for part, path in _parts(inspection, name).items():
        with suppress(FileNotFoundError):
            path.replace(shelf / part)


def is_aside(inspection: Inspection, key: str) -> bool:
    """Tell whether there are results that were set aside for these contents."""
    return (_shelf(inspection, key) / _RECORD).exists()


def heads_aside(inspection: Inspection) -> list[Head]:
    """List the photos that have been set aside."""
    heads = []
    for path in sorted((inspection.folder / SET_ASIDE).glob(f"*/{_RECORD}")):
        with suppress(DamagedError):
            heads.append(read_head(path))
    return heads


def bring_back(inspection: Inspection, key: str, name: str, source: str) -> None:
    """Make the results that were set aside for these contents those of `name` and its file, with their review."""
    shelf = _shelf(inspection, key)
    with suppress(DamagedError, FileNotFoundError):  # Another file of the same picture may have taken them.
        photo, origin = read_record(shelf / _RECORD), read_head(shelf / _RECORD).origin
        set_aside(inspection, name)
        for part, path in _parts(inspection, name).items():
            _remove(path)  # A killed run may have left another photo's here.
            if (shelf / part).exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                (shelf / part).replace(path)
        settle_edits(inspection.folder, name, photo.identity)
        # The record moves in one step, so that a kill leaves the photo in exactly one place.
        write_atomic(shelf / _RECORD, encode_record(replace(photo, name=name, source=source), origin))
        inspection.record_path(name).parent.mkdir(parents=True, exist_ok=True)
        (shelf / _RECORD).replace(inspection.record_path(name))
    shutil.rmtree(shelf, ignore_errors=True)


def reclaim(inspection: Inspection, lost: Head, name: str, source: str) -> None:
    """Give a photo whose file is missing, whether it was set aside or not, to another file of the same picture."""
    with edits_lock(inspection.folder):  # Two such files may be in hand at once.
        with suppress(DamagedError, FileNotFoundError):
            if lost.name != name and inspection.head(lost.name).origin == lost.origin:
                set_aside(inspection, lost.name)
        bring_back(inspection, _key_of(lost), name, source)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _key_of(head: Head) -> str:
    return content_key(head.origin.digest, head.name, head.time_s is not None)


def _parts(inspection: Inspection, name: str) -> dict[str, Path]:
    return {
        "mask.png": inspection.mask_path(name),
        "overlay.jpg": inspection.overlay_path(name),
        "pictures": inspection.pictures_path(name),
        "frame.jpg": inspection.folder / "frames" / name,
    }


def _shelf(inspection: Inspection, key: str) -> Path:
    return inspection.folder / SET_ASIDE / Path(key).name
