"""Pictures of what the papers' modules have learned: where SPP-DCN looks, what ASFF blends, and PAE's gains."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from numpy.typing import NDArray
from torch import nn

from bridgeseg.nets.pid_mhenet.encoder import PAE
from bridgeseg.nets.trans_dcn import TransDCN
from bridgeseg.nets.trans_dcn.deformable import DeformableConv, sampling_points
from bridgeseg.records import Rgb
from bridgeseg.segment import ModelCard
from bridgeseg.segment.scaling import resized
from bridgeseg.training.pictures import save_figure
from bridgeseg.training.predictor import Predictor

SIDE_PX = 512
STRIDE = 16  # Of the maps that the pyramid works on.

Array = NDArray[np.float32]
Cell = tuple[int, int]  # (x, y) in the pyramid's map.


def draw_inside(net: nn.Module, card: ModelCard, rgb: Rgb, folder: Path) -> None:
    """Draw whichever of the papers' modules `net` has, on the middle of a photo at its working scale."""
    if gains := [module.gains().tolist() for module in net.modules() if isinstance(module, PAE)]:
        save_figure(gains_figure(np.array(gains)), folder / "pae-gains.png")
    if not isinstance(net, TransDCN):
        return
    view = _middle(resized(rgb, card.working.size_of(rgb.shape[1], rgb.shape[0])))
    convs = [module for module in net.modules() if isinstance(module, DeformableConv)]
    watched = [net.pyramid, *(conv.guide for conv in convs), *([net.asff.weights] if net.asff else [])]
    with _recording(watched) as calls:
        cell = _defect_cell(Predictor(net, card.exclusive).run(view))
    taps = [(conv.dilation, *taps_at(calls[conv.guide][1], conv.dilation, cell)) for conv in convs]
    field = receptive_field(net.pyramid, calls[net.pyramid][0], cell)
    save_figure(pyramid_figure(view, cell, taps, field), folder / "pyramid.png")
    if net.asff:
        save_figure(asff_figure(view, calls[net.asff.weights][1][0].cpu().numpy()), folder / "asff-weights.png")


def taps_at(guide: tuple[torch.Tensor, torch.Tensor], dilation: int, cell: Cell) -> tuple[Array, Array]:
    """Return where one cell samples, (groups, 9, 2) in cells, and each sample's weight, (groups, 9)."""
    (offsets, modulation), (x, y) = guide, cell
    return sampling_points(offsets, dilation)[0, :, :, y, x].cpu().numpy(), modulation[0, :, :, y, x].cpu().numpy()


def receptive_field(module: nn.Module, maps: torch.Tensor, cell: Cell) -> Array:
    """Return how strongly each cell of the input moves the output at `cell`, as a share of the strongest."""
    maps = maps.detach().requires_grad_()
    with torch.enable_grad():
        (gradient,) = torch.autograd.grad(module(maps)[0, :, cell[1], cell[0]].square().sum(), maps)
    strength = gradient[0].norm(dim=0)
    return (strength / strength.max().clamp(min=1e-30)).cpu().numpy()


def pyramid_figure(view: Rgb, cell: Cell, taps: Sequence[tuple[int, Array, Array]], field: Array) -> Figure:
    columns = min(3, len(taps) + 1)
    rows = len(taps) // columns + 1
    figure = Figure((3.4 * columns + 0.8, 3.5 * rows + 0.4), layout="constrained")
    centre, steps = (np.array(cell) + 0.5) * STRIDE, np.mgrid[-1:2, -1:2].reshape(2, 9)
    for number, (dilation, points, weights) in enumerate(taps, 1):
        axes = _panel(figure.add_subplot(rows, columns, number), view, f"dilation {dilation}")
        axes.plot(*(centre[:, None] + steps * dilation * STRIDE), "+", color="black", markersize=9)
        for group, weight in zip(points, weights, strict=True):
            x, y = (group.T + 0.5) * STRIDE
            axes.scatter(x, y, s=300 * weight, edgecolors="white", linewidths=0.5, alpha=0.85)
    axes = _panel(figure.add_subplot(rows, columns, len(taps) + 1), view, "receptive field")
    extent = (0, field.shape[1] * STRIDE, field.shape[0] * STRIDE, 0)
    figure.colorbar(axes.imshow(field.clip(1e-4), norm=LogNorm(1e-4, 1), extent=extent, alpha=0.85), shrink=0.7)
    if taps:
        figure.suptitle("Where one cell samples. +: the taps before their offsets. Colour: group. Area: weight.")
    return figure


def asff_figure(view: Rgb, weights: Array) -> Figure:
    figure = Figure((12.6, 3.4), layout="constrained")
    photo, *panels = figure.subplots(1, 4)
    _panel(photo, view, "photo")
    for stage, (axes, weight) in enumerate(zip(panels, weights, strict=True), 1):
        _panel(axes, view, f"stage {stage}, mean weight {weight.mean():.2f}")
        shown = axes.imshow(weight, vmin=0, vmax=1, extent=(0, 4 * weight.shape[1], 4 * weight.shape[0], 0))
    figure.colorbar(shown, ax=panels, shrink=0.8)
    return figure


def gains_figure(gains: Array) -> Figure:
    """`gains` is (stages 3 to 5, P I D)."""
    figure = Figure((6, 3), layout="constrained")
    axes = figure.subplots()
    for index, name in enumerate(("kp', detail", "ki', context", "kd', meaning")):
        bars = axes.bar(np.arange(3, 6) + 0.27 * (index - 1), gains[:, index], 0.25, label=name)
        axes.bar_label(bars, fmt="%.3f", fontsize=7)
    axes.axhline(1 / 3, color="grey", linestyle=":", label="start", zorder=0)
    axes.set(xticks=[3, 4, 5], xlabel="stage", ylabel="PAE's learned gain", ylim=(0, 1.2 * gains.max()))
    figure.legend(loc="outside right upper")
    return figure


def _panel(axes: Axes, view: Rgb, title: str) -> Axes:
    height, width = view.shape[:2]
    axes.imshow(view, extent=(0, width, height, 0))
    axes.set(title=title, xlim=(0, width), ylim=(height, 0), xticks=[], yticks=[])
    return axes


def _middle(rgb: Rgb) -> Rgb:
    top, left = (max(0, side - SIDE_PX) // 2 for side in rgb.shape[:2])
    return np.ascontiguousarray(rgb[top : top + SIDE_PX, left : left + SIDE_PX])


def _defect_cell(probabilities: Array) -> Cell:
    """Return the cell of a likely defect near the middle, where the fewest taps fall outside the map."""
    likely = probabilities.max(0)
    places = np.argwhere(likely >= 0.9 * likely.max())
    y, x = places[np.square(places - np.array(likely.shape) / 2).sum(1).argmin()] // STRIDE
    return int(x), int(y)


@contextmanager
def _recording(modules: Sequence[nn.Module]) -> Iterator[dict[nn.Module, tuple[Any, Any]]]:
    """Yield a dict that fills with each module's (first input, output) as the network runs."""
    calls = dict[nn.Module, tuple[Any, Any]]()

    def record(module: nn.Module, inputs: tuple[Any, ...], output: Any) -> None:
        calls[module] = inputs[0], output

    with ExitStack() as hooks:
        for module in modules:
            hooks.enter_context(module.register_forward_hook(record))
        yield calls
