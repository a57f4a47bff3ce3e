"""Running tasks on this machine, a few at a time, so that decoding and writing go on beside the networks."""

import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from itertools import islice

import cv2
from threadpoolctl import threadpool_limits

from bridgeseg.errors import InputError
from bridgeseg.media.photo import photo_size
from bridgeseg.pipeline.detectors import Detector
from bridgeseg.pipeline.job import Job, Outcome, Task
from bridgeseg.pipeline.process import is_video, process

TaskProgress = Callable[[Task, float], None]  # Hears the share of a long task that is done.
# Runs every task, and yields each outcome as it ends.
Runner = Callable[[Job, Detector, Sequence[Task], TaskProgress], Generator[Outcome, None, None]]

_MEGAPIXELS_PER_CORE = 25  # Of photos in memory at once. A larger photo is worked on alone.
_MIN_MEGAPIXELS = 100  # Two of a drone's 48 MP photos: with one, all cores but one would wait while it is decoded.
_MAX_MEGAPIXELS = 200  # However many cores there are.
_VIDEO_MEGAPIXELS = 16  # What a video counts for: a frame and those that its decoder holds.
_SPARE_PHOTOS = 1  # More than there are cores, so that one photo's tiles wait while another is measured.
_MAX_PHOTOS = 12  # The rest of a photo's work is mostly Python, which more threads would only queue for.
_QUEUED_PER_THREAD = 2  # Tasks handed to the pool at once. A future for each of a million would fill the memory.


class _Stopped(BaseException):
    """Unwinds a long task once the run has ended."""


class _MemoryBudget:
    """Lets photos in, first come first served, while their pixels fit."""

    def __init__(self, megapixels: int) -> None:
        self._total = megapixels
        self._free_megapixels = threading.Semaphore(megapixels)
        self._head_of_queue = threading.Lock()  # Or two large photos could each take half, and wait for ever.

    @contextmanager
    def holding(self, megapixels: float) -> Iterator[None]:
        share = min(max(round(megapixels), 1), self._total)
        with self._head_of_queue:
            for _ in range(share):
                self._free_megapixels.acquire()
        try:
            yield
        finally:
            self._free_megapixels.release(share)


def on_threads(cores: int) -> Runner:
    """Return the runner for this machine."""
    return partial(_run, cores)


def _run(
    cores: int, job: Job, detector: Detector, tasks: Sequence[Task], progress: TaskProgress
) -> Generator[Outcome, None, None]:
    budget = _MemoryBudget(min(max(_MEGAPIXELS_PER_CORE * cores, _MIN_MEGAPIXELS), _MAX_MEGAPIXELS))
    threads = min(cores + _SPARE_PHOTOS, _MAX_PHOTOS) if cores > 1 else 1
    stopped = threading.Event()

    def step(task: Task, share: float) -> None:
        if stopped.is_set():
            raise _Stopped
        progress(task, share)

    def work(task: Task) -> Outcome:
        with budget.holding(_megapixels(task)):
            step(task, 0)
            return process(job, detector, task, partial(step, task))

    with single_threaded_libraries(), ThreadPoolExecutor(threads, thread_name_prefix="photo") as pool:
        try:
            yield from _as_completed(lambda task: pool.submit(work, task), tasks, _QUEUED_PER_THREAD * threads)
        finally:
            stopped.set()


def _as_completed(submit: Callable[[Task], Future[Outcome]], tasks: Sequence[Task], at_once: int) -> Iterator[Outcome]:
    """Yield each outcome as it comes, with no more than `at_once` tasks submitted and unfinished."""
    waiting = iter(tasks)
    unfinished: set[Future[Outcome]] = set()
    while True:
        room = at_once - len(unfinished)
        unfinished.update(submit(task) for task in islice(waiting, room))
        if not unfinished:
            return
        finished, unfinished = wait(unfinished, return_when=FIRST_COMPLETED)
        for future in finished:
            yield future.result()


def _megapixels(task: Task) -> float:
    if is_video(task):
        return _VIDEO_MEGAPIXELS
    try:
        width, height = photo_size(task.path)
    except InputError:  # Broken, or a TIFF that only GDAL opens.
        return _MAX_MEGAPIXELS
    return width * height / 1e6


@contextmanager
def single_threaded_libraries() -> Iterator[None]:
    """The cores are busy with tiles and photos: OpenCV's and BLAS's own threads would only wait for each other."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        cv2.setNumThreads(before)
