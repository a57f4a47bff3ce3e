"""What a layout's reader is given, and what it gathers."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from bridgeseg.datasets.folder_names import SplitNames
from bridgeseg.datasets.options import ReadOptions
from bridgeseg.datasets.samples import LabelSource, Size, Split
from bridgeseg.datasets.tree import LABEL_SUFFIXES, FileIndex, below
from bridgeseg.errors import InputError, UsageError


@dataclass(frozen=True)
class LabelEntry:
    """Labels paired with their photo, before their sizes have been compared."""

    photo: Path
    file: Path  # The label file, for messages.
    source: LabelSource | None  # None: the photo is free of defects.
    size: Size | None = None  # The size that the labels say they have.
    split: Split | None = None  # Where the layout says; else the photo's folders do.
    name: str | None = None


@dataclass
class Listing:
    """A reader appends to `entries`, and names the classes that its sources give."""

    root: Path
    files: list[Path]
    photos: FileIndex
    options: ReadOptions
    entries: list[LabelEntry] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    _warnings: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def with_suffix(self, *suffixes: str) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in suffixes]

    def folders_of(self, path: Path) -> tuple[str, ...]:
        return below(path, self.root)[:-1]

    @cached_property
    def splits(self) -> SplitNames:
        """The splits that the dataset's folders, and the names of its label files, stand for."""
        of_photos = (below(photo, self.photos.base)[:-1] for photo in self.photos.files)
        of_labels = (self.named_parts(path) for path in self.with_suffix(*LABEL_SUFFIXES))
        return SplitNames([*of_photos, *map(self.folders_of, self.files), *of_labels])

    def named_parts(self, path: Path) -> tuple[str, ...]:
        return (*self.folders_of(path), path.stem)

    def warn(self, message: str, path: Path | str | None = None) -> None:
        """Note something that the user should know; all files with the same message share one line."""
        named = self._warnings[message]
        if path is not None:
            named.append(path if isinstance(path, str) else "/".join(below(path, self.root)))

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(
            f"{text}: {some_of(names)}." if names else f"{text.rstrip('.')}." for text, names in self._warnings.items()
        )

    @contextmanager
    def noting_faults(self) -> Iterator[None]:
        """Keep a file's fault and carry on, so that one run names them all."""
        try:
            yield
        except UsageError:
            raise
        except InputError as error:
            self.faults.append(str(error))


def some_of(names: list[str], shown: int = 5) -> str:
    """List the first few names, and count the rest."""
    names = list(dict.fromkeys(names))
    return ", ".join(names[:shown]) + (f" and {len(names) - shown:,} more" if len(names) > shown else "")
