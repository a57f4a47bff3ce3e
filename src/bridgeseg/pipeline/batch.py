"""One run of `inspect`: check the options, plan, run every task, write the reports."""

import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

from bridgeseg import grading, scales
from bridgeseg.errors import InputError, UsageError
from bridgeseg.media.photo import MAX_MEGAPIXELS
from bridgeseg.pipeline.finders import Finder, load_finder
from bridgeseg.pipeline.job import Job, Outcome, Settings, Task, digest
from bridgeseg.pipeline.plan import Inputs, find_inputs, gone_from, name_inputs
from bridgeseg.pipeline.threads import Runner, on_threads
from bridgeseg.report import write_defaults
from bridgeseg.segment.cores import allowed_cores
from bridgeseg.segment.model import SHIPPED
from bridgeseg.store import Inspection, open_inspection, save_failures, save_header, set_aside, writing
from bridgeseg.store.folder import SET_ASIDE

Progress = Callable[[float, float], None]  # (done, total), in files.
Paths = str | Path | Iterable[str | Path]


def inspect(
    paths: Paths,
    out: str | Path,
    *,
    models: Paths = (),
    masks: str | Path | None = None,
    mm_per_px: float | None = None,
    distance_m: float | None = None,
    focal_px: float | None = None,
    marker_mm: float | None = None,
    table: str | Path | None = None,
    element: str | None = None,
    material: str | None = None,
    rules: str | Path | None = None,
    no_overlap: bool = False,
    max_megapixels: float = MAX_MEGAPIXELS,
    threads: int | None = None,
    runner: Runner | None = None,
    progress: Progress | None = None,
    notify: Callable[[str], None] | None = None,
    on_outcome: Callable[[Outcome], None] | None = None,
) -> Inspection:
    """Find, measure and grade the defects in photos, folders and videos, and return the inspection in `out`.

    The options are those of the command. Results that are up to date are kept. An input that cannot be read does
    not stop the rest: it is listed in the result's `failures`, and told to `notify` (by default, logged) like any
    warning. Raises UsageError for a wrong option, and InputError where nothing can go on, as on a full disk.
    """
    named = tuple(str(one if one in SHIPPED else Path(one).resolve()) for one in _listed(models))
    if masks is not None and named:
        raise UsageError("Give --masks or --model, not both.")
    if masks is not None and not Path(masks).is_dir():
        raise UsageError(f"{masks}: no such folder of masks.")
    if not max_megapixels > 0 or (threads is not None and threads < 1):
        raise UsageError("--max-megapixels and --threads must be above zero.")
    settings = Settings(
        model_paths=named or (("default",) if masks is None else ()),
        masks=None if masks is None else str(Path(masks).resolve()),
        scale=scales.ScaleOptions(mm_per_px=mm_per_px, distance_m=distance_m, marker_mm=marker_mm, focal_px=focal_px),
        table=None if table is None else str(Path(table).resolve()),
        element=element,
        material=material,
        no_overlap=no_overlap,
        max_megapixels=max_megapixels,
        rules=grading.load_rules(None if rules is None else Path(rules)),
    )
    try:
        settings.rules.material(material)
    except InputError as error:
        raise UsageError(str(error)) from None
    listeners = _Listeners(progress, notify, on_outcome)
    return _run(_listed(paths), Path(out).resolve(), settings, listeners, threads, runner)


def add_photos(
    folder: str | Path,
    paths: Paths,
    progress: Progress | None = None,
    notify: Callable[[str], None] | None = None,
    reports: bool = True,
) -> Inspection:
    """Inspect more photos into an inspection, with the models, scale and rules of its latest run.

    Without `reports`, defects.csv and report.html are left for the caller to write.
    """
    inspection = open_inspection(folder)
    stored = msgspec.convert(inspection.settings | {"rules": grading.stored_rules(inspection.settings)}, Settings)
    # Neither another tool's masks nor the table can know the new photos.
    settings = msgspec.structs.replace(stored, model_paths=stored.model_paths or ("default",), masks=None, table=None)
    listeners = _Listeners(progress, notify)
    return _run(_listed(paths), inspection.folder, settings, listeners, header=inspection.settings, reports=reports)


class _Listeners:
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


def _run(
    paths: Sequence[str | Path],
    out: Path,
    settings: Settings,
    listeners: _Listeners,
    threads: int | None = None,
    runner: Runner | None = None,
    header: dict[str, Any] | None = None,
    reports: bool = True,
) -> Inspection:
    masks = None if settings.masks is None else Path(settings.masks)
    if masks is not None and (masks == out or masks.is_relative_to(out / "masks")):
        raise UsageError(f"{masks} would be overwritten by the results. Choose another --out.")
    inputs = find_inputs([Path(path) for path in paths], out, leave_out=masks)
    if settings.table is not None:  # A wrong table is refused before anything is written.
        _with_rows(name_inputs(inputs, {}), settings, lambda warning: None)
    cores = min(threads or allowed_cores(), allowed_cores())
    finder = load_finder(settings, cores)
    for warning in finder.warnings:
        listeners.notify(warning)
    with writing(out, finder.classes, header or _header(settings, finder), listeners.notify) as inspection:
        inspection, named = _plan(inputs, inspection, listeners.notify)
        tasks = _with_rows(named, settings, listeners.notify)
        sizing = digest(settings.scale, settings.element, settings.material, settings.rules)
        job = Job(inspection, settings, digest(finder.fingerprint, version("bridgeseg")), sizing)
        # An earlier failure stays listed until its file is read or removed.
        failures = {path: line for path, line in inspection.failures.items() if Path(path).is_file()}
        for path, line in inputs.failures.items():
            listeners.end(Outcome(Task(path, path), failure=line))
        listeners.total = len(tasks) + len(inputs.failures)
        with closing((runner or on_threads(cores))(job, finder, tasks, listeners.step)) as outcomes:
            for outcome in outcomes:
                failures.pop(outcome.task.source, None)
                if outcome.failure:
                    failures[outcome.task.source] = outcome.failure
                listeners.end(outcome)
        inspection = save_failures(inspection, dict(sorted((failures | inputs.failures).items())))
        if reports:
            write_defaults(inspection)
    return inspection


def _plan(inputs: Inputs, inspection: Inspection, notify: Callable[[str], None]) -> tuple[Inspection, dict[str, str]]:
    """Name the inputs, and set aside the results of photos that were deleted from their folder."""
    stored = inspection.origins()
    named = name_inputs(inputs, stored)
    deleted, elsewhere = gone_from(inputs, stored, named)
    elsewhere |= set(inspection.elsewhere) - named.keys()
    for name in sorted(deleted - elsewhere):
        set_aside(inspection, name)
        notify(f"{stored[name][0]} is gone; its results were moved to {inspection.folder / SET_ASIDE}.")
    return save_header(replace(inspection, elsewhere=tuple(sorted(elsewhere)))), named


def _with_rows(sources: dict[str, str], settings: Settings, notify: Callable[[str], None]) -> list[Task]:
    tasks = [Task(name, source) for name, source in sources.items()]
    if settings.table is None:
        return tasks
    table = scales.read_table(Path(settings.table), list(sources))
    for warning in table.warnings:
        notify(warning)
    for row in table.rows.values():
        settings.rules.material(row.material)
    return [replace(task, row=table.rows.get(task.name, task.row)) for task in tasks]


def _header(settings: Settings, finder: Finder) -> dict[str, Any]:
    facts: dict[str, Any] = {
        "version": version("bridgeseg"),
        "fingerprint": finder.fingerprint,
        "provider": finder.provider,
    }
    # Reports print these, and are passed on to clients, so they hold no paths.
    facts["models"] = [Path(path).name for path in settings.model_paths] or ["masks made by another tool"]
    return facts | msgspec.json.decode(msgspec.json.encode(settings))


def _listed(paths: Paths) -> list[str | Path]:
    return [paths] if isinstance(paths, str | Path) else list(paths)
