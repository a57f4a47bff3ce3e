import pytest
import timm
import torch
from safetensors.torch import save_file
from torch.nn import functional

from bridgeseg import InputError, nets
from bridgeseg.nets.cost import cost_of
from bridgeseg.nets.pid_mhenet import PIDMHENetOptions
from bridgeseg.nets.pid_mhenet.attention import CAE, EMA
from bridgeseg.nets.pid_mhenet.encoder import PAE, IntegralBranch


def without_weights(**options):
    with torch.device("meta"):
        return nets.build("pid-mhenet", 5, pretrained=False, options=options).eval()


@pytest.mark.parametrize(
    ("options", "parameters", "gmac"),
    [
        ({}, 35_062_770, 287.9),
        ({"mfedb": False}, 30_244_110, 264.5),
        ({"pid": False}, 39_974_889, 322.5),
        ({"pid": False, "mfedb": False}, 24_891_397, 225.2),
        ({"pid": False, "cae": False}, 24_891_397 + 2_624 + 672, 225.9),
    ],
)
def test_sizes_of_tables_6_and_7(options, parameters, gmac):
    assert cost_of(without_weights(**options)) == (parameters, pytest.approx(gmac, abs=0.1))


@pytest.mark.parametrize(
    "options",
    [{}, {"p_source": "stage2", "d_source": "stage2"}, {"pae_fusion": "product", "cae_gate": "softmax", "ema": False}],
)
def test_branches_have_the_sizes_of_tables_1_to_3(options):
    net, images = without_weights(**options), torch.zeros(1, 3, 512, 512, device="meta")
    skips = net.encoder(images)

    assert [skip.i.shape[1:3] for skip in skips] == [(64, 512), (128, 256), (256, 128), (512, 64), (512, 32)]
    assert [skip.p.shape[1:3] for skip in skips[2:]] == [(256, 256), (256, 128), (256, 64)]
    assert [skip.d.shape[1:3] for skip in skips[2:]] == [(64, 64), (64, 32), (64, 16)]
    assert net(images).shape == (1, 5, 512, 512)


def test_resnet50_is_offered_for_the_plain_unet_only():
    net = without_weights(backbone="resnet50", pid=False, mfedb=False)

    assert net(torch.zeros(1, 3, 75, 101, device="meta")).shape == (1, 5, 75, 101)
    with pytest.raises(InputError, match="needs pid = false"):
        without_weights(backbone="resnet50")


@pytest.mark.parametrize("name", ["vgg16", "vgg16_bn"])
def test_i_branch_equals_timms_vgg16(name, tmp_path):
    with torch.device("meta"):  # Its classifier holds nine tenths of the weights, and is not wanted.
        theirs = timm.create_model(name).features
    theirs.to_empty(device="cpu").eval().apply(lambda layer: getattr(layer, "reset_parameters", lambda: None)())
    save_file(theirs.state_dict(prefix="features.") | {"head.fc.bias": torch.zeros(9)}, tmp_path / "model.safetensors")
    ours = IntegralBranch(batch_norm=name == "vgg16_bn").eval()
    ours.load_published(str(tmp_path))

    maps = images = torch.randn(1, 3, 32, 48)
    ends = [index for index, layer in enumerate(theirs) if isinstance(layer, torch.nn.MaxPool2d)]
    with torch.no_grad():
        for stage, end in zip(ours.stages, ends, strict=True):
            maps = stage(maps)
            torch.testing.assert_close(maps, theirs[:end](images))


def test_pae_weights_its_three_terms_by_the_softmax_of_its_gains():
    pae = PAE(4, PIDMHENetOptions()).eval()
    assert pae.gains().tolist() == pytest.approx([1 / 3] * 3)
    with torch.no_grad():
        pae.k.copy_(torch.tensor([1.0, 2.0, 5.0]).log())
        pae.p[1].bias.fill_(8), pae.d[1].bias.fill_(16)

    got = pae(torch.zeros(1, 256, 8, 8), torch.zeros(1, 4, 4, 4), torch.zeros(1, 64, 2, 2))

    torch.testing.assert_close(got, torch.full((1, 4, 4, 4), 8 / 8 + 0.5 * 2 / 8 + 16 * 5 / 8))


@pytest.mark.parametrize("softmax_gate", [False, True])
def test_cae_starts_as_the_identity_and_follows_equations_6_and_7(softmax_gate):
    cae, maps = CAE(6, softmax_gate), torch.randn(1, 6, 4, 5)
    torch.testing.assert_close(cae(maps), maps)
    cae.value.reset_parameters()

    pixels, (key, value, gate) = maps[0].flatten(1), (w(maps)[0].flatten(1) for w in (cae.key, cae.value, cae.gate))
    context = sum(key[0, j].exp() / key.exp().sum() * value[:, j] for j in range(20))
    a = gate.exp() / gate.exp().sum() if softmax_gate else gate.sigmoid()

    torch.testing.assert_close(cae(maps)[0].flatten(1), pixels + a * pixels * context[:, None])


def test_ema_gates_each_group_by_its_two_paths_crossed():
    ema, maps = EMA(8, groups=2), torch.randn(1, 8, 5, 7)
    torch.nn.init.normal_(ema.norm.bias)
    group = maps[:, 4:]

    strips = ema.strips(torch.cat([group.mean(3), group.mean(2)], 2)[..., None])[..., 0].sigmoid()
    gated = group * strips[:, :, :5, None] * strips[:, :, None, 5:]
    wide = functional.instance_norm(gated, weight=ema.norm.weight, bias=ema.norm.bias)[0].flatten(1)
    local = ema.local(group)[0].flatten(1)
    gate = wide.mean(1).softmax(0) @ local + local.mean(1).softmax(0) @ wide

    torch.testing.assert_close(ema(maps)[:, 4:], group * gate.sigmoid().reshape(5, 7))
