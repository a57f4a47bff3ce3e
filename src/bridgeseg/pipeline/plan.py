"""From the paths that a user gives to a list of files, each with the name that its results will carry."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bridgeseg.errors import UsageError
from bridgeseg.media.find import PHOTO_SUFFIXES, walk_files
from bridgeseg.media.video import VIDEO_SUFFIXES
from bridgeseg.store import is_inspection
from bridgeseg.store.folder import EXPORTS, PARTS

MAX_FILES = 1_000_000

Origins = dict[str, tuple[str, str]]  # What an inspection holds: each name's file and digest.


@dataclass
class Inputs:
    """The files found, by the folder that their names start from, and what could not be used."""

    below: dict[Path, list[str]] = field(default_factory=lambda: defaultdict(list))
    folders: set[Path] = field(default_factory=set)  # Those that were listed in full.
    failures: dict[str, str] = field(default_factory=dict)


def stamp_of(path: Path) -> str:
    """Return what changes whenever a file is written to, without reading it."""
    status = path.stat()
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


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

    for path in paths:
        _check_input(path, out)
        root = (path if path.is_dir() else path.parent).resolve()
        if path.is_dir():
            inputs.folders.add(root)
        files = walk_files(root, PHOTO_SUFFIXES | VIDEO_SUFFIXES, skip=is_output, on_error=unlisted)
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
        raise UsageError(f"No photos or videos in {', '.join(map(str, paths))}.")
    return inputs


def name_inputs(inputs: Inputs, stored: Origins) -> dict[str, str]:
    """Map each file's name, which is its path below its input folder, to its absolute path.

    A file that the inspection holds already keeps its name. Where names clash, between inputs or with another
    photo's results, all names of that input start with as many of its folders as tell them apart.
    """
    by_source = {source: name for name, (source, _) in stored.items()}
    named: dict[str, str] = {}
    fresh, depths, free = defaultdict(list), dict.fromkeys(inputs.below, 0), set[str]()
    for root, files in inputs.below.items():
        for below in files:
            source = str(root / below)
            name = by_source.get(source) or _name_before_move(root, below, stored)
            if name is None or name in named:
                fresh[root].append(below)
                continue
            named[name] = source
            if name == _name(root, below, depth := max(name.count("/") - below.count("/"), 0)):
                depths[root] = depth
        if len(fresh[root]) < len(files):
            # In a folder known by its other photos, a name whose file has gone belongs to the file now there.
            names = (_name(root, below, depths[root]) for below in fresh[root])
            free |= {name for name in names if name in stored and not os.path.lexists(stored[name][0])}
    taken = {name.casefold() for name in (stored.keys() - free) | named.keys()}
    _deepen(depths, fresh, taken)
    for root, files in fresh.items():
        named |= {_name(root, below, depths[root]): str(root / below) for below in files}
    return named


def gone_from(inputs: Inputs, stored: Origins, named: dict[str, str]) -> tuple[set[str], set[str]]:
    """Return the stored names whose files have left an input folder: those deleted or renamed, and those elsewhere.

    A folder that keeps none of its earlier photos is taken for another memory card at the same path.
    """
    kept = [source for name, source in named.items() if name in stored and stored[name][0] == source]
    same = [folder for folder in inputs.folders if any(Path(source).is_relative_to(folder) for source in kept)]
    deleted, elsewhere = set[str](), set[str]()
    for name in stored.keys() - named.keys():
        within = Path(stored[name][0]).is_relative_to
        looked_for = any(map(within, inputs.folders)) and not any(map(within, inputs.failures))
        if looked_for and not os.path.lexists(stored[name][0]):
            (deleted if any(map(within, same)) else elsewhere).add(name)
    return deleted, elsewhere


def _name(root: Path, below: str, depth: int) -> str:
    folders = root.parts[1:]
    if depth > len(folders):  # No folder is left to tell two inputs apart.
        return "/".join((str(depth - len(folders) + 1), *folders, below))
    return "/".join((*folders[len(folders) - depth :], below))


def _deepen(depths: dict[Path, int], fresh: dict[Path, list[str]], taken: set[str]) -> None:
    """Lengthen the names of clashing inputs until none clash, even on a disk that ignores case."""
    while True:
        owners: dict[str, Path] = {}
        clashing = set()
        for root, files in fresh.items():
            for below in files:
                name = _name(root, below, depths[root]).casefold()
                other = owners.setdefault(name, root)
                if name in taken or other != root:
                    clashing |= {root} if depths[root] >= len(root.parts) - 1 else {root, other}
        if not clashing:
            return
        for root in clashing:
            depths[root] += 1


def _name_before_move(root: Path, below: str, stored: Origins) -> str | None:
    """Return the name under which the same bytes are stored, if the file that they came from has gone."""
    for depth in range(len(root.parts) if stored else 0):
        name = _name(root, below, depth)
        if name in stored and not os.path.lexists(stored[name][0]) and os.access(root / below, os.R_OK):
            return name if digest_of(root / below) == stored[name][1] else None
    return None


def _check_input(path: Path, out: Path) -> None:
    if not path.exists():
        raise UsageError(f"{path}: no such file or folder.")
    if any(path.resolve().is_relative_to(out / part) for part in PARTS):
        raise UsageError(f"{path} is among the results in {out}, and might be overwritten. Choose another --out.")


def _printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
