"""Which photos a row of the per-photo table means.

A table may cover a whole site while one of its folders is inspected, so rows are compared with the photos' full
paths. All rows start from one folder, the base: the one from which most of them lead to something.
"""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from bridgeseg.errors import InputError

EVERY_PHOTO = "*"
_OWN_ROW = 10_000  # Closer than any folder's depth.
_ROWS_TRIED = 500  # In choosing the base.


@dataclass(frozen=True)
class NameMatch:
    names: Sequence[str] = ()  # None of them, for a file or folder that exists and is not being inspected.
    closeness: int = 0  # A closer row overrides the others.


class PhotoIndex:
    """The photos being inspected, by each way in which a table's rows may name them."""

    def __init__(self, sources: Mapping[str, str | Path], written: Sequence[str], table: Path) -> None:
        self._files: dict[str, list[str]] = defaultdict(list)  # By full path, with and without its extension.
        self._endings: dict[str, list[str]] = defaultdict(list)  # Likewise, by each ending of the path or name.
        self._folders: dict[str, list[str]] = defaultdict(list)  # By full path, and by the start of a name.
        self._names = list(sources)
        for name, source in sources.items():
            self._add(name, _key(str(source)))
        self._moved_from = _common_folder([path for path in map(_tidy, written) if _is_foreign(path)])
        inputs = {Path(*Path(source).parts[: -name.count("/") - 1] or ["/"]) for name, source in sources.items()}
        bases = sorted({base for folder in inputs for base in (folder, *folder.parents)})
        tried = [self._localised(text) for text in written[:: len(written) // _ROWS_TRIED + 1]]

        def leads_somewhere(base: Path, path: str) -> bool:
            match = self._at(base / path)
            # Cameras repeat their names, so a photo's namesake in some folder above is no sign of the base.
            namesake = "/" not in path and _key(path) in self._endings and base != table.resolve().parent
            return match is not None and (bool(match.names) or not namesake)

        def merit(base: Path) -> tuple[int, int, bool, int]:
            found = [path for path in tried if leads_somewhere(base, path)]
            explained = {*found, *(path for path in tried if _key(path) in self._endings)}
            return len(explained), len(found), bool(found) and base == table.resolve().parent, len(base.parts)

        self._base = max(bases, key=merit, default=table.parent)

    def match(self, written: str) -> NameMatch | None:
        """Return the photos that a row's text means; None if it fits nothing. Raises InputError if it fits several."""
        if written == EVERY_PHOTO:
            return NameMatch(self._names)
        path = self._localised(written)
        match = self._at(self._base / path) or self._by_name(_key(path).lstrip("/"))
        if match and match.closeness == _OWN_ROW and len(match.names) > 1:
            exact = [name for name in match.names if f"/{path}".endswith(f"/{name}")]
            if len(exact) != 1:
                raise InputError(f"{written} could be {' or '.join(match.names[:2])}. Write its folder and extension.")
            return NameMatch(exact, _OWN_ROW)
        return match

    def _add(self, name: str, full: str) -> None:
        spellings = [path.split("/") for path in (full, _key(name))]
        for ending in {"/".join(parts[depth:]) for parts in spellings for depth in range(len(parts))}:
            for spelling in {ending, posixpath.splitext(ending)[0]}:
                (self._files if ending == full else self._endings)[spelling].append(name)
        for folder in {"/".join(parts[:depth]) for parts in spellings for depth in range(1, len(parts))}:
            self._folders[folder].append(name)

    def _localised(self, written: str) -> str:
        """Return a row's path; a full one from another computer loses the folders that all such rows share."""
        path = _tidy(written)
        return path[len(self._moved_from) :].lstrip("/") if _is_foreign(path) else path

    def _at(self, path: Path) -> NameMatch | None:
        """Return what lies at a full path."""
        exists = _exists(path)
        for key in _key(str(path)), _key(os.path.realpath(path) if exists else str(path)):
            if key in self._folders:
                return NameMatch(self._folders[key], key.count("/") + 1)
            if key in self._files:
                return NameMatch(self._files[key], _OWN_ROW)
        return NameMatch() if exists else None

    def _by_name(self, key: str) -> NameMatch | None:
        """Return the folder that starts names so, as with several inputs, or the photos whose paths end so."""
        if key in self._folders:
            return NameMatch(self._folders[key], len(self._base.parts) + key.count("/") + 1)
        return NameMatch(self._endings[key], _OWN_ROW) if key in self._endings else None


def _tidy(path: str) -> str:
    return posixpath.normpath(path.strip('"').replace("\\", "/").replace("\0", " "))


def _key(path: str) -> str:
    return unicodedata.normalize("NFC", _tidy(path)).casefold()


def _exists(path: str | Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110  (Unlike Path's own, it takes a name that is too long.)


def _is_foreign(path: str) -> bool:
    """Tell whether a path is a full one, in a folder that this computer does not have."""
    is_full = re.match(r"/|[A-Za-z]:/", path) is not None
    return is_full and not _exists(posixpath.dirname(path))


def _common_folder(paths: list[str]) -> str:
    """Return the folder that holds all `paths`; if they lie side by side, the one above, so that theirs counts."""
    folders = {tuple(path.casefold().split("/")[:-1]) for path in paths}
    if not folders:
        return ""
    depth = len(list(takewhile(lambda names: len(set(names)) == 1, zip(*folders, strict=False))))
    if len(folders) == 1 and depth > 1:
        depth -= 1
    return "/".join(paths[0].split("/")[:depth])
