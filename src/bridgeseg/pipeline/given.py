"""A photo keeps what it was given until a run gives it something else, or clears it."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from bridgeseg.errors import InputError
from bridgeseg.pipeline.job import Job
from bridgeseg.pipeline.settings import Settings
from bridgeseg.scales import ScaleOptions, ScaleRow
from bridgeseg.store import is_inspection, open_inspection
from bridgeseg.store.record import Given, Head
from bridgeseg.store.runs import Run


def given_now(earlier: Given, settings: Settings, row: ScaleRow | None) -> Given:
    """Return what a photo has been given once this run's options, and its table's `row`, are added.

    An option that says something new also replaces what an earlier table said of the same thing.
    """
    no_overlap = settings.no_overlap or (earlier.no_overlap and "no-overlap" not in settings.clear)
    given = replace(earlier, no_overlap=no_overlap)
    scale = _scale_now(ScaleOptions() if "scale" in settings.clear else earlier.scale, settings.scale)
    if "scale" in settings.clear or _source_of(scale) != _source_of(earlier.scale):
        given = replace(given, row=replace(given.row, scale=ScaleOptions()))
    given = replace(given, scale=scale)
    for name in "element", "material":
        said = getattr(settings, name)
        if name in settings.clear or said not in (None, getattr(earlier, name)):
            given = replace(given, **{name: said}, row=replace(given.row, **{name: None}))
    if row is None:
        return given
    kept = given.row
    scale = _scale_now(kept.scale, row.scale)
    return replace(given, row=ScaleRow(scale, row.element or kept.element, row.material or kept.material))


def run_now(job: Job, earlier: Head | None) -> Run:
    """Return the run that a photo belongs to now: these models, with its earlier rules unless others are given."""
    settings = job.settings
    if earlier is None or settings.own_rules or "rules" in settings.clear:
        return job.run
    before = job.inspection.run_of(earlier)
    if not before.own_rules:
        return job.run
    code = job.run.rules.reference_code if settings.reference_code else before.rules.reference_code
    try:
        rules = replace(before.rules, reference_code=code)
    except ValueError:
        raise InputError(
            f"its rules, from an earlier run, do not cite {code}. Give --rules or --clear rules."
        ) from None
    return replace(job.run, rules=rules, own_rules=True)


def check_kept_material(given: Given, run: Run) -> None:
    """Raise InputError if a photo's material and its rules, which may come from different runs, do not fit."""
    try:
        run.rules.material(given.row.material or given.material)
    except InputError as error:
        raise InputError(f"{error} An earlier run gave it this material or these rules: see --clear.") from None


def check_material(material: str | None, settings: Settings, folder: Path) -> None:
    """Raise InputError unless this run's rules know the material, or those that the folder's photos keep."""
    try:
        settings.rules.material(material)
    except InputError:
        if not settings.own_rules and "rules" not in settings.clear and is_inspection(folder):
            for run in open_inspection(folder).runs():
                with suppress(InputError):
                    run.rules.material(material)
                    return
        raise


def _scale_now(earlier: ScaleOptions, said: ScaleOptions) -> ScaleOptions:
    """A new source of scale replaces all earlier ones. The focal length is the camera's, and stays."""
    return replace(said if any(_source_of(said)) else earlier, focal_px=said.focal_px or earlier.focal_px)


def _source_of(options: ScaleOptions) -> tuple[float | None, ...]:
    return options.mm_per_px, options.distance_m, options.marker_mm
