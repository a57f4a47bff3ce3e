"""Everything that is done to one photo or video. A thread here and a worker on a cluster both call `process`."""

import errno
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from bridgeseg import grading, scales
from bridgeseg.errors import InputError
from bridgeseg.files import write_atomic
from bridgeseg.measuring import with_scale
from bridgeseg.media.metadata import Metadata, read_metadata
from bridgeseg.media.mosaic import Mosaic, open_pixels
from bridgeseg.media.pixels import Pixels
from bridgeseg.media.video import VIDEO_SUFFIXES, Video, distinct_frames
from bridgeseg.pipeline.finders import Finder, Step
from bridgeseg.pipeline.job import Job, Outcome, Task, digest
from bridgeseg.pipeline.plan import digest_of, stamp_of
from bridgeseg.pipeline.sizes import measure_pieces
from bridgeseg.records import Defect, Photo
from bridgeseg.store import FORMAT, Origin, drop_photo, save_photo, save_record
from bridgeseg.store.pictures import encode_jpeg
from bridgeseg.store.record import DamagedError, VideoRecord, read_origin

MAX_DEFECTS = 200_000  # In one photo.
_FRAME_QUALITY = 95
_ENDS_THE_RUN = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG)


def process(job: Job, finder: Finder, task: Task, step: Step = lambda share: None) -> Outcome:
    """Bring one input's results up to date. Its own faults come back in the outcome; a full disk raises InputError."""
    try:
        return (_process_video if is_video(task) else _process_photo)(job, finder, task, step)
    except InputError as error:
        named = task.source in str(error)
        return Outcome(task, failure=str(error) if named else f"{task.source}: {error}")
    except OSError as error:
        if error.errno in _ENDS_THE_RUN:
            raise InputError(
                f"{job.inspection.folder}: {error.strerror}. Finished photos are kept; run the same command to go on."
            ) from None
        return Outcome(task, failure=f"{task.source}: {error.strerror or error}.")
    except Exception as error:  # One odd photo must not cost the other two thousand.
        return Outcome(task, failure=f"{task.source}: {type(error).__name__}: {' '.join(str(error).split())}")


def is_video(task: Task) -> bool:
    return task.path.suffix.lower() in VIDEO_SUFFIXES


def _process_photo(job: Job, finder: Finder, task: Task, step: Step) -> Outcome:
    stored_source, stored = _stored(job, task.name)
    origin, source = _origin(job, task, stored), _source(job, task.path)
    if (origin.finder, origin.digest) == (stored.finder, stored.digest):
        if (origin, source) != (stored, stored_source):
            photo = replace(job.inspection.photo(task.name, edits=False), source=source)
            save_record(job.inspection, photo if origin.sizing == stored.sizing else _resized(job, task, photo), origin)
        return Outcome(task, reused=True)
    with open_pixels(task.path, job.settings.max_megapixels) as pixels:
        metadata = Metadata() if isinstance(pixels, Mosaic) else read_metadata(task.path)
        size = pixels.shape[1], pixels.shape[0]
        photo = Photo(task.name, source, *size, taken=metadata.taken, camera_lon_lat=metadata.lon_lat)
        _inspect(job, finder, _placed(job, task, photo, pixels, metadata), pixels, origin, step)
    return Outcome(task)


def _process_video(job: Job, finder: Finder, task: Task, step: Step) -> Outcome:
    inspection = job.inspection
    stored = inspection.video(task.name) or VideoRecord(FORMAT, "", Origin())
    record = VideoRecord(FORMAT, _source(job, task.path), _origin(job, task, stored.origin))
    origin = msgspec.structs.replace(record.origin, stamp="")  # Of its frames, which a mere copy leaves as they are.

    def save(frames: tuple[str, ...] | None, problem: str | None) -> None:
        whole = msgspec.structs.replace(record, frames=frames, problem=problem)
        write_atomic(inspection.video_path(task.name), msgspec.json.encode(whole))

    if stored.frames and all(_stored(job, name)[1] == origin for name in stored.frames):
        save(stored.frames, stored.problem)
        return Outcome(task, reused=True, failure=stored.problem)
    video, names = Video(task.path), []
    save(None, None)
    for frame in distinct_frames(video):
        names.append(name := f"{task.name}/{frame.index:06d}.jpg")
        step(min(frame.index / (video.frame_count or np.inf), 1))
        if _stored(job, name)[1] != origin:
            rgb = frame.rgb()
            photo = Photo(name, f"frames/{name}", rgb.shape[1], rgb.shape[0], time_s=round(frame.time_s, 3))
            write_atomic(inspection.source_path(photo), encode_jpeg(rgb, _FRAME_QUALITY))
            _inspect(job, finder, _placed(job, task, photo, rgb, None), rgb, origin, lambda share: None)
    # Frames of an earlier video of this name.
    for path in (inspection.folder / "frames" / task.name).glob("*.jpg"):
        if f"{task.name}/{path.name}" not in names:
            drop_photo(inspection, f"{task.name}/{path.name}")
            path.unlink()
    save(tuple(names), video.problem)
    return Outcome(task, failure=video.problem)


def _inspect(job: Job, finder: Finder, photo: Photo, pixels: Pixels, origin: Origin, step: Step) -> None:
    """Find, measure, grade and store the defects of a photo whose scale is known."""
    found = finder.find(photo.name, pixels, step)
    if photo.scale and photo.scale.marker:
        found = [rest for pieces in found if (rest := scales.off_marker(pieces, photo.scale))]
    if len(found) > MAX_DEFECTS:
        raise InputError(f"{len(found):,} defects are over the limit of {MAX_DEFECTS:,}. The masks look like noise.")
    photo = _graded(job, photo, measure_pieces(pixels, found, photo.scale))
    save_photo(job.inspection, photo, pixels, [piece for pieces in found for piece in pieces], origin)


def _placed(job: Job, task: Task, photo: Photo, pixels: Pixels, metadata: Metadata | None) -> Photo:
    """Give a photo its scale, element and material."""
    settings, row = job.settings, task.row
    found = scales.find_scale(None, pixels, settings.scale, row.scale, metadata, photo.georeference)
    return replace(
        photo,
        scale=found.scale,
        georeference=found.georeference,
        notes=tuple(found.notes),
        element=row.element or settings.element or grading.element_of(task.name),
        material=settings.rules.material(row.material or settings.material),
    )


def _graded(job: Job, photo: Photo, defects: list[Defect]) -> Photo:
    return replace(photo, defects=tuple(grading.grade_all(defects, photo.scale, photo.material, job.settings.rules)))


def _resized(job: Job, task: Task, photo: Photo) -> Photo:
    """Size and grade known defects again, without decoding the photo."""
    blank = np.broadcast_to(np.uint8(0), (photo.height, photo.width, 3))
    try:
        metadata = read_metadata(task.path)
    except InputError:  # A TIFF that only GDAL opens.
        metadata = Metadata()
    photo = _placed(job, task, photo, blank, metadata)
    return _graded(job, photo, [with_scale(defect, photo.scale) for defect in photo.defects])


def _origin(job: Job, task: Task, stored: Origin) -> Origin:
    """Describe what the results should be made from now. The file is read only if it may have changed."""
    stamp, sizing = stamp_of(task.path), digest(job.sizing, task.row)
    # A marker is looked for in the pixels and hides what is found on it, so any change starts from the photo.
    marked = job.settings.scale.marker_mm or task.row.scale.marker_mm
    finder = digest(job.fingerprint, sizing) if marked else job.fingerprint
    return Origin(finder, sizing, stamp, stored.digest if stamp == stored.stamp else digest_of(task.path))


def _stored(job: Job, name: str) -> tuple[str, Origin]:
    """Return the source and origin of a photo's results, or empty ones unless all its files are there."""
    inspection = job.inspection
    with suppress(FileNotFoundError, DamagedError):
        # A power cut can leave a file that was renamed into place empty.
        whole = inspection.mask_path(name).stat().st_size and inspection.overlay_path(name).stat().st_size
        if whole and inspection.pictures_path(name).is_dir():
            return read_origin(inspection.record_path(name))
    return "", Origin()


def _source(job: Job, path: Path) -> str:
    """A file inside the inspection is named from there, so that the folder can be moved."""
    folder = job.inspection.folder
    return path.relative_to(folder).as_posix() if path.is_relative_to(folder) else str(path)
