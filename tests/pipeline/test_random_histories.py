"""Whatever is done to the files, and wherever a run is killed, each picture keeps its review, its scale and its id."""

import os
import random
from contextlib import contextmanager, suppress
from dataclasses import replace

import pytest
from PIL import Image

import bridgeseg
from bridgeseg.store.edits import Decision, no_edits, write_edits

LENGTHS_PX = (50, 70, 90)  # Of each picture's one crack, by which it is known here.
NAMES = ("a.png", "b.png", "c.png", "d.png", "deck/a.png", "deck/e.png")
HISTORIES = int(os.environ.get("BRIDGESEG_HISTORIES", 12))


class Killed(BaseException):
    pass


@contextmanager
def killed_after(changes, monkeypatch):
    """Let this many files be renamed or removed, and no more: a killed process does not tidy up either."""
    left = iter(range(changes))

    def counted(real):
        def change(*arguments, **options):
            if next(left, None) is None:
                raise Killed
            real(*arguments, **options)

        return change

    with monkeypatch.context() as patch, suppress(Killed):
        for name in "replace", "rename", "rmdir":
            patch.setattr(os, name, counted(getattr(os, name)))
        yield


def disturb(folder, rng):
    """Move, retag or swap photos."""
    first, second = rng.sample(sorted(folder.rglob("*.png")), 2)
    action = rng.choice(["move", "retag", "retag", "swap"])
    if action == "move":
        target = rng.choice([folder / name for name in NAMES if not (folder / name).exists()])
        target.parent.mkdir(exist_ok=True), first.rename(target)
    elif action == "retag":
        Image.open(first).copy().save(first, dpi=(rng.randrange(72, 9000),) * 2)
    else:
        data = first.read_bytes()
        first.write_bytes(second.read_bytes()), second.write_bytes(data)


def facts(inspection):
    return sorted(
        (one.defect.area_px, one.id, one.defect.status, one.defect.area_mm2) for one in inspection.register().defects()
    )


@pytest.mark.parametrize("seed", range(HISTORIES))
def test_no_history_of_moves_tags_swaps_and_kills_loses_anything(tmp_path, photo, model, monkeypatch, seed):
    def inspect(**options):
        return bridgeseg.inspect(tmp_path / "in", tmp_path / "out", models=model, threads=1, no_overlap=True, **options)

    monkeypatch.setattr("bridgeseg.pipeline.batch.write_defaults", lambda *arguments: None)
    monkeypatch.setattr(os, "fsync", lambda file: None)
    for name, length in zip(NAMES, LENGTHS_PX, strict=False):
        photo(tmp_path / "in" / name, length)
    inspection, rng = inspect(mm_per_px=0.2), random.Random(seed)
    for found in inspection.photos():
        decision = Decision(replace(found.defects[0], status="accepted"))
        write_edits(inspection.folder, found.name, replace(no_edits(found), decisions=(decision,)))
    before = facts(inspection)

    for _ in range(3):
        for _ in range(rng.randint(0, 5)):
            disturb(tmp_path / "in", rng)
        with killed_after(rng.randrange(40), monkeypatch):
            inspect()

    inspection = inspect()
    assert facts(inspection) == before
    assert sorted(map(inspection.source_path, inspection.photos())) == sorted((tmp_path / "in").rglob("*.png"))
