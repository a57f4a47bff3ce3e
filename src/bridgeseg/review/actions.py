"""What a reviewer can do to one photo, as functions from its edits to new edits."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from msgspec import Meta, Struct

from bridgeseg.errors import InputError
from bridgeseg.geometry import fill
from bridgeseg.measuring import measure_regions
from bridgeseg.media.pixels import Pixels
from bridgeseg.records import Box, Defect, Line, Photo, Point, Polygon, Region
from bridgeseg.review.history import ConflictError
from bridgeseg.review.lines import region_of_line
from bridgeseg.scales import two_points
from bridgeseg.store.edits import Decision, Edits, Finding

MAX_DRAWN_MEGAPIXELS = 500


class _Action(Struct, tag=str.lower, forbid_unknown_fields=True):
    pass


class Judge(_Action):
    ids: list[int]
    status: Literal["accepted", "rejected", "unreviewed"]


class Relabel(_Action):
    ids: list[int]
    label: str


class Note(_Action):
    ids: list[int]
    text: Annotated[str, Meta(max_length=2000)]


class Draw(_Action):
    """A new defect, or with `id` a new shape for one that is there."""

    label: str
    id: int | None = None
    outline: tuple[Polygon, ...] = ()
    line: Annotated[Line, Meta(max_length=2000)] = ()
    follow_px: Annotated[float, Meta(ge=0)] = 0  # How far from `line` the crack may be looked for.


class Scale(_Action):
    """Without points, the photo goes back to the scale that `inspect` gave it."""

    points: tuple[Point, Point] | None = None
    distance_mm: float = 0


class Complete(_Action):
    complete: bool


Action = Judge | Relabel | Note | Draw | Scale | Complete


@dataclass(frozen=True)
class Subject:
    """The photo that is being changed."""

    found: Photo  # The model's output.
    classes: tuple[str, ...]
    pixels: Callable[[], Pixels]
    place: Callable[[Box], tuple[float | None, float | None]]  # Metres along a cable, and the clock.


def act(action: Action, edits: Edits, subject: Subject) -> Edits:
    """Return `edits` after one action."""
    if isinstance(action, Scale):
        return replace(edits, scale=action.points and two_points(*action.points, action.distance_mm))
    if isinstance(action, Complete):
        return replace(edits, complete=subject.classes if action.complete else ())
    decisions = {one.defect.id: one for one in edits.decisions}
    known = {one.id: Decision(one) for one in subject.found.defects if one.id not in edits.superseded} | decisions
    ids = action.ids if not isinstance(action, Draw) else [] if action.id is None else [action.id]
    if not known.keys() >= set(ids):
        raise ConflictError("That defect is no longer there.")
    changed: dict[int, Decision | None]
    if not isinstance(action, Draw):
        changed = {number: _change(action, known[number], subject) for number in ids}
    elif action.id is not None:
        changed = {action.id: _redone(known[action.id], _drawn(action, subject), action.line, subject)}
    else:
        number = max((0, *known, *edits.superseded)) + 1
        defect = replace(_measured(_drawn(action, subject), subject), id=number, status="drawn")
        changed = {number: Decision(defect, line=action.line)}
    return replace(edits, decisions=tuple(filter(None, (decisions | changed).values())))


def _change(action: Judge | Relabel | Note, decision: Decision, subject: Subject) -> Decision | None:
    defect = decision.defect
    if isinstance(action, Note):
        return replace(decision, defect=replace(defect, note=action.text.strip()))
    if isinstance(action, Relabel):
        # Measured again, since a line has sizes that an area has not.
        region = fill(defect.outline, (subject.found.height, subject.found.width), action.label)
        relabelled = _redone(decision, region, decision.line, subject)
        return replace(relabelled, defect=replace(relabelled.defect, along_m=defect.along_m, clock=defect.clock))
    if defect.status == "drawn":
        # Rejecting a slip of the hand removes it: it is no evidence that the surface there is sound.
        return None if action.status == "rejected" else decision
    return replace(decision, defect=replace(defect, status=action.status))


def _redone(decision: Decision, region: Region, line: Line, subject: Subject) -> Decision:
    """Give a defect another class or shape. Whoever corrects a defect accepts it."""
    old = decision.defect
    drawn = old.status == "drawn"
    defect = replace(
        _measured(region, subject),
        id=old.id,
        confidence=old.confidence if region.label == old.label else None,
        status="drawn" if drawn else "accepted",
        note=old.note,
        best_frame=old.best_frame,
    )
    return Decision(defect, None if drawn else decision.original or Finding(old.label, old.outline), line)


def _drawn(action: Draw, subject: Subject) -> Region:
    points = [*action.line, *(point for polygon in action.outline for ring in polygon for point in ring)]
    width, height = subject.found.width, subject.found.height
    if not all(0 <= x <= width and 0 <= y <= height for x, y in points):
        raise InputError("That shape reaches beyond the photo.")
    across, down = [max(axis) - min(axis) for axis in zip(*points, strict=True)] or (0, 0)
    if across * down > MAX_DRAWN_MEGAPIXELS * 1e6:
        raise InputError(f"That shape spans more than {MAX_DRAWN_MEGAPIXELS} megapixels. Draw it in parts.")
    if len(action.line) > 1:
        region = region_of_line(subject.pixels(), action.line, action.follow_px, action.label)
    else:
        region = fill(action.outline, (height, width), action.label)
    if not region.mask.any():
        raise InputError("That shape covers no pixel. Zoom in and draw it again.")
    return region


def _measured(region: Region, subject: Subject) -> Defect:
    (defect,) = measure_regions(subject.pixels(), [region])
    along_m, clock = subject.place(defect.box)
    return replace(defect, along_m=along_m, clock=clock)
