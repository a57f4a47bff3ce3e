"""Train and test the arms that have no result yet."""

import hashlib
import math
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec
import numpy as np
import torch

from bridgeseg.datasets import Dataset, ReadOptions, Sample, load_sample, read_dataset, with_splits
from bridgeseg.errors import InputError, UsageError
from bridgeseg.evaluation.counts import confusion, count
from bridgeseg.nets.cost import cost_of
from bridgeseg.records import Rgb
from bridgeseg.segment import Segmenter
from bridgeseg.segment.cores import allowed_cores
from bridgeseg.training.checkpoint import CHECKPOINT_FILE, History
from bridgeseg.training.compare.comparison import Comparison, Trial
from bridgeseg.training.compare.inside import draw_inside
from bridgeseg.training.compare.plots import save_predictions
from bridgeseg.training.compare.results import Result, read_result, result_path, save_result
from bridgeseg.training.compare.together import train_together
from bridgeseg.training.device import device_named
from bridgeseg.training.plan import Weighted, spread
from bridgeseg.training.predictor import segmenter_of
from bridgeseg.training.run import Progress, Say, train_on
from bridgeseg.training.weights import load_net

SHOWN_PHOTOS = 5
SCORING_THREADS = 4


@dataclass
class TrialsOutcome:
    failures: list[str] = field(default_factory=list)  # One line for each trial that failed; the others went on.
    paused: bool = False


@dataclass(frozen=True)
class Sitting:
    """One call of `compare`."""

    minutes: float
    photo: Rgb | None
    say: Say
    began: float = field(default_factory=time.monotonic)

    def is_over(self) -> bool:
        return time.monotonic() > self.began + 60 * self.minutes


class _TimeIsUp(Exception):
    pass


def with_test_split(root: Path, options: ReadOptions) -> Dataset:
    """Read a dataset with three splits, the same for every arm and seed.

    Where it has no test photos, its validation photos become those and new ones are taken from the training photos.
    """
    dataset = with_splits(read_dataset(root, options))
    if not dataset.split("test"):
        samples = tuple(replace(each, split="test") if each.split == "val" else each for each in dataset.samples)
        dataset = with_splits(replace(dataset, samples=samples))
    if not dataset.split("test"):
        raise InputError(f"{root}: too few distinct photos to keep any back for testing.")
    return dataset


def claim_folder(out: Path, data: Path) -> None:
    """Make `out` a comparison's folder, unless that would write among the user's own files."""
    if out.resolve().is_relative_to(data.resolve()):
        raise UsageError(f"{out} lies inside the dataset. Choose an --out outside it.")
    if out.exists() and any(not path.name.startswith(".") for path in out.iterdir()) and not (out / "results").is_dir():
        raise UsageError(f"{out} is neither empty nor a comparison's folder. Choose another --out.")
    (out / "results").mkdir(parents=True, exist_ok=True)


def digest_of(dataset: Dataset) -> str:
    listing = "\n".join(f"{sample.split} {sample.name}" for sample in dataset.samples)
    return hashlib.sha256(listing.encode(errors="replace")).hexdigest()[:16]


def count_groups(segmenter: Segmenter, samples: Sequence[Sample]) -> tuple[list[int], list, list]:
    """Return the `test_photos`, `counts` and `confusion` of a result."""
    classes = segmenter.classes
    photos = Counter(sample.group or sample.name for sample in samples)
    counts = defaultdict[str, np.ndarray](lambda: np.zeros((len(classes), 3), np.int64))
    matrices = defaultdict[str, np.ndarray](lambda: np.zeros((len(classes) + 1,) * 2, np.int64))
    for sample in samples:
        group, (rgb, labels) = sample.group or sample.name, load_sample(sample)
        if planes := {name: labels[name] for name in classes if name in labels}:
            masks = segmenter.segment(rgb)
            matrices[group] += confusion(masks, planes, classes)
            for name, plane in planes.items():
                pixels = count(masks[name], plane, defects=False)
                counts[group][classes.index(name)] += (pixels.hit_px, pixels.false_px, pixels.missed_px)
    return list(photos.values()), [counts[g].tolist() for g in photos], [matrices[g].tolist() for g in photos]


def draw_trial(trial: Trial, dataset: Dataset, out: Path, photo: Rgb | None) -> None:
    """Draw a trained arm's masks of some test photos, and its insides."""
    run, shown = out / "runs" / trial.name, spread(dataset.split("test"), SHOWN_PHOTOS)
    net, card = load_net(run)
    save_predictions(segmenter_of(net.to(device_named(trial.config.device)), card), shown, run / "test-samples.png")
    draw_inside(net, card, load_sample(shown[0])[0] if photo is None else photo, out / "inside" / trial.name)


def score_trial(trial: Trial, dataset: Dataset, history: History, out: Path) -> None:
    """Test a trained arm and save its result, which marks the trial as done."""
    device = device_named(trial.config.device)
    net, card = load_net(out / "runs" / trial.name)
    segmenter, test = segmenter_of(net.to(device), card), dataset.split("test")
    test_photos, counts, matrices = count_groups(segmenter, test)
    parameters, gmac = cost_of(net)
    result = Result(
        seed=trial.seed,
        settings=trial.settings,
        config=msgspec.to_builtins(trial.config),
        card=card,
        photos=digest_of(dataset),
        device=torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
        parameters=parameters,
        gmac=gmac,
        history=history,
        test_photos=test_photos,
        counts=counts,
        confusion=matrices,
    )
    save_result(out, trial, result)


def run_alone(trial: Trial, dataset: Dataset, out: Path, sitting: Sitting, step: Progress) -> None:
    """Train, draw and test one trial."""
    # A pause goes back to the last checkpoint, so even a short sitting needs several.
    every_s = min(trial.config.checkpoint_s, 15 * sitting.minutes)
    config, run = msgspec.structs.replace(trial.config, checkpoint_s=every_s), out / "runs" / trial.name

    def step_or_pause(done: float, total: float) -> None:
        step(done, total)
        if sitting.is_over() and done < total:
            raise _TimeIsUp

    history = train_on([Weighted(dataset)], run, config, False, step_or_pause, sitting.say)
    draw_trial(trial, dataset, out, sitting.photo)
    score_trial(trial, dataset, history, out)
    (run / CHECKPOINT_FILE).unlink()  # Five times the size of the weights, and of no more use.


def run_together(trials: Sequence[Trial], dataset: Dataset, out: Path, step: Progress) -> list[str]:
    """Train and test the arms of one seed. Return a line for each that failed."""
    learners = train_together(trials, [Weighted(dataset)], out / "runs", step)
    trained = [learner for learner in learners if not learner.failure]
    with ThreadPoolExecutor(min(SCORING_THREADS, allowed_cores())) as pool:
        list(pool.map(lambda learner: score_trial(learner.trial, dataset, learner.history, out), trained))
    return [f"{learner.trial.name}: {learner.failure}" for learner in learners if learner.failure]


def unfinished(comparison: Comparison, trials: Sequence[Trial], dataset: Dataset, out: Path) -> list[list[Trial]]:
    """Return the trials that have no result: one in each list or, if they train together, all of one seed."""
    results = {trial.name: read_result(out, trial) for trial in comparison.trials()}
    for trial in comparison.trials():
        if (result := results[trial.name]) and result.photos != digest_of(dataset):
            raise UsageError(f"{result_path(out, trial)} was made from other photos. Choose another --out.")
    if not comparison.together:
        return [[trial] for trial in trials if not results[trial.name]]
    # A seed trains as a whole: by the clock, an arm that came later would get other steps than the rest.
    seeds = dict.fromkeys(trial.seed for trial in trials if not results[trial.name])
    return [comparison.trials(seeds=[seed]) for seed in seeds]


def run_trials(
    comparison: Comparison,
    trials: Sequence[Trial],
    out: Path,
    *,
    stop_after_minutes: float = math.inf,
    photo: Rgb | None = None,
    progress: Progress = lambda done, total: None,
    say: Say = lambda line: None,
) -> TrialsOutcome:
    """Run whichever of `trials` are unfinished. `photo` is the one on which the networks' insides are drawn."""
    if comparison.data is None:
        raise UsageError("Name the dataset with --data, or as `data` at the top of the file.")
    sitting, outcome = Sitting(stop_after_minutes, photo, say), TrialsOutcome()
    dataset = with_test_split(comparison.data, trials[0].config.read)
    claim_folder(out, comparison.data)
    waiting = unfinished(comparison, trials, dataset, out)
    for line in dataset.warnings:
        say(line)
    dataset = replace(dataset, warnings=())
    for number, group in enumerate(waiting):

        def step(done: float, total: float, number: int = number) -> None:
            progress(number + done / total, len(waiting))

        name = f"seed{group[0].seed}" if comparison.together else group[0].name
        try:
            if comparison.together and number and sitting.is_over():
                raise _TimeIsUp
            say(f"{name} ({number + 1} of {len(waiting)})")
            if comparison.together:
                outcome.failures += run_together(group, dataset, out, step)
            else:
                run_alone(group[0], dataset, out, sitting, step)
        except (InputError, torch.OutOfMemoryError) as error:
            outcome.failures.append(f"{name}: {error}")
        except _TimeIsUp:
            outcome.paused = True
            break
    return outcome
