"""The register of an inspection: its surfaces, and each physical defect once.

It is always current with the review. What `update_register` has stored is used where it still holds, and the rest
is worked out in memory, so reading writes nothing.
"""

import zlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, TypeVar

from bridgeseg import grading
from bridgeseg.errors import InputError
from bridgeseg.linking.anchors import AnchorIndex
from bridgeseg.linking.decisions import Added
from bridgeseg.linking.ids import Ids, Naming
from bridgeseg.linking.physical import needs_linking, physical_defects
from bridgeseg.placing import arrange
from bridgeseg.records import UNLISTED, Defect, Photo
from bridgeseg.store.decisions import read_decisions
from bridgeseg.store.layout import prune_linked, read_ids, read_layout, read_linked, save_ids, save_linked
from bridgeseg.store.record import first_line
from bridgeseg.store.sheath import given_surfaces
from bridgeseg.store.staleness import digest
from bridgeseg.structure import Element, Structure
from bridgeseg.surfaces import PhysicalDefect, Sighting, Surface

if TYPE_CHECKING:
    from bridgeseg.store.folder import Inspection

_LINKING_VERSION = 2  # Raise it when the same sightings would be linked otherwise.
_RECENT = 2  # How many photos, and how many surfaces' defects, a register keeps at hand.

T = TypeVar("T")


def _recall(recent: dict[Hashable, T], make: Callable[..., T], *arguments: Hashable) -> T:
    """Call `make` unless it was called so lately. An `lru_cache` would tie the register in a cycle, which lingers."""
    recent[arguments] = result = recent.pop(arguments) if arguments in recent else make(*arguments)
    if len(recent) > _RECENT:
        del recent[next(iter(recent))]
    return result


class Register:
    """Open a new one after the folder has changed. For one thread at a time."""

    def __init__(self, inspection: "Inspection", profiles: bool = True) -> None:
        """Without `profiles`, a photo read without its shapes has no width profiles either, which is quicker."""
        self.inspection, self._profiles = inspection, profiles
        self.decisions = read_decisions(inspection.folder)
        self.heads = {head.name: head for head in inspection.heads()}  # In the order of `Inspection.names`.
        self._identities = {name: head.identity for name, head in self.heads.items()}
        self._naming = Naming(read_ids(inspection.folder))
        self.surfaces = self._current_surfaces()
        self._surface_of = {one.photo: surface for surface in self.surfaces for one in surface.placements}
        self._ids: dict[str, dict[Sighting, tuple[str, bool]]] = {}  # By surface: a defect's id, and if it is listed.
        # Reports ask for a surface's defects and its photos in turn.
        self._recent_photos: dict[Hashable, Photo] = {}
        self._recent_defects: dict[Hashable, list[PhysicalDefect]] = {}

    @property
    def ids(self) -> Ids:
        """Every id that has been given, those of the defects that were read through this register included."""
        return self._naming.ids

    def surface_of(self, name: str) -> Surface:
        """Return the surface on which a photo lies."""
        if name not in self._surface_of:
            raise InputError(f"{self.inspection.folder} has no photo named {name}.")
        return self._surface_of[name]

    def defects(
        self,
        surface: Surface | None = None,
        *,
        shapes: bool = True,
        stretches: bool = True,
        rejected: bool = False,
        doubtful: bool = False,
    ) -> Iterator[PhysicalDefect]:
        """Yield the defects of one surface; or of each in turn, and then those that no photo shows.

        `shapes=False` is many times quicker, and may leave outlines, centrelines and stretches empty.
        `stretches=False` is twice as quick, and may leave only those empty.
        """
        hidden = {"rejected": not rejected, "doubtful": not doubtful}
        for each in self.surfaces if surface is None else (surface,):
            for defect in self._named(each.id, shapes, shapes and stretches):
                if defect.id not in self._repeats and not hidden.get(defect.defect.status):
                    yield self._with_repeats(defect)
        if surface is None:
            yield from self.added()

    def added(self) -> list[PhysicalDefect]:
        """List the defects that the engineer added and no photo shows."""
        return [self._graded(one) for one in self.decisions.added]

    def photo(
        self, name: str, *, shapes: bool = True, profiles: bool = False, rejected: bool = False, doubtful: bool = False
    ) -> Photo:
        """Read a photo as `Inspection.photo` does. A sighting is listed or doubtful as the other views voted."""
        photo = self._photo(name, shapes)
        if len((surface := self.surface_of(name)).placements) > 1:
            ids = self._ids_on(surface)
            defects = (
                replace(one, status="unreviewed" if ids[Sighting(name, one.id)][1] else "doubtful")
                if one.status in ("doubtful", "unreviewed")
                else one
                for one in photo.defects
            )
            photo = replace(photo, defects=tuple(defects))
        hidden = {"rejected": not rejected, "doubtful": not doubtful}
        return replace(photo, defects=tuple(one for one in photo.defects if not hidden.get(one.status)))

    def defect_id(self, name: str, sighting_id: int) -> str:
        """Return the id of the physical defect that a photo's sighting belongs to."""
        id, _ = self._ids_on(self.surface_of(name))[Sighting(name, sighting_id)]
        return self._repeats[id][0] if id in self._repeats else id

    def stamp(self, surface: Surface) -> str:
        """Return a digest of all that a surface's defects are made from."""
        checksum = 0
        for placement in surface.placements:
            checksum = zlib.crc32(first_line(self.inspection.record_path(placement.photo)), checksum)
            with suppress(FileNotFoundError):
                checksum = zlib.crc32(self.inspection.edits_path(placement.photo).read_bytes(), checksum)
        own = {self._identities[placement.photo] for placement in surface.placements}
        decisions = self.decisions
        assessed = [one for one in decisions.assessments if any(anchor.identity in own for anchor in one.anchors)]
        sets = [
            [anchors for anchors in kind if any(anchor.identity in own for anchor in anchors)]
            for kind in (decisions.same, decisions.apart)
        ]
        return digest(_LINKING_VERSION, surface, checksum, assessed, sets)

    def save(self) -> None:
        """Store the linked defects and every id. Call while holding the folder."""
        folder = self.inspection.folder
        for surface in self.surfaces:
            if self._is_linked(surface):
                stamp = self.stamp(surface)
                if read_linked(folder, surface.id, stamp, shapes=False) is None:
                    save_linked(folder, surface.id, stamp, self._link(surface, shapes=True, stretches=True))
            self._bare(surface.id)
        save_ids(folder, self._naming.ids)
        prune_linked(folder, {surface.id for surface in self.surfaces})

    def _current_surfaces(self) -> tuple[Surface, ...]:
        """Return the stored surfaces without the photos that have gone, then one for each photo not yet placed."""
        surfaces = []
        for arranged in read_layout(self.inspection.folder):
            pairs = zip(arranged.surface.placements, arranged.identities, strict=True)
            if kept := tuple(one for one, identity in pairs if self._identities.get(one.photo) == identity):
                surfaces.append(replace(arranged.surface, placements=kept))
        if given := given_surfaces(self.inspection):
            groups = [[self._identities[one.photo] for one in surface.placements] for surface in given]
            surfaces = [replace(one, id=id) for one, id in zip(given, self._naming.name_surfaces(groups), strict=True)]
        placed = {one.photo for surface in surfaces for one in surface.placements}
        waiting = [name for name in self._identities if name not in placed]
        groups, taken = [[self._identities[name]] for name in waiting], {surface.id for surface in surfaces}
        for name, id in zip(waiting, self._naming.name_surfaces(groups, taken), strict=True):
            ((surface, _),) = arrange([self.inspection.photo(name, shapes=False)], [])
            surfaces.append(replace(surface, id=id))
        return tuple(surfaces)

    @cached_property
    def _by_id(self) -> dict[str, Surface]:
        return {surface.id: surface for surface in self.surfaces}

    def _photo(self, name: str, shapes: bool) -> Photo:
        return _recall(self._recent_photos, self._read_photo, name, shapes)

    def _named(self, surface_id: str, shapes: bool, stretches: bool) -> list[PhysicalDefect]:
        return _recall(self._recent_defects, self._name_defects, surface_id, shapes, stretches)

    def _read_photo(self, name: str, shapes: bool) -> Photo:
        return self.inspection.photo(name, shapes=shapes, profiles=self._profiles, rejected=True, doubtful=True)

    def _is_linked(self, surface: Surface) -> bool:
        """Tell whether any two of a surface's sightings may be one defect."""
        if len(surface.placements) > 1:
            return True
        return needs_linking([self._photo(surface.placements[0].photo, False)], self.decisions)

    def _link(self, surface: Surface, shapes: bool, stretches: bool) -> list[PhysicalDefect]:
        photos = [self._photo(placement.photo, shapes) for placement in surface.placements]
        return physical_defects(surface, photos, self.decisions, self.inspection, stretches)

    def _name_defects(self, surface_id: str, shapes: bool, stretches: bool) -> list[PhysicalDefect]:
        surface = self._by_id[surface_id]
        defects: Sequence[PhysicalDefect] | None = None
        if is_linked := self._is_linked(surface):
            defects = read_linked(self.inspection.folder, surface.id, self.stamp(surface), shapes)
        if defects is None:
            defects = self._link(surface, shapes or is_linked, stretches)
        return self._naming.name_defects(defects)

    def _bare(self, surface_id: str) -> list[PhysicalDefect]:
        """Return all of a surface's defects, without their shapes."""
        return self._named(surface_id, False, False)

    def _ids_on(self, surface: Surface) -> dict[Sighting, tuple[str, bool]]:
        if surface.id not in self._ids:
            self._ids[surface.id] = {
                sighting: (one.id, one.defect.status not in UNLISTED)
                for one in self._bare(surface.id)
                for sighting in one.sightings
            }
        return self._ids[surface.id]

    @cached_property
    def _repeats(self) -> dict[str, tuple[str, PhysicalDefect]]:
        """Map each defect that the engineer called the same as one on another surface to that one's id, and itself."""
        names = {identity: name for name, identity in self._identities.items()}
        repeats: dict[str, tuple[str, PhysicalDefect]] = {}
        for anchors in self.decisions.same:
            surfaces = dict.fromkeys(
                self._surface_of[names[one.identity]].id for one in anchors if one.identity in names
            )
            if len(surfaces) > 1:
                defects = [one for id in surfaces for one in self._bare(id) if one.defect.status not in UNLISTED]
                index = AnchorIndex((anchor, place) for place, one in enumerate(defects) for anchor in one.anchors)
                same = [defects[place] for place in index.scores(anchors)]
                repeats |= {one.id: (same[0].id, one) for one in same if one.surface != same[0].surface}
        return repeats

    def _with_repeats(self, defect: PhysicalDefect) -> PhysicalDefect:
        for id, repeat in self._repeats.values():
            if id == defect.id:
                sightings, anchors = defect.sightings + repeat.sightings, defect.anchors + repeat.anchors
                assessment = max(defect.assessment, repeat.assessment, key=lambda one: one.gravity)
                defect = replace(defect, sightings=sightings, anchors=anchors, assessment=assessment)
        return defect

    def _rules_on(self, element: str | None) -> grading.Rules:
        """Return the rules of a photo on this element, or else of the first photo: a later run's may be any others."""
        only = Structure(elements=(Element(element),) if element else ())
        on_it = (surface.placements[0].photo for surface in self.surfaces if only.element_named(surface.element))
        name = next(chain(on_it, self.heads), None)
        return self.inspection.rules if name is None else self.inspection.run_of(self.heads[name]).rules

    def _graded(self, added: Added) -> PhysicalDefect:
        measured, rules = added.assessment.measured, self._rules_on(added.element)
        try:
            material = rules.material(added.material)
        except InputError:  # It was a material of other rules.
            material = rules.material(None)
        defect = Defect(0, added.label, (0, 0, 0, 0), (), 0.0, status="drawn", note=added.note)
        grade = grading.grade(defect, None, material, rules, measured=measured)
        return PhysicalDefect(
            id=added.id,
            surface="",
            defect=replace(grading.with_measurements(defect, measured), grade=grade),
            element=added.element,
            material=material,
            assessment=added.assessment,
        )
