"""`bridgeseg changes` on two simulated climbs of one sheath. The stand-in model calls every dark pixel a crack."""

import csv
import re
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from fakes import dark_model

from bridgeseg.cable.run import inspect_cable
from bridgeseg.cable.simulator import marks
from bridgeseg.cable.simulator.climb import Climb, simulate
from bridgeseg.cable.simulator.sound import Look
from bridgeseg.changes.sheath_rings import follow
from bridgeseg.store import open_inspection
from bridgeseg.store.changes import picture_paths, read_comparison

CLIMB = Climb(5, 0.4, Look((225, 225, 225), grain=9, mottle=4), halts=False, focal_px=233, size=(320, 180))
# Where each crack begins, and its length in mm before and after.
CRACKS = {
    "same, across a metre mark and 12": (0.185, 11.85, 45, 45),
    "lengthened": (0.05, 3, 40, 75),
    "added": (0.3, 9, 0, 45),
    "repaired": (0.06, 9.3, 45, 0),
    "under the failed camera": (0.3, 5.8, 40, 40),
}


def climb(folder, time, **changes):
    cracks = [(along_m, clock, lengths[time]) for along_m, clock, *lengths in CRACKS.values() if lengths[time]]
    lengths_mm = iter(length for *_, length in cracks)

    def crack(rng, sheath, mm, *_):
        along = np.arange(0, next(lengths_mm), 1.0)
        path = np.column_stack([0.3 * along + 2 * np.sin(along / 6), along]) / mm
        return [marks._fill("crack", [marks._ribbon(path, np.full(len(path), 1.6 / mm))], np.zeros(3, np.float32))]

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(marks.DEFECTS, "crack", crack)
        simulate(folder, replace(CLIMB, defects=tuple(("crack", *place) for *place, _ in cracks), **changes))
    return folder / "rig.toml"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """The second robot is another, put on 4 cm and one hour away from where the first was. One camera fails."""
    home = tmp_path_factory.mktemp("runs")
    model = dark_model(home / "dark.onnx", level=50)
    first = climb(home / "first", 0, speed_m_min=14)
    first.write_text(f"start_m = 0.8\n{first.read_text()}")
    second = climb(home / "second", 1, speed_m_min=12, twist_deg_m=-20, size=(340, 200))
    turned = re.sub(r"clock = (\S+)", lambda clock: f"clock = {float(clock[1]) % 12 + 1}", second.read_text())
    second.write_text(f"start_m = 0.84\n{turned}")
    (home / "second/cam2.mp4").write_bytes(b"")
    return inspect_cable(first, home / "before", [model]).folder, inspect_cable(second, home / "after", [model]).folder


def test_two_runs_compare_by_metre_and_clock(runs, run):
    before, after = runs
    stored = {path: path.read_bytes() for path in before.rglob("*") if path.is_file()}
    earlier = {round(one.defect.clock): one.id for one in open_inspection(before).register().defects()}

    status, _, errors = run("changes", before, after)

    assert status == 0, errors
    with (after / "changes.csv").open(encoding="utf-8-sig") as file:
        rows = {row["defect_id"]: row["change"] for row in csv.DictReader(file)}
    (added,) = rows.keys() - earlier.values()
    expected = {0: "unchanged", 3: "grown", 9: "gone", 6: "not comparable"}
    assert rows == {earlier[hour]: change for hour, change in expected.items()} | {added: "new"}
    grown = read_comparison(open_inspection(after).register()).changes[0]
    assert grown.length_ratio == pytest.approx(75 / 40, rel=0.06)
    assert all(path.is_file() for path in picture_paths(after, grown.defect_id))
    assert stored == {path: path.read_bytes() for path in before.rglob("*") if path.is_file()}


def test_what_is_not_the_same_cable_is_refused(runs, released, run, tmp_path):
    later = shutil.copytree(runs[1], tmp_path / "later")
    assert "holds photos" in run("changes", released / "inspection", later)[2]

    other = shutil.copytree(released / "cable", tmp_path / "other")
    stored = (other / "cable.json").read_text()
    (other / "cable.json").write_text(stored.replace("-0.0570", "0.7430").replace("0.3369", "1.1370"))
    assert "is not the one in" in run("changes", other, later)[2]

    (other / "cable.json").write_text(stored.replace("150.0", "200.0"))
    assert "200 mm" in run("changes", other, later)[2]


def test_rings_are_followed_through_drift_twist_and_a_jump():
    earlier = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 4, (120, 3000)).astype(np.float32), (0, 0), 1)
    y, x = np.indices((120, 2600), np.float32)
    there = 60 + 1.01 * x + np.float32(150) * (x > 1300)
    later = cv2.remap(earlier, there, (y + 100 + 0.015 * x) % 120, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)

    matches, grainy = follow(later, earlier, 0)

    assert len(matches) > 0.85 * grainy
    assert all(abs(one.there - there[0, int(one.middle)]) < 2 for one in matches if abs(one.middle - 1300) > 48)


def test_one_look_alike_mark_does_not_lay_two_bare_runs_on_each_other():
    earlier, later = np.zeros((2, 120, 600), np.float32)
    earlier[20:26, 100:106] = later[80:86, 200:206] = -2

    assert follow(later, earlier, 0) == ([], 0)
    assert follow(np.roll(earlier, 3, axis=1), earlier, 0)[0]
