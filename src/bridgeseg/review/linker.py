"""Keeping each surface's physical defects up to date, behind the saves and never in their way."""

import subprocess
import threading
import time
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from bridgeseg.errors import InputError
from bridgeseg.review.cache import Cache
from bridgeseg.review.index import Clock, Linking
from bridgeseg.review.linked import Answer, LinkedSurface, Question, answer
from bridgeseg.review.processes import start
from bridgeseg.store.decisions import decisions_path
from bridgeseg.store.layout import SURFACES
from bridgeseg.store.staleness import digest_of, stamp_of

FEW_PHOTOS = 100  # The page waits for so many to be linked.
LINKED_WITHIN = 12  # So many are not worth a process.
_LONGEST_WAIT_S = 3
_FOR_THE_PAGE = ("photos", "others", "findings", "defects")
# Linking rests this many times as long as it took. A run's photos are not placed before its end, so it gains little.
_REST, _REST_DURING_A_RUN = 4, 50


class Linker:
    def __init__(self, folder: Path, clock: Clock) -> None:
        self._folder, self._clock = folder, clock
        self._cache = Cache(folder, ".groups", dict[str, tuple[int, LinkedSurface]])
        self._surfaces = self._cache.read("") or {}  # By surface, each with its stamp.
        self._working, self._asking = threading.Lock(), threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._made_from: object = None
        self._count = self._placings = 0
        self._ended_at = self._took_s = 0.0  # Of the latest linking.
        self._is_awaited = self._has_followed = False
        self.busy = False  # What the page has is not the last word.
        self.problem: str | None = None

    @property
    def _few(self) -> bool:
        return self._count <= FEW_PHOTOS

    def edited(self, *, place: bool) -> None:
        """Note a change by the reviewer, who is waiting for it; with `place`, one that moves photos or scales."""
        self._is_awaited = True
        self._placings += place

    def follow(self, linking: Linking, *, inspecting: bool) -> None:
        """Begin to link whatever has changed."""
        self._count = len(linking)
        is_first, self._has_followed = not self._has_followed, True
        if is_first and not self._few:  # The page does not wait, and needs the cores for its first screen.
            self.busy = True
            return
        made_from = (linking, self._files())
        if not self._working.acquire(timeout=_LONGEST_WAIT_S if self._few else 0):
            self.busy = True
            return
        self.busy = made_from != self._made_from or self._placings > 0
        rest_s = self._took_s * (_REST_DURING_A_RUN if inspecting else 0 if self._few else _REST)
        if not self.busy or (time.monotonic() < self._ended_at + rest_s and not self._is_awaited):
            self._working.release()
            return
        thread = threading.Thread(target=self._link, args=(linking, made_from), daemon=True)
        thread.start()
        thread.join(_LONGEST_WAIT_S if self._few else 0)

    def since(self, stamp: int) -> list[dict[str, Any]]:
        return [
            {"id": id, "stamp": own, **{name: getattr(surface, name) for name in _FOR_THE_PAGE}}
            for id, (own, surface) in self._surfaces.items()
            if own > stamp
        ]

    def details(self, id: str) -> msgspec.Raw:
        for _, surface in self._surfaces.values():
            if id in surface.details:
                return surface.details[id]
        raise InputError(f"There is no defect {id} any more.")

    def map(self, surface_id: str) -> msgspec.Raw:
        return self._ask(Question(str(self._folder), map=surface_id)).other

    def comparison(self) -> msgspec.Raw:
        return self._ask(Question(str(self._folder), comparison=True)).other

    def finish(self) -> None:
        self._cache.write("", self._surfaces)
        if self._process:
            self._process.kill()
            self._process.wait()

    def _link(self, linking: Linking, made_from: object) -> None:
        started, placings, self._is_awaited = time.monotonic(), self._placings, False
        try:
            known = {id: surface.made_from for id, (_, surface) in self._surfaces.items()}
            reply = self._ask(Question(str(self._folder), linking, known, placings > 0))
            self._publish(reply.surfaces)
            self._placings -= placings * reply.placed
            self._made_from, self.problem, self.busy = made_from, None, placings > 0  # Placing changes records too.
        except (InputError, OSError) as error:
            self.problem = f"The photos could not be linked, so a defect may be listed more than once. {error}"
        finally:
            self._ended_at = time.monotonic()
            self._took_s = self._ended_at - started
            self._working.release()

    def _publish(self, surfaces: dict[str, LinkedSurface | None]) -> None:
        with self._clock.lock:
            if self._surfaces.keys() - surfaces.keys():
                self._clock.last_loss = self._clock.tick()
            self._surfaces = {
                id: (self._clock.tick(), new) if new else self._surfaces[id] for id, new in surfaces.items()
            }

    def _files(self) -> list[str]:
        """Return what tells if the decisions, the layout or the ids have changed: they are often rewritten alike."""
        surfaces = self._folder / SURFACES
        paths = decisions_path(self._folder), surfaces / "layout.json", surfaces / "ids.json"
        return [_digest_at(path, stamp_of(path)) for path in paths if path.exists()]

    def _ask(self, question: Question) -> Answer:
        reply = answer(question) if self._count <= LINKED_WITHIN else self._ask_process(question)
        if reply.error:
            raise InputError(reply.error)
        return reply

    def _ask_process(self, question: Question) -> Answer:
        with self._asking:
            if self._process is None or self._process.poll() is not None:
                self._process = start("linked", piped=True)
            assert self._process.stdin and self._process.stdout
            self._process.stdin.write(msgspec.json.encode(question) + b"\n")
            self._process.stdin.flush()
            line = self._process.stdout.readline()
        return msgspec.json.decode(line, type=Answer) if line else Answer(error="See the terminal for the cause.")


@lru_cache(maxsize=8)
def _digest_at(path: Path, stamp: str) -> str:
    return digest_of(path)
