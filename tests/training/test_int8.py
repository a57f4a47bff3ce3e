import numpy as np
import onnx
import pytest
import torch

from bridgeseg.render import render_concrete
from bridgeseg.segment import ModelCard
from bridgeseg.segment.model import open_session
from bridgeseg.training.exporting import to_onnx
from bridgeseg.training.int8 import quantised
from bridgeseg.training.int8.balance import balance
from bridgeseg.training.int8.rounding import LEVELS, round_in_turn
from bridgeseg.training.int8.stem import read_bytes_directly
from bridgeseg.training.weights import build_net, load_net

PHOTOS = [render_concrete(seed, 333, 301, width_px=(2, 5)).rgb for seed in range(4)]


def probabilities(model, photo=PHOTOS[0]):
    return open_session(model.SerializeToString(), "test").run(None, {"photo": photo[None]})[0][0]


@pytest.fixture(scope="module")
def exported():
    return to_onnx(*load_net("crack"))


def test_the_rewrites_leave_the_answers_as_they_were(exported):
    before = probabilities(model := onnx.load_from_string(exported))
    assert read_bytes_directly(model)
    balance(model, PHOTOS)

    assert before.max() > 0.9
    assert (
        np.abs(probabilities(model) - before)[:, 150:, 150:].max() < 1e-3
    )  # Away from the padding, which does differ.


def test_int8_outlines_the_same_cracks_on_a_photo_it_was_not_set_on(exported):
    small = quantised(exported, "compact", PHOTOS[1:])
    before, after = probabilities(onnx.load_from_string(exported)) > 0.5, probabilities(small) > 0.5

    assert (before & after).sum() / (before | after).sum() > 0.93


def test_upsampling_by_copying_changes_no_answer(exported, monkeypatch):
    copying = quantised(exported, "compact", PHOTOS[1:])
    monkeypatch.setattr("bridgeseg.training.int8.upsample_by_copying", lambda model: None)
    resizing = quantised(exported, "compact", PHOTOS[1:])

    assert ["Resize" in {node.op_type for node in each.graph.node} for each in (copying, resizing)] == [False, True]
    assert np.array_equal(probabilities(copying), probabilities(resizing))


def test_rounding_in_turn_errs_less_than_rounding_each_weight():
    rng = np.random.default_rng(0)
    inputs, rows = rng.normal(size=(500, 1)) + 0.2 * rng.normal(size=(500, 30)), rng.uniform(-50, 50, (20, 30))
    rows[:, 3] = LEVELS
    whole = round_in_turn(rows, inputs)

    assert (whole == whole.round()).all() and (np.abs(whole).max(1) == LEVELS).all()
    assert (inputs @ (whole - rows).T).std() < 0.5 * (inputs @ (rows.round() - rows).T).std()


@pytest.mark.parametrize(
    ("net", "options"),
    [("few-shot", {"blocks": 4}), ("compact", {"encoder": "resnet18"}), ("compact", {"encoder": "mobilenetv2_100"})],
)
def test_other_graphs_are_quantised_too(net, options):
    torch.manual_seed(0)
    card, photo = ModelCard(net, ("crack",), {}, options=options), PHOTOS[0][:70, :99].copy()
    data = to_onnx(build_net(card, pretrained=False), card)
    small = quantised(data, net, [photo])

    assert small.ByteSize() < 0.7 * len(data)
    assert np.abs(probabilities(small, photo) - probabilities(onnx.load_from_string(data), photo)).mean() < 0.02
