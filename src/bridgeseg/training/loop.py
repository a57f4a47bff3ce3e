"""The training loop."""

import copy
import itertools
import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import broadcast
from torch import nn

from bridgeseg.errors import InputError
from bridgeseg.training.checkpoint import (
    CHECKPOINT_FILE,
    History,
    State,
    Validation,
    restore_checkpoint,
    save_checkpoint,
)
from bridgeseg.training.config import Config
from bridgeseg.training.crops import Batches
from bridgeseg.training.cuda_graph import GraphedBackward
from bridgeseg.training.feeding import Batch, feed
from bridgeseg.training.losses import distillation_loss, total_loss
from bridgeseg.training.optimiser import Average, make_optimiser, rate_at
from bridgeseg.training.predictor import Normalise
from bridgeseg.training.sync_norm import SharedBatchNorm
from bridgeseg.training.teacher import load_teacher

LOG_STEPS = 20  # Reading the loss waits for a GPU, so it is read only this often.


@dataclass(frozen=True)
class Hooks:
    validate: Callable[[nn.Module, History], Validation]
    show: Callable[[History], None]
    progress: Callable[[float, float], None]


def mixed_precision(config: Config, device: torch.device) -> bool:
    """Say whether to compute in bfloat16, which needs no loss scaling, and is slower where it is only emulated."""
    if config.precision == "float32":
        return False
    if device.type == "cpu":
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


class Trainer:
    """One process's share of a run. Everything random in a step comes from the seed and the step's number."""

    def __init__(self, net: nn.Module, config: Config, steps: int | None, accelerator: Accelerator) -> None:
        net = net.to(accelerator.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        self.config, self.steps, self.accelerator = config, steps, accelerator
        self.state = State(net, copy.deepcopy(net).eval(), make_optimiser(net, config.optimiser))
        self.average = Average(net, self.state.averaged, config.average)
        self.normalise = Normalise().to(accelerator.device)
        self.shared = accelerator.prepare_model(net)
        self.mixed = mixed_precision(config, accelerator.device)
        self.learning = [parameter for parameter in net.parameters() if parameter.requires_grad]
        graphed = config.cuda_graph and accelerator.device.type == "cuda" and accelerator.num_processes == 1
        self.backward: Callable[..., torch.Tensor] = GraphedBackward(self.gradients, net) if graphed else self.gradients

    def progress(self) -> float:
        """Return the share of the budget that is spent, by the first process's clock."""
        history = self.state.history
        if self.steps is not None:
            return history.step / self.steps
        spent = history.seconds / 60 / (self.config.minutes or math.inf)
        if self.accelerator.num_processes > 1:
            return float(broadcast(torch.tensor(spent, device=self.accelerator.device)))
        return spent

    def gradients(
        self, photos: torch.Tensor, targets: torch.Tensor, taught: torch.Tensor | None = None
    ) -> torch.Tensor:
        """Set each parameter's gradient, and return the loss."""
        config = self.config
        norms = SharedBatchNorm() if self.accelerator.num_processes > 1 else nullcontext()
        with torch.autocast(self.accelerator.device.type, torch.bfloat16, self.mixed), norms:
            output = self.shared(self.normalise(photos))
        loss = total_loss(output, targets, config.loss, config.head == "softmax")
        if taught is not None:
            loss = loss + config.loss.teacher * distillation_loss(output, taught)
        self.accelerator.backward(loss)
        if config.optimiser.clip:
            nn.utils.clip_grad_norm_(self.learning, config.optimiser.clip)
        return loss.detach()

    def step(self, batch: Batch, progress: float) -> torch.Tensor:
        config, state = self.config, self.state
        seed = np.random.SeedSequence([config.seed, self.accelerator.process_index, state.history.step])
        torch.manual_seed(int(seed.generate_state(1)[0]))
        for group in state.optimiser.param_groups:
            group["lr"] = group["factor"] * rate_at(progress, config.optimiser)
        loss = self.backward(*(part for part in batch if part is not None))
        state.optimiser.step()
        state.optimiser.zero_grad()
        self.average.update(state.history.step)
        state.history.step += 1
        return loss

    def log(self, losses: list[torch.Tensor]) -> None:
        history, mean = self.state.history, float(torch.stack(losses).mean())
        if not math.isfinite(mean):
            raise InputError(
                f"The loss is no longer finite at step {history.step}. Lower `optimiser.rate` and start anew."
            )
        history.losses.append((history.step, round(history.seconds, 2), round(mean, 5)))
        losses.clear()

    def validate(self, hooks: Hooks) -> None:
        state = self.state
        state.history.validations.append(validation := hooks.validate(state.averaged, state.history))
        if state.history.best is validation:
            state.best = {name: tensor.cpu().clone() for name, tensor in state.averaged.state_dict().items()}
        hooks.show(state.history)

    def fit(self, batches: Batches, out: Path, hooks: Hooks) -> State:
        """Train until the budget is spent, going on from the folder's checkpoint if it has one."""
        if (checkpoint := out / CHECKPOINT_FILE).exists():
            restore_checkpoint(checkpoint, self.state)
        history, losses, first = self.state.history, list[torch.Tensor](), self.accelerator.is_main_process
        device, name = self.accelerator.device, self.config.teacher
        teacher = None if name is None else load_teacher(name, batches.pool.channels, device, self.mixed)
        source = feed(batches, history.step, device, self.accelerator.num_processes, teacher)
        source = itertools.chain([next(source)], source)  # Starting the loaders is no part of the budget.
        began, saved_at, progress = time.monotonic() - history.seconds, history.seconds, self.progress()
        while progress < 1:
            asked = time.monotonic()
            batch = next(source)
            history.loading_seconds += time.monotonic() - asked
            losses.append(self.step(batch, progress))
            history.seconds = time.monotonic() - began
            before, progress = progress, self.progress()
            hooks.progress(min(progress, 1), 1)
            due = int(progress * self.config.validations) > int(before * self.config.validations)
            save = progress >= 1 or history.seconds - saved_at >= self.config.checkpoint_s
            if due or save or history.step % LOG_STEPS == 0:
                self.log(losses)
            if due and first:
                self.validate(hooks)
            if save and first:
                save_checkpoint(checkpoint, self.state)
                saved_at = history.seconds
        return self.state
