"""The per-photo function on a Ray cluster whose machines see the photos, models and results at the same paths."""

import logging
import socket
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from typing import Any

import cv2
import msgspec

from bridgeseg.errors import InputError, UsageError
from bridgeseg.pipeline.detectors import Detector, load_detector
from bridgeseg.pipeline.job import Job, Outcome, Task
from bridgeseg.pipeline.process import process
from bridgeseg.pipeline.settings import Settings
from bridgeseg.pipeline.threads import Runner, TaskProgress
from bridgeseg.store import is_inspection

RETRIES = 3  # Of a task whose worker or node has died.
_QUEUED = 1024  # Tasks handed to Ray at once: enough to fill a large cluster, few enough for flat memory.


def on_ray(address: str) -> Runner:
    """Return a runner for `inspect(..., runner=)`. `address` is the head's `host:port`, or `auto` on a node."""
    if address != "auto":
        _check_address(address)
    import ray

    def run(job: Job, detector: Detector, tasks: Sequence[Task], _: TaskProgress) -> Generator[Outcome, None, None]:
        with _connected(address):
            remote = ray.remote(num_cpus=1, max_retries=RETRIES)(_work)
            shared, waiting, running = ray.put(job), iter(tasks), dict[Any, Task]()
            try:
                while True:
                    for task in islice(waiting, _QUEUED - len(running)):
                        running[remote.remote(shared, detector.fingerprint, task)] = task
                    if not running:
                        return
                    (done,), _ = ray.wait(list(running))
                    yield _outcome(done, running.pop(done))
            finally:
                for reference in running:
                    ray.cancel(reference)

    return run


def _check_address(address: str) -> None:
    """Refuse at once what Ray would retry for ten minutes, or answer by starting a cluster of its own."""
    host, _, port = address.removeprefix("ray://").rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16):
        raise UsageError("--ray takes a running cluster's host:port, or auto. On one machine, leave it out.")
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
    except (OSError, UnicodeError) as error:
        raise UsageError(f"No Ray cluster answers at {address}: {error}.") from None


@contextmanager
def _connected(address: str) -> Iterator[None]:
    import ray

    if ray.is_initialized():  # The caller's own connection stays open.
        yield
        return
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        cause = str(error).strip().rpartition("\n")[2]  # A ray:// server sends its whole traceback.
        raise UsageError(f"Cannot join the Ray cluster at {address}: {cause}") from None
    try:
        yield
    finally:
        ray.shutdown()


def _outcome(reference: Any, task: Task) -> Outcome:
    import ray

    try:
        return ray.get(reference)
    except ray.exceptions.RayTaskError as error:
        raise InputError(f"On a worker: {error.cause}") from None
    except ray.exceptions.RayError as error:
        cause = f"its worker died {RETRIES + 1} times ({type(error).__name__}). It may need more memory."
        return Outcome(task, failure=f"{task.source}: {cause}")


def _work(job: Job, fingerprint: str, task: Task) -> Outcome:
    if not is_inspection(job.inspection.folder):
        raise InputError(f"{job.inspection.folder} is not there. Every node must see the same storage.")
    return process(job, _detector(msgspec.json.encode(job.settings), fingerprint), task)


@lru_cache(maxsize=1)
def _detector(settings: bytes, fingerprint: str) -> Detector:
    """Load the models once in each worker, which has one core."""
    cv2.setNumThreads(1)
    detector = load_detector(msgspec.json.decode(settings, type=Settings), threads=1)
    if detector.fingerprint != fingerprint:
        raise InputError("its model files are not the same as here. Install one version of bridgeseg on every node.")
    return detector
