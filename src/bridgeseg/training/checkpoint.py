"""Everything needed to go on with a run, in one file that is replaced whole."""

from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import torch
from torch import Tensor, nn

from bridgeseg.errors import InputError
from bridgeseg.training.weights import read_tensors, write_tensors

FORMAT_VERSION = 1
CHECKPOINT_FILE = "checkpoint.safetensors"


@dataclass(frozen=True)
class Validation:
    step: int
    seconds: float
    iou: dict[str, float]  # Of the classes that the validation photos show.
    thresholds: dict[str, float]

    @property
    def score(self) -> float:
        return sum(self.iou.values()) / max(1, len(self.iou))


@dataclass
class History:
    """How far a run has come. It is also written to `history.json`."""

    step: int = 0
    seconds: float = 0.0
    loading_seconds: float = 0.0  # The part of `seconds` spent waiting for batches.
    losses: list[tuple[int, float, float]] = field(default_factory=list)  # (step, seconds, mean loss since the last)
    validations: list[Validation] = field(default_factory=list)
    format_version: int = FORMAT_VERSION

    @property
    def best(self) -> Validation:
        return max(reversed(self.validations), key=lambda validation: validation.score)


@dataclass
class State:
    net: nn.Module
    averaged: nn.Module
    optimiser: torch.optim.Optimizer
    history: History = field(default_factory=History)
    best: dict[str, Tensor] = field(default_factory=dict)  # The averaged weights at the best validation so far.


def save_checkpoint(path: Path, state: State) -> None:
    parts = {"net": state.net.state_dict(), "averaged": state.averaged.state_dict(), "best": state.best}
    parts |= {f"optimiser{index}": values for index, values in state.optimiser.state_dict()["state"].items()}
    tensors = {f"{part}/{name}": tensor for part, values in parts.items() for name, tensor in values.items()}
    write_tensors(path, tensors, {"history": msgspec.json.encode(state.history).decode()})


def restore_checkpoint(path: Path, state: State) -> None:
    tensors, metadata = read_tensors(path)
    if msgspec.json.decode(metadata["history"])["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path}: made by a newer bridgeseg. Upgrade to resume it.")
    parts = dict[str, dict[str, Tensor]]()
    for key, tensor in tensors.items():
        part, name = key.split("/", 1)
        parts.setdefault(part, {})[name] = tensor
    state.net.load_state_dict(parts.pop("net"))
    state.averaged.load_state_dict(parts.pop("averaged"))
    state.best, state.history = parts.pop("best", {}), msgspec.json.decode(metadata["history"], type=History)
    moments = {int(part.removeprefix("optimiser")): values for part, values in parts.items()}
    state.optimiser.load_state_dict(state.optimiser.state_dict() | {"state": moments})
    for parameter, values in state.optimiser.state.items():
        # Fused optimisers walk a parameter and its moments through memory together, so their layouts must agree.
        for name in (name for name, tensor in values.items() if tensor.ndim == 4):
            values[name] = torch.empty_like(parameter).copy_(values[name])
