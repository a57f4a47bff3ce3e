"""Whole runs on small simulated videos. The stand-in model calls every dark pixel spalling."""

import csv
import html
import shutil
from dataclasses import replace

import numpy as np
import pytest
from fakes import dark_model
from PIL import Image

from bridgeseg.cable.run import inspect_cable
from bridgeseg.cable.simulator import marks, sound
from bridgeseg.cable.simulator.climb import Climb, simulate
from bridgeseg.cable.simulator.scoring import score
from bridgeseg.cable.simulator.sound import Look
from bridgeseg.mapping.unrolled import bays, seen_share, shortfalls
from bridgeseg.media.video import Video, write_video
from bridgeseg.store import open_inspection, writing
from bridgeseg.store.sheath import read_sheath

# One across 12 o'clock, one between two cameras, and one in the middle of a view.
DEFECTS = (("spalling", 0.1, 12), ("attachment", 0.2, 4.5), ("spalling", 0.32, 9))
CLIMB = Climb(
    3, 0.4, Look((235, 235, 235), grain=6, mottle=3), defects=DEFECTS, speed_m_min=14, focal_px=233, size=(320, 180)
)


@pytest.fixture(scope="module", autouse=True)
def black_defects():
    def blackened(make):
        return lambda *arguments: [replace(mark, colour=np.zeros(3, np.float32)) for mark in make(*arguments)]

    with pytest.MonkeyPatch.context() as patch:
        for label, make in marks.DEFECTS.items():
            patch.setitem(marks.DEFECTS, label, blackened(make))
        yield


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return dark_model(tmp_path_factory.mktemp("model") / "dark.onnx", ("spalling",), level=60)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("climb")
    return folder, simulate(folder, CLIMB)


@pytest.fixture
def climb(recorded, tmp_path):
    return shutil.copytree(recorded[0], tmp_path / "climb"), recorded[1]


def defects_in(folder):
    return [defect for photo in open_inspection(folder).photos() for defect in photo.defects]


def sheath_in(folder):
    (surface,) = open_inspection(folder).register().surfaces
    return surface


def assert_each_once(truth, folder, along_mm=4, size=0.1):
    outcomes, false_alarms = score(truth, defects_in(folder), 150)
    assert not false_alarms
    assert [len(outcome.found) for outcome in outcomes] == [1] * len(truth)
    for outcome in outcomes:
        assert abs(outcome.along_error_mm) < along_mm
        assert abs(outcome.clock_error) < 0.1
        assert abs(outcome.size_error) < size


def prepend(rig, line):
    rig.write_text(f"{line}\n{rig.read_text()}")


def test_each_defect_is_listed_once_through_stops_a_reversal_and_twist(climb, model, run, tmp_path):
    folder, truth = climb
    out = tmp_path / "out"

    status, _, errors = run("cable", folder / "rig.toml", "--out", out, "--model", model)

    assert (status, errors) == (0, "")
    assert_each_once(truth, out)
    with (out / "defects.csv").open(encoding="utf-8-sig") as file:
        assert sorted(round(float(row["along_m"]), 1) for row in csv.DictReader(file)) == [0.1, 0.2, 0.3]
    assert all((out / defect.best_frame).is_file() for defect in defects_in(out))
    assert defects_in(out)[0].best_frame.startswith("frames/camera0-")
    assert not sheath_in(out).gaps
    assert [one.models for one in open_inspection(out).runs()] == [("dark.onnx",)]
    assert all(head.run for head in open_inspection(out).heads())
    for format in ("pdf", "xlsx", "dxf", "coco"):
        assert run("report", out, "--format", format)[0] == 0


@pytest.mark.parametrize(
    "changes",
    [
        {"up_the_frame": False, "clockwise": False, "twist_deg_m": -40},
        {"tilt_deg": 30, "distance_mm": 100},
        {"look": Look((235, 235, 235), grain=6, dimples_mm=20), "speed_m_min": 20},
        {"roll_deg": 90, "size": (240, 240), "cameras": 6},
        {"look": Look((235, 235, 235)), "odometer": True, "twist_deg_m": 0},
    ],
    ids=["mirrored", "tilted", "dimpled", "rolled", "bare with odometer"],
)
def test_other_rigs(model, tmp_path, changes):
    truth = simulate(tmp_path, replace(CLIMB, halts=False, **changes))

    inspect_cable(tmp_path / "rig.toml", tmp_path / "out", [model])

    assert_each_once(truth, tmp_path / "out")
    assert not read_sheath(tmp_path / "out").uncertain


def test_a_descent_counts_down_from_its_start(climb, model, tmp_path):
    folder, truth = climb
    prepend(folder / "rig.toml", "start_m = 50.25\ndescending = true")

    inspect_cable(folder / "rig.toml", tmp_path / "out", [model])

    assert_each_once([replace(true, along_m=50.25 - true.along_m) for true in truth], tmp_path / "out")


def test_a_sheath_without_grain_is_followed_by_its_mottle_through_stops(model, tmp_path, monkeypatch):
    def mottle_alone(rng, look, shape, mm, swatches):
        return 3 * sound._seamless(rng, shape, 25 / mm, 25 / mm)

    monkeypatch.setattr(sound, "_grain", mottle_alone)
    defects = (("spalling", 0.02, 12), ("spalling", 0.6, 3))
    truth = simulate(tmp_path, replace(CLIMB, length_m=0.7, look=Look(), defects=defects, twist_deg_m=0))
    said = []

    inspect_cable(tmp_path / "rig.toml", tmp_path / "out", [model], notify=said.append)

    along_m = [defect.along_m for defect in defects_in(tmp_path / "out")]
    assert along_m == pytest.approx([true.along_m for true in truth], rel=0.03, abs=0.002)
    assert "mottle" in said[0]
    assert not read_sheath(tmp_path / "out").uncertain


def test_a_bare_stretch_makes_later_positions_uncertain(model, tmp_path):
    defects = (("spalling", 0.02, 12), ("spalling", 0.6, 3))
    simulate(tmp_path, replace(CLIMB, length_m=0.7, look=Look(), defects=defects, halts=False, robot_parts=False))
    said = []

    inspect_cable(tmp_path / "rig.toml", tmp_path / "out", [model], notify=said.append)

    before, after = defects_in(tmp_path / "out")
    assert not before.note
    assert "uncertain" in after.note and "uncertain" in said[0]
    ((start_m, end_m),) = read_sheath(tmp_path / "out").uncertain
    assert before.along_m < start_m < after.along_m < end_m


def test_without_any_motion_no_position_is_given(model, tmp_path):
    frames = np.full((3, 180, 320, 3), 220, np.uint8)
    frames[1, 60:80, 150:170] = 20
    write_video(tmp_path / "a.mp4", frames)
    (tmp_path / "rig.toml").write_text(
        'diameter_mm = 150\n[[camera]]\nvideo = "a.mp4"\nclock = 3\ndistance_mm = 120\nfocal_px = 233'
    )

    inspect_cable(tmp_path / "rig.toml", tmp_path / "out", [model])

    (defect,) = defects_in(tmp_path / "out")
    assert (defect.along_m, defect.clock) == (None, pytest.approx(3, abs=0.05))
    assert defect.area_mm2 == pytest.approx((20 * 120 / 233) ** 2, rel=0.1)
    assert sheath_in(tmp_path / "out").may_repeat
    assert sheath_in(tmp_path / "out").readings_at("views-000.jpg", (9, defect.box[1]))[0] is None
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "listed twice" in page and "listed once" not in page


def test_the_hours_of_an_empty_recording_are_named(climb, model, run, tmp_path):
    (climb[0] / "cam2.mp4").write_bytes(b"")

    status, _, errors = run("cable", climb[0] / "rig.toml", "--out", tmp_path / "out", "--model", model)

    surface = sheath_in(tmp_path / "out")
    (blind,) = shortfalls(surface)
    first, last = map(float, blind.hours.removesuffix(" o'clock").split(" to "))
    assert (first, last) == pytest.approx((4.9, 7.2), abs=0.3)
    assert seen_share(surface) == pytest.approx(0.81, abs=0.02)
    assert status == 1 and blind.hours in errors
    assert blind.hours in html.unescape((tmp_path / "out" / "report.html").read_text(encoding="utf-8"))


def test_frame_folders_with_a_broken_frame_and_a_camera_that_ends_early(climb, model, run, tmp_path):
    folder, truth = climb
    (folder / "cam2").mkdir()
    frames = list(Video(folder / "cam2.mp4"))
    for frame in frames[: len(frames) // 3]:
        Image.fromarray(frame.rgb()).save(folder / "cam2" / f"frame{frame.index}.JPG", quality=95)
    (folder / "cam2" / "frame3.JPG").write_bytes(b"broken")
    (folder / "rig.toml").write_text((folder / "rig.toml").read_text().replace("cam2.mp4", "cam2"))

    status, _, errors = run("cable", folder / "rig.toml", "--out", tmp_path / "out", "--model", model)

    assert status == 1
    assert errors.count("frame3.JPG") == 1 and "not seen" in errors
    (blind,) = shortfalls(sheath_in(tmp_path / "out"))
    assert 0.1 < blind.start_m < 0.25 and blind.end_m > 0.4
    assert bays(sheath_in(tmp_path / "out"))[-1].blind_hours == blind.hours != "all round"
    assert len(defects_in(tmp_path / "out")) == len(truth)


def test_a_camera_that_started_late_is_noticed_and_can_be_corrected(model, tmp_path):
    truth = simulate(tmp_path, replace(CLIMB, halts=False))
    write_video(tmp_path / "late.mp4", [frame.rgb() for frame in Video(tmp_path / "cam1.mp4")][2:])
    rig, text = tmp_path / "rig.toml", (tmp_path / "rig.toml").read_text()

    rig.write_text(text.replace("cam1.mp4'", "late.mp4'"))
    inspect_cable(rig, tmp_path / "out", [model])
    assert "delay_s" in read_sheath(tmp_path / "out").notes[0]

    rig.write_text(text.replace("cam1.mp4'", "late.mp4'\ndelay_s = 0.08"))
    inspect_cable(rig, tmp_path / "out", [model])
    assert not read_sheath(tmp_path / "out").notes
    assert_each_once(truth, tmp_path / "out")
    assert len(list((tmp_path / "out" / "frames").iterdir())) == len(truth)


def test_the_shipped_model_is_the_default_and_measures_a_crack(run, tmp_path):
    defects = (("crack", 0.07, 12),)
    truth = simulate(
        tmp_path, Climb(1, 0.15, Look(grain=4), defects=defects, halts=False, cameras=1, robot_parts=False)
    )

    status, _, errors = run("cable", tmp_path / "rig.toml", "--out", tmp_path / "out")

    assert status == 0
    assert "was not seen, at 1.9 to" in errors
    assert_each_once(truth, tmp_path / "out")
    assert defects_in(tmp_path / "out")[0].label == "crack"


def test_the_check_picture_outlines_the_cable(climb, run, tmp_path):
    assert run("cable", climb[0] / "rig.toml", "--out", tmp_path / "out", "--check")[0] == 0

    red, green, _ = np.asarray(Image.open(tmp_path / "out" / "rig-check.jpg"), int)[300, :960].T
    outline = np.flatnonzero((red > 200) & (green < 110))
    assert outline[[0, -1]] == pytest.approx([480 - 291, 480 + 291], abs=4)


def test_an_inspection_of_photos_is_not_overwritten(climb, model, run, tmp_path):
    with writing(tmp_path / "out", ["crack"], {}):
        pass

    status, _, errors = run("cable", climb[0] / "rig.toml", "--out", tmp_path / "out", "--model", model)

    assert status == 2
    assert "folder of its own" in errors
