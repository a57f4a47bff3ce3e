import cv2
import numpy as np
import pytest

from bridgeseg.cable.overlaps import compare_neighbours
from bridgeseg.cable.rays import CylinderCamera
from bridgeseg.cable.rig import Camera, Rig
from bridgeseg.cable.strips import strips_of


@pytest.mark.parametrize("hand", [1, -1])
@pytest.mark.parametrize("slope", [0, 0.7], ids=["welds", "four ribs"])
def test_welds_and_ribs_do_not_hide_which_way_the_clock_runs(hand, slope):
    rig = Rig(diameter_mm=150, cameras=tuple(Camera("", clock, 120, 700) for clock in (12, 3, 6, 9)))
    strips = strips_of([CylinderCamera(camera, 75, 960, 540) for camera in rig.cameras])
    (rows, columns), around = strips[0].px_per_mm.shape, round(rig.circumference_mm / strips[0].mm)
    sheaths = [cv2.blur(np.random.default_rng(seed).normal(120, 3, (rows, around)), (3, 3)) for seed in range(8)]
    y, x = np.mgrid[:rows, :around]
    for number, sheath in enumerate(sheaths):
        sheath[(y - slope * x - 11 * number) % (0.7 * around / 4) < 4] += 60
    across = np.arange(columns) - columns // 2
    samples = [
        np.array(sheaths)[..., (round(camera.clock / 12 * around) + hand * across) % around].round().astype(np.uint8)
        for camera in rig.cameras
    ]

    assert compare_neighbours(rig, strips, samples)[0] == (hand == 1)
