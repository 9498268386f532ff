"""Training the reflex network and exporting it."""

import io
import logging
import math
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor
from torch.nn import functional

from labrobfail_supervisor.detectors.reflex.model import CARD, NETWORK, OUTPUTS, SKILLS, Card
from labrobfail_supervisor.files import write_atomically
from labrobfail_supervisor.sim.scene import CAMERAS
from labrobfail_supervisor.training.dataset import load_split
from labrobfail_supervisor.training.examples import RECEIVER_DIAMETER_M, VESSEL_DIAMETER_M
from labrobfail_supervisor.training.network import GRID, SHIFT_UNIT_M, Network
from labrobfail_supervisor.training.strangers import stranger

BATCH = 32
STRANGERS_A_BATCH = 6
LEARNING_RATE = 3e-3
Examples = dict[str, Tensor]


def train(
    out: Path, work: Path, episodes: int, epochs: int, workers: int, report: Callable[[str], None]
) -> Card:
    """Examples and a checkpoint are kept in `work`; the same call again goes on from them."""
    torch.manual_seed(0)
    torch.set_num_threads(workers)
    held_out = math.ceil(episodes / 10)
    training = _tensors(load_split(work / "examples", "train", episodes, workers))
    validation = _tensors(load_split(work / "examples", "validation", held_out, workers))
    count = len(training["views"])
    rng = np.random.default_rng(0)
    strangers = torch.from_numpy(np.array([stranger(rng) for _ in range(max(count // 8, BATCH))]))

    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network = Network(len(CAMERAS)).to(device)
    # A sharp heatmap is mostly denormal numbers, which a CPU multiplies very slowly.
    torch.set_flush_denormal(True)
    optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=0.02)
    steps = epochs * math.ceil(count / BATCH)
    checkpoint, first_epoch = work / f"checkpoint-{episodes}-{epochs}.pt", 0
    if checkpoint.exists():
        weights, moments, first_epoch = torch.load(checkpoint, map_location=device)
        network.load_state_dict(weights)
        optimiser.load_state_dict(moments)
        report(f"resuming after epoch {first_epoch}")

    for epoch in range(first_epoch, epochs):
        torch.manual_seed(epoch)
        network.train()
        for number, rows in enumerate(torch.split(torch.randperm(count), BATCH)):
            done = (epoch * math.ceil(count / BATCH) + number + 1) / steps
            rate = LEARNING_RATE * min(done / 0.03, 0.5 + 0.5 * math.cos(math.pi * done))
            optimiser.param_groups[0]["lr"] = rate
            batch = {key: column[rows].to(device) for key, column in training.items()}
            others = strangers[torch.randint(len(strangers), (STRANGERS_A_BATCH,))].to(device)
            optimiser.zero_grad()
            _loss(network, batch, others).backward()  # type: ignore[no-untyped-call]
            torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0)
            optimiser.step()
        packed = io.BytesIO()
        torch.save((network.state_dict(), optimiser.state_dict(), epoch + 1), packed)
        write_atomically(checkpoint, packed.getvalue())
        figures = _validate(network, validation, device)
        report(
            f"epoch {epoch + 1}/{epochs}: " + ", ".join(f"{k} {v:g}" for k, v in figures.items())
        )

    card = Card(
        views=CAMERAS,
        vessel_diameter_m=VESSEL_DIAMETER_M,
        receiver_diameter_m=RECEIVER_DIAMETER_M,
        training={"episodes": episodes, "examples": count, "epochs": epochs},
        validation={"episodes": held_out, **_validate(network, validation, device)},
    )
    write_atomically(out / NETWORK, _export(network.cpu(), validation["views"][:1]))
    write_atomically(out / CARD, card.model_dump_json(indent=1).encode() + b"\n")
    return card


def _tensors(columns: dict[str, np.ndarray]) -> Examples:
    tensors = {key: torch.from_numpy(column) for key, column in columns.items()}
    return {key: t if key == "views" else t.float() for key, t in tensors.items()}


def _labelled_mean(losses: Tensor, labels: Tensor) -> Tensor:
    labelled = ~labels.isnan()
    return (losses * labelled).sum() / labelled.sum().clamp(min=1)


def _loss(network: Network, batch: Examples, strangers: Tensor) -> Tensor:
    pictures = torch.cat([batch["views"].flatten(0, 1), strangers])
    own = len(pictures) - len(strangers)
    gain = torch.empty(len(pictures), 1, 1, 3, device=pictures.device).uniform_(0.85, 1.15)
    log_heat, summary = network.encoder((pictures * gain).clamp(max=255))
    read = network.interpret(log_heat[:own], summary[:own])

    points = batch["points"].nan_to_num()
    spread = ((network.cells - points.flatten(0, 1)[:, :, None]) * GRID / 2).square().sum(3)
    heat_loss = -((-spread / (2 * 0.6**2)).softmax(2) * log_heat[:own]).sum(2)
    loss = _labelled_mean(heat_loss, batch["points"][..., 0].flatten(0, 1))
    loss += 20 * _labelled_mean((read["points"] - points).abs(), batch["points"])
    misses = (read["shifts_m"] - batch["shifts_m"].nan_to_num()).abs() / SHIFT_UNIT_M
    loss += 4 * _labelled_mean(misses, batch["shifts_m"])
    for key in ("held", "toppled"):
        wrong = functional.binary_cross_entropy_with_logits(
            read[key], batch[key].nan_to_num(), reduction="none"
        )
        loss += _labelled_mean(wrong, batch[key])
    view = torch.arange(len(pictures), device=pictures.device) % network.views
    view[own:] = network.views
    return loss + functional.cross_entropy(network.which_view(summary), view)


@torch.no_grad()
def _validate(network: Network, examples: Examples, device: torch.device) -> dict[str, float]:
    network.eval()
    parts = [network(views.to(device)) for views in torch.split(examples["views"], 128)]
    read = {
        key: torch.cat(p).cpu() for key, p in zip(OUTPUTS, zip(*parts, strict=True), strict=True)
    }
    figures = {"examples": float(len(examples["views"]))}
    errors_mm = (read["shifts_m"] - examples["shifts_m"]).norm(dim=2) * 1000
    for skill, column in zip(SKILLS, errors_mm.T, strict=True):
        figures[f"{skill}_median_mm"] = float(column.nanmedian())
        figures[f"{skill}_p95_mm"] = float(column.nanquantile(0.95))
    for key in ("held", "toppled"):
        wrong = ((read[key] >= 0.5) != (examples[key] == 1)).float()
        figures[f"{key}_error_rate"] = float(_labelled_mean(wrong, examples[key]))
    figures["unfamiliar_rate"] = float((read["familiar"] < 0.5).any(1).float().mean())
    return {key: round(value, 4) for key, value in figures.items() if math.isfinite(value)}


def _export(network: Network, example: Tensor) -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.eval(), (example,), input_names=["views"], output_names=OUTPUTS, verbose=False
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    # The exporter notes on each node the source file that it came from, by its full path.
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        del part.metadata_props[:]
    return bytes(model.SerializeToString())
