"""The pictures that set the arms side by side."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter
from PIL import Image, ImageOps

from bridgeseg.datasets import Sample, load_sample
from bridgeseg.files import replacing
from bridgeseg.media.photo import read_photo
from bridgeseg.segment import Segmenter
from bridgeseg.training.compare.results import Result
from bridgeseg.training.compare.table import ArmRow
from bridgeseg.training.pictures import save_figure, tinted

CELL_PX = (320, 240)


def colour(index: int) -> tuple[float, ...]:
    """Ten strong colours, then their pale twins."""
    return colormaps["tab20"](index % 10 * 2 + index // 10 % 2)


def draw_accuracy_against_latency(rows: Sequence[ArmRow], path: Path) -> None:
    figure = Figure((8, 4.6), layout="constrained")
    axes = figure.subplots()
    for index, row in enumerate(rows):
        if row.latency_ms is not None:
            value, low, high = 100 * np.array(row.scores["mIoU"])
            axes.plot([row.latency_ms] * 2, [low, high], color=colour(index), alpha=0.5)
            axes.plot(row.latency_ms, value, "o", color=colour(index), label=row.arm)
    axes.set(xscale="log", xlabel="latency for 512 x 512 px on one thread, ms", ylabel="test mIoU with 95% interval, %")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper")
    save_figure(figure, path)


def draw_learning_curves(results: Mapping[str, list[Result]], path: Path) -> None:
    figure = Figure((11, 4.2), layout="constrained")
    loss, iou = figure.subplots(1, 2)
    for index, (arm, seeds) in enumerate(results.items()):
        for result in seeds:
            steps, _, losses = zip(*result.history.losses, strict=True)
            loss.plot(steps, losses, color=colour(index), linewidth=1, label=arm if result is seeds[0] else None)
            points = [(validation.step, 100 * validation.score) for validation in result.history.validations]
            iou.plot(*zip(*points, strict=True), ".-", color=colour(index), linewidth=1)
    loss.set(xlabel="step", ylabel="training loss, with any auxiliary loss")
    iou.set(xlabel="step", ylabel="validation IoU of the defects, %")
    figure.legend(loc="outside right upper")
    save_figure(figure, path)


def save_predictions(segmenter: Segmenter, samples: Sequence[Sample], path: Path) -> None:
    """Save a row of three cells for each sample: the photo, its labels and the prediction."""
    rows = []
    for rgb, labels in map(load_sample, samples):
        truth = {label: plane == 1 for label, plane in labels.items() if label in segmenter.classes}
        views = rgb, tinted(rgb, truth), tinted(rgb, segmenter.segment(rgb))
        cells = (ImageOps.pad(Image.fromarray(view), CELL_PX, color="white") for view in views)
        rows.append(np.hstack([np.asarray(cell) for cell in cells]))
    with replacing(path) as scratch:
        Image.fromarray(np.vstack(rows)).save(scratch)


def draw_side_by_side(sheets: Mapping[str, Path], path: Path) -> None:
    """Join the arms' sheets from `save_predictions`: the photos and their labels once, then a row for each arm."""
    columns = {arm: np.hsplit(read_photo(sheet), 3) for arm, sheet in sheets.items()}
    photos, labels, _ = next(iter(columns.values()))
    rows = [("photo", photos), ("labels", labels), *((arm, column[2]) for arm, column in columns.items())]
    count = len(photos) // CELL_PX[1]
    figure = Figure((count * CELL_PX[0] / 100 + 0.4, len(rows) * (CELL_PX[1] / 100 + 0.1)), layout="constrained")
    for axes, (name, column) in zip(figure.subplots(len(rows)), rows, strict=True):
        axes.imshow(np.hstack(np.vsplit(column, count)))
        axes.set(ylabel=name, xticks=[], yticks=[], frame_on=False)
    save_figure(figure, path)
