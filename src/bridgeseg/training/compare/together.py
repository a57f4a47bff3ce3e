"""Train all arms of one seed side by side, step for step, on the same crops.

The crops are cut once, and on a GPU each arm has a stream of its own, so that small networks fill it between them.
A budget in minutes is then the time of all the arms, and still gives each the same steps.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import torch

from bridgeseg.errors import InputError
from bridgeseg.training.checkpoint import History
from bridgeseg.training.compare.comparison import Trial
from bridgeseg.training.crops import Batches
from bridgeseg.training.device import accelerator_on
from bridgeseg.training.feeding import Batch, feed
from bridgeseg.training.loop import LOG_STEPS, Hooks, Trainer
from bridgeseg.training.photos import PhotoPool
from bridgeseg.training.plan import Plan, Weighted, make_plan, starting_net
from bridgeseg.training.run import make_hooks, steps_of, with_results
from bridgeseg.training.tensor_files import WEIGHTS_FILE
from bridgeseg.training.weights import save_weights


@dataclass
class Learner:
    """One arm while it trains."""

    trial: Trial
    plan: Plan
    trainer: Trainer
    stream: torch.cuda.Stream | None
    losses: list[torch.Tensor] = field(default_factory=list)
    failure: InputError | None = None

    @property
    def history(self) -> History:
        return self.trainer.state.history

    def step(self, batch: Batch, number: int, progress: float) -> None:
        if self.failure or self.history.step > number * self.trial.pace:
            return
        if self.stream:
            self.stream.wait_stream(torch.cuda.current_stream(self.stream.device))
        with torch.cuda.stream(self.stream) if self.stream else nullcontext():
            self.losses.append(self.trainer.step(batch, progress))

    def log(self, seconds: float) -> None:
        self.history.seconds = seconds
        try:
            if self.losses and not self.failure:
                self.trainer.log(self.losses)
        except InputError as error:
            self.failure = error

    def validate(self, run: Path) -> None:
        """Score the weights, and keep the best so far in the run's folder."""
        if self.failure:
            return
        scoring = make_hooks(self.plan, self.trainer.config, run, lambda done, total: None)
        self.trainer.validate(Hooks(scoring.validate, lambda history: None, scoring.progress))
        save_weights(run / WEIGHTS_FILE, self.trainer.state.best, with_results(self.plan.card, self.history.best))


def _learner(trial: Trial, sources: Sequence[Weighted]) -> Learner:
    config = trial.config
    accelerator, plan = accelerator_on(config.device), make_plan(sources, config)
    torch.manual_seed(config.seed)
    trainer = Trainer(starting_net(plan, config), config, steps_of(config, plan, 1), accelerator)
    device = accelerator.device
    return Learner(trial, plan, trainer, torch.cuda.Stream(device) if device.type == "cuda" else None)


def _step_all(learners: Sequence[Learner], batch: Batch, number: int, progress: float) -> None:
    for learner in learners:
        learner.step(batch, number, progress)
    # The batch's memory must not be used again before every arm has read it.
    for stream in filter(None, (learner.stream for learner in learners)):
        torch.cuda.current_stream(stream.device).wait_stream(stream)


def train_together(
    trials: Sequence[Trial], sources: Sequence[Weighted], runs: Path, report: Callable[[float, float], None]
) -> list[Learner]:
    """Train the trials, which share their seed and their crops' settings, and leave each one's weights in `runs`."""
    learners = [_learner(trial, sources) for trial in trials]
    plan, first = learners[0].plan, learners[0].trainer
    config, card = first.config, plan.card
    pool = PhotoPool(plan.train, plan.weights, card.channels, card.working, config.cache_mb, config.seed)
    began, progress = None, 0.0
    for number, batch in enumerate(feed(Batches(pool, config), 0, first.accelerator.device)):
        _step_all(learners, batch, number, progress)
        began = began or time.monotonic()  # The first step also sets everything up.
        before, seconds = progress, time.monotonic() - began
        progress = min(1, (number + 1) / first.steps if first.steps else seconds / 60 / (config.minutes or 1))
        due = int(progress * config.validations) > int(before * config.validations)
        for learner in learners:
            if due or (number + 1) % LOG_STEPS == 0:
                learner.log(seconds)
            if due:
                learner.validate(runs / learner.trial.name)
        report(progress, 1)
        if progress == 1 or all(learner.failure for learner in learners):
            break
    return learners
