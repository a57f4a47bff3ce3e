"""Everything that is done to one photo or video. A thread here and a worker on a cluster both call `process`."""

import errno
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bridgeseg import grading, scales
from bridgeseg.errors import InputError
from bridgeseg.files import write_atomic
from bridgeseg.linking.hidden import hidden_stretches
from bridgeseg.measuring.quality import photo_warnings
from bridgeseg.media.georeference import side_cars
from bridgeseg.media.metadata import Metadata, read_metadata
from bridgeseg.media.mosaic import open_pixels
from bridgeseg.media.pixels import Pixels
from bridgeseg.media.video import VIDEO_SUFFIXES, Video, distinct_frames
from bridgeseg.pipeline.detectors import Detector, Step
from bridgeseg.pipeline.given import check_kept_material, given_now, run_now
from bridgeseg.pipeline.job import Job, Outcome, Task
from bridgeseg.pipeline.overlaps import save_view
from bridgeseg.pipeline.sizes import measure_pieces, sized
from bridgeseg.records import Photo
from bridgeseg.store import FORMAT, Origin, save_photo, save_record, set_aside
from bridgeseg.store.aside import bring_back, is_aside, reclaim
from bridgeseg.store.edits import settle_edits
from bridgeseg.store.pictures import Canvas, encode_jpeg
from bridgeseg.store.record import Given, Head, VideoRecord, content_key
from bridgeseg.store.runs import save_run
from bridgeseg.store.staleness import digest, digest_of, stamp_of
from bridgeseg.store.versions import DamagedError, encode
from bridgeseg.store.writer import take_back

MAX_DEFECTS = 200_000  # In one photo.
_FRAME_QUALITY = 95
_ENDS_THE_RUN = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG)


@dataclass(frozen=True)
class _Picture:
    """A photo, or one frame of a video, as its file is now."""

    task: Task
    name: str
    source: str
    stamp: str
    digest: str  # Of the file.
    time_s: float | None = None

    @property
    def path(self) -> Path | None:
        """The file that holds its tags."""
        return self.task.path if self.time_s is None else None

    @property
    def mask_name(self) -> str:
        """Another tool's masks are named like the files that are given now."""
        return (self.task.alias or self.task.name) + self.name.removeprefix(self.task.name)

    @property
    def key(self) -> str:
        return content_key(self.digest, self.name, self.time_s is not None)


def process(job: Job, detector: Detector, task: Task, step: Step = lambda share: None) -> Outcome:
    """Bring one input's results up to date. Its own faults come back in the outcome; a full disk raises InputError."""
    try:
        return (_process_video if is_video(task) else _process_photo)(job, detector, task, step)
    except InputError as error:
        failure = str(error) if task.source in str(error) else f"{task.source}: {error}"
    except OSError as error:
        if error.errno in _ENDS_THE_RUN:
            raise InputError(
                f"{job.inspection.folder}: {error.strerror}. Finished photos are kept; run the same command to go on."
            ) from None
        failure = f"{task.source}: {error.strerror or error}."
    except Exception as error:  # One odd photo must not cost the other two thousand.
        failure = f"{task.source}: {type(error).__name__}: {' '.join(str(error).split())}"
    with suppress(OSError):  # Such as a name too long to have had any results.
        _set_aside_if_changed(job, task)
    return Outcome(task, failure=failure)


def is_video(task: Task) -> bool:
    return task.path.suffix.lower() in VIDEO_SUFFIXES


def _process_photo(job: Job, detector: Detector, task: Task, step: Step) -> Outcome:
    head = _head(job, task.name)
    picture = _Picture(task, task.name, _source(job, task.path), *_stamp_and_digest(task, head))
    if _reuse(job, picture):
        return Outcome(task, reused=True)
    with open_pixels(task.path, job.settings.max_megapixels) as pixels:
        _inspect(job, detector, picture, pixels, step)
    return Outcome(task)


def _process_video(job: Job, detector: Detector, task: Task, step: Step) -> Outcome:
    inspection, stored = job.inspection, job.inspection.video(task.name)
    stamp, file_digest = _stamp_and_digest(task, stored)

    def save(frames: tuple[str, ...] | None, problem: str | None) -> None:
        record = VideoRecord(FORMAT, _source(job, task.path), Origin(stamp=stamp, digest=file_digest), frames, problem)
        write_atomic(inspection.video_path(task.name), encode(record))

    def frame_picture(name: str, time_s: float | None) -> _Picture:
        return _Picture(task, name, f"frames/{name}", "", file_digest, time_s)  # A mere copy leaves frames as they are.

    if stored and stored.frames and stored.origin.digest == file_digest:
        heads = [_head(job, name) for name in stored.frames]
        if all(head and _reuse(job, frame_picture(head.name, head.time_s)) for head in heads):
            save(stored.frames, stored.problem)
            return Outcome(task, reused=True, failure=stored.problem)
    video, names = Video(task.path), []
    save(None, None)
    for frame in distinct_frames(video):
        names.append(name := f"{task.name}/{frame.index:06d}.jpg")
        step(min(frame.index / (video.frame_count or np.inf), 1))
        picture = frame_picture(name, round(frame.time_s, 3))
        if not _reuse(job, picture):
            _inspect(job, detector, picture, frame.rgb(), lambda share: None)
    for name in set(inspection.frames(task.name)) - set(names):  # Of an earlier video of this name.
        set_aside(inspection, name)
    save(tuple(names), video.problem)
    return Outcome(task, failure=video.problem)


def _reuse(job: Job, picture: _Picture) -> bool:
    """Bring stored results up to date without the network, and tell whether that could be done."""
    inspection, head = job.inspection, _head(job, picture.name)
    if (head is None or head.origin.digest != picture.digest) and is_aside(inspection, picture.key):
        bring_back(inspection, picture.key, picture.name, picture.source)
        head = _head(job, picture.name)
    if head is None or head.origin.digest != picture.digest or not _is_whole(job, picture):
        return False
    origin, run = _origin_and_run(job, picture, head, head.origin.pixels)
    if origin.finder != head.origin.finder:
        return False
    settle_edits(inspection.folder, picture.name, head.identity)
    if (origin, picture.source, run) != (head.origin, head.source, head.run):
        photo = replace(inspection.photo(picture.name, edits=False, doubtful=True), source=picture.source, run=run)
        if origin.sizing != head.origin.sizing:
            blank = np.broadcast_to(np.uint8(0), (photo.height, photo.width, 3))
            photo = sized(inspection, _described(job, picture, photo, origin.given, blank, _metadata(picture)))
        save_record(inspection, photo, origin)
    return True


def _inspect(job: Job, detector: Detector, picture: _Picture, pixels: Pixels, step: Step) -> None:
    """Find, measure, grade and store the defects of a photo."""
    inspection, canvas, metadata = job.inspection, Canvas(pixels), _metadata(picture)
    head = _earlier_head(job, picture, canvas.checksum)
    origin, run = _origin_and_run(job, picture, head, canvas.checksum)
    photo = Photo(
        picture.name,
        picture.source,
        width=pixels.shape[1],
        height=pixels.shape[0],
        taken=metadata.taken,
        camera_lon_lat=metadata.lon_lat,
        time_s=picture.time_s,
        warnings=photo_warnings(pixels, metadata),
        identity=head.identity if head else _new_identity(job, picture),
        run=run,
    )
    photo = _described(job, picture, photo, origin.given, pixels, metadata)
    found = detector.find(picture.mask_name, canvas.pyramid, step)
    if photo.scale and photo.scale.marker:
        found = [rest for pieces in found if (rest := scales.off_marker(pieces, photo.scale))]
    if len(found) > MAX_DEFECTS:
        raise InputError(f"{len(found):,} defects are over the limit of {MAX_DEFECTS:,}. The masks look like noise.")
    found.sort(key=lambda pieces: pieces[0].doubtful)  # So that the listed ones are numbered without gaps.
    defects = tuple(measure_pieces(pixels, found))
    hidden = hidden_stretches(canvas.reduced, canvas.factor, defects)
    photo = sized(inspection, replace(photo, defects=defects, hidden_stretches=hidden))
    if picture.time_s is not None:
        write_atomic(inspection.source_path(photo), encode_jpeg(pixels[:, :], _FRAME_QUALITY))
    if not (job.alone or origin.given.no_overlap or inspection.view_path(photo.identity).exists()):
        save_view(inspection, photo, canvas.reduced)
    save_photo(inspection, photo, pixels, [piece for pieces in found for piece in pieces], origin, canvas)


def _earlier_head(job: Job, picture: _Picture, checksum: str) -> Head | None:
    """Return what is stored of this picture: its file may have got other tags, and another name as well."""
    head = _head(job, picture.name)
    if head and (head.origin.digest == picture.digest or head.origin.pixels == checksum):
        return head
    if head:
        set_aside(job.inspection, picture.name)  # Another photo had this name.
    for lost in sorted(job.lost.get(checksum, ()), key=lambda lost: lost.name != picture.name):
        reclaim(job.inspection, lost, picture.name, picture.source)
        if head := _head(job, picture.name):
            return head
    return None


def _new_identity(job: Job, picture: _Picture) -> str:
    return digest(picture.key, picture.name) if picture.key in job.taken else picture.key


def _described(job: Job, picture: _Picture, photo: Photo, given: Given, pixels: Pixels, metadata: Metadata) -> Photo:
    """Give a photo its own scale, its element and its material."""
    found = scales.find_scale(picture.path, pixels, given.scale, given.row.scale, metadata)
    return replace(
        photo,
        scale=found.scale,
        lens=found.lens,
        georeference=found.georeference,
        notes=tuple(found.notes),
        element=_element(picture, given),
        material=job.inspection.run_of(photo).rules.material(given.row.material or given.material),
    )


def _element(picture: _Picture, given: Given) -> str | None:
    return given.row.element or given.element or grading.element_of(picture.task.name)


def _origin_and_run(job: Job, picture: _Picture, earlier: Head | None, checksum: str) -> tuple[Origin, str]:
    """Describe what the results should be made from now, and store the run that they then belong to."""
    given = given_now(earlier.origin.given if earlier else Given(), job.settings, picture.task.row)
    run = run_now(job, earlier)
    check_kept_material(given, run)
    world_files = [stamp_of(path) for path in side_cars(picture.path)] if picture.path else []
    sizing = digest(given, _element(picture, given), run.rules, world_files)
    # A marker is looked for in the pixels and hides what is found on it, so any change starts from the photo.
    marked = given.scale.marker_mm or given.row.scale.marker_mm
    finder = digest(job.fingerprint, sizing) if marked else job.fingerprint
    run_name = job.run_name if run is job.run else save_run(job.inspection.folder, run)
    return Origin(finder, sizing, picture.stamp, picture.digest, checksum, given), run_name


def _stamp_and_digest(task: Task, stored: Head | VideoRecord | None) -> tuple[str, str]:
    """The file is read only if it may have changed."""
    stamp = stamp_of(task.path)
    if stored and stamp == stored.origin.stamp:
        return stamp, stored.origin.digest
    return stamp, task.digest or digest_of(task.path)


def _set_aside_if_changed(job: Job, task: Task) -> None:
    """The results of a file that has become unreadable are of a photo that is no longer there."""
    stored = job.inspection.video(task.name) if is_video(task) else _head(job, task.name)
    if stored is None:
        return
    now = None
    with suppress(OSError):
        _, now = _stamp_and_digest(task, stored)
    if now != stored.origin.digest:
        set_aside(job.inspection, task.name)
    for name in job.inspection.frames(task.name):  # The video broke off before it had replaced these.
        if (head := _head(job, name)) and head.origin.digest != now:
            set_aside(job.inspection, name)


def _metadata(picture: _Picture) -> Metadata:
    return read_metadata(picture.path) if picture.path else Metadata()


def _head(job: Job, name: str) -> Head | None:
    take_back(job.inspection, name)  # This may be another try, after a worker has died.
    with suppress(FileNotFoundError, DamagedError):
        return job.inspection.head(name)
    return None


def _is_whole(job: Job, picture: _Picture) -> bool:
    """Tell whether all of a photo's files are there. A power cut can leave one that was renamed into place empty."""
    inspection, name = job.inspection, picture.name
    files = inspection.mask_path(name), inspection.overlay_path(name), inspection.folder / picture.source
    return all(path.exists() and path.stat().st_size for path in files) and inspection.pictures_path(name).is_dir()


def _source(job: Job, path: Path) -> str:
    """A file inside the inspection is named from there, so that the folder can be moved."""
    folder = job.inspection.folder
    return path.relative_to(folder).as_posix() if path.is_relative_to(folder) else str(path)
