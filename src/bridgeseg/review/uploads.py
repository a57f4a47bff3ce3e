"""Photos dropped on the page. They are kept in the inspection's `uploads` folder and inspected like the rest."""

import filecmp
import re
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from bridgeseg.errors import InputError
from bridgeseg.media.find import PHOTO_SUFFIXES
from bridgeseg.media.mosaic import open_pixels
from bridgeseg.report.sheath import read_sheath
from bridgeseg.review.session import Review

UPLOADS = "uploads"
_NOT_IN_NAMES = re.compile(r'^\.|[\x00-\x1f<>:"/\\|?*]')
_one_at_a_time = threading.Lock()


@contextmanager
def receiving(folder: Path, name: str) -> Iterator[Path]:
    """Yield a scratch path for an upload, out of sight of anything that looks for photos."""
    if Path(name).suffix.lower() not in PHOTO_SUFFIXES:
        raise InputError(f"{name}: not a photo. Add folders and videos with bridgeseg inspect.")
    if len(name.encode()) > 200:
        raise InputError(f"{name[:40]}…: its name is too long.")
    (folder / UPLOADS).mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder / UPLOADS, prefix=".") as scratch:
        yield Path(scratch, _NOT_IN_NAMES.sub("_", name))


def inspect_upload(review: Review, received: Path) -> dict[str, Any]:
    """Keep a received photo, inspect it with the folder's latest settings, and return it in full."""
    from bridgeseg.pipeline import add_photos

    if read_sheath(review.folder):
        raise InputError("This is the inspection of a cable. Inspect photos into a folder of their own.")
    with _one_at_a_time:
        try:
            with open_pixels(received):
                pass
        except InputError as error:
            raise InputError(str(error).replace(str(received), received.name)) from None
        path = _keep(received, review.folder / UPLOADS, {name.casefold() for name in review.inspection.names()})
        review.reports.outdate()
        inspection = add_photos(review.folder, path, notify=review.notify, reports=False)
        review.reports.outdate()  # Again, since they may have been rewritten while the photo was being inspected.
    if failure := inspection.failures.get(str(path)):
        raise InputError(failure)
    return review.view(next(name for name, (source, _) in inspection.origins().items() if Path(source) == path))


def _keep(received: Path, folder: Path, taken: set[str]) -> Path:
    """Move a file into `folder` under a name that no other photo has. The same bytes are kept once."""
    for number in count(1):
        path = folder / (received.name if number == 1 else f"{received.stem} ({number}){received.suffix}")
        if path.exists():
            if filecmp.cmp(path, received, shallow=False):
                break
        elif path.name.casefold() not in taken:
            received.rename(path)
            break
    return path
