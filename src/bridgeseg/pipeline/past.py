"""What a run takes over from earlier ones, and what it leaves for later ones."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import mode
from typing import Any

import msgspec

from bridgeseg.pipeline.job import Job
from bridgeseg.pipeline.plan import InputPlan
from bridgeseg.store import Inspection, update_header
from bridgeseg.store.aside import heads_aside
from bridgeseg.store.copies import save_copies
from bridgeseg.store.record import Head


def with_past(job: Job, plan: InputPlan) -> tuple[Job, set[str]]:
    """Tell the tasks of photos whose files may have had their tags changed. Also returns every identity so far."""
    heads, gone = list(job.inspection.heads(removed=True)), heads_aside(job.inspection)
    missing = [head for head in heads if _is_missing(job.inspection, head, plan)]
    returning, lost = set(plan.digests.values()), defaultdict(list)
    for head in (*gone, *missing):
        if head.origin.digest not in returning:
            lost[head.origin.pixels].append(head)
    retagged = (head for head in heads if not head.identity.startswith(head.origin.digest))
    taken = frozenset(head.identity for head in (*retagged, *gone))
    return replace(job, lost=dict(lost), taken=taken), {*taken, *(head.identity for head in heads)}


def _is_missing(inspection: Inspection, head: Head, plan: InputPlan) -> bool:
    """Tell a photo that is still listed, as one from another memory card is, though its file is not there."""
    return head.name not in plan.sources and not os.path.lexists(inspection.folder / head.source)


def keep_settings(
    inspection: Inspection, plan: InputPlan, known: Collection[str], notify: Callable[[str], None]
) -> Inspection:
    """Put what the run's photos have by now into the header, and name new photos that lack what the others keep.

    Uploads and defects without a photo go by the header, and must not change because a rerun left an option out.
    """
    heads = list(inspection.heads(removed=True))
    own = [head for head in heads if plan.sources.keys() & {head.name, head.name.rpartition("/")[0]}]
    earlier, new = (
        [head for head in own if head.identity in known],
        [head for head in own if head.identity not in known],
    )
    for what, has in _GRADED_BY.items():
        lacking = [head.name for head in new if not has(inspection, head)]
        if lacking and any(has(inspection, head) for head in earlier):
            more = f" and {len(lacking) - 1:,} more" if len(lacking) > 1 else ""
            notify(f"New photos have the default {what}, unlike earlier ones: {lacking[0]}{more}. See --{what}.")
    no_overlap = bool(heads) and all(head.origin.given.no_overlap for head in heads)
    commonest = _commonest_settings(inspection, own) if own else {}
    settings = inspection.settings | commonest | {"no_overlap": no_overlap}
    # A photo that was thought to be on another card may have turned up under a new name.
    elsewhere = tuple(
        name for name in inspection.elsewhere if inspection.record_path(name).exists() or inspection.video(name)
    )
    return update_header(inspection.folder, partial(replace, settings=settings, elsewhere=elsewhere))


def keep_copies(inspection: Inspection, plan: InputPlan) -> Inspection:
    """Add this run's copies to those of earlier runs that are still there."""
    seen = {*plan.sources.values(), *plan.copies}
    earlier = {name: copy for name, copy in inspection.copies.items() if copy[0] not in seen and Path(copy[0]).exists()}
    now = {name: (file, plan.digests[file]) for name, file in plan.copy_names.items()}
    return save_copies(inspection, earlier | now)


_GRADED_BY: dict[str, Callable[[Inspection, Head], object]] = {
    "material": lambda _, head: head.origin.given.row.material or head.origin.given.material,
    "rules": lambda inspection, head: inspection.run_of(head).own_rules,
}


def _commonest_settings(inspection: Inspection, heads: Sequence[Head]) -> dict[str, Any]:
    """Return the rules, material and marker size that most of these photos have."""
    name, material, marker_mm = mode(
        (head.run, head.origin.given.material, head.origin.given.scale.marker_mm) for head in heads
    )
    run = inspection.run_of(next(head for head in heads if head.run == name))
    scale = inspection.settings["scale"] | {"marker_mm": marker_mm}
    return {"rules": msgspec.to_builtins(run.rules), "own_rules": run.own_rules, "material": material, "scale": scale}
