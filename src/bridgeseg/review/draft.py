"""A working copy of the review, on which one request is carried out before any of it is saved."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from bridgeseg.errors import InputError
from bridgeseg.linking.decisions import Decisions
from bridgeseg.media.pixels import Pixels
from bridgeseg.records import Photo
from bridgeseg.store import Inspection
from bridgeseg.store.carry_over import current_edits
from bridgeseg.store.decisions import read_decisions
from bridgeseg.store.edits import Decision, Edits, no_edits, with_spacings
from bridgeseg.surfaces import Anchor, Sighting


class ConflictError(InputError):
    """The page acted on something that has changed since it was shown."""


class PhotoDraft:
    """One photo's edits. `found` is the model's output, and `before` what is saved."""

    def __init__(self, found: Photo, before: Edits, pixels: Callable[[], Pixels]) -> None:
        self.found, self.before, self.pixels = found, before, pixels
        self.scale, self.complete = before.scale, before.complete
        self.decisions = {one.defect.id: one for one in before.decisions}
        self.by_model = {one.id: one for one in found.defects if one.id not in before.superseded}

    def get(self, id: int) -> Decision:
        """Return the decision on a defect, or the model's defect as if it were one."""
        if id not in self.decisions and id not in self.by_model:
            raise ConflictError("That defect is no longer there.")
        return self.decisions.get(id) or Decision(self.by_model[id])

    def put(self, id: int, decision: Decision | None) -> None:
        if decision is None or (id in self.by_model and decision == Decision(self.by_model[id])):
            self.decisions.pop(id, None)
        else:
            self.decisions[id] = decision

    def next_id(self) -> int:
        return max((0, *self.by_model, *self.decisions, *self.before.superseded)) + 1

    def anchor(self, id: int) -> Anchor:
        defect = self.get(id).defect
        return Anchor(self.found.identity, defect.label, defect.box)

    def edits(self) -> Edits:
        edits = replace(self.before, scale=self.scale, complete=self.complete, decisions=tuple(self.decisions.values()))
        return with_spacings(self.found, edits, self.before)


class Draft:
    """The photos that a request has touched, and the decisions that span photos. Hold the edits' lock meanwhile."""

    def __init__(
        self,
        inspection: Inspection,
        findings: Mapping[str, int],
        found: Callable[[str], Photo],
        pixels: Callable[[Photo], Pixels],
    ) -> None:
        self.inspection, self._findings, self._found, self._pixels = inspection, findings, found, pixels
        self.photos: dict[str, PhotoDraft] = {}
        self.decisions = self.decisions_before = read_decisions(inspection.folder)
        self.warnings: list[str] = []

    def photo(self, name: str) -> PhotoDraft:
        if name not in self.photos:
            found = self._found(name)
            edits = current_edits(self.inspection.folder, found, lambda: self._pixels(found)) or no_edits(found)
            if not edits.fits(found):
                path = self.inspection.edits_path(name)
                raise InputError(f"{path} is the review of another photo with this name. Move it away first.")
            if edits.findings != self._findings.get(name, edits.findings):
                raise ConflictError(f"{name} has been inspected again since it was shown. Look at it anew.")
            self.photos[name] = PhotoDraft(found, edits, lambda: self._pixels(found))
        return self.photos[name]

    def get(self, sighting: Sighting) -> Decision:
        return self.photo(sighting.photo).get(sighting.id)

    def put(self, sighting: Sighting, decision: Decision | None) -> None:
        """Change a sighting. Assessments and merges name it by class and place, so they are made to follow it."""
        photo = self.photo(sighting.photo)
        before = photo.anchor(sighting.id)
        photo.put(sighting.id, decision)
        if decision and (after := photo.anchor(sighting.id)) != before:
            self.decisions = _reanchored(self.decisions, before, after)


def _reanchored(decisions: Decisions, old: Anchor, new: Anchor) -> Decisions:
    def moved(anchors: tuple[Anchor, ...]) -> tuple[Anchor, ...]:
        return tuple(new if one == old else one for one in anchors)

    assessments = tuple(replace(one, anchors=moved(one.anchors)) for one in decisions.assessments)
    same, apart = (tuple(map(moved, sets)) for sets in (decisions.same, decisions.apart))
    return replace(decisions, assessments=assessments, same=same, apart=apart)
