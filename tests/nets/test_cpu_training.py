"""The quicker forms that training takes give what the plain ones give."""

import pytest
import torch

from bridgeseg.nets.cpu_training import Dropout
from bridgeseg.nets.trans_dcn.encoder import TransformerBlock
from bridgeseg.nets.trans_dcn.mfa import MFA


def output_and_gradients(module, run):
    output = run()
    weights = torch.randn(output.shape, generator=torch.Generator().manual_seed(0), dtype=output.dtype)
    return output, torch.autograd.grad((output * weights).sum(), list(module.parameters()))


def test_a_transformer_block_gives_the_same_output_and_gradients(monkeypatch):
    block, maps = TransformerBlock(128, 2, 0).double(), torch.randn(2, 4, 6, 128).double()
    quick = output_and_gradients(block, lambda: block(maps))
    monkeypatch.setattr("bridgeseg.nets.cpu_training.trains_on_cpu", lambda maps: False)

    torch.testing.assert_close(quick, output_and_gradients(block, lambda: block(maps)))


def test_mfa_gives_the_same_output_and_gradients_without_its_wide_maps():
    mfa = MFA((4, 6, 8, 10), 16, dropout=False).double()
    for projection in mfa.projections:
        torch.nn.init.normal_(projection.bias)
    stages = [torch.randn(2, width, side, side).double() for width, side in ((4, 16), (6, 8), (8, 4), (10, 2))]
    folded = output_and_gradients(mfa, lambda: mfa(stages)[0])
    mfa.training = False  # Its norms go on training.

    torch.testing.assert_close(folded, output_and_gradients(mfa, lambda: mfa(stages)[0]))


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.1)(torch.ones(100_000, requires_grad=True)).detach()

    assert float((dropped == 0).float().mean()) == pytest.approx(0.1, abs=0.005)
    assert float(dropped.mean()) == pytest.approx(1, abs=0.005)
