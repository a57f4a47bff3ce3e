"""Replay a training step as one CUDA graph. A small network otherwise spends its time launching kernels."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

WARM_UPS = 2  # Libraries choose their kernels and allocate on first use, which a capture forbids.


class GraphedBackward:
    """Stands in for `backward`, which takes a batch on the GPU, sets each parameter's gradient and returns the loss.

    Every batch must have the first one's shape, and `backward` must not wait for the GPU.
    """

    def __init__(self, backward: Callable[..., Tensor], net: nn.Module) -> None:
        self.backward, self.net = backward, net
        self.graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, *batch: Tensor) -> Tensor:
        self.graph = self.graph or self._capture(batch)
        for kept, part in zip(self.batch, batch, strict=True):
            kept.copy_(part)
        self.graph.replay()
        for parameter, gradient in self.gradients:
            parameter.grad = gradient
        return self.loss.clone()

    def _capture(self, batch: Sequence[Tensor]) -> torch.cuda.CUDAGraph:
        self.batch = [part.clone() for part in batch]
        # cuBLAS keeps a workspace for each stream, which graphs that run side by side must not share.
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream(batch[0].device)
        stream.wait_stream(torch.cuda.current_stream(batch[0].device))
        with torch.cuda.stream(stream):
            self._warm_up()
            # A loader's thread may pin memory meanwhile.
            with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
                self.loss = self.backward(*self.batch).detach()
        self.gradients = [(parameter, parameter.grad) for parameter in self.net.parameters()]
        return graph

    def _warm_up(self) -> None:
        """Leave the gradients unset and the norms' statistics as they were."""
        statistics = [(buffer, buffer.clone()) for buffer in self.net.buffers()]
        for _ in range(WARM_UPS):
            self.backward(*self.batch)
            self.net.zero_grad()
        for buffer, before in statistics:
            buffer.copy_(before)
