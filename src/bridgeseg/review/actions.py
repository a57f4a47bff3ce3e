"""What a reviewer can do, carried out on a draft. A decision on a defect is made on each of its sightings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from bridgeseg.errors import InputError
from bridgeseg.review import deciding, shapes
from bridgeseg.review.draft import ConflictError, Draft
from bridgeseg.review.requests import (
    Add,
    Assess,
    Complete,
    Cut,
    Draw,
    EditRequest,
    Judge,
    Link,
    Merge,
    Note,
    OnDefects,
    OnPhoto,
    Relabel,
    Remove,
    Restore,
    SetScale,
    Split,
    Target,
    Unlink,
)
from bridgeseg.scales import two_points
from bridgeseg.store.edits import UNJUDGED


def act(draft: Draft, request: EditRequest) -> dict[str, Any]:
    """Carry out a request, and return the id of what it has "drawn" or "added", if anything."""
    action = request.action
    if isinstance(action, Add):
        return {"added": deciding.add(draft, action)}
    if isinstance(action, Restore):
        draft.decisions = draft.decisions.restore_photo(action.identity)
    elif not isinstance(action, OnPhoto):
        _on_defects(draft, action, request.defects)
    elif request.photo is None:
        raise InputError("Choose a photo first.")
    elif isinstance(action, Draw):
        return {"drawn": shapes.draw(draft, request.photo, action)}
    else:
        _on_photo(draft, action, request.photo)
    return {}


def _on_photo(draft: Draft, action: OnPhoto, name: str) -> None:
    photo = draft.photo(name)
    match action:
        case SetScale():
            photo.scale = action.points and two_points(*action.points, action.distance_mm, photo.found.lens)
        case Cut():
            shapes.cut(draft, name, action)
        case Complete():
            photo.complete = draft.inspection.classes if action.complete else ()
        case Link():
            deciding.link(draft, name, action)
        case Unlink():
            deciding.unlink(draft, name)
        case Remove():
            draft.decisions = draft.decisions.remove_photo(photo.found.identity)


def _on_defects(draft: Draft, action: OnDefects, targets: Sequence[Target]) -> None:
    if not all(target.sightings or target.id for target in targets):
        raise ConflictError("That defect is no longer there.")
    if isinstance(action, Judge) and action.rest:
        targets = _still_open(draft, targets, action.status)
    for target in targets:
        match action:
            case Judge():
                _judge(draft, target, action.status)
            case Note():
                _note(draft, target, action)
            case Relabel():
                _relabel(draft, target, action.label)
            case Assess():
                deciding.assess(draft, target, action)
                _judge(draft, target, "accepted")  # So that its sightings outlast another model.
            case Merge():
                # Accepted too, since a listed sighting is never one with a rejected or a doubtful one.
                for each in target, *action.others:
                    _judge(draft, each, "accepted")
                deciding.merge(draft, [target, *action.others])
            case Split():
                deciding.split(draft, target, action.sighting)


def _still_open(draft: Draft, targets: Sequence[Target], verdict: str) -> list[Target]:
    """Leave out the defects that were judged after the page last heard of them."""
    statuses = [{draft.get(one).defect.status for one in target.sightings} for target in targets]
    is_open = [bool(own) and own <= set(UNJUDGED) for own in statuses]
    if spared := sum(not open and verdict not in own for open, own in zip(is_open, statuses, strict=True)):
        draft.warnings.append(f"{spared:,} of them had been judged elsewhere meanwhile, and that verdict stands.")
    return [target for target, open in zip(targets, is_open, strict=True) if open]


def _judge(draft: Draft, target: Target, verdict: Any) -> None:
    if not target.sightings and verdict == "rejected":
        draft.decisions = draft.decisions.delete(target.id or "")
    for sighting in target.sightings:
        photo, decision = draft.photo(sighting.photo), draft.get(sighting)
        if decision.defect.status != "drawn":
            found = photo.by_model.get(sighting.id)
            status = found.status if found and verdict == "unreviewed" else verdict  # A doubtful one is that again.
            draft.put(sighting, replace(decision, defect=replace(decision.defect, status=status)))
        elif verdict == "rejected":
            draft.put(sighting, None)  # A slip of the hand is no evidence that the surface there is sound.


def _relabel(draft: Draft, target: Target, label: str) -> None:
    if not target.sightings:
        deciding.change_added(draft, replace(deciding.added(draft, target), label=label))
    for sighting in target.sightings:
        shapes.relabel(draft, sighting, label)


def _note(draft: Draft, target: Target, action: Note) -> None:
    if not target.sightings:
        added = deciding.added(draft, target)
        deciding.change_added(draft, replace(added, note=_note_after(draft, added.note, action)))
        return
    decisions = [draft.get(sighting) for sighting in target.sightings]
    note = _note_after(draft, "\n".join(dict.fromkeys(one.defect.note for one in decisions if one.defect.note)), action)
    for sighting, decision in zip(target.sightings, decisions, strict=True):
        draft.put(sighting, replace(decision, defect=replace(decision.defect, note=note)))


def _note_after(draft: Draft, present: str, action: Note) -> str:
    """Return what a note becomes. Words that the writer has not seen are never erased."""
    text = action.text.strip()
    if action.was is not None and sorted(present.splitlines()) == sorted(action.was.splitlines()):
        return text
    if text and (present == text or present.endswith(f"\n{text}")):  # Sent twice.
        return present
    if action.was is not None and present:
        draft.warnings.append(f"Another tab saved a note on this defect meanwhile: “{present}” Both are kept.")
    return f"{present}\n{text}".strip()
