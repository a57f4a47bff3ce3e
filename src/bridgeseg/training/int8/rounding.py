"""Round weights to seven bits so that each layer's output changes least, which the nearest values do not achieve.

Each weight's error is passed on to the weights not yet rounded, as far as their inputs go together (Frantar et al.
2022, GPTQ). What is left on average goes into the bias.
"""

from collections.abc import Sequence

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view

from bridgeseg.records import Rgb
from bridgeseg.training.int8.probe import inner_maps, own_convolutions, set_weights, weights_of

LEVELS = 64  # On either side of zero: the grid that the runtime's quantiser will find again.
PATCHES = 6000  # For each layer, from all the photos together.
DAMPING = 0.01


def patches_of(maps: np.ndarray, kernel: tuple[int, ...], count: int) -> np.ndarray:
    """Return some of what a kernel sees of (channels, H, W), as (count, channels, kernel cells)."""
    windows = sliding_window_view(np.pad(maps, [(0, 0), *((side // 2,) * 2 for side in kernel)]), kernel, (1, 2))
    y, x = np.random.default_rng(0).integers(windows.shape[1:3], size=(count, 2)).T
    return windows[:, y, x].swapaxes(0, 1).reshape(count, len(maps), -1)


def round_in_turn(rows: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """Round (outputs, taps) to whole numbers, given samples of the taps' inputs. Each row's largest stays put."""
    together = np.cov(inputs.T)
    together += np.eye(len(together)) * (DAMPING * together.diagonal().mean() + 1e-12)
    shares = np.linalg.cholesky(np.linalg.inv(together)).T
    result, largest = rows.astype(np.float64), np.abs(rows).argmax(1)
    for tap in range(len(shares)):
        whole = np.where(largest == tap, rows[:, tap], result[:, tap]).round().clip(-LEVELS, LEVELS)
        result[:, tap:] -= np.outer(result[:, tap] - whole, shares[tap, tap:] / shares[tap, tap])
    return result.round()


def round_weights(model: onnx.ModelProto, photos: Sequence[Rgb]) -> None:
    """Put the convolutions' weights on the grid, in place."""
    values, layers = weights_of(model), own_convolutions(model)
    kernels = [values[node.input[1]].shape[2:] for node in layers]
    seen = (
        [patches_of(each, kernel, PATCHES // len(photos) + 1) for each, kernel in zip(maps, kernels, strict=True)]
        for maps in inner_maps(model, [node.input[0] for node in layers], photos)
    )
    for node, samples in zip(layers, zip(*seen, strict=True), strict=True):
        weight, inputs = values[node.input[1]], np.concatenate(samples)
        step = np.abs(weight).max((1, 2, 3)).clip(1e-12)[:, None] / LEVELS
        rows = weight.reshape(len(weight), -1) / step
        if weight.shape[1] > 1:
            inputs = inputs.reshape(len(inputs), -1)
        whole = round_in_turn(rows, inputs) if weight.shape[1] > 1 else rows.round()
        values[node.input[1]] = (whole * step).reshape(weight.shape)
        values[node.input[2]] = values[node.input[2]] + ((rows - whole) * step * inputs.mean(0)).sum(1)
    set_weights(model, values)
