"""Fits the network to the examples, an epoch at a time, with a checkpoint after each."""

import io
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.reflex.keypoints import SIZE
from labrobfail_supervisor.files import write_atomically
from labrobfail_supervisor.serving.command import cpu_has_bf16
from labrobfail_supervisor.training.batches import Batcher
from labrobfail_supervisor.training.examples import Examples
from labrobfail_supervisor.training.muon import Muon
from labrobfail_supervisor.training.network import Network
from labrobfail_supervisor.training.warm_start import network_from

BATCH = 40
RATE, WARM_RATE = 5e-3, 3e-3
CUT_PX = 128
WHOLE_FROM = 0.88
"""Cut-outs are cheaper to learn from. From this share of the way on, it sees whole pictures."""


def fit(
    examples: Examples,
    epochs: int,
    checkpoint: Path,
    report: Callable[[str], None],
    start: Path | None = None,
) -> Network:
    """Train a new network, or go on from the stored one at `start`."""
    torch.manual_seed(0)
    # Dead features are denormal numbers, which a CPU multiplies very slowly.
    torch.set_flush_denormal(True)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    # With a GPU, all that the processors have to do is to make batches.
    batcher, makers = Batcher(examples), torch.get_num_threads() if device.type == "cuda" else 1
    network, top_rate = Network(), RATE
    if start:
        rng = np.random.default_rng(0)
        pictures, _, _ = batcher.batch(
            rng.integers(len(examples.jpegs), size=256).tolist(), CUT_PX, rng
        )
        network, top_rate = network_from(start, torch.from_numpy(pictures)), WARM_RATE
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
    halved = device.type == "cpu" and cpu_has_bf16()
    for epoch in range(first, epochs):
        losses, batches = [], _Epoch(batcher, len(examples.jpegs), epoch, epochs)
        for done, batch in DataLoader(batches, batch_size=None, num_workers=makers):
            adam.param_groups[0]["lr"] = rate = top_rate * min(
                done / 0.01, 1.0, (1.005 - done) / 0.75
            )
            network.zero_grad()
            pictures, cells, offsets = (part.to(device) for part in batch)
            with torch.autocast("cpu", enabled=halved):
                output = network(pictures)
            loss = landmark_loss(output.float(), cells, offsets)
            loss.backward()  # type: ignore[no-untyped-call]
            losses.append(loss.detach())
            muon.step(rate)
            adam.step()
        packed = io.BytesIO()
        torch.save((network.state_dict(), muon.momenta, adam.state_dict(), epoch + 1), packed)
        write_atomically(checkpoint, packed.getvalue())
        mean = torch.stack(losses).mean()
        report(f"epoch {epoch + 1} of {epochs} is done; its mean loss is {mean:.3f}")
    return network


class _Epoch(Dataset[tuple[float, list[Tensor]]]):
    """An epoch's batches, each with the share of all training that it completes."""

    def __init__(self, batcher: Batcher, count: int, epoch: int, epochs: int) -> None:
        self._batcher, self._epoch, self._epochs = batcher, epoch, epochs
        order = np.random.default_rng(epoch).permutation(count)
        self._parts = np.array_split(order, -(-count // BATCH))

    def __len__(self) -> int:
        return len(self._parts)

    def __getitem__(self, number: int) -> tuple[float, list[Tensor]]:
        done = (self._epoch + (number + 1) / len(self)) / self._epochs
        side, rng = (
            SIZE if done > WHOLE_FROM else CUT_PX,
            np.random.default_rng([self._epoch, number]),
        )
        arrays = self._batcher.batch(self._parts[number].tolist(), side, rng)
        return done, [torch.from_numpy(array) for array in arrays]


def landmark_loss(output: Tensor, cells: Tensor, offsets: Tensor) -> Tensor:
    """The loss of pictures x 4 x marks x rows x columns, against `batches.cell_targets`."""
    picture, mark, row, column = cells.T
    near = output[picture, :, mark, row, column]
    presence = functional.softplus(output[:, 0]).sum() - near[:, 0].sum()
    errors, log_spread = (near[:, 1:3] - offsets).abs().mean(1), near[:, 3].clamp(-5, 1)
    # The Laplace likelihood, tempered so that the hard points are not given up.
    placing = (errors / log_spread.exp() + log_spread) * (log_spread.detach() / 2).exp()
    return (presence + 2.5 * placing.sum()) / (20 * len(output))
