"""The papers' scores with 95% intervals. Every arm is scored on the same resampled test sets, so they can be paired."""

import math
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from bridgeseg.evaluation.scores import RESAMPLES
from bridgeseg.training.compare.results import Result

Draws = NDArray[np.float64]  # (1 + RESAMPLES,): the score on the test set itself, then on each resampled one.


class Estimate(NamedTuple):
    """NaN stands for n/a."""

    value: float
    low: float
    high: float


def scores_of(result: Result) -> dict[str, Draws]:
    """Return each score's draws. mIoU and mPA include the background, as the papers' do; F1 is of the defects."""
    groups = len(result.counts)
    resampled = np.random.default_rng(0).multinomial(groups, np.full(groups, 1 / groups), RESAMPLES)
    times = np.vstack([np.ones(groups), resampled])
    hit, false, missed = np.tensordot(times, result.counts, 1).transpose(2, 0, 1)
    matrix = np.tensordot(times, result.confusion, 1)
    right, true, predicted = matrix.diagonal(axis1=1, axis2=2), matrix.sum(2), matrix.sum(1)
    with warnings.catch_warnings(action="ignore"):  # A class that a set lacks gives NaN, which the means leave out.
        iou, background = hit / (hit + false + missed), (right / (true + predicted - right))[:, :1]
        return {
            "Acc": right.sum(1) / true.sum(1),
            "mIoU": np.nanmean(np.hstack([background, iou]), 1),
            "mPA": np.nanmean(right / true, 1),
            "F1": np.nanmean(2 * hit / (2 * hit + false + missed), 1),
        } | {f"IoU {name}": iou[:, index] for index, name in enumerate(result.card.channels)}


def mean_over_seeds(results: Sequence[Result]) -> dict[str, Draws]:
    scores = [scores_of(result) for result in results]
    return {name: np.mean([each[name] for each in scores], 0) for name in scores[0]}


class SeedMargins(NamedTuple):
    """What the luck of training adds to a 95% interval, each way."""

    score: float = 0.0  # To an arm's mean over the seeds.
    gain: float = 0.0  # To the difference between two arms' means.


def seed_margins(scores: NDArray[np.float64]) -> SeedMargins:
    """Return Student's margins for scores of shape (arms, seeds), with the variance pooled over the arms.

    What a seed does to all arms alike, as through its crops, is no part of a gain's variance.
    """
    arms, seeds = scores.shape
    if seeds < 2:
        return SeedMargins()

    def margin(deviations: NDArray[np.float64], freedom: int) -> float:
        variance = np.square(deviations).sum() / freedom
        return float(stdtrit(freedom, 0.975) * np.sqrt(variance / seeds))

    within_arms = scores - scores.mean(1, keepdims=True)
    residuals = within_arms - within_arms.mean(0)
    gain = math.sqrt(2) * margin(residuals, (arms - 1) * (seeds - 1)) if arms > 1 else 0.0
    return SeedMargins(margin(within_arms, arms * (seeds - 1)), gain)


def estimate(draws: Draws, seed_margin: float = 0.0, lowest: float = 0.0) -> Estimate:
    """The photos and the seeds are independent, so their margins add as squares."""
    with warnings.catch_warnings(action="ignore"):
        value, (low, high) = float(draws[0]), np.nanpercentile(draws[1:], [2.5, 97.5])
    below, above = np.hypot([value - low, high - value], seed_margin)
    return Estimate(value, *np.clip([value - below, value + above], lowest, 1).tolist())
