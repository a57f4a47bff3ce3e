"""The optimiser, its schedule, and the moving average of the weights."""

import math

import torch
from torch import nn

from bridgeseg.training.config import Optimiser


def make_optimiser(net: nn.Module, settings: Optimiser) -> torch.optim.Optimizer:
    """Put every parameter that learns into exactly one group; a group's `factor` multiplies the scheduled rate."""
    encoder = set(getattr(net, "encoder_parameters", tuple)())
    groups = dict[tuple[float, float], list[nn.Parameter]]()
    for parameter in (parameter for parameter in net.parameters() if parameter.requires_grad):
        decay = settings.weight_decay if settings.decay_norms or parameter.ndim > 1 else 0.0
        groups.setdefault((settings.encoder_factor if parameter in encoder else 1.0, decay), []).append(parameter)
    listed = [
        {"params": members, "factor": factor, "weight_decay": decay} for (factor, decay), members in groups.items()
    ]
    if settings.kind == "sgd":
        return torch.optim.SGD(listed, settings.rate, settings.momentum, nesterov=settings.nesterov)
    return torch.optim.AdamW(listed, settings.rate, (settings.momentum, 0.99), fused=True)


def rate_at(progress: float, settings: Optimiser) -> float:
    """Return the learning rate when this share of the run is done."""
    if progress < settings.warmup:
        return settings.rate * (0.1 + 0.9 * progress / settings.warmup)
    along = min(1.0, (progress - settings.warmup) / max(1e-9, 1 - settings.warmup - settings.hold))
    left = (1 - along) ** 0.9 if settings.schedule == "poly" else (1 + math.cos(math.pi * along)) / 2
    return settings.rate * (settings.floor + (1 - settings.floor) * left)


class Average:
    """Keeps `follower`, a copy of `net`, at the moving average of its weights and its norms' statistics."""

    def __init__(self, net: nn.Module, follower: nn.Module, decay: float) -> None:
        def moving(module: nn.Module) -> list[torch.Tensor]:
            learning = [parameter.data for parameter in module.parameters() if parameter.requires_grad]
            return learning + [buffer for buffer in module.buffers() if buffer.is_floating_point()]

        self.leading, self.following, self.decay = moving(net), moving(follower), decay

    def update(self, step: int) -> None:
        # Early on the window is a tenth of the steps so far, so that the start is soon forgotten.
        torch._foreach_lerp_(self.following, self.leading, 1 - min(self.decay, step / (step + 10)))
