"""The Muon optimiser, for the weight matrices of small networks."""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.92
_QUINTIC = (3.4445, -4.775, 2.0315)


class Muon:
    """Gets further than Adam in the few passes that a CPU affords.

    Torch's own takes no convolution kernels, and works in bfloat16, which most CPUs only emulate.
    """

    def __init__(self, kernels: Iterable[Tensor], weight_decay: float) -> None:
        self._kernels, self._weight_decay = list(kernels), weight_decay
        self.momenta = [torch.zeros_like(kernel) for kernel in self._kernels]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Update the kernels. `rate` is on Adam's scale."""
        for kernel, momentum in zip(self._kernels, self.momenta, strict=True):
            assert kernel.grad is not None
            momentum.lerp_(kernel.grad, 1 - MOMENTUM)
            update = orthogonal(kernel.grad.lerp(momentum, MOMENTUM).flatten(1))
            kernel.mul_(1 - rate * self._weight_decay)
            kernel.sub_(update.reshape(kernel.shape), alpha=rate * 0.2 * max(update.shape) ** 0.5)


def orthogonal(matrix: Tensor, steps: int = 4) -> Tensor:
    """Bring every singular value of a matrix, or of a stack of them, near 1 by Newton-Schulz."""
    if matrix.shape[-2] > matrix.shape[-1]:
        return orthogonal(matrix.mT, steps).mT
    a, b, c = _QUINTIC
    matrix = matrix / (matrix.square().sum((-2, -1), keepdim=True).sqrt() + 1e-7)
    for _ in range(steps):
        gram = matrix @ matrix.mT
        matrix = a * matrix + (b * gram + c * gram @ gram) @ matrix
    return matrix
