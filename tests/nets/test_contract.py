"""What every network promises."""

import numpy as np
import pytest
import torch

from bridgeseg import InputError, UsageError, nets
from bridgeseg.nets.smp import BinMeans
from bridgeseg.segment.card import DetectionRule, ModelCard
from bridgeseg.segment.model import open_session
from bridgeseg.training.config import Loss, Optimiser, make_config
from bridgeseg.training.exporting import to_onnx
from bridgeseg.training.losses import total_loss
from bridgeseg.training.optimiser import make_optimiser
from bridgeseg.training.predictor import Predictor
from bridgeseg.training.weights import load_net, save_weights

SHALLOW = {"depths": (1, 1, 1, 1), "dilations": (1, 2)}
CASES = {name: (name, {}) for name in nets.NETWORKS} | {
    "few-shot": ("few-shot", {"blocks": 4, "trained_blocks": 4}),
    "compact-modules": ("compact-modules", {"spp_dcn": True, "asff": True, "attention": True}),
    "few-shot with larger patches": ("few-shot", {"blocks": 4, "trained_blocks": 4, "patch_px": 20}),
    "compact with a wide stem": ("compact", {"stem_stride": 4, "widths": (16, 32, 48, 64, 64)}),
    "trans-dcn without its parts": ("trans-dcn", SHALLOW | {"mfa": False, "asff": False, "deform": False}),
    "trans-dcn on timm": ("trans-dcn", {"backbone": "mobilenetv2_100", "pyramid": "aspp", "dilations": (1,)}),
    "pid-mhenet, other readings": (
        "pid-mhenet",
        {
            "batch_norm": True,
            "p_source": "stage2",
            "d_source": "stage2",
            "pae_fusion": "product",
            "cae_gate": "softmax",
        },
    ),
}


@pytest.fixture(scope="module", params=CASES)
def trained(request):
    """A network after a few steps, its card, and the parameters that the steps changed."""
    name, options = CASES[request.param]
    torch.manual_seed(0)
    net = nets.build(name, 2, pretrained=False, options=options).train()
    start = {key: parameter.detach().clone() for key, parameter in net.named_parameters()}
    optimiser = make_optimiser(net, Optimiser(rate=1e-5, weight_decay=0))
    # A layer that starts at zero lets no gradient through at first, and a whole branch may be dropped in a step.
    for _ in range(5 if name == "trans-dcn" else 3 if name == "compact-modules" else 2):
        optimiser.zero_grad()
        output = net(torch.randn(2, 3, 37, 45))
        total_loss(output, torch.randint(2, (2, 2, 37, 45), dtype=torch.uint8), Loss(), exclusive=False).backward()
        optimiser.step()
    moved = {key for key, parameter in net.named_parameters() if not torch.equal(parameter, start[key])}
    card = ModelCard(
        name, ("crack", "spalling"), {"crack": DetectionRule(), "spalling": DetectionRule()}, options=options
    )
    return net.eval(), card, moved


def test_every_parameter_is_in_the_optimiser_once_and_learns(trained):
    net, card, moved = trained
    listed = [parameter for group in make_optimiser(net, Optimiser()).param_groups for parameter in group["params"]]
    frozen = ("patches.",) if card.net == "few-shot" else ()
    learning = {name: parameter for name, parameter in net.named_parameters() if not name.startswith(frozen)}

    assert sorted(map(id, listed)) == sorted(map(id, learning.values()))
    assert [name for name, parameter in learning.items() if parameter.grad is None] == []
    # A bias before a batch norm or a softmax has no effect, so its gradient may be exactly zero.
    assert [name for name in learning if name not in moved and not name.endswith("bias")] == []


@pytest.mark.parametrize("size", [(1, 1), (33, 70)])
@torch.no_grad()
def test_any_size_gives_logits_of_that_size(trained, size):
    logits = trained[0](torch.randn(1, 3, *size))

    assert logits.shape == (1, 2, *size)
    assert logits.isfinite().all()


@torch.no_grad()
def test_saved_weights_give_the_same_logits(trained, tmp_path):
    net, card, _ = trained
    save_weights(tmp_path / "weights.safetensors", net.state_dict(), card)
    images = torch.randn(1, 3, 32, 40)

    assert torch.equal(load_net(tmp_path)[0](images), net(images))
    (tmp_path / "weights.safetensors").unlink()


@torch.no_grad()
def test_onnx_equals_torch_at_another_size_and_batch(trained):
    net, card, _ = trained
    photos = np.random.default_rng(0).integers(256, size=(2, 45, 70, 3), dtype=np.uint8)

    (exported,) = open_session(to_onnx(net, card), card.net).run(None, {"photo": photos})

    np.testing.assert_allclose(exported, Predictor(net, exclusive=False)(torch.from_numpy(photos)), atol=1e-4)


@pytest.mark.parametrize("bins", [1, 2, 3, 6])
@pytest.mark.parametrize("size", [(4, 5), (12, 17)])
def test_bin_means_equal_adaptive_pooling(bins, size):
    maps = torch.randn(2, 3, *size)

    torch.testing.assert_close(BinMeans(bins)(maps), torch.nn.AdaptiveAvgPool2d(bins)(maps))


@pytest.mark.parametrize(("name", "millions"), [("segformer-b3", 47.22), ("fcn", 35.31), ("deeplabv3", 41.99)])
def test_baselines_have_the_sizes_that_the_trans_dcn_paper_prints(name, millions):
    net = nets.build(name, 2, pretrained=False)

    assert sum(parameter.numel() for parameter in net.parameters()) / 1e6 == pytest.approx(millions, abs=0.01)


@pytest.mark.parametrize("name", ["trans-dcn", "pid-mhenet"])
def test_a_failed_download_names_the_ways_on(name, monkeypatch):
    def unreachable(*_):
        raise ConnectionError("No route to the hub.\nMore detail.")

    monkeypatch.setattr("bridgeseg.nets.weights.hf_hub_download", unreachable)

    with pytest.raises(InputError, match=r"^Could not load .*\(No route to the hub\).*a folder.*--no-pretrained\.$"):
        nets.build(name, 2)


@pytest.mark.parametrize(
    ("name", "options", "error", "words"),
    [
        ("transdcn", {}, UsageError, "Choose one of: compact"),
        ("trans-dcn", {"asf": False}, InputError, "unknown field `asf`"),
        ("trans-dcn", {"dilations": []}, InputError, "dilations"),
        ("trans-dcn", {"backbone": "resnet7"}, InputError, "Unknown backbone"),
        ("trans-dcn", {"backbone": "test_vit"}, InputError, "strides"),
        ("pspnet", {"encoder": "tu-resnet7"}, InputError, "Unknown encoder"),
    ],
)
def test_wrong_names_and_options_are_named(name, options, error, words):
    with pytest.raises(error, match=words):
        nets.build(name, 2, pretrained=False, options=options)


@pytest.mark.parametrize("name", ["trans-dcn", "pid-mhenet"])
def test_each_paper_has_a_preset(name):
    config = make_config({"preset": name})

    assert (config.net, config.head, config.optimiser.kind, config.epochs) == (name, "softmax", "sgd", 100)
