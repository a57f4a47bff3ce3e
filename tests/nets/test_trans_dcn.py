import pytest
import torch
from torchvision.ops import deform_conv2d
from transformers import SegformerConfig, SegformerForImageClassification

from bridgeseg import InputError, nets
from bridgeseg.nets.cost import cost_of
from bridgeseg.nets.trans_dcn.asff import ASFF
from bridgeseg.nets.trans_dcn.deformable import DeformableConv, deformable_sample, sampling_points
from bridgeseg.nets.trans_dcn.encoder import TransformerEncoder
from bridgeseg.nets.trans_dcn.norms import SharedConvNorm

SMALL = {"depths": (1, 1, 1, 1), "widths": (64, 128, 64, 64), "dilations": (1, 2)}


def without_weights(**options):
    with torch.device("meta"):
        return nets.build("trans-dcn", 2, pretrained=False, options=options).eval()


def count(*modules):
    return sum(parameter.numel() for module in modules for parameter in module.parameters())


@torch.no_grad()
def disturb(net):
    """Move biases, norms and statistics off their neutral starts, which would hide a mistake in handling them."""
    torch.manual_seed(0)
    for name, tensor in net.state_dict().items():
        if tensor.ndim == 1:
            tensor += 0.2 * (torch.rand_like(tensor) if name.endswith("_var") else torch.randn_like(tensor))
    return net.eval()


def test_size_is_the_published_one():
    net = without_weights()

    assert [count(part) for part in (net.encoder, net.mfa, net.pyramid, net.asff, net.head)] == [
        24_196_288,
        13_771_008,
        6_628_444,
        200_003,
        169_986,
    ]
    assert cost_of(net) == (44_965_729, pytest.approx(52.03, abs=0.1))


def test_table_5_wide_encoder_has_the_published_size():
    net = without_weights(widths=(64, 256, 512, 1024))

    assert count(net.encoder, net.mfa) / 1e6 == pytest.approx(92.06, abs=0.015)
    assert [stage.blocks[0].attention.heads for stage in net.encoder.stages] == [1, 4, 8, 16]


@pytest.mark.parametrize(("width", "millions"), [(64, 0.06), (128, 0.2), (320, 0.99)])
def test_table_8_asff_has_the_published_size(width, millions):
    assert count(without_weights(asff_width=width).asff) / 1e6 == pytest.approx(millions, abs=0.01)


@pytest.mark.parametrize(
    ("options", "fewer"),
    [
        ({"se": False}, 5 * 33_088),
        ({"mlp": False}, 5 * 525_568),
        ({"deform": False}, 5 * 30_828),
        ({"dilations": (6, 12, 18)}, 2 * (1_115_308 + 256 * 256)),
        ({"asff": False}, 200_003 + 128 * 256),
        ({"mfa": False}, 13_771_008 - 513 * 768),
        ({"pyramid": "none"}, 6_628_444 - (9 * 768 + 2) * 256),
    ],
)
def test_an_ablation_removes_its_own_part_and_no_more(options, fewer):
    assert cost_of(without_weights(**options), 64).parameters == 44_965_729 - fewer


def test_encoder_equals_segformer_b2_from_a_saved_checkpoint(tmp_path):
    config = SegformerConfig(hidden_sizes=[64, 128, 320, 512], depths=[3, 4, 6, 3])
    theirs = disturb(SegformerForImageClassification(config))
    theirs.save_pretrained(tmp_path)
    ours = nets.build("trans-dcn", 2, options={"weights": str(tmp_path)}).encoder.eval()
    images = torch.randn(1, 3, 64, 96)

    with torch.no_grad():
        expected = theirs.segformer(images, output_hidden_states=True).hidden_states
        for got, want in zip(ours(images), expected, strict=True):
            # The classifier's last stage stays a sequence of tokens.
            want = want if want.ndim == 4 else want.transpose(1, 2).reshape(got.shape)
            torch.testing.assert_close(got, want, atol=1e-4, rtol=1e-4)
    with pytest.raises(InputError, match="do not fit"):
        TransformerEncoder((64, 128, 320, 512), (1, 1, 1, 1)).load_published(str(tmp_path))


@pytest.mark.parametrize("dilation", [1, 3, 24])
def test_deformable_sampling_equals_torchvision_in_values_and_gradients(dilation):
    torch.manual_seed(dilation)
    values = torch.randn(2, 8, 27, 30, requires_grad=True)
    offsets = (3 * torch.randn(2, 4, 9, 27, 30, 2)).requires_grad_()
    modulation = torch.randn(2, 4, 9, 27, 30).softmax(2).requires_grad_()
    # The slope jumps at whole pixels, where rounding could put the two on different sides.
    offsets.data = offsets.data.floor() + offsets.data.frac().abs().clamp(0.01, 0.99)

    ours = deformable_sample(values, sampling_points(offsets, dilation), modulation)
    dy_dx = offsets.flip(-1).permute(0, 1, 2, 5, 3, 4).flatten(1, 3)
    theirs = deform_conv2d(
        values, dy_dx, torch.ones(8, 1, 3, 3), padding=dilation, dilation=dilation, mask=modulation.flatten(1, 2)
    )

    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=0)
    push, inputs = torch.randn_like(ours), (values, offsets, modulation)
    torch.testing.assert_close(
        torch.autograd.grad(ours, inputs, push), torch.autograd.grad(theirs, inputs, push), atol=2e-4, rtol=0
    )


def test_a_new_deformable_convolution_equals_the_fixed_one():
    learning, fixed = DeformableConv(8, 2, deform=True), DeformableConv(8, 2, deform=False)
    fixed.load_state_dict(learning.state_dict(), strict=False)
    maps = torch.randn(2, 8, 7, 9)

    torch.testing.assert_close(learning(maps), fixed(maps))


def test_shared_weights_give_in_evaluation_what_they_gave_in_training():
    torch.manual_seed(0)
    shared, inputs = SharedConvNorm(4, 4, uses=2, bias=False), [torch.randn(8, 4, 16, 16) * s + s for s in (1, 9)]
    for _ in range(100):
        trained = [shared(maps, use) for use, maps in enumerate(inputs)]

    torch.testing.assert_close(
        [shared.eval()(maps, use) for use, maps in enumerate(inputs)], trained, atol=0.01, rtol=0
    )


def test_asff_blends_its_levels_with_weights_that_sum_to_one():
    asff = ASFF((4, 4, 4), 4).eval()
    asff.blend = torch.nn.Identity()

    torch.testing.assert_close(
        asff([torch.full((1, 4, side, side), 3.0) for side in (8, 4, 2)]), torch.full((1, 4, 8, 8), 3.0)
    )


@pytest.mark.parametrize("options", [{}, {"asff": False, "pyramid": "aspp"}, {"mfa": False, "shortcut": False}])
def test_folding_keeps_the_logits_up_to_the_edges(options):
    net = disturb(nets.build("trans-dcn", 3, pretrained=False, options=SMALL | options))
    images = torch.randn(2, 3, 70, 45)

    with torch.no_grad():
        torch.testing.assert_close(net.for_export()(images), net(images), atol=1e-4, rtol=1e-4)


def test_folding_removes_a_third_of_the_arithmetic():
    assert cost_of(without_weights().for_export()).gmac < 52 * 2 / 3


def test_training_gives_an_auxiliary_output_even_for_a_batch_of_one():
    main, auxiliary = nets.build("trans-dcn", 2, pretrained=False, options=SMALL)(torch.randn(1, 3, 40, 70))

    assert main.shape == auxiliary.shape == (1, 2, 40, 70)


@pytest.mark.parametrize(
    ("backbone", "millions"),
    [
        ("resnet101", 42.5),
        ("resnext101_32x8d", 86.74),
        ("xception65", 37.87),
        ("mobilenetv2_100", 1.81),
        ("convnextv2_base", 87.69),
        ("swin_tiny_patch4_window7_224", 27.52),
        ("swinv2_tiny_window8_256", 27.58),
    ],
)
def test_table_4_backbones_take_any_size(backbone, millions):
    net = without_weights(backbone=backbone)

    assert count(net.encoder) / 1e6 == pytest.approx(millions, abs=0.01)
    assert net(torch.zeros(1, 3, 300, 421, device="meta")).shape == (1, 2, 300, 421)
