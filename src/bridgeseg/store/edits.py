"""A reviewer's work: `edits/<photo>.json`, kept apart from the model's output and laid over it on reading.

Each decision holds the whole defect that was judged, so it means the same after another model has found other
defects with other ids. `carry_over` then works out once which of the new findings were judged already.
"""

import zlib
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

import msgspec
from filelock import FileLock

from bridgeseg.files import write_atomic
from bridgeseg.media.find import is_hidden
from bridgeseg.records import UNLISTED, Defect, Grade, Line, Photo, Polygon, Scale
from bridgeseg.store.versions import FORMAT, encode, read_precious

EDITS = "edits"
UNJUDGED = ("unreviewed", "doubtful")
_ASIDE = ".aside"  # Reviews of photos that are not in the inspection now, by identity.

Grader = Callable[[Defect, Photo], Grade | None]


@dataclass(frozen=True)
class Finding:
    """What the model said, before the reviewer changed its class or its outline."""

    label: str
    outline: tuple[Polygon, ...]


@dataclass(frozen=True)
class Decision:
    """A defect as the reviewer left it. It stands in for the model's defect of the same id."""

    defect: Defect
    original: Finding | None = None
    line: Line = ()  # The points that were clicked, where it was drawn as a line.
    follow_px: float | None = None  # How far from that line the crack was looked for; 0 if it was not.
    made_on: tuple[int, int] | None = None  # Once carried over: the findings' checksum and its id among them.


@dataclass(frozen=True)
class Edits:
    """Everything that was done to one photo."""

    format: int
    width: int
    height: int
    taken: str | None
    findings: int  # Checksum of the model's defects that the ids here refer to.
    decisions: tuple[Decision, ...] = ()
    superseded: tuple[int, ...] = ()  # Further defects of the model's that the decisions cover.
    scale: Scale | None = None
    complete: tuple[str, ...] = ()  # The classes of which, the reviewer says, nothing is missing here.
    spacings_px: dict[int, float | None] = field(default_factory=dict)  # By id, among the cracks that now stand.
    identity: str = ""  # The photo's. Format 1 has none.

    def fits(self, photo: Photo) -> bool:
        """Tell whether these edits were made on this picture, and not on another that had its name."""
        same = (
            self.identity == photo.identity if self.identity else self.taken in (photo.taken, None) or not photo.taken
        )
        return same and (self.width, self.height) == (photo.width, photo.height)


@dataclass(frozen=True)
class _BareDefect(Defect):
    """Shapes are nearly all of an edits file. These are skipped, not parsed."""

    outline: msgspec.Raw  # type: ignore[assignment]
    centreline: msgspec.Raw = ()  # type: ignore[assignment]
    width_profile_px: msgspec.Raw = ()  # type: ignore[assignment]


@dataclass(frozen=True)
class _BareDecision(Decision):
    defect: _BareDefect


@dataclass(frozen=True)
class _BareEdits(Edits):
    decisions: tuple[_BareDecision, ...] = ()


def edits_path(folder: Path, name: str) -> Path:
    return folder / EDITS / f"{name}.json"


def has_edits(folder: Path) -> bool:
    """Tell whether any photo has been reviewed, counting the reviews that are put aside."""
    return any((folder / EDITS).rglob("*.json"))


def edits_lock(folder: Path) -> FileLock:
    """Return the lock to hold from reading a photo's edits to writing them; one thread may take it twice."""
    (folder / EDITS).mkdir(exist_ok=True)
    return FileLock(folder / EDITS / ".lock", is_singleton=True)


def checksum(defects: tuple[Defect, ...]) -> int:
    """Return a number that changes when the defects' ids, classes or places do, but not with their scale."""
    facts = [(one.id, one.label, *map(int, one.box), round(one.area_px)) for one in defects]
    return zlib.crc32(msgspec.json.encode(facts))


def no_edits(photo: Photo) -> Edits:
    return Edits(FORMAT, photo.width, photo.height, photo.taken, checksum(photo.defects), identity=photo.identity)


def read_edits(folder: Path, name: str, *, shapes: bool = True, profiles: bool = False) -> Edits | None:
    """Return a photo's edits as they were saved, or None if nobody has touched it. Options: see `read_record`."""
    edits = read_precious(edits_path(folder, name), Edits if shapes else _BareEdits, "to review that photo anew")
    if edits is None or shapes:
        return edits
    bare = (replace(one, defect=_without_shapes(one.defect, profiles)) for one in edits.decisions)
    return replace(edits, decisions=tuple(bare))


def _without_shapes(unparsed: Defect, profiles: bool) -> Defect:
    text = cast(msgspec.Raw, unparsed.width_profile_px)
    profile = msgspec.json.decode(text, type=tuple[tuple[float, float], ...]) if profiles and text else ()
    return replace(unparsed, outline=(), centreline=(), width_profile_px=profile)


def write_edits(folder: Path, name: str, edits: Edits) -> None:
    write_atomic(edits_path(folder, name), encode(edits), durable=True)


def put_edits_aside(folder: Path, name: str, identity: str) -> None:
    """Move the review under a name out of the way of other photos. It is never written over."""
    if not edits_path(folder, name).exists():
        return
    with edits_lock(folder), suppress(FileNotFoundError):
        shelf = _aside_path(folder, _identity_in(edits_path(folder, name)) or identity)
        shelf.parent.mkdir(exist_ok=True)
        if shelf.exists():
            shelf.rename(shelf.with_stem(f"{shelf.stem}.{shelf.stat().st_mtime_ns}"))
        edits_path(folder, name).rename(shelf)


def settle_edits(folder: Path, name: str, identity: str) -> None:
    """Make sure that the review under a name is that of the photo which has the name now."""
    path, shelf = edits_path(folder, name), _aside_path(folder, identity)
    if _identity_in(path) not in ("", identity):
        put_edits_aside(folder, name, identity)
    if shelf.exists():
        with edits_lock(folder):
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                shelf.rename(path)


def put_strays_aside(folder: Path, names: Collection[str]) -> None:
    """Move the reviews under any other name to where their photos find them, whatever those are called by then."""
    for path in list((folder / EDITS).rglob("*.json")):
        name = path.relative_to(folder / EDITS).as_posix().removesuffix(".json")
        if name not in names and not is_hidden(path.name) and path.parent.name != _ASIDE and _identity_in(path):
            put_edits_aside(folder, name, _identity_in(path))


class _Owner(msgspec.Struct):
    identity: str = ""


def _identity_in(path: Path) -> str:
    """Return whose review a file is; nothing if it is missing, damaged or of format 1."""
    with suppress(FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
        return msgspec.json.decode(path.read_bytes(), type=_Owner).identity
    return ""


def _aside_path(folder: Path, identity: str) -> Path:
    return folder / EDITS / _ASIDE / f"{Path(identity).name}.json"


def defects_of(photo: Photo, edits: Edits) -> dict[int, Defect]:
    """Map each id to the decision on it, or else to the model's defect."""
    found = {defect.id: defect for defect in photo.defects if defect.id not in edits.superseded}
    return dict(sorted((found | {decision.defect.id: decision.defect for decision in edits.decisions}).items()))


def with_spacings(photo: Photo, edits: Edits, earlier: Edits | None = None) -> Edits:
    """Space the cracks anew: one that is rejected or drawn changes its neighbours' spacing, and so their grade."""
    from bridgeseg.measuring import respaced

    def lines(state: Edits) -> list[Defect]:
        return [one for one in defects_of(photo, state).values() if one.centreline and one.status not in UNLISTED]

    now = lines(edits)
    if earlier and [(one.label, one.centreline) for one in lines(earlier)] == [
        (one.label, one.centreline) for one in now
    ]:
        return edits
    return replace(edits, spacings_px={one.id: one.spacing_px for one in respaced(now)})


def to_be_sized(photo: Photo, edits: Edits) -> set[int]:
    """Return the ids of the defects that differ from the model's by more than a verdict or a note."""
    found = {defect.id: defect for defect in photo.defects}

    def is_as_found(defect: Defect) -> bool:
        own = found.get(defect.id)
        if edits.scale or own is None or edits.spacings_px.get(defect.id, own.spacing_px) != own.spacing_px:
            return False
        return defect is own or vars(defect) | {"status": own.status, "note": own.note} == vars(own)

    return {id for id, defect in defects_of(photo, edits).items() if not is_as_found(defect)}


def needs_shapes(photo: Photo, edits: Edits) -> bool:
    """Tell whether laying the edits over the model's `photo` takes the outlines of both."""
    if edits.findings != checksum(photo.defects):
        return True
    scale = edits.scale or photo.scale  # At a slant or through a lens, sizes in mm depend on the shapes.
    return bool(scale and (scale.homography or scale.lens) and to_be_sized(photo, edits))


def lay_over(photo: Photo, edits: Edits, grade: Grader) -> Photo:
    """Return the model's `photo` as the reviewer left it, rejected defects included, in order of id."""
    from bridgeseg.measuring import with_scale

    reviewed, changed = replace(photo, scale=edits.scale or photo.scale), to_be_sized(photo, edits)

    def current(defect: Defect) -> Defect:
        if defect.id not in changed:
            return defect
        # Sized and graded on every reading: a later `inspect` may have brought another scale or other rules.
        spaced = replace(defect, spacing_px=edits.spacings_px.get(defect.id, defect.spacing_px))
        sized = with_scale(spaced, reviewed.scale)
        return replace(sized, grade=grade(sized, reviewed))

    return replace(reviewed, defects=tuple(map(current, defects_of(photo, edits).values())))
