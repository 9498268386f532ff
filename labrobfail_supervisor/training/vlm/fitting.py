"""The training loop, on one device or several, with its checkpoints."""

import math
import time
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch
from accelerate import Accelerator
from torch.distributed.fsdp import fully_shard
from torch.utils.data import DataLoader

from labrobfail_supervisor.training.vlm.curves import Point
from labrobfail_supervisor.training.vlm.model import TunedModel
from labrobfail_supervisor.training.vlm.packing import Pack
from labrobfail_supervisor.training.vlm.sampler import GroupSampler
from labrobfail_supervisor.training.vlm.settings import TuningSettings
from labrobfail_supervisor.training.vlm.work_folder import WorkFolder

CHECKPOINT_PERIOD_S = 300.0
POINTS, VALIDATIONS = 100, 4
WARM_UP_SHARE = 0.04
GPU_LOADERS = 4


class Fitting:
    """With `shard`, each process holds a share of the weights (FSDP); else a copy (DDP)."""

    def __init__(
        self,
        student: TunedModel,
        course: GroupSampler,
        settings: TuningSettings,
        accelerator: Accelerator,
        shard: bool,
    ) -> None:
        self._student, self._course, self._accelerator = student, course, accelerator
        self._each = math.ceil(settings.batch / accelerator.num_processes)
        self._shard = shard and accelerator.num_processes > 1
        if accelerator.device.type == "cuda":
            student.model.gradient_checkpointing_enable({"use_reentrant": False})
        self._spread: Any = _sharded(student) if self._shard else accelerator.prepare(student)
        groups = student.parameter_groups(settings)
        self._rates = [group["lr"] for group in groups]
        self._optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.0)

    def run(self, workspace: WorkFolder, report: Callable[[str], None]) -> None:
        steps, accelerator = self._course.steps(), self._accelerator
        done, curve = workspace.restore(self._student, self._optimizer)
        if done:
            report(f"Resuming after step {done} of {steps}")
        places = range(
            done * self._each * accelerator.num_processes + accelerator.process_index,
            steps * self._each * accelerator.num_processes,
            accelerator.num_processes,
        )
        loaders = GPU_LOADERS if accelerator.device.type == "cuda" else 0
        packs = iter(DataLoader(self._course, None, sampler=places, num_workers=loaders))
        tally, saved_s = Counter[str](), time.monotonic()
        began_s = saved_s - (curve[-1]["seconds"] if curve else 0.0)
        for step in range(done + 1, steps + 1):
            self._learn([next(packs) for _ in range(self._each)], _pace(step, steps), tally)
            overdue = self._summed([time.monotonic() - saved_s > CHECKPOINT_PERIOD_S])[0]
            if step * POINTS // steps == (step - 1) * POINTS // steps and not overdue:
                continue
            point = {"step": step, **self._figures(tally)}
            if step * VALIDATIONS // steps > (step - 1) * VALIDATIONS // steps:
                point |= {f"validation_{key}": value for key, value in self._validate().items()}
            curve.append(point | {"seconds": round(time.monotonic() - began_s, 1)})
            report(f"step {step} of {steps}: " + _worded(curve[-1]))
            if step == steps or overdue:
                workspace.save(self._student, self._optimizer, curve)
                saved_s = time.monotonic()
            workspace.log(curve)

    def _learn(self, packs: list[Pack], pace: float, tally: Counter[str]) -> None:
        self._student.train()
        for pack in packs:
            waits = pack is not packs[-1] and not self._shard
            with self._accelerator.no_sync(self._spread) if waits else nullcontext():
                self._accelerator.backward(self._loss(pack, tally) / len(packs))
        torch.nn.utils.clip_grad_norm_(self._student.parameters(), 1.0)
        for group, rate in zip(self._optimizer.param_groups, self._rates, strict=True):
            group["lr"] = rate * pace
        self._optimizer.step()
        self._optimizer.zero_grad()

    def _loss(self, pack: Pack, tally: Counter[str]) -> torch.Tensor:
        """On the answers alone. It is scaled by a constant, so that every verdict counts alike."""
        logits = self._spread(pack)
        targets, weights = pack.targets.to(logits.device), pack.weights.to(logits.device)
        losses = torch.nn.functional.cross_entropy(logits, targets, reduction="none")
        weighted, decisions = (losses * weights).sum(), pack.decisions.to(logits.device)
        counted: dict[str, Any] = {
            "loss": weighted.item(),
            "weight": weights.sum().item(),
            "decision_loss": losses[decisions].sum().item(),
            "right": (logits.argmax(1) == targets)[decisions].sum().item(),
            "decisions": len(decisions),
        }
        tally.update(counted)
        return weighted / 16

    @torch.no_grad()
    def _validate(self) -> Point:
        held_out, processes = self._course.held_out, self._accelerator.num_processes
        # Sharded processes must all make the same number of passes.
        even = held_out[: len(held_out) // processes * processes]
        tally = Counter[str]()
        self._student.eval()
        for number in even[self._accelerator.process_index :: processes]:
            self._loss(self._course.pack(number), tally)
        return self._figures(tally) if even else {}

    def _figures(self, tally: Counter[str]) -> Point:
        """Over all processes. The tally starts afresh."""
        keys = ("loss", "weight", "decision_loss", "right", "decisions")
        loss, weight, decision_loss, right, decisions = self._summed([tally[key] for key in keys])
        tally.clear()
        return {
            "loss": round(loss / weight, 4),
            "decision_loss": round(decision_loss / decisions, 4),
            "decision_accuracy": round(right / decisions, 4),
        }

    def _summed(self, values: list[float]) -> list[float]:
        own = torch.tensor(values, dtype=torch.float32, device=self._accelerator.device)
        return list(self._accelerator.reduce(own, "sum").tolist())


def _sharded(student: TunedModel) -> TunedModel:
    blocks = student.model._no_split_modules
    for module in student.modules():
        if type(module).__name__ in blocks:
            fully_shard(module)
    fully_shard(student)
    return student


def _pace(step: int, steps: int) -> float:
    """The share of the learning rates: a short rise, then a straight fall."""
    return min(step / max(WARM_UP_SHARE * steps, 1), (steps + 1 - step) / steps)


def _worded(point: Point) -> str:
    figures = (f"{key.replace('_', ' ')} {value:g}" for key, value in point.items())
    return ", ".join(list(figures)[1:])
