"""Going through the defects of both inspections, so that each thing on the structure is judged once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from bridgeseg.changes.evidence import Evidence, by_own_photo, gather, place_in_other
from bridgeseg.changes.judging import judge, with_part_gone
from bridgeseg.changes.pairs import Pair
from bridgeseg.changes.rows import Compared
from bridgeseg.changes.visits import Visit
from bridgeseg.classes import is_line
from bridgeseg.linking.projection import centre_of
from bridgeseg.surfaces import PhysicalDefect

REMNANT_SHARE = 0.6  # Of an earlier line. If a later one is shorter than this, the rest is looked for too.


def compare_defects(old: Visit, new: Visit, pairs: list[Pair]) -> Iterator[Compared]:
    """Yield each defect of the later inspection, and each of the earlier that is none of those, photo by photo."""
    forward, backward = by_own_photo(pairs), by_own_photo(pair.reversed() for pair in pairs)
    listed_before, met = {one.id: one for one in old.listed()}, set[str]()

    @cache
    def judged_before(id: str) -> Compared:
        defect = listed_before[id]
        evidence = gather(defect, old, new, backward)
        judgement = judge(evidence, defect.defect, is_later=False, was_listed=bool(evidence.matches))
        return Compared(defect, False, replace(evidence, branches=[], patch=None), judgement, [defect])

    for defect in _by_photo(new.listed()):
        evidence = gather(defect, new, old, forward)
        earlier = _defects_met(evidence, old)
        was_listed = any(one.id in listed_before for one in earlier)
        later = Compared(
            defect, True, evidence, judge(evidence, defect.defect, is_later=True, was_listed=was_listed), earlier
        )
        for one in earlier:
            if one.id in listed_before and _is_far_shorter(later, one, new, old):
                later = _as_remnant(later, judged_before(one.id))
        met |= {one.id for one in later.earlier}
        yield later
    yield from (judged_before(one.id) for one in _by_photo(old.listed()) if one.id not in met)


def _by_photo(defects: Sequence[PhysicalDefect]) -> list[PhysicalDefect]:
    return sorted(defects, key=lambda one: (one.surface, one.photos[0]))


def _defects_met(evidence: Evidence, other: Visit) -> list[PhysicalDefect]:
    """List the other inspection's defects that are this one: the listed ones first, and the most shared of those."""
    defects = {
        other.defect_of[sighting].id: other.defect_of[sighting] for sighting, _ in evidence.matches.most_common()
    }
    return sorted(defects.values(), key=lambda one: one.defect.status == "rejected")


def _is_far_shorter(later: Compared, earlier: PhysicalDefect, new: Visit, old: Visit) -> bool:
    defect, views = later.defect.defect, later.evidence.best
    if views is None or not is_line(defect.label):
        return False
    here, right, below = place_in_other(views, new, old, np.add(centre_of(defect.box), [(0, 0), (1, 0), (0, 1)]))
    zoom = np.sqrt(abs(np.linalg.det([right - here, below - here])))
    return bool((defect.length_px or 0) * zoom < REMNANT_SHARE * (earlier.defect.length_px or 0))


def _as_remnant(later: Compared, earlier: Compared) -> Compared:
    """Allow for the part of an earlier line that no longer shows. One that has gone keeps its id and its own row."""
    if earlier.judgement.change != "gone":
        return replace(later, judgement=with_part_gone(later.judgement, earlier.judgement))
    others = [one for one in later.earlier if one.id != earlier.defect.id]
    return replace(later, earlier=others, remains_of=(*later.remains_of, earlier.defect.id))
