"""Which photo each input file is. A photo is known by its contents, and its name is a label."""

import os
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from bridgeseg.pipeline.inputs import Inputs
from bridgeseg.store import Origin
from bridgeseg.store.staleness import digest_of, stamp_of

Stored = dict[str, tuple[str, Origin]]  # What an inspection holds: each name's file, and what it was made from.


@dataclass
class InputPlan:
    sources: dict[str, str] = field(default_factory=dict)  # The file of each photo or video to inspect, by name.
    digests: dict[str, str] = field(default_factory=dict)  # By file, where that had to be known already.
    aliases: dict[str, str] = field(default_factory=dict)  # By name: a renamed copy's path below its input folder.
    copies: dict[str, str] = field(default_factory=dict)  # Files that repeat another input, with that one's path.
    copy_names: dict[str, str] = field(default_factory=dict)  # The file of each copy, by the name that it would have.
    renamed: set[str] = field(default_factory=set)  # Stored names whose photo goes by another name now.
    changed: set[str] = field(default_factory=set)  # Stored names whose file has other tags, or is another photo.
    deleted: set[str] = field(default_factory=set)  # Stored names whose photo has left its input folder.
    elsewhere: set[str] = field(default_factory=set)  # Stored names whose memory card has been swapped.


def make_plan(inputs: Inputs, stored: Stored) -> InputPlan:
    """Name each input by its path below its input folder, and work out what has become of the stored photos.

    A photo that the inspection holds keeps its name, wherever it is moved or copied to, unless it was renamed. Where
    names clash, between inputs or with another photo's results, all names of that input start with as many of its
    folders as tell them apart.
    """
    files = [str(root / below) for root, names in inputs.below.items() for below in names]
    plan = InputPlan(digests=_digests(files, stored))
    # A copy's name is most often the original's with something added, such as "backup/" or " (1)".
    ranked = [str(root / below) for root, names in inputs.below.items() for below in sorted(names, key=len)]
    plan.copies = _copies(ranked, plan.digests, stored)
    _name_files(plan, inputs, stored)
    _find_gone(plan, inputs, stored)
    plan.deleted |= _left_behind(plan, stored)
    plan.changed = {
        name
        for name, (_, origin) in stored.items()
        if origin.pixels and name in plan.sources and plan.digests.get(plan.sources[name]) != origin.digest
    }
    return plan


def _digests(files: list[str], stored: Stored) -> dict[str, str]:
    """Return the digests of the files that could be the same as another. One with a size of its own is not read."""
    known = {(source, origin.stamp): origin.digest for source, origin in stored.values()}
    stamps = {}
    for file in files:
        with suppress(OSError):  # Reading it fails later, with the cause.
            stamps[file] = stamp_of(Path(file))
    sizes = Counter(stamp.partition(":")[0] for _, stamp in known.keys() | stamps.items())
    digests = {}
    for file, stamp in stamps.items():
        size = stamp.partition(":")[0]
        if (file, stamp) in known:
            digests[file] = known[file, stamp]
        elif sizes[size] > 1 and int(size):
            with suppress(OSError):
                digests[file] = digest_of(Path(file))
    return digests


def _copies(files: list[str], digests: dict[str, str], stored: Stored) -> dict[str, str]:
    """Map each file that repeats another to that one: the file that is stored already, or else the first."""
    held = {(source, origin.digest) for source, origin in stored.values()}
    originals: dict[str, str] = {}
    copies = {}
    for file in sorted((file for file in files if file in digests), key=lambda file: (file, digests[file]) not in held):
        original = originals.setdefault(digests[file], file)
        if original != file and (file, digests[file]) not in held:
            copies[file] = original
    return copies


def _name_files(plan: InputPlan, inputs: Inputs, stored: Stored) -> None:
    by_source = {source: name for name, (source, _) in stored.items()}
    by_digest = {origin.digest: name for name, (_, origin) in stored.items()}
    listed = {str(root / below) for root, files in inputs.below.items() for below in files}

    def stored_name(root: Path, below: str) -> str | None:
        source = str(root / below)
        at_path, same = by_source.get(source), by_digest.get(plan.digests.get(source, "unknown"))
        if same is None or (at_path and stored[at_path][1].digest == stored[same][1].digest):
            return at_path
        earlier = stored[same][0]
        moved = any(_name(root, below, depth) == same for depth in range(len(root.parts)))
        if earlier not in listed and (moved or os.path.lexists(earlier)):
            return same
        plan.renamed |= {same, at_path or same}  # The photo that was here may turn up under another name too.
        return at_path

    fresh, depths, free = defaultdict(list), dict.fromkeys(inputs.below, 0), set[str]()
    for root, files in inputs.below.items():
        for below in (below for below in files if str(root / below) not in plan.copies):
            name = stored_name(root, below)
            if name is None or name in plan.sources:
                fresh[root].append(below)
                continue
            plan.sources[name] = str(root / below)
            if name == _name(root, below, depth := max(name.count("/") - below.count("/"), 0)):
                depths[root] = depth
            elif not (root / below).as_posix().endswith(f"/{name}"):
                plan.aliases[name] = below
        if any(str(root / below) in plan.digests and plan.digests[str(root / below)] in by_digest for below in files):
            # In a folder known by its other photos, a name whose file has gone belongs to the file now there.
            names = (_name(root, below, depths[root]) for below in fresh[root])
            free |= {name for name in names if name in stored and not os.path.lexists(stored[name][0])}
    taken = {name.casefold() for name in (stored.keys() - free - plan.renamed) | plan.sources.keys()}
    _deepen(depths, fresh, taken)
    for root, files in fresh.items():
        plan.sources |= {_name(root, below, depths[root]): str(root / below) for below in files}
    for root, files in inputs.below.items():
        copies = (below for below in files if str(root / below) in plan.copies)
        plan.copy_names |= {_name(root, below, depths[root]): str(root / below) for below in copies}


def _find_gone(plan: InputPlan, inputs: Inputs, stored: Stored) -> None:
    """A folder that keeps none of its earlier photos is taken for another memory card at the same path."""
    held = {part for source, origin in stored.values() for part in (source, origin.digest)}
    kept = [source for source in plan.sources.values() if source in held or plan.digests.get(source) in held]
    same = [folder for folder in inputs.folders if any(Path(source).is_relative_to(folder) for source in kept)]
    reused = {*plan.sources.values(), *plan.copies}
    for name in stored.keys() - plan.sources.keys() - plan.renamed:
        source = stored[name][0]
        within = Path(source).is_relative_to
        looked_for = any(map(within, inputs.folders)) and not any(map(within, inputs.failures))
        if source in reused:  # The file at its path is another photo now.
            plan.deleted.add(name)
        elif looked_for and not os.path.lexists(source):
            (plan.deleted if any(map(within, same)) else plan.elsewhere).add(name)


def _left_behind(plan: InputPlan, stored: Stored) -> set[str]:
    """Return the photos that are missing from an input folder which has been moved or renamed with most of its own."""
    folders = defaultdict(set)
    for name, (source, _) in stored.items():
        folders[Path(*Path(source).parts[: -name.count("/") - 1])].add(name)
    found, gone = plan.sources.keys() | plan.renamed, set[str]()
    for folder, names in folders.items():
        if 2 * len(names & found) > len(names) and not os.path.lexists(folder):
            gone |= names - found
    return gone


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
