import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridgeseg.cable.rays import CylinderCamera
from bridgeseg.cable.rig import Camera


def lens(distance_mm=120, **options):
    return CylinderCamera(Camera("a.mp4", 12, distance_mm, 700, **options), 75, 961, 541)


def at(one, along_mm, round_mm):
    return np.ravel(one.project(np.array([along_mm], float), np.array([round_mm], float)))


def test_known_points_land_where_a_pinhole_puts_them():
    side = 75 * math.sqrt(0.5)

    assert at(lens(), 12, 0) == pytest.approx([480, 200])
    assert at(lens(), 0, 75 * math.pi / 4) == pytest.approx([480 + 700 * side / (195 - side), 270])
    assert at(lens(roll_deg=90), 12, 0) == pytest.approx([550, 270])
    assert at(lens(tilt_deg=45), 120, 0) == pytest.approx([480, 270])
    assert at(lens(distortion=-0.2), 36, 0) == pytest.approx([480, 270 - 210 * (1 - 0.2 * 0.09)])


def test_the_far_side_and_the_sky_are_not_mapped():
    assert np.isnan(at(lens(), 0, 100)).all()
    assert np.isnan(lens().cast(np.array([900.0]), np.array([270.0]))).all()


def test_a_pixel_covers_three_times_as_much_45_degrees_round():
    centre, aside = lens(100).px_per_mm(np.zeros(2), np.array([0, 75 * math.pi / 4]))

    assert centre == pytest.approx(7, rel=1e-3)
    assert centre / aside == pytest.approx(3.05, rel=0.01)


@given(st.floats(-50, 50), st.floats(-180, 180), st.floats(-0.15, 0.15), st.floats(-25, 25), st.floats(-70, 70))
def test_casting_undoes_projecting(tilt_deg, roll_deg, distortion, ahead_mm, round_mm):
    one = lens(tilt_deg=tilt_deg, roll_deg=roll_deg, distortion=distortion)
    along_mm = 120 * math.tan(math.radians(tilt_deg)) + ahead_mm

    assert np.ravel(one.cast(*at(one, along_mm, round_mm)[:, None])) == pytest.approx([along_mm, round_mm], abs=0.01)
