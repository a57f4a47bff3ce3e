"""Undo and redo. Only what a request changed is taken back, so work done since in another tab stays."""

import uuid
from dataclasses import dataclass, fields, replace
from typing import Any

from bridgeseg.linking.decisions import Decisions
from bridgeseg.review.draft import ConflictError, Draft
from bridgeseg.store.edits import Edits

KEPT_STEPS = 20_000

Parts = dict[Any, Any]
Changes = dict[Any, tuple[Any, Any]]  # Each part that differs, as (before, after); None where it is absent.


@dataclass(frozen=True)
class UndoStep:
    findings: dict[str, int]
    photos: dict[str, Changes]
    decisions: Changes

    def apply(self, draft: Draft, *, undo: bool) -> None:
        for name, changes in self.photos.items():
            photo = draft.photo(name)
            parts = _turned(_parts_of_edits(photo.before), changes, undo, name)
            photo.scale, photo.complete = parts.pop("scale", None), parts.pop("complete")
            photo.decisions = parts
        parts = _turned(_parts_of_decisions(draft.decisions), self.decisions, undo, "That decision")
        lists: dict[str, Any] = {
            name: tuple(one for own, one in parts if own == name) for name in _lists(draft.decisions)
        }
        draft.decisions = replace(draft.decisions, **lists)


class UndoHistory:
    """The latest steps of every tab, each under a token that only that tab knows."""

    def __init__(self) -> None:
        self._steps: dict[str, UndoStep] = {}

    def add(self, draft: Draft, edits: dict[str, Edits]) -> str | None:
        """Note how a draft, whose photos have these new edits, differs from what was saved; None if it does not."""
        photos = {
            name: _changes(_parts_of_edits(draft.photos[name].before), _parts_of_edits(after))
            for name, after in edits.items()
        }
        decisions = _changes(_parts_of_decisions(draft.decisions_before), _parts_of_decisions(draft.decisions))
        if not (photos or decisions):
            return None
        findings = {name: after.findings for name, after in edits.items()}
        self._steps[token := uuid.uuid4().hex] = UndoStep(findings, photos, decisions)
        if len(self._steps) > KEPT_STEPS:
            del self._steps[next(iter(self._steps))]
        return token

    def get(self, token: str) -> UndoStep:
        if token not in self._steps:
            raise ConflictError("That was done before the server last started, and can no longer be undone or redone.")
        return self._steps[token]


def _changes(old: Parts, new: Parts) -> Changes:
    return {key: (old.get(key), new.get(key)) for key in old | new if old.get(key) != new.get(key)}


def _turned(parts: Parts, changes: Changes, undo: bool, what: str) -> Parts:
    """Return the parts as they were before the changes, or after. They may be so already, if a request is repeated."""
    present = [parts.get(key) for key in changes]
    if not any(present == [sides[side] for sides in changes.values()] for side in (0, 1)):
        raise ConflictError(f"{what} has been changed elsewhere since, so it stays as it is.")
    turned = parts | {key: before if undo else after for key, (before, after) in changes.items()}
    return {key: part for key, part in turned.items() if part is not None}


def _parts_of_edits(edits: Edits) -> Parts:
    return {"scale": edits.scale, "complete": edits.complete, **{one.defect.id: one for one in edits.decisions}}


def _lists(decisions: Decisions) -> list[str]:
    return [field.name for field in fields(decisions) if isinstance(getattr(decisions, field.name), tuple)]


def _parts_of_decisions(decisions: Decisions) -> Parts:
    return {(name, one): True for name in _lists(decisions) for one in getattr(decisions, name)}
