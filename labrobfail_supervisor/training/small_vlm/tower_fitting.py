"""Trains the vision tower to locate landmarks and to read the simulator's facts."""

import io
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.reflex.landmarks import LandmarkKind
from labrobfail_supervisor.detectors.reflex.model import NETWORK, SHIPPED
from labrobfail_supervisor.files import write_atomically
from labrobfail_supervisor.serving.small import design, stored
from labrobfail_supervisor.training.batches import read_jpeg
from labrobfail_supervisor.training.fitting import landmark_loss
from labrobfail_supervisor.training.muon import Muon
from labrobfail_supervisor.training.small_vlm.episodes import Shot
from labrobfail_supervisor.training.small_vlm.facts import CHOICES, MEASURES, SIZES, as_row
from labrobfail_supervisor.training.small_vlm.precision import half_precision
from labrobfail_supervisor.training.small_vlm.tower import Tower
from labrobfail_supervisor.training.small_vlm.tower_batches import TowerBatches, as_tensors
from labrobfail_supervisor.training.warm_start import network_from

RATE = 2e-3
LANDMARKS_WEIGHT = 1.0
WEIGHTS = {"aim": 2.0, "grip": 1.0, "deviation": 1.0, "wrong": 1.5}
WEIGHTS |= dict.fromkeys(("shift_x", "shift_y", "shift_out", "shift_across"), 4.0)
WEIGHTS |= dict.fromkeys(("turn_x", "turn_y", "turn_z"), 2.5)
FROZEN_LAYERS = 1
"""It has learnt from far more pictures already, and it is the costliest to train."""
HEADS_STEPS = 150
USUAL_WEIGHT = 0.4
CHECKPOINT_PERIOD_S = 240.0


class FactReader(nn.Module):
    """The tower, with the heads that it has only in this training."""

    def __init__(self) -> None:
        super().__init__()
        self.tower = Tower()
        self.marks = nn.Linear(design.CONVOLUTIONS[-1].outputs, 4 * len(LandmarkKind))
        self.facts = nn.Linear(design.WIDTH, sum(SIZES.values()))
        nn.init.constant_(self.marks.bias[: len(LandmarkKind)], -5.0)

    def forward(self, pictures: Tensor) -> tuple[dict[str, Tensor], Tensor]:
        """Return each choice's logits and each measure, and the landmarks' cells."""
        with half_precision(self.training):
            patches = self.tower.patches(pictures)
            cells = self.marks(patches).float().permute(0, 3, 1, 2).unflatten(1, (4, -1))
        read = self.facts(self.tower.pooled(patches.float())).split([*SIZES.values()], 1)
        return dict(zip(SIZES, read, strict=True)), cells


def stored_tower(folder: Path) -> Tower:
    """Return a small VLM's tower. Raises InputError."""
    if not stored.is_small(folder):
        raise InputError(f"{folder} is not the folder of a small VLM")
    tower, weights = Tower(), stored.read_weights(folder)
    for name, values in tower.state_dict().items():
        if values.is_floating_point():
            if np.shape(weights.get(f"tower.{name}", ())) != values.shape:
                raise InputError(f"{folder / stored.WEIGHTS} has no tower of a small VLM")
            values.copy_(torch.from_numpy(weights[f"tower.{name}"]))
    return tower


def fit_tower(
    shots: Sequence[Shot],
    steps: int,
    start: Path | None,
    checkpoint: Path,
    report: Callable[[str], None],
    frozen: bool = False,
) -> FactReader:
    """Train a tower from the small VLM in `start`, or else from `reflex`, or resume that.

    A `frozen` one keeps the convolutions that it begins with, other than random ones.
    """
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    reader, batches = FactReader(), TowerBatches(shots)
    if start:
        reader.tower = stored_tower(start)
    else:
        reader.tower.start_from(network_from(SHIPPED / NETWORK, batches[0][0]))
    reader.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    learnt = sum(bool(start) or not layer.residual for layer in design.CONVOLUTIONS)
    reader.tower.layers[: learnt if frozen else FROZEN_LAYERS].requires_grad_(False).eval()
    named = {name: weights for name, weights in reader.named_parameters() if weights.requires_grad}
    matrices = {
        name: weights
        for name, weights in named.items()
        if name.startswith("tower") and name.endswith("weight") and weights.ndim > 1
    }
    others = [weights for name, weights in named.items() if name not in matrices]
    muon, adam = Muon(matrices.values(), 0.05), torch.optim.AdamW(others, weight_decay=0.0)
    first, losses, saved_s = 0, [], time.monotonic()
    if checkpoint.exists():
        weights, muon.momenta, moments, first = torch.load(checkpoint)
        reader.load_state_dict(weights)
        adam.load_state_dict(moments)
    for step in range(first + 1, steps + 1):
        pictures, rows, cells, offsets = batches[step]
        done = step / steps
        adam.param_groups[0]["lr"] = rate = RATE * min(step / 40, 1.0, (1.005 - done) / 0.8)
        reader.zero_grad()
        read, found = reader(pictures)
        loss = _facts_loss(read, rows) + LANDMARKS_WEIGHT * landmark_loss(found, cells, offsets)
        loss.backward()  # type: ignore[no-untyped-call]
        # A tower that has learnt already waits for its new heads.
        with half_precision():
            muon.step(rate * np.clip(step / HEADS_STEPS - 1, 0, 1) if start else rate)
        adam.step()
        losses.append(loss.item())
        if step == steps or time.monotonic() - saved_s > CHECKPOINT_PERIOD_S:
            packed = io.BytesIO()
            torch.save((reader.state_dict(), muon.momenta, adam.state_dict(), step), packed)
            write_atomically(checkpoint, packed.getvalue())
            report(f"the tower is at step {step} of {steps}, with a loss of {np.mean(losses):.2f}")
            losses, saved_s = [], time.monotonic()
    return reader.eval()


def _facts_loss(read: dict[str, Tensor], rows: Tensor) -> Tensor:
    total = torch.zeros(())
    for (name, given), truth in zip(read.items(), rows.T, strict=True):
        if name in CHOICES:
            loss = functional.cross_entropy(given, truth.nan_to_num(-100).long(), reduction="sum")
        else:
            loss = ((given[:, 0] - truth.nan_to_num()).abs() * ~truth.isnan()).sum()
        total = total + WEIGHTS.get(name, USUAL_WEIGHT) * loss
    return total / len(rows)


@torch.no_grad()
def validate_tower(reader: FactReader, shots: Sequence[Shot]) -> dict[str, float]:
    """Measure how well the tower reads the miss at inspections, most of them staged."""
    aimed, errors, right = [shot for shot in shots if "shift_x" in shot.facts], [], []
    for first in range(0, len(aimed), 64):
        some = aimed[first : first + 64]
        pictures, rows = as_tensors(
            [read_jpeg(shot.jpeg) for shot in some], [as_row(shot.facts) for shot in some]
        )
        read, _ = reader(pictures)
        truth = dict(zip(read, rows.T, strict=True))
        off = [(read[name][:, 0] - truth[name]) * MEASURES[name] for name in ("shift_x", "shift_y")]
        errors += torch.hypot(*off).tolist()
        right += (read["aim"].argmax(1) == truth["aim"]).tolist()
    return {
        "inspections": len(aimed),
        "shift_median_mm": round(1000 * float(np.median(errors)), 2),
        "shift_mean_mm": round(1000 * float(np.mean(errors)), 2),
        "aim_right": round(float(np.mean(right)), 3),
    }
