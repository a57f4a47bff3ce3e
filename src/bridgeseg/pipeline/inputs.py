"""From the paths that a user gives to a list of files."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bridgeseg.errors import UsageError
from bridgeseg.media.find import PHOTO_SUFFIXES, describe_skipped, walk_files
from bridgeseg.media.video import VIDEO_SUFFIXES
from bridgeseg.store import is_inspection
from bridgeseg.store.folder import EXPORTS, PARTS

MAX_FILES = 1_000_000


@dataclass
class Inputs:
    """The files found, by the folder that their names start from, and what could not be used."""

    below: dict[Path, list[str]] = field(default_factory=lambda: defaultdict(list))
    folders: set[Path] = field(default_factory=set)  # Those that were listed in full.
    failures: dict[str, str] = field(default_factory=dict)
    skipped: list[Path] = field(default_factory=list)  # Files of other kinds.


def find_inputs(paths: Sequence[Path], out: Path, leave_out: Path | None = None) -> Inputs:
    """List the photos and videos in `paths`, each once, apart from results and the folder `leave_out`."""
    inputs, seen = Inputs(), set[str]()

    def is_output(folder: Path) -> bool:
        folder = folder.resolve()
        if folder.name.partition(".outdated-")[0] in (*PARTS, *EXPORTS) and is_inspection(folder.parent):
            return True
        return folder == leave_out or (folder != out and is_inspection(folder))

    def unlisted(error: OSError) -> None:
        inputs.failures[_printable(error.filename)] = _printable(f"{error.filename}: {error.strerror}.")

    def passed_over(file: Path) -> None:
        if file.parent != out:  # The reports of an earlier run.
            inputs.skipped.append(file)

    for path in paths:
        _check_input(path, out)
        root = (path if path.is_dir() else path.parent).resolve()
        if path.is_dir():
            inputs.folders.add(root)
        files = walk_files(
            root, PHOTO_SUFFIXES | VIDEO_SUFFIXES, skip=is_output, on_error=unlisted, on_skip=passed_over
        )
        for file in files if path.is_dir() else [root / path.name]:
            source = str(file)
            if (text := _printable(source)) != source:
                inputs.failures[text] = f"{text}: its path is not valid Unicode. Rename it."
            elif source not in seen:
                seen.add(source)
                inputs.below[root].append(file.relative_to(root).as_posix())
            if len(seen) > MAX_FILES:
                raise UsageError(f"{path}: more than {MAX_FILES:,} photos. Inspect one part at a time.")
    if not seen and not inputs.failures:
        raise UsageError(
            f"No photos or videos in {', '.join(map(str, paths))}. {describe_skipped(inputs.skipped) or ''}".strip()
        )
    return inputs


def _check_input(path: Path, out: Path) -> None:
    if not path.exists():
        raise UsageError(f"{path}: no such file or folder.")
    if any(path.resolve().is_relative_to(out / part) for part in PARTS):
        raise UsageError(f"{path} is among the results in {out}, and might be overwritten. Choose another --out.")


def _printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
