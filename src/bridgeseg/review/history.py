"""Undo. Only what an action changed is taken back, so work done since in another tab stays."""

import uuid
from dataclasses import dataclass, replace
from typing import Any

from bridgeseg.errors import InputError
from bridgeseg.store.edits import Edits

KEPT_STEPS = 20_000


class ConflictError(InputError):
    """The page acted on something that has changed since it was shown."""


@dataclass(frozen=True)
class Step:
    """The parts of one photo's edits that an action changed, each as (before, after)."""

    photo: str
    findings: int
    parts: dict[int | str, tuple[Any, Any]]

    def undone(self, edits: Edits) -> Edits:
        parts = _parts(edits)
        if edits.findings != self.findings or any(parts.get(key) != after for key, (_, after) in self.parts.items()):
            raise ConflictError(f"{self.photo} has been changed elsewhere since, so this cannot be undone.")
        parts |= {key: before for key, (before, _) in self.parts.items()}
        scale, complete = parts.pop("scale"), parts.pop("complete")
        return replace(edits, scale=scale, complete=complete, decisions=tuple(filter(None, parts.values())))


class History:
    """The latest steps of every tab, each under a token that only that tab knows."""

    def __init__(self) -> None:
        self._steps: dict[str, Step] = {}

    def add(self, photo: str, before: Edits, after: Edits) -> str:
        old, new = _parts(before), _parts(after)
        parts = {key: (old.get(key), new.get(key)) for key in old | new if old.get(key) != new.get(key)}
        self._steps[token := uuid.uuid4().hex] = Step(photo, after.findings, parts)
        if len(self._steps) > KEPT_STEPS:
            del self._steps[next(iter(self._steps))]
        return token

    def take(self, token: str) -> Step:
        if token not in self._steps:
            raise ConflictError("This can no longer be undone. U marks a defect as not reviewed.")
        return self._steps.pop(token)


def _parts(edits: Edits) -> dict[int | str, Any]:
    return {"scale": edits.scale, "complete": edits.complete, **{one.defect.id: one for one in edits.decisions}}
