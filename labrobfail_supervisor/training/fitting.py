"""Fits the network to the examples, an epoch at a time, with a checkpoint after each."""

import io
import zipfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.reflex.keypoints import SIZE
from labrobfail_supervisor.files import write_atomically
from labrobfail_supervisor.training.batches import Batcher
from labrobfail_supervisor.training.examples import Examples
from labrobfail_supervisor.training.network import Network

MOMENTUM = 0.92
_QUINTIC = (3.4445, -4.775, 2.0315)
BATCH = 40
RATE = 5e-3
CUT_PX = 128
WHOLE_FROM = 0.88
"""Cut-outs are cheaper to learn from. From this share of the way on, it sees whole pictures."""


class Muon:
    """The Muon optimiser, which gets further than Adam in the few passes that a CPU affords.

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
            update = _orthogonal(kernel.grad.lerp(momentum, MOMENTUM).flatten(1))
            kernel.mul_(1 - rate * self._weight_decay)
            kernel.sub_(update.reshape(kernel.shape), alpha=rate * 0.2 * max(update.shape) ** 0.5)


def _orthogonal(matrix: Tensor) -> Tensor:
    """Newton-Schulz steps, which bring every singular value near 1."""
    a, b, c = _QUINTIC
    matrix = matrix / (matrix.square().sum().sqrt() + 1e-7)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = a * matrix + (b * gram + c * gram @ gram) @ matrix
    return matrix


def fit(
    examples: Examples, epochs: int, checkpoint: Path, report: Callable[[str], None]
) -> Network:
    torch.manual_seed(0)
    # Dead features are denormal numbers, which a CPU multiplies very slowly.
    torch.set_flush_denormal(True)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network = Network()
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    kernels = {
        name: weights
        for name, weights in network.named_parameters()
        if weights.ndim == 4 and not name.startswith("head")
    }
    others = [weights for name, weights in network.named_parameters() if name not in kernels]
    muon, adam = Muon(kernels.values(), 0.03), torch.optim.AdamW(others, RATE, weight_decay=0.0)
    first = 0
    if checkpoint.exists():
        if not zipfile.is_zipfile(checkpoint):
            raise InputError(f"{checkpoint} is damaged; delete it to train from the start")
        weights, muon.momenta, moments, first = torch.load(checkpoint, map_location=device)
        network.load_state_dict(weights)
        adam.load_state_dict(moments)
        report(f"resuming after epoch {first}")
    batcher = Batcher(examples)
    for epoch in range(first, epochs):
        losses = []
        for done, batch in _batches(batcher, len(examples.jpegs), epoch, epochs):
            adam.param_groups[0]["lr"] = rate = RATE * min(done / 0.01, 1.0, (1.005 - done) / 0.75)
            network.zero_grad()
            pictures, cells, offsets = (part.to(device) for part in batch)
            loss = _loss(network(pictures), cells, offsets)
            loss.backward()  # type: ignore[no-untyped-call]
            losses.append(loss.item())
            muon.step(rate)
            adam.step()
        packed = io.BytesIO()
        torch.save((network.state_dict(), muon.momenta, adam.state_dict(), epoch + 1), packed)
        write_atomically(checkpoint, packed.getvalue())
        report(f"epoch {epoch + 1} of {epochs} is done; its mean loss is {np.mean(losses):.3f}")
    return network


def _batches(
    batcher: Batcher, count: int, epoch: int, epochs: int
) -> Iterator[tuple[float, list[Tensor]]]:
    """Each with the share of all training that it completes. The next is made meanwhile."""
    rng = np.random.default_rng(epoch)
    parts = np.array_split(rng.permutation(count), -(-count // BATCH))

    def make(number: int) -> tuple[float, list[Tensor]]:
        done = (epoch + (number + 1) / len(parts)) / epochs
        arrays = batcher.batch(parts[number].tolist(), SIZE if done > WHOLE_FROM else CUT_PX, rng)
        return done, [torch.from_numpy(array) for array in arrays]

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(make, 0)
        for number in range(1, len(parts)):
            batch, coming = coming.result(), pool.submit(make, number)
            yield batch
        yield coming.result()


def _loss(output: Tensor, cells: Tensor, offsets: Tensor) -> Tensor:
    picture, mark, row, column = cells.T
    near = output[picture, :, mark, row, column]
    presence = functional.softplus(output[:, 0]).sum() - near[:, 0].sum()
    errors, log_spread = (near[:, 1:3] - offsets).abs().mean(1), near[:, 3].clamp(-5, 1)
    # The Laplace likelihood, tempered so that the hard points are not given up.
    placing = (errors / log_spread.exp() + log_spread) * (log_spread.detach() / 2).exp()
    return (presence + 2.5 * placing.sum()) / (20 * len(output))
