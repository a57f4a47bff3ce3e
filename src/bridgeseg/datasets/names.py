"""Class names: their spellings, the files that list them, and renaming."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from bridgeseg.classes import CLASSES
from bridgeseg.datasets.options import ReadOptions
from bridgeseg.errors import InputError, UsageError
from bridgeseg.files import read_text

BACKGROUND, UNJUDGED = "background", "ignore"
SPELLINGS = {name.replace("_", "") + plural: name for name in CLASSES for plural in ("", "s")}
SPELLINGS |= {"background": BACKGROUND, "bg": BACKGROUND, "背景": BACKGROUND, "ignore": UNJUDGED, "void": UNJUDGED}
CLASS_LISTS = ("labelmap.txt", "classes.txt", "class_names.txt", "labels.txt", "_classes.csv", "obj.names")

Colour = tuple[int, int, int]


def canonical(name: str) -> str:
    """Spell a known class our way ("Exposed Rebars" is exposed_rebar) and leave any other as it is."""
    bare = re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name)).lower()
    return SPELLINGS.get(bare, " ".join(unicodedata.normalize("NFC", name).split()))


@dataclass(frozen=True)
class ClassLine:
    """One line of a class list."""

    name: str
    value: int | None = None
    colour: Colour | None = None


def read_class_list(path: Path) -> list[ClassLine]:
    """Read lines of `name`, `value name` or `name:r,g,b::`, passing over comments and empty lines."""
    lines = []
    for number, line in enumerate(map(str.strip, read_text(path).split("\n")), 1):
        if not line or line.startswith("#") or line.lower().startswith("pixel value,"):
            continue
        if not line.replace("\t", " ").replace("\xa0", " ").replace("\u3000", " ").isprintable():
            raise InputError(f"{path}: line {number} holds an invisible character. Save the names as plain UTF-8.")
        if coloured := re.fullmatch(r"(.+?)\s*:\s*(\d+)\s*,\s*(\d+)\s*,\s*(\d+)\s*(:.*)?", line):
            red, green, blue = map(int, coloured.group(2, 3, 4))
            if max(red, green, blue) > 255:
                raise InputError(f"{path}: line {number} has a colour value above 255.")
            lines.append(ClassLine(canonical(coloured[1]), colour=(red, green, blue)))
        elif numbered := re.fullmatch(r"(\d+)[\s:,;=]+([^\d\s,;][^,;]*)[,;]*", line):
            lines.append(ClassLine(canonical(numbered[2]), int(numbered[1])))
        elif re.search(r":\s*\d|[,;\t]", line):
            raise InputError(f"{path}: line {number} is {line!r}. Write one name a line, or name:red,green,blue::")
        else:
            lines.append(ClassLine(canonical(line.rstrip(":"))))
    if not lines:
        raise InputError(f"{path}: no class is named. Write one name a line.")
    if len({(line.value is None, line.colour is None) for line in lines}) > 1:
        raise InputError(f"{path}: some lines give a value or a colour and others do not. Write them all alike.")
    return lines


def find_class_list(folders: Iterable[Path]) -> Path | None:
    """Return the class list of the first folder that has one."""
    for folder in folders:
        present = {path.name.lower(): path for path in folder.iterdir()}
        if found := next((present[name] for name in CLASS_LISTS if name in present), None):
            return found
    return None


@dataclass(frozen=True)
class ClassNaming:
    """How the names in the label files become the dataset's classes."""

    new_names: tuple[tuple[str, str], ...] = ()  # (in the files, in the dataset), for each class that is not dropped.
    count_into: tuple[tuple[str, str], ...] = ()
    classes: tuple[str, ...] = ()


def naming_of(found: Iterable[str], options: ReadOptions) -> ClassNaming:
    """Apply `rename`, `count_into` and `keep` to the names found. Raises UsageError if nothing is kept."""
    rename = {canonical(old): canonical(new) for old, new in options.rename.items()}
    new_names = {name: rename.get(name, name) for name in found if rename.get(name, name) != BACKGROUND}
    classes = [name for name in dict.fromkeys(new_names.values()) if name != UNJUDGED]
    into = [(canonical(part), canonical(whole)) for part, whole in options.count_into.items()]
    keep = [canonical(name) for name in options.keep]
    kept = tuple(name for name in classes if name in keep or not keep)
    if classes and not kept:
        raise UsageError(f"None of {', '.join(keep)} is labelled here. The classes are: {', '.join(classes)}.")
    return ClassNaming(tuple(new_names.items()), tuple(into), kept)
