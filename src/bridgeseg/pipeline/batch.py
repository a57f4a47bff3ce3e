"""One run of `inspect`: plan, run every task, place and link the photos, write the reports."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import replace
from functools import partial
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

from bridgeseg import grading, scales
from bridgeseg.errors import InputError, UsageError
from bridgeseg.media.find import describe_skipped
from bridgeseg.pipeline.detectors import Detector
from bridgeseg.pipeline.given import check_material
from bridgeseg.pipeline.inputs import Inputs, find_inputs
from bridgeseg.pipeline.job import Job, Outcome, Progress, Task
from bridgeseg.pipeline.past import keep_copies, keep_settings, with_past
from bridgeseg.pipeline.plan import InputPlan, make_plan
from bridgeseg.pipeline.process import is_video
from bridgeseg.pipeline.registering import place_and_link
from bridgeseg.pipeline.settings import Settings
from bridgeseg.pipeline.threads import Runner, on_threads, single_threaded_libraries
from bridgeseg.report import write_defaults
from bridgeseg.store import Inspection, save_failures, save_presentation, set_aside, update_header, writing
from bridgeseg.store.folder import SET_ASIDE
from bridgeseg.store.recovery import recover, without_copies
from bridgeseg.store.runs import Run, save_run
from bridgeseg.store.staleness import digest
from bridgeseg.structure import Structure

_REPORT_MODULES = ("report.csv_file", "report.html_file")
_LINKING_MODULES = ("placing.groups", "linking.groups")  # They need SciPy, which is slow to import.


class Listeners:
    """Passes on what happens, and adds the progress of long tasks to the count of finished ones."""

    def __init__(
        self,
        progress: Progress | None,
        notify: Callable[[str], None] | None,
        on_outcome: Callable[[Outcome], None] | None = None,
    ) -> None:
        self.notify = notify or logging.getLogger("bridgeseg").warning
        self._progress, self._on_outcome = progress, on_outcome
        self._shares: dict[str, float] = {}
        self._done = self.total = 0

    def step(self, task: Task, share: float) -> None:
        self._shares[task.name] = share
        self._show()

    def end(self, outcome: Outcome) -> None:
        self._shares.pop(outcome.task.name, None)
        self._done += 1
        if outcome.failure:
            self.notify(outcome.failure)
        if self._on_outcome:
            self._on_outcome(outcome)
        self._show()

    def _show(self) -> None:
        if self._progress:
            self._progress(self._done + sum(self._shares.copy().values()), self.total)


def run_batch(
    paths: Sequence[str | Path],
    out: Path,
    settings: Settings,
    listeners: Listeners,
    opening: Future[Detector],
    cores: int,
    runner: Runner | None = None,
    structure: Structure | None = None,
    reports: bool = True,
) -> Inspection:
    """Bring the inspection in `out` up to date with `paths`. `opening` gives the detector that `settings` names."""
    inputs = _checked_inputs(paths, out, settings)
    detector = opening.result()
    warnings = (
        *detector.warnings,
        *grading.check_classes(settings.rules, detector.classes),
        describe_skipped(inputs.skipped),
    )
    for warning in filter(None, warnings):
        listeners.notify(warning)
    run = _run_of(settings, detector)
    with writing(out, detector.classes, _header(settings, detector, run), listeners.notify) as inspection:
        if structure is not None:
            save_presentation(out, replace(inspection.presentation, structure=structure))
        runner = runner or on_threads(cores)
        inspection = _inspect_photos(inspection, inputs, settings, detector, run, listeners, runner)
        with single_threaded_libraries():
            place_and_link(inspection, cores, maps=reports)
            if reports:
                write_defaults(inspection, listeners.notify)
    return inspection


def _inspect_photos(
    inspection: Inspection,
    inputs: Inputs,
    settings: Settings,
    detector: Detector,
    run: Run,
    listeners: Listeners,
    runner: Runner,
) -> Inspection:
    """Work out which photo each file is, and bring each one's own results up to date."""
    recover(inspection, listeners.notify)
    stored = without_copies(inspection, listeners.notify)
    plan = make_plan(inputs, stored)
    inspection = _make_way(inspection, plan, {name: source for name, (source, _) in stored.items()}, listeners)
    tasks = _tasks(plan, settings, inspection.folder, listeners.notify)
    alone = len(stored.keys() | plan.sources.keys()) == 1 and not any(map(is_video, tasks))
    fingerprint, run_name = digest(detector.fingerprint, run.version), save_run(inspection.folder, run)
    job, known = with_past(Job(inspection, settings, fingerprint, run, run_name, alone), plan)
    inspection = _run_tasks(job, detector, tasks, inputs, listeners, runner)
    return keep_copies(keep_settings(inspection, plan, known, listeners.notify), plan)


def _checked_inputs(paths: Sequence[str | Path], out: Path, settings: Settings) -> Inputs:
    """List the inputs. A wrong material, folder or table is refused here, before anything is written."""
    try:
        check_material(settings.material, settings, out)
    except InputError as error:
        raise UsageError(str(error)) from None
    masks = None if settings.masks is None else Path(settings.masks)
    if masks is not None and (masks == out or masks.is_relative_to(out / "masks")):
        raise UsageError(f"{masks} would be overwritten by the results. Choose another --out.")
    inputs = find_inputs([Path(path) for path in paths], out, leave_out=masks)
    if settings.table is not None:
        _tasks(make_plan(inputs, {}), settings, out, lambda warning: None)
    return inputs


def _make_way(inspection: Inspection, plan: InputPlan, sources: dict[str, str], listeners: Listeners) -> Inspection:
    """Set aside every photo that is not under its name as it was, before any task starts.

    One that was renamed or given other tags comes back when its task finds it there, in whatever order they run.
    """
    elsewhere = (plan.elsewhere | set(inspection.elsewhere)) - plan.sources.keys() - plan.renamed
    for name in sorted(plan.deleted - elsewhere):
        set_aside(inspection, name)
        listeners.notify(f"{sources[name]} is gone; its results were moved to {inspection.folder / SET_ASIDE}.")
    # Last: a folder with none of its photos left would pass for another card.
    for name in sorted(plan.renamed | plan.changed):
        set_aside(inspection, name)
    if plan.copies:
        (copy, original), more = next(iter(plan.copies.items())), len(plan.copies) - 1
        others = f" So are {more:,} more copies." if more else ""
        listeners.notify(f"{copy} is a copy of {original}, and is counted with it.{others}")
    # An earlier failure stays listed until its file is read or removed.
    failures = {
        path: why for path, why in inspection.failures.items() if Path(path).is_file() and path not in plan.copies
    }
    return update_header(inspection.folder, partial(replace, elsewhere=tuple(sorted(elsewhere)), failures=failures))


def _tasks(plan: InputPlan, settings: Settings, out: Path, notify: Callable[[str], None]) -> list[Task]:
    tasks = [
        Task(name, source, digest=plan.digests.get(source, ""), alias=plan.aliases.get(name, ""))
        for name, source in plan.sources.items()
    ]
    if settings.table is None:
        return tasks
    table = scales.read_table(Path(settings.table), plan.sources | {copy: copy for copy in plan.copies})
    for warning in table.warnings:
        notify(warning)
    for material in {row.material for row in table.rows.values()}:
        check_material(material, settings, out)
    of_copies = {original: table.rows[copy] for copy, original in plan.copies.items() if copy in table.rows}
    return [replace(task, row=table.rows.get(task.name) or of_copies.get(task.source)) for task in tasks]


def _run_tasks(
    job: Job, detector: Detector, tasks: list[Task], inputs: Inputs, listeners: Listeners, runner: Runner
) -> Inspection:
    failures = dict(job.inspection.failures)
    for path, line in inputs.failures.items():
        listeners.end(Outcome(Task(path, path), failure=line))
    listeners.total = len(tasks) + len(inputs.failures)
    with closing(runner(job, detector, tasks, listeners.step)) as outcomes:
        for done, outcome in enumerate(outcomes):
            if done == 0 and len(tasks) > 1:
                _import_last_stages(job.settings)
            failures.pop(outcome.task.source, None)
            if outcome.failure:
                failures[outcome.task.source] = outcome.failure
            listeners.end(outcome)
    return save_failures(job.inspection, dict(sorted((failures | inputs.failures).items())))


def _import_last_stages(settings: Settings) -> None:
    """Call while the other cores have photos to work on. At the end they would stand idle through these imports."""
    for name in (*_REPORT_MODULES, *(() if settings.no_overlap else _LINKING_MODULES)):
        import_module(f"bridgeseg.{name}")


def _run_of(settings: Settings, detector: Detector) -> Run:
    return Run(
        version=version("bridgeseg"),
        models=tuple(Path(path).name for path in settings.model_paths) or ("masks made by another tool",),
        from_masks=settings.masks is not None,
        classes=detector.classes,
        listing_confidence=detector.listing_confidence,
        rules=settings.rules,
        own_rules=settings.own_rules or settings.reference_code is not None,
    )


def _header(settings: Settings, detector: Detector, run: Run) -> dict[str, Any]:
    facts = {"version": run.version, "fingerprint": detector.fingerprint, "provider": detector.provider}
    return msgspec.to_builtins(facts | {"models": run.models, "classes": run.classes}) | msgspec.to_builtins(settings)
