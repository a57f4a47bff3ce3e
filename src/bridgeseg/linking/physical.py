"""The physical defects of one surface, graded, with the engineer's assessments. They have no ids yet."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

from bridgeseg import grading
from bridgeseg.classes import is_line
from bridgeseg.linking.anchors import AnchorIndex
from bridgeseg.linking.decisions import Decisions
from bridgeseg.linking.projection import projected, width_stretches
from bridgeseg.records import Defect, Grade, Photo
from bridgeseg.surfaces import Anchor, Assessment, PhysicalDefect, Placement, Sighting, SiteMeasurements, Surface

if TYPE_CHECKING:
    from bridgeseg.linking.groups import Group


class Grader(Protocol):
    """Knows the rules of the run that each photo belongs to."""

    def grade(self, defect: Defect, photo: Photo, measured: SiteMeasurements = ...) -> Grade | None: ...

    def listing_confidence(self, photo: Photo, label: str) -> float | None: ...


# A defect before its assessment, with the sizes that it is graded on and the photo in whose pixels those are.
_Unassessed = tuple[PhysicalDefect, Defect, Photo]


def needs_linking(photos: Sequence[Photo], decisions: Decisions) -> bool:
    """Tell whether any two sightings may be one defect. If not, `physical_defects` is quick and needs no shapes."""
    merged = (anchor.identity == photos[0].identity for anchors in decisions.same for anchor in anchors)
    return len(photos) > 1 or bool(photos[0].hidden_stretches) or any(merged)


def physical_defects(
    surface: Surface, photos: Sequence[Photo], decisions: Decisions, grader: Grader, stretches: bool = True
) -> list[PhysicalDefect]:
    """Link the sightings of `photos`, which are in the order of the placements, rejected and doubtful ones included.

    Without `stretches`, a lone photo's cracks are not cut by their width, which takes longer than all the rest.
    """
    views = list(zip(photos, surface.placements, strict=True))
    if not needs_linking(photos, decisions):
        alone = [
            _alone(surface, photo, one, placement, stretches) for photo, placement in views for one in photo.defects
        ]
        return _assessed(alone, decisions, grader)
    from bridgeseg.linking.groups import group_sightings

    groups = group_sightings(views, decisions, grader.listing_confidence)
    return _assessed([_united(surface, group, grader) for group in groups], decisions, grader)


def _alone(surface: Surface, photo: Photo, defect: Defect, placement: Placement, stretches: bool = True) -> _Unassessed:
    physical = PhysicalDefect(
        id="",
        surface=surface.id,
        defect=projected(defect, placement),
        sightings=(Sighting(photo.name, defect.id),),
        element=photo.element,
        material=photo.material,
        stretches=tuple(width_stretches(defect, placement)) if stretches and is_line(defect.label) else (),
        suggested=defect.grade,
        anchors=(Anchor(photo.identity, defect.label, defect.box),),
    )
    return physical, defect, photo


def _united(surface: Surface, group: "Group", grader: Grader) -> _Unassessed:
    from bridgeseg.linking.extent import unite

    first, *others = group.sightings
    if not others and not group.hidden:
        physical, defect, photo = _alone(surface, first.photo, first.defect, first.placement)
        if len(surface.placements) > 1:
            physical = replace(physical, defect=_in_surface_pixels(physical.defect, first.pixel_size, _SIZES))
        return physical, defect, photo
    extent = unite(group.sightings, group.hidden, surface.scale.mm_per_px if surface.scale else None)
    views, photo = extent.views, extent.graded_in.photo
    statuses = {view.defect.status for view in views}
    defect = replace(
        extent.defect,
        id=views[0].defect.id,
        label=views[0].defect.label,
        status=next(status for status in _STATUS_ORDER if status in statuses),
        confidence=max((view.defect.confidence or 0 for view in views), default=0) or None,
        note="\n".join(dict.fromkeys(view.defect.note for view in views if view.defect.note)),
    )
    defect = replace(defect, grade=grader.grade(defect, photo))
    physical = PhysicalDefect(
        id="",
        surface=surface.id,
        defect=_in_surface_pixels(defect, extent.graded_in.pixel_size, _WIDTHS),
        sightings=tuple(Sighting(view.photo.name, view.defect.id) for view in views),
        element=_commonest_element([view.photo for view in views]),
        material=photo.material,
        stretches=extent.stretches,
        suggested=defect.grade,
        anchors=tuple(Anchor(view.photo.identity, view.defect.label, view.defect.box) for view in views),
    )
    return physical, defect, photo


def _commonest_element(photos: Sequence[Photo]) -> str | None:
    """Return the element that most of the photos name; in a tie, that of the earlier photo."""
    votes = Counter(filter(None, {photo.name: photo.element for photo in photos}.values()))
    return votes.most_common(1)[0][0] if votes else None


# A defect is accepted once any of its sightings is: one decision serves all views.
_STATUS_ORDER = ("accepted", "drawn", "unreviewed", "doubtful", "rejected")
_WIDTHS = ("width_px", "max_width_px", "width_interval_px", "max_width_interval_px")
_SIZES = (*_WIDTHS, "length_px", "diameter_px", "spacing_px", "width_profile_px", "area_px")


def _in_surface_pixels(defect: Defect, pixel_size: float, names: Sequence[str]) -> Defect:
    """Convert the named sizes from a photo's pixels."""

    def times(value: float | tuple | None, factor: float) -> object:
        if isinstance(value, tuple):
            return tuple(times(part, factor) for part in value)
        return value and round(value * factor, 3)

    sizes: dict = {name: times(getattr(defect, name), pixel_size ** (1 + (name == "area_px"))) for name in names}
    return replace(defect, **sizes)


def _assessed(found: Sequence[_Unassessed], decisions: Decisions, grader: Grader) -> list[PhysicalDefect]:
    defects = [physical for physical, _, _ in found]
    if not decisions.assessments:
        return defects
    index = AnchorIndex((anchor, place) for place, physical in enumerate(defects) for anchor in physical.anchors)
    chosen: dict[int, Assessment] = {}
    for assessed in decisions.assessments:
        if scores := index.scores(assessed.anchors, relabelled=True):
            place = max(scores, key=lambda place: (defects[place].defect.status != "rejected", scores[place]))
            rivals = [assessed.assessment, *([chosen[place]] if place in chosen else [])]
            chosen[place] = max(rivals, key=lambda one: one.gravity)
    for place, assessment in chosen.items():
        physical, as_graded, photo = found[place]
        defect = physical.defect
        if assessment.measured != SiteMeasurements():
            grade = grader.grade(as_graded, photo, assessment.measured)
            defect = replace(grading.with_measurements(defect, assessment.measured), grade=grade)
        defects[place] = replace(physical, defect=defect, assessment=assessment)
    return defects
