import numpy as np
import pytest
import torch

from bridgeseg import nets
from bridgeseg.nets.trans_dcn.deformable import DeformableConv
from bridgeseg.render import render_concrete
from bridgeseg.segment.card import DetectionRule, ModelCard
from bridgeseg.training.compare.inside import draw_inside, receptive_field, taps_at

SMALL = {"depths": (1, 1, 1, 1), "widths": (64, 64, 64, 64), "dilations": (1, 2)}


def test_drawn_taps_are_the_cells_that_the_convolution_reads():
    conv, maps = DeformableConv(8, dilation=3, deform=True).eval(), torch.randn(1, 8, 12, 14)
    with torch.no_grad():
        conv.guide.offsets.bias.copy_(torch.tensor([2.0, -1.0]).repeat(36))
        points, weights = taps_at(conv.guide(maps), 3, cell=(7, 5))
    expected = {(9 + x, 4 + y) for x in (-3, 0, 3) for y in (-3, 0, 3)}

    assert set(map(tuple, points.reshape(-1, 2).tolist())) == expected
    assert weights == pytest.approx(np.full((4, 9), 1 / 9))
    assert {(x, y) for y, x in np.argwhere(receptive_field(conv, maps, (7, 5)) > 1e-3)} == expected


@pytest.mark.parametrize(
    ("name", "options", "pictures"),
    [
        ("trans-dcn", SMALL, {"pyramid.png", "asff-weights.png"}),
        ("trans-dcn", SMALL | {"pyramid": "aspp", "asff": False}, {"pyramid.png"}),
        ("pid-mhenet", {"mfedb": False}, {"pae-gains.png"}),
        ("compact", {}, set()),
    ],
)
def test_each_network_gets_the_pictures_of_its_own_modules(name, options, pictures, tmp_path):
    net = nets.build(name, 1, pretrained=False, options=options).eval()

    draw_inside(net, ModelCard(name, ("crack",), {"crack": DetectionRule()}), render_concrete(0, 90, 70).rgb, tmp_path)

    assert {path.name for path in tmp_path.iterdir()} == pictures
