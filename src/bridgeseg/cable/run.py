"""From a rig file to an inspection folder."""

import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from importlib import import_module
from importlib.metadata import version
from itertools import product
from pathlib import Path

import msgspec
import numpy as np

from bridgeseg.cable.coverage import blind_patches, doubtful_span
from bridgeseg.cable.first_pass import FirstPass, first_pass
from bridgeseg.cable.footage import Footage
from bridgeseg.cable.rays import CylinderCamera
from bridgeseg.cable.reruns import needs_plain_tracking, stored_identities
from bridgeseg.cable.rig import Rig, read_rig
from bridgeseg.cable.rig_picture import rig_picture
from bridgeseg.cable.second_look import with_novelty
from bridgeseg.cable.stretches import PlannedPicture, cut_up, save_stretches
from bridgeseg.cable.strips import Strip, strips_of
from bridgeseg.cable.sweep import Sweep, sweep
from bridgeseg.cable.verdicts import LISTED_FROM
from bridgeseg.errors import InputError, UsageError
from bridgeseg.files import write_atomic
from bridgeseg.mapping.unrolled import coverage_text
from bridgeseg.pipeline.registering import place_and_link
from bridgeseg.pipeline.threads import single_threaded_libraries
from bridgeseg.report import write_defaults
from bridgeseg.segment import Segmenter, load_model
from bridgeseg.segment.cores import allowed_cores
from bridgeseg.store import Inspection, drop_photo, is_inspection, open_inspection, save_failures, writing
from bridgeseg.store.edits import put_edits_aside
from bridgeseg.store.pictures import encode_jpeg
from bridgeseg.store.runs import Run, save_run
from bridgeseg.store.sheath import Sheath, given_surfaces, read_sheath, write_sheath

RIG_PICTURE = "rig-check.jpg"


def inspect_cable(
    rig_file: str | Path,
    out: str | Path,
    models: Sequence[str | Path] = (),
    *,
    threads: int | None = None,
    progress: Callable[[float, float], None] = lambda done, total: None,
    notify: Callable[[str], None] = lambda message: None,
) -> Inspection:
    """Map the defects of the cable that a rig file describes, and return the inspection that is written to `out`.

    `notify` hears of each recording that failed, which `Inspection.failures` lists too, and of every other doubt.
    """
    rig, footage, strips, failures = _open_rig(Path(rig_file), Path(out), notify)
    models, cores = models or ("sheath",), threads or allowed_cores()
    model = load_model(*models, threads=cores)
    names = [Path(name).name for name in models]
    settings = {"cable": str(Path(rig_file).resolve()), "models": names, "version": version("bridgeseg")}
    with (
        writing(out, model.classes, settings, notify) as inspection,
        tempfile.TemporaryDirectory(prefix=".tiles-", dir=inspection.folder) as scratch,
        single_threaded_libraries(),
        ThreadPoolExecutor(cores, thread_name_prefix="camera") as pool,
    ):
        found = first_pass(
            rig, footage, strips, needs_plain_tracking(inspection), pool, lambda share: progress(0.35 * share, 1)
        )
        picture = rig_picture(footage, strips, [v.clear for v in found.views], found.clockwise)
        write_atomic(inspection.folder / RIG_PICTURE, encode_jpeg(picture))
        pool.submit(import_module, "scipy.cluster.hierarchy")  # For the joining, which would wait for it alone.
        swept = sweep(rig, found, model, Path(scratch), pool, lambda share: progress(0.35 + share / 2, 1))
        swept.pieces = with_novelty(swept, pool)
        run = save_run(inspection.folder, _run_of(inspection, model))
        notes = _store(inspection, rig, found, swept, run, pool, lambda share: progress(0.85 + 0.15 * share, 1))
        place_and_link(inspection, cores)
        problems = {path: line for one in footage for path, line in one.problems.items()}
        for line in filter(None, (*problems.values(), *notes, *map(coverage_text, given_surfaces(inspection)))):
            notify(line)
        inspection = save_failures(inspection, failures | problems)
        write_defaults(inspection)
    return inspection


def check_rig(rig_file: str | Path, out: str | Path) -> Path:
    """Draw the modelled cable on each camera's first frame, and return the picture's path."""
    _, footage, strips, failures = _open_rig(Path(rig_file), Path(out), lambda message: None)
    if failures:
        raise InputError(next(iter(failures.values())))
    write_atomic(Path(out) / RIG_PICTURE, encode_jpeg(rig_picture(footage, strips)))
    return Path(out) / RIG_PICTURE


def _open_rig(
    path: Path, out: Path, notify: Callable[[str], None]
) -> tuple[Rig, list[Footage], list[Strip], dict[str, str]]:
    """Return the rig without the cameras whose recordings cannot be opened, and a line on each of those."""
    rig, footage, failures = read_rig(path), [], {}
    if is_inspection(out) and "cable" not in open_inspection(out).settings:
        raise UsageError(f"{out} holds an inspection of photos. Give each cable a folder of its own.")
    read_sheath(out)  # One that cannot be read is refused before the long work.
    for index, camera in enumerate(rig.cameras):
        if out.resolve().is_relative_to(camera.video) or Path(camera.video).is_relative_to(out.resolve() / "frames"):
            raise UsageError(f"{out} would mix results with the frames of `camera[{index}].video`. Choose another.")
        try:
            footage.append(Footage(camera, index))
        except InputError as error:
            failures[camera.video] = f"`camera[{index}].video`: {error}"
    if not footage:
        raise InputError(f"{path}: {next(iter(failures.values()))}")
    for line in failures.values():
        notify(line)
    lenses = [CylinderCamera(one.camera, rig.radius_mm, one.first.shape[1], one.first.shape[0]) for one in footage]
    for one, lens in zip(footage, lenses, strict=True):
        if np.count_nonzero(np.isfinite(lens.cast(*np.mgrid[: lens.width : 4, : lens.height : 4])[0])) < 100:
            raise InputError(
                f"{path}: camera[{one.number}] would hardly see the cable. Check `diameter_mm`, `distance_mm`, "
                "`focal_px` and `tilt_deg`."
            )
    rig = msgspec.structs.replace(rig, cameras=tuple(one.camera for one in footage))
    return rig, footage, strips_of(lenses), failures


def _run_of(inspection: Inspection, model: Segmenter) -> Run:
    return Run(
        version=inspection.settings["version"],
        models=tuple(inspection.settings["models"]),
        classes=model.classes,
        listing_confidence=dict.fromkeys(model.classes, LISTED_FROM),
        rules=inspection.rules,
    )


def _store(
    inspection: Inspection,
    rig: Rig,
    found: FirstPass,
    swept: Sweep,
    run: str,
    pool: Executor,
    progress: Callable[[float], None],
) -> list[str]:
    """Replace an earlier run's pictures and findings, and return what the user has to be told."""
    route, earlier = found.route, read_sheath(inspection.folder)
    cuts = cut_up(inspection, route, swept, earlier)
    extent_m = cuts[0].stretch.start_m, cuts[-1].stretch.end_m
    kept = {cut.contents: cut.identity for cut in cuts if cut.identity != cut.contents}
    sheath = Sheath(
        rig.diameter_mm,
        tuple(cut.stretch for cut in cuts),
        blind_patches(swept, route, extent_m),
        doubtful_span(route, extent_m),
        found.notes,
        route.placed,
        (earlier.identities if earlier else {}) | kept,
        found.plain_tracking,
    )
    notes = _forget_others(inspection, cuts)
    # In this order, a run that is killed leaves no picture in a wrong place, and those it lacks count as not seen.
    write_sheath(inspection.folder, sheath)
    save_stretches(inspection, rig, route, swept, cuts, run, pool, progress)
    _prune_frames(inspection)
    return [*sheath.notes, *notes]


def _forget_others(inspection: Inspection, cuts: Sequence[PlannedPicture]) -> list[str]:
    """Remove the pictures of other footage. Their reviews are kept aside; returns a line if there were any."""
    wanted, reviewed = {cut.stretch.photo: cut.identity for cut in cuts}, False
    for name, identity in stored_identities(inspection).items():
        if identity and identity != wanted.get(name):
            reviewed |= inspection.edits_path(name).exists()
            put_edits_aside(inspection.folder, name, identity)
        if identity != wanted.get(name):
            drop_photo(inspection, name)
            (inspection.folder / "sheath" / name).unlink(missing_ok=True)
    note = (
        f"The review in {inspection.folder} is of other recordings or another rig geometry, so it is not used. It is "
        "kept, and returns when those are run into this folder again."
    )
    return [note] if reviewed else []


def _prune_frames(inspection: Inspection) -> None:
    """Remove the best frames that no defect names any more, be it the model's or the reviewer's."""
    versions = product(inspection.names(removed=True), (True, False))
    photos = (
        inspection.photo(name, shapes=False, rejected=True, doubtful=True, edits=edits) for name, edits in versions
    )
    named = {defect.best_frame for photo in photos for defect in photo.defects}
    for frame in inspection.folder.glob(f"frames/camera[0-7]-{'[0-9]' * 6}.jpg"):
        if f"frames/{frame.name}" not in named:
            frame.unlink()
