"""How large a network is, counted as the Trans-DCN paper counts it."""

from typing import NamedTuple

import torch
from torch import nn


class Cost(NamedTuple):
    parameters: int  # Without the modules that only training uses.
    gmac: float  # Billions of multiply-accumulates in convolutions and linear layers; attention products are left out.


def cost_of(net: nn.Module, side_px: int = 512) -> Cost:
    """Count an eval-mode network on one square image. A network on the meta device is counted without arithmetic."""
    macs = []

    def record(layer: nn.Module, _: object, output: torch.Tensor) -> None:
        macs.append(output.numel() * layer.get_parameter("weight")[0].numel())

    hooks = [
        layer.register_forward_hook(record)
        for name, layer in net.named_modules()
        if isinstance(layer, nn.Conv2d | nn.Linear) and "aux" not in name
    ]
    try:
        with torch.no_grad():
            net(torch.zeros(1, 3, side_px, side_px, device=next(net.parameters()).device))
    finally:
        for hook in hooks:
            hook.remove()
    return Cost(sum(tensor.numel() for name, tensor in net.named_parameters() if "aux" not in name), sum(macs) / 1e9)
