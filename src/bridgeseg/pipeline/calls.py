"""The Python calls that inspect photos. They check their options before anything is written.

Most of bridgeseg is imported inside them, so that the models can be opened meanwhile.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, cast

from bridgeseg import grading, scales
from bridgeseg.errors import UsageError
from bridgeseg.media.photo import MAX_MEGAPIXELS
from bridgeseg.pipeline.detectors import Detector, load_detector
from bridgeseg.pipeline.job import Outcome, Progress
from bridgeseg.pipeline.settings import Clearable, Settings, stored_settings
from bridgeseg.segment.cores import allowed_cores
from bridgeseg.segment.model import SHIPPED

if TYPE_CHECKING:
    from bridgeseg.pipeline.threads import Runner
    from bridgeseg.store import Inspection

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
    reference_code: str | None = None,
    structure: str | Path | None = None,
    clear: str | Iterable[str] = (),
    no_overlap: bool = False,
    max_megapixels: float = MAX_MEGAPIXELS,
    threads: int | None = None,
    runner: "Runner | None" = None,
    progress: Progress | None = None,
    notify: Callable[[str], None] | None = None,
    on_outcome: Callable[[Outcome], None] | None = None,
) -> "Inspection":
    """Find, measure and grade the defects in photos, folders and videos, and return the inspection in `out`.

    The options are those of the command. Results that are up to date are kept. An input that cannot be read does
    not stop the rest: it is listed in the result's `failures`, and told to `notify` (by default, logged) like any
    warning. Raises UsageError for a wrong option, and InputError where nothing can go on, as on a full disk.
    """
    if threads is not None and threads < 1:
        raise UsageError("--threads must be above zero.")
    settings = Settings(
        model_paths=_model_paths(models) or (("default",) if masks is None else ()),
        masks=None if masks is None else str(Path(masks).resolve()),
        scale=scales.ScaleOptions(mm_per_px=mm_per_px, distance_m=distance_m, marker_mm=marker_mm, focal_px=focal_px),
        table=None if table is None else str(Path(table).resolve()),
        element=element,
        material=material,
        no_overlap=no_overlap,
        max_megapixels=max_megapixels,
        rules=grading.load_rules(rules, reference_code),
        own_rules=rules is not None,
        reference_code=reference_code,
        clear=cast(tuple[Clearable, ...], tuple(_listed(clear))),
    )
    cores = min(threads or allowed_cores(), allowed_cores())
    opening = _open_detector(settings, cores)
    from bridgeseg.pipeline.batch import Listeners, run_batch
    from bridgeseg.structure import read_structure

    details = None if structure is None else read_structure(Path(structure))
    listeners = Listeners(progress, notify, on_outcome)
    return run_batch(_listed(paths), Path(out).resolve(), settings, listeners, opening, cores, runner, details)


def add_photos(
    folder: str | Path,
    paths: Paths,
    progress: Progress | None = None,
    notify: Callable[[str], None] | None = None,
    reports: bool = True,
    *,
    scale: scales.ScaleOptions | None = None,
    element: str | None = None,
    material: str | None = None,
    models: Paths = (),
    table: Path | None = None,
    on_outcome: Callable[[Outcome], None] | None = None,
) -> "Inspection":
    """Inspect more photos into an inspection, with the models, rules, material and marker size of its latest run.

    They may be from another camera, so they have no other scale unless it is given here or carried to them. Without
    `reports`, defects.csv and report.html are left for the caller to write.
    """
    from bridgeseg.pipeline.batch import Listeners, run_batch
    from bridgeseg.store import open_inspection

    inspection = open_inspection(folder)
    latest = stored_settings(inspection)
    settings = Settings(
        # Another tool's masks cannot know the new photos.
        model_paths=_model_paths(models) or latest.model_paths or ("default",),
        table=None if table is None else str(table.resolve()),
        scale=scale or scales.ScaleOptions(marker_mm=latest.scale.marker_mm),
        element=element,
        material=material or latest.material,
        max_megapixels=latest.max_megapixels,
        rules=latest.rules,
        own_rules=latest.own_rules,
        reference_code=latest.reference_code,
    )
    listeners, cores = Listeners(progress, notify, on_outcome), allowed_cores()
    opening = _open_detector(settings, cores)
    return run_batch(_listed(paths), inspection.folder, settings, listeners, opening, cores, reports=reports)


def update_register(folder: str | Path, *, wait: bool = False) -> bool:
    """Bring the surfaces, carried scales and lasting ids up to date with the review.

    Unless told to `wait`, this does nothing and returns False while a run holds the folder: each run ends with it.
    """
    from bridgeseg.pipeline.registering import place_and_link
    from bridgeseg.store import holding, upgrade

    inspection = upgrade(folder)
    with holding(inspection.folder, wait=wait) as held:
        if held:
            place_and_link(inspection, allowed_cores())
    return held


def name_of(inspection: "Inspection", file: Path) -> str | None:
    """Return the name under which an inspection holds a file's contents, if it does."""
    from bridgeseg.store.staleness import digest_of

    digest = digest_of(file)
    return next((name for name, (_, origin) in inspection.inputs().items() if origin.digest == digest), None)


def _open_detector(settings: Settings, cores: int) -> Future[Detector]:
    """Check the settings, and start opening their models on a thread. The runtime lets Python go on meanwhile."""
    settings.check()
    pool = ThreadPoolExecutor(1, thread_name_prefix="open")
    opening = pool.submit(load_detector, settings, cores)
    pool.shutdown(wait=False)
    return opening


def _model_paths(models: Paths) -> tuple[str, ...]:
    return tuple(str(one if one in SHIPPED else Path(one).resolve()) for one in _listed(models))


def _listed(paths: Paths) -> list[str | Path]:
    return [paths] if isinstance(paths, str | Path) else list(paths)
