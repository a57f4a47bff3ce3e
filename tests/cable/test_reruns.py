"""A review outlasts another model, and is never laid over another cable. The climb is the one that 0.2.0 mapped."""

import numpy as np
import pytest
from fakes import dark_model

from bridgeseg.cable.reruns import Claim, homes_of
from bridgeseg.cable.run import inspect_cable
from bridgeseg.media.video import Video, write_video
from bridgeseg.pipeline import update_register
from bridgeseg.records import Region
from bridgeseg.store import open_inspection
from bridgeseg.store.sheath import read_sheath


def judged(folder):
    defects = open_inspection(folder).register().defects(rejected=True)
    return sorted(
        (one.defect.label, one.defect.status, one.defect.note, one.defect.along_m, one.defect.clock)
        for one in defects
        if one.defect.status != "unreviewed"
    )


def test_a_released_folder_is_one_surface_before_and_after_its_upgrade(released):
    folder = released / "cable"
    (before,), review = open_inspection(folder).register().surfaces, judged(folder)

    update_register(folder)

    assert open_inspection(folder).register().surfaces == (before,)
    assert before.axes.along_m(0) == pytest.approx(-0.057, abs=1e-3) and before.height == 916
    assert judged(folder) == review != []


@pytest.mark.parametrize("reviewed", [True, False])
def test_a_released_folder_is_tracked_as_it_was_for_as_long_as_it_has_a_review(released, reviewed):
    folder = released / "cable"
    if not reviewed:
        open_inspection(folder).edits_path("metre-000.jpg").unlink()

    for _ in range(2):
        inspect_cable(released / "climb/rig.toml", folder)
        assert read_sheath(folder).plain_tracking == reviewed


def test_a_review_outlasts_another_model_and_another_cable(released, tmp_path, monkeypatch):
    folder, rig, said = released / "cable", released / "climb/rig.toml", []
    review, height = judged(folder), open_inspection(folder).head("metre-000.jpg").height
    other_model = dark_model(tmp_path / "dark.onnx", ("spalling",), level=150)
    monkeypatch.setattr("bridgeseg.cable.stretches.MARGIN_PX", 80)  # As if it found more across 12 o'clock.

    inspect_cable(rig, folder, [other_model], notify=said.append)
    assert judged(folder) == review and not said
    assert open_inspection(folder).head("metre-000.jpg").height > height
    assert all(one.defect.clock for one in open_inspection(folder).register().defects())

    # The same rig and odometer, so pictures of the same names and sizes.
    write_video(released / "climb/other.mp4", [frame.rgb()[:, ::-1].copy() for frame in Video(rig.parent / "cam1.mp4")])
    rig.with_name("other.toml").write_text(rig.read_text().replace("cam1.mp4", "other.mp4"))
    inspect_cable(rig.with_name("other.toml"), folder, [other_model], notify=said.append)
    assert not judged(folder) and "is not used" in said[-1]

    inspect_cable(rig, folder, [dark_model(tmp_path / "blind.onnx", ("spalling",), level=-50)])
    assert judged(folder) == review


@pytest.mark.parametrize(
    ("corner", "claim", "homes"),
    [
        ((990, 50), Claim(1, 1000, "crack", (1002, 50, 1090, 70)), [(1, 1000, 50, 1090, 70), (0, 990, 50, 1000, 70)]),
        ((1002, 50), Claim(0, 0, "crack", (990, 50, 1090, 70)), [(0, 1002, 50, 1102, 70)]),
        ((100, 0), Claim(0, 0, "crack", (100, 397, 200, 420)), [(0, 100, 400, 200, 420)]),
        ((100, 397), Claim(0, 0, "crack", (100, 0, 200, 17)), [(0, 100, 0, 200, 17), (0, 100, 397, 200, 400)]),
        ((100, 0), Claim(0, 0, "spalling", (100, 397, 200, 420)), [(0, 100, 0, 200, 20)]),
    ],
    ids=["judged in the next metre", "in the last", "before 12", "after 12", "as another kind"],
)
def test_a_finding_goes_to_where_it_was_judged(corner, claim, homes):
    region = Region("scratch", *corner, np.ones((20, 100), bool))

    assert [(home, *part.box) for home, part in homes_of(region, corner[0] // 1000, [claim], 400)] == homes
