"""CUDA graph capture of the training step, whose time is dominated by kernel launches."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor


@cache
def _get_capture_stream() -> torch.cuda.Stream:
    # cuBLAS never frees the workspace of a stream, so all captures share one stream.
    return torch.cuda.Stream()


class CudaGraphRunner:
    """Capture a step as a CUDA graph on the first call, and replay it on later calls."""

    def __init__(self) -> None:
        self._graph: torch.cuda.CUDAGraph | None = None
        self._static_inputs: list[Tensor] = []

    def __call__(self, step: Callable[..., None], *inputs: Tensor) -> None:
        """Execute ``step(*inputs)`` once.

        Parameters
        ----------
        step : callable
            The same function on every call. It must not synchronize with the host.
        *inputs : Tensor
            CUDA tensors, with the same shapes on every call.
        """
        if self._graph is None:
            self._run_and_capture(step, inputs)
            return
        for static_input, new_input in zip(self._static_inputs, inputs, strict=True):
            static_input.copy_(new_input)
        self._graph.replay()

    def _run_and_capture(self, step: Callable[..., None], inputs: tuple[Tensor, ...]) -> None:
        self._static_inputs = [tensor.clone() for tensor in inputs]
        stream = _get_capture_stream()
        stream.wait_stream(torch.cuda.current_stream())
        # The first step runs eagerly, because CUDA libraries cannot initialize during capture.
        with torch.cuda.stream(stream):
            step(*self._static_inputs)

        # Capture records the kernels without executing them.
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph, stream=stream):
            step(*self._static_inputs)
