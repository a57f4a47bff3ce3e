"""From a rig file to an inspection folder."""

import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import numpy as np

from bridgeseg.cable.footage import Footage
from bridgeseg.cable.rays import Lens
from bridgeseg.cable.rig import Rig, read_rig
from bridgeseg.cable.rig_picture import rig_picture
from bridgeseg.cable.stretches import save_stretches
from bridgeseg.cable.strips import Strip, strips_of
from bridgeseg.cable.survey import survey
from bridgeseg.cable.sweep import sweep
from bridgeseg.cable.unrolling import grid_for
from bridgeseg.errors import InputError, UsageError
from bridgeseg.files import write_atomic
from bridgeseg.pipeline.threads import one_opencv_thread
from bridgeseg.report import write_defaults
from bridgeseg.report.sheath import Sheath, write_sheath
from bridgeseg.segment import load_model
from bridgeseg.segment.cores import allowed_cores
from bridgeseg.store import Inspection, drop_photo, is_inspection, open_inspection, save_failures, writing
from bridgeseg.store.pictures import encode_jpeg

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
    settings = {"cable": str(Path(rig_file).resolve()), "models": [Path(name).name for name in models]}
    with (
        writing(out, model.classes, settings, notify) as inspection,
        tempfile.TemporaryDirectory(prefix=".tiles-", dir=inspection.folder) as scratch,
        one_opencv_thread(),
        ThreadPoolExecutor(min(cores, len(footage)), thread_name_prefix="camera") as pool,
    ):
        found = survey(rig, footage, strips, pool, lambda share: progress(0.35 * share, 1))
        picture = rig_picture(footage, strips, [v.clear for v in found.views], found.clockwise)
        write_atomic(inspection.folder / RIG_PICTURE, encode_jpeg(picture))
        swept = sweep(
            found, grid_for(rig, found), model, Path(scratch), pool, lambda share: progress(0.35 + share / 2, 1)
        )
        _forget_earlier(inspection)
        sheath = save_stretches(inspection, rig, found.route, swept, lambda share: progress(0.85 + 0.15 * share, 1))
        sheath = msgspec.structs.replace(sheath, notes=(*found.notes, *sheath.notes))
        write_sheath(inspection.folder, sheath)
        problems = {path: line for one in footage for path, line in one.problems.items()}
        for line in (*problems.values(), *sheath.notes, *_unseen(sheath)):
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
    lenses = [Lens(one.camera, rig.radius_mm, one.first.shape[1], one.first.shape[0]) for one in footage]
    for one, lens in zip(footage, lenses, strict=True):
        if np.count_nonzero(np.isfinite(lens.cast(*np.mgrid[: lens.width : 4, : lens.height : 4])[0])) < 100:
            raise InputError(
                f"{path}: camera[{one.number}] would hardly see the cable. Check `diameter_mm`, `distance_mm`, "
                "`focal_px` and `tilt_deg`."
            )
    rig = msgspec.structs.replace(rig, cameras=tuple(one.camera for one in footage))
    return rig, footage, strips_of(lenses), failures


def _forget_earlier(inspection: Inspection) -> None:
    """Remove an earlier run's photos and best frames, which the new ones replace. A reviewer's edits stay."""
    for name in inspection.names():
        if (picture := inspection.folder / "sheath" / name).is_file():
            drop_photo(inspection, name)
            picture.unlink()
    for frame in inspection.folder.glob(f"frames/camera[0-7]-{'[0-9]' * 6}.jpg"):
        frame.unlink()


def _unseen(sheath: Sheath) -> list[str]:
    length_m = sum(end - start for start, end in sheath.unseen)
    return [f"{length_m:.2f} m of the sheath was not fully seen; the report shows where."] if sheath.unseen else []
