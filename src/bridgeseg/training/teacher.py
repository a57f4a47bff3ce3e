"""Knowledge distillation: a trained network whose probabilities a smaller one learns, beside the labels."""

from collections.abc import Sequence

import torch
from torch import Tensor

from bridgeseg.errors import UsageError
from bridgeseg.training.feeding import Teacher
from bridgeseg.training.predictor import Predictor
from bridgeseg.training.weights import load_net


def load_teacher(source: str, channels: Sequence[str], device: torch.device, mixed: bool) -> Teacher:
    """`source` is a run folder, a weights file or a shipped network, and must give all of `channels`."""
    net, card = load_net(source)
    if unknown := [name for name in channels if name not in card.channels]:
        raise UsageError(f"The teacher {source} does not know {', '.join(unknown)}.")
    predictor = Predictor(net.to(device, memory_format=torch.channels_last), card.exclusive)  # type: ignore[call-overload]
    wanted = torch.tensor([card.channels.index(name) for name in channels], device=device)

    @torch.no_grad()
    def teach(photos: Tensor) -> Tensor:
        with torch.autocast(device.type, torch.bfloat16, mixed):
            return predictor(photos).index_select(1, wanted).contiguous()

    return teach
