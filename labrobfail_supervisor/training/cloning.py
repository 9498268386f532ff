"""Clones a policy from the skills' demonstrations of one scenario."""

import io
from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.execution.executor import TICK_S
from labrobfail_supervisor.execution.moves import Inspect
from labrobfail_supervisor.execution.panda import FINGER, JOINT_NAMES
from labrobfail_supervisor.execution.policy import cloned
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.files import write_atomically
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.ground_truth import assess
from labrobfail_supervisor.sim.splits import Split
from labrobfail_supervisor.stepped.episode import Episode
from labrobfail_supervisor.workers import in_processes

FIRST_SEED = 3_000_000
WIDTH, BATCH = 160, 256
NOISE = np.array([0.01] * FINGER + [0.001])
"""Added to the joints that it is shown, so that it learns to come back to the way."""
STRIDE = np.array([0.1] * FINGER + [0.02])


def _demonstrate(protocol: Protocol, seed: int) -> tuple[Array, Array]:
    """Observations, and for each the chunk that followed. Empty if the run was no success."""
    rng, measured, commanded = np.random.default_rng(seed), [], []
    try:
        episode = Episode(bench := Bench(protocol, seed, split=Split.SEEN))
        for _ in episode.ticks(rehearse=False):
            if (run := episode.executor.run) and not isinstance(run.move, Inspect):
                measured.append(list(bench.joint_positions.values()))
                commanded.append(episode.executor.commander.commanded)
    except InputError:
        measured = []
    if not measured or assess(bench).problems:
        return np.empty(0), np.empty(0)
    ahead = round(1 / (cloned.Cloned.rate_hz * TICK_S)) * np.arange(1, cloned.CHUNK + 1)
    chunks = np.array(commanded)[
        np.minimum(np.arange(len(measured))[:, None] + ahead, len(measured) - 1)
    ]
    shown = measured + rng.normal(0, NOISE, (len(measured), len(NOISE)))
    places_m = cloned.places_of(bench.protocol.model_dump())
    observations = np.array([cloned.features(joints, places_m) for joints in shown])
    return observations, ((chunks - shown[:, None]) / STRIDE).reshape(len(shown), -1)


def clone(
    protocol: Protocol,
    out: Path,
    episodes: int,
    steps: int,
    workers: int,
    report: Callable[[str], None],
) -> dict[str, float]:
    report(f"simulating {episodes} demonstrations")
    seeds = range(FIRST_SEED, FIRST_SEED + episodes)
    with closing(
        in_processes(partial(_demonstrate, protocol), seeds, min(workers, episodes))
    ) as made:
        # They come in any order, which must not change the result.
        good = sorted((pair for pair in made if len(pair[0])), key=lambda pair: pair[0].tobytes())
    if not good:
        raise InputError(f"the skills never succeeded at '{protocol.name}'")
    observations, chunks = (np.concatenate(column) for column in zip(*good, strict=True))
    mean, scale = observations.mean(axis=0), observations.std(axis=0) + 0.01
    inputs, targets = (
        torch.tensor(a, dtype=torch.float32) for a in ((observations - mean) / scale, chunks)
    )
    torch.manual_seed(0)
    torch.set_num_threads(1)
    sizes = [inputs.shape[1], WIDTH, WIDTH, WIDTH, cloned.CHUNK * len(JOINT_NAMES)]
    layers = [nn.Linear(*pair) for pair in pairwise(sizes)]
    network = nn.Sequential(*[part for layer in layers for part in (layer, nn.SiLU())][:-1])
    optimiser = torch.optim.AdamW(network.parameters())
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = 3e-3 * (1 - step / steps)
        rows = torch.randint(len(inputs), (BATCH,))
        loss = (network(inputs[rows]) - targets[rows]).abs().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if (step + 1) % 2000 == 0:
            report(f"step {step + 1} of {steps}: loss {loss.item():.4f}")
    stored: dict[str, Any] = {"format": cloned.FORMAT, "scenario": protocol.name}
    stored |= {"mean": mean, "scale": scale, "stride": STRIDE}
    for number, layer in enumerate(layers):
        stored |= {
            f"{name}{number}": value.detach().numpy() for name, value in layer.named_parameters()
        }
    np.savez_compressed(packed := io.BytesIO(), **stored)
    write_atomically(out / cloned.WEIGHTS, packed.getvalue())
    return {"demonstrations": len(good), "examples": len(inputs)}
