"""`bridgeseg changes`: compare two inspections, and write the result into the later one."""

import shutil
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from bridgeseg.changes.defects import compare_defects
from bridgeseg.changes.pairs import Pair, find_pairs
from bridgeseg.changes.pictures import draw_pictures
from bridgeseg.changes.rows import Compared, to_rows
from bridgeseg.changes.sheath import check_cables, open_visit, sheath_pairs
from bridgeseg.changes.sheath_judging import reconsidered
from bridgeseg.changes.sheath_visits import SheathVisit
from bridgeseg.changes.visits import Visit
from bridgeseg.errors import InputError, UsageError
from bridgeseg.files import write_atomic
from bridgeseg.linking.ids import Ids, inherited
from bridgeseg.pipeline import Progress
from bridgeseg.pipeline.registering import place_and_link
from bridgeseg.pipeline.threads import single_threaded_libraries
from bridgeseg.report import write_defaults
from bridgeseg.segment.cores import allowed_cores
from bridgeseg.store import Inspection, holding, open_inspection, upgrade
from bridgeseg.store.changes import CHANGES, InspectionComparison, picture_paths, read_comparison, save_comparison
from bridgeseg.store.folder import SCRATCH
from bridgeseg.store.layout import save_ids
from bridgeseg.store.staleness import digest

DAYS_A_YEAR = 365.25
MIN_DAYS_FOR_RATES = 30
_PAIRING_SHARE = 0.3  # Of the progress.


def find_changes(
    before: str | Path,
    folder: str | Path,
    *,
    progress: Progress = lambda done, total: None,
    notify: Callable[[str], None] = lambda line: None,
) -> InspectionComparison:
    """Judge each defect of the inspection in `folder` and of the earlier one, and write the reports again.

    The defects take the earlier inspection's ids. `before` is only read. Raises InputError where the two cannot be
    compared: they show different structures, their dates are swapped, or their photos are missing.
    """
    earlier, later = open_inspection(before), open_inspection(folder)
    if later.folder.is_relative_to(earlier.folder):
        raise UsageError(f"{later.folder} is, or lies within, the earlier inspection. Give two folders side by side.")
    check_cables(earlier, later)
    with closing(open_visit(earlier)) as old, closing(open_visit(later)) as unplaced:
        notes = _check(old, unplaced)
        with holding(later.folder, notify), single_threaded_libraries():
            later = upgrade(later.folder)
            place_and_link(later, allowed_cores())
            with closing(open_visit(later)) as new:
                comparison = _compare(old, new, notes, progress)
            for note in notes:
                notify(note)
            write_defaults(later, notify)
    return read_comparison(later.register()) or comparison


def _check(old: Visit, new: Visit) -> list[str]:
    """Refuse what cannot be compared, and return a line on any photos that are missing."""
    if old.date and new.date and old.date > new.date:
        raise UsageError(
            f"{old.inspection.folder} is of {old.date}, which is after {new.date}. Give the earlier inspection first."
        )
    notes = []
    for visit, which in (old, "earlier"), (new, "later"):
        missing = sorted(visit.heads.keys() - set(visit.available))
        remedy = "Put them back, or run inspect on their new place."
        if not visit.available:
            example = f", such as {visit.heads[missing[0]].source}" if missing else ""
            raise InputError(f"{visit.inspection.folder}: its photos are missing or have changed{example}. {remedy}")
        if missing:
            count = f"{len(missing):,} of the {which} inspection's {len(visit.heads):,} photos"
            notes.append(f"{count} are missing or have changed, such as {missing[0]}. {remedy}")
    return notes


def _compare(old: Visit, new: Visit, notes: list[str], progress: Progress) -> InspectionComparison:
    scratch = new.inspection.folder / SCRATCH / CHANGES
    shutil.rmtree(scratch, ignore_errors=True)
    pairs = _pairs(old, new, notes, lambda share: progress(_PAIRING_SHARE * share, 1))
    compared, total = list[Compared](), len(new.listed()) + len(old.listed())
    for one in compare_defects(old, new, pairs):
        progress(_PAIRING_SHARE + (1 - _PAIRING_SHARE) * len(compared) / total, 1)
        own, other = (new, old) if one.is_later else (old, new)
        if isinstance(own, SheathVisit) and isinstance(other, SheathVisit):
            one = reconsidered(one, own, other)
        if one.evidence.best:
            jpegs = draw_pictures(one.evidence.best, one.judgement.marks, own, other, one.is_later)
            for path, jpeg in zip(picture_paths(scratch, str(len(compared))), jpegs, strict=True):
                write_atomic(path, jpeg)
        compared.append(replace(one, evidence=replace(one.evidence, branches=[], patch=None)))
    surfaces = Counter((new.register.surface_of(pair.own).id, old.register.surface_of(pair.other).id) for pair in pairs)
    defects = [(one.defect.id, earlier.id) for one in compared for earlier in one.earlier if one.is_later]
    ids, renamed = inherited(new.register.ids, old.register.ids, [pair for pair, _ in surfaces.most_common()], defects)
    rows = to_rows(compared, old, new, renamed)
    days = (new.date - old.date).days if old.date and new.date else 0
    comparison = InspectionComparison(
        before_title=old.title,
        before_folder=str(old.inspection.folder),
        before_identity=digest(sorted(head.identity for head in old.heads.values())),
        before_date=old.iso_date,
        after_date=new.iso_date,
        years=round(days / DAYS_A_YEAR, 3) if days >= MIN_DAYS_FOR_RATES else None,
        changes=tuple(row for _, row in rows),
        notes=tuple(notes),
    )
    _store(new.inspection, comparison, ids, {str(place): row.defect_id for place, row in rows if row.has_pictures})
    return comparison


def _pairs(old: Visit, new: Visit, notes: list[str], step: Callable[[float], None]) -> list[Pair]:
    if isinstance(new, SheathVisit) and isinstance(old, SheathVisit):
        pairs = sheath_pairs(new, old, step, notes.append)
    else:
        pairs = find_pairs(new, old, step)
    if not pairs:
        later, earlier = new.inspection.folder, old.inspection.folder
        raise InputError(f"No photo of {later} shows the ground of one in {earlier}. Are they of the same structure?")
    return pairs


def _store(inspection: Inspection, comparison: InspectionComparison, ids: Ids, pictures: dict[str, str]) -> None:
    """Renumber the defects and save the comparison. `pictures` maps the names of those in scratch to their ids."""
    folder = inspection.folder
    shutil.rmtree(folder / CHANGES, ignore_errors=True)  # First, so that no comparison ever stands beside other ids.
    save_ids(folder, ids)
    place_and_link(inspection, allowed_cores())
    (folder / CHANGES).mkdir()
    for name, id in pictures.items():
        for made, path in zip(picture_paths(folder / SCRATCH / CHANGES, name), picture_paths(folder, id), strict=True):
            made.replace(path)
    save_comparison(folder, comparison)
    shutil.rmtree(folder / SCRATCH, ignore_errors=True)
