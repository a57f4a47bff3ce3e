"""The comparison's table, for reading (Markdown) and for programs (JSON)."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bridgeseg.errors import printable
from bridgeseg.training.compare.comparison import Arm
from bridgeseg.training.compare.results import Result
from bridgeseg.training.compare.scores import Estimate, SeedMargins, estimate, mean_over_seeds, scores_of, seed_margins


@dataclass(frozen=True)
class ArmRow:
    arm: str
    parameters: int
    gmac: float
    latency_ms: float | None
    steps: int
    scores: dict[str, Estimate]  # Means over the finished seeds.
    miou_by_seed: dict[int, float]
    against: str
    miou_gain: Estimate | None  # Over the arm `against`, on the same resampled photos.


def shared_seeds(results: Mapping[str, list[Result]]) -> set[int]:
    """Return the seeds that every arm has finished."""
    return set.intersection(*({result.seed for result in seeds} for seeds in results.values()))


def margins_by_score(results: Mapping[str, list[Result]]) -> defaultdict[str, SeedMargins]:
    shared = shared_seeds(results)
    scores = [[scores_of(result) for result in seeds if result.seed in shared] for seeds in results.values()]
    margins = defaultdict[str, SeedMargins](SeedMargins)
    for name in scores[0][0] if shared else ():
        margins[name] = seed_margins(np.array([[seed[name][0] for seed in arm] for arm in scores]))
    return margins


def make_rows(
    arms: Sequence[Arm], results: Mapping[str, list[Result]], latency_ms: Mapping[str, float]
) -> list[ArmRow]:
    """Return a row for each arm that has a result."""
    draws = {name: mean_over_seeds(seeds) for name, seeds in results.items()}
    margins = margins_by_score(results)
    return [
        ArmRow(
            arm=arm.name,
            parameters=seeds[0].parameters,
            gmac=seeds[0].gmac,
            latency_ms=latency_ms.get(arm.name),
            steps=round(sum(result.history.step for result in seeds) / len(seeds)),
            scores={name: estimate(score, margins[name].score) for name, score in draws[arm.name].items()},
            miou_by_seed={result.seed: float(scores_of(result)["mIoU"][0]) for result in seeds},
            against=arm.against,
            miou_gain=estimate(draws[arm.name]["mIoU"] - draws[arm.against]["mIoU"], margins["mIoU"].gain, lowest=-1)
            if arm.against in draws and arm.against != arm.name
            else None,
        )
        for arm in arms
        if (seeds := results.get(arm.name))
    ]


def percent(score: Estimate | None, sign: str = "") -> str:
    if score is None or math.isnan(score.value):
        return "n/a"
    value, low, high = (f"{100 * number:{sign}.1f}" for number in score)
    return f"{value} ({low} to {high})"


def markdown(title: str, rows: Sequence[ArmRow], by_arm: Mapping[str, list[Result]]) -> str:
    """Return the page: what each arm scored, how it differs from its rival, and what it costs."""
    scores = [[row.arm, *map(percent, row.scores.values())] for row in rows]
    rest = [
        [
            row.arm,
            f"{percent(row.miou_gain, '+')} over {row.against}" if row.miou_gain else "",
            ", ".join(f"{100 * miou:.1f}" for miou in row.miou_by_seed.values()),
            str(row.steps),
            f"{row.parameters / 1e6:.2f}",
            f"{row.gmac:.1f}",
            "n/a" if row.latency_ms is None else f"{row.latency_ms:.0f}",
        ]
        for row in rows
    ]
    results, seeds = [result for own in by_arm.values() for result in own], len(shared_seeds(by_arm))
    luck = (
        f"The intervals include the luck of training, as {seeds} seeds of each arm show it."
        if seeds > 1
        else "The intervals leave out the luck of training, until every arm has two seeds or more."
    )
    devices = ", ".join(sorted({result.device for result in results}))
    paragraphs = [
        f"# {_plain(title)}",
        f"Scores in % on {sum(results[0].test_photos)} test photos, with 95% intervals. "
        f"mIoU and mPA include the background. Trained on: {devices}.",
        grid(["Arm", *map(_plain, rows[0].scores)], scores),
        grid(["Arm", "mIoU gain", "mIoU by seed", "Steps", "Parameters, M", "GMAC", "Latency, ms"], rest),
        f"{luck} GMAC and latency are for one tile of 512 x 512 px, the latency in ONNX Runtime on one thread.",
    ]
    return "\n\n".join(paragraphs) + "\n"


def grid(header: list[str], rows: list[list[str]]) -> str:
    cells = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)


def _plain(text: str) -> str:
    """Keep a title or a class name from being read as Markdown or HTML."""
    return "".join(f"\\{letter}" if letter in "\\|<[*`" else letter for letter in printable(text))
