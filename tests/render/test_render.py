import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridgeseg.render import Crack, render_concrete
from bridgeseg.render.cracks import coverage
from bridgeseg.render.distractors import DISTRACTORS


@given(st.floats(0, np.pi), st.floats(0.5, 30))
def test_a_crack_covers_its_length_times_its_width(angle, width_px):
    along = np.linspace(-150, 150, 301)[:, None] * (np.cos(angle), np.sin(angle))
    crack = Crack(200.3 + along, np.full(301, width_px))
    covered, mask = coverage([crack], (400, 400))

    assert crack.length_px == pytest.approx(300)
    assert covered.sum() == pytest.approx(300 * width_px + np.pi * width_px**2 / 4, rel=0.07)
    assert mask[covered > 0.55].all()


def test_a_seed_fixes_the_scene_and_the_mask_lies_on_dark_pixels():
    scene = render_concrete(3, 320, 200, cracks=2)

    assert np.array_equal(scene.rgb, render_concrete(3, 320, 200, cracks=2).rgb)
    assert scene.rgb[scene.mask].mean() < 0.7 * scene.rgb[~scene.mask].mean()
    assert not render_concrete(3, 320, 200, cracks=0).mask.any()


@pytest.mark.parametrize("draw", DISTRACTORS)
def test_each_distractor_marks_the_picture(draw):
    picture = np.full((200, 260, 3), 150, np.float32)
    for seed in range(5):
        draw(np.random.default_rng(seed), picture)

    assert np.isfinite(picture).all()
    assert np.abs(picture - 150).max() > 10
