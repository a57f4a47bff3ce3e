"""From judged defects to the stored changes: sizes before and after, places on the map, and history."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bridgeseg.changes.evidence import Evidence, place_in_other
from bridgeseg.changes.judging import Judgement
from bridgeseg.changes.visits import Visit
from bridgeseg.classes import is_line
from bridgeseg.geometry.lines import line_of
from bridgeseg.grading import physical_severity
from bridgeseg.linking.projection import centre_of
from bridgeseg.store.changes import KINDS, Change, Observation, Sizes, read_comparison
from bridgeseg.surfaces import PhysicalDefect


@dataclass(frozen=True)
class Compared:
    defect: PhysicalDefect
    is_later: bool  # The later inspection lists it. Otherwise only the earlier does.
    evidence: Evidence
    judgement: Judgement
    earlier: list[PhysicalDefect]  # What the earlier inspection has of it, rejected ones last.
    remains_of: tuple[str, ...] = ()  # Earlier defects that have gone but for this part.


def to_rows(
    compared: Sequence[Compared], old: Visit, new: Visit, renamed: Mapping[str, str]
) -> list[tuple[int, Change]]:
    """Return each place in `compared` with its change, worst first. `renamed` gives the later inspection's new ids."""
    before_that = read_comparison(old.register)
    histories = {one.defect_id: one.history for one in before_that.changes} if before_that else {}
    rows = [(place, _row(one, old, new, renamed, histories)) for place, one in enumerate(compared)]
    rows.sort(key=lambda row: physical_severity(compared[row[0]].defect), reverse=True)
    return sorted(rows, key=lambda row: KINDS.index(row[1].found))


def _row(
    one: Compared, old: Visit, new: Visit, renamed: Mapping[str, str], histories: Mapping[str, tuple[Observation, ...]]
) -> Change:
    defect, judgement, views = one.defect, one.judgement, one.evidence.best
    listed = [earlier for earlier in one.earlier if earlier.defect.status != "rejected"]
    before, after = _sizes_of(one, listed)
    history = histories.get(listed[0].id, ()) if listed else ()
    if listed and not history:
        history = (Observation(old.title, old.iso_date, _sizes(listed[0])),)
    now = Observation(new.title, new.iso_date, after, judgement.change)
    unlisted = "" if judgement.change != "unchanged" or (one.is_later and listed) else _ONE_LIST[one.is_later]
    if one.remains_of and not listed:
        unlisted = f"It is what remains of {' and '.join(one.remains_of)}."
    change = Change(
        defect_id=renamed[defect.id] if one.is_later else defect.id,
        label=defect.defect.label,
        found=judgement.change,
        reason=f"{unlisted} {judgement.reason}".strip(),
        listed="before" if not one.is_later else "both" if listed else "now",
        before_ids=tuple(earlier.id for earlier in listed),
        element=defect.element,
        before=before,
        after=after,
        length_ratio=judgement.length_ratio,
        width_ratio=judgement.width_ratio,
        area_ratio=judgement.area_ratio,
        photo=views.sighting.photo if views else defect.photos[0],
        has_pictures=views is not None,
        rejected_before=bool(one.earlier) and not listed,
        note_before="\n".join(earlier.defect.note for earlier in one.earlier if earlier.defect.note),
        state_before=max((earlier.state[1] or 0 for earlier in listed), default=0) or None,
        history=(*history, now),
    )
    if one.is_later:
        marks = tuple(map(line_of, judgement.marks))
        return replace(change, surface=renamed[defect.surface], place=centre_of(defect.defect.box), marks=marks)
    if views is None:
        return change
    marks = tuple(line_of(place_in_other(views, old, new, mark)) for mark in judgement.marks)
    place = line_of(place_in_other(views, old, new)[None])[0]
    return replace(change, surface=renamed[new.register.surface_of(views.pair.other).id], place=place, marks=marks)


_ONE_LIST = {
    True: "The earlier photos show it too, though it was not listed.",
    False: "It still shows, though it is not listed now.",
}


def _sizes_of(one: Compared, listed: Sequence[PhysicalDefect]) -> tuple[Sizes, Sizes]:
    """Return the sizes before and after: one side's from its register, and the other's by the ratios."""
    own, judgement = _sizes(one.defect), one.judgement
    ratios = judgement.length_ratio, judgement.width_ratio, judgement.area_ratio
    if not one.is_later:
        return own, _times(own, *ratios)
    if judgement.change == "new":
        return _times(own, 0, 0, 0), own
    if judgement.change == "not comparable":  # The earlier surface's pixels are of another size.
        earlier = _sizes(listed[0]) if listed else Sizes()
        return Sizes(earlier.length_mm, earlier.width_mm, earlier.area_mm2), own
    return _times(own, *(1 / ratio if ratio else None for ratio in ratios)), own


def _sizes(physical: PhysicalDefect) -> Sizes:
    defect = physical.defect
    if is_line(defect.label):
        return Sizes(defect.length_mm, defect.max_width_mm, None, defect.length_px, defect.max_width_px)
    return Sizes(area_mm2=defect.area_mm2, area_px=defect.area_px)


def _times(sizes: Sizes, length: float | None, width: float | None, area: float | None) -> Sizes:
    def times(size: float | None, factor: float | None) -> float | None:
        return None if size is None or factor is None else float(f"{size * factor:.6g}")

    return Sizes(
        length_mm=times(sizes.length_mm, length),
        width_mm=times(sizes.width_mm, width),
        area_mm2=times(sizes.area_mm2, area),
        length_px=times(sizes.length_px, length),
        width_px=times(sizes.width_px, width),
        area_px=times(sizes.area_px, area),
    )
