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

from labrobfail_supervisor.training.small_vlm.model import SmallModel
from labrobfail_supervisor.training.vlm.curves import Point
from labrobfail_supervisor.training.vlm.model import TunedModel
from labrobfail_supervisor.training.vlm.optimiser import Optimiser
from labrobfail_supervisor.training.vlm.packing import Pack
from labrobfail_supervisor.training.vlm.sampler import GroupSampler
from labrobfail_supervisor.training.vlm.settings import TuningSettings
from labrobfail_supervisor.training.vlm.work_folder import WorkFolder

CHECKPOINT_PERIOD_S = 300.0
POINTS, VALIDATIONS = 100, 4
WARM_UP_SHARE = 0.04
GPU_LOADERS = 4


class Fitting:
    """Trains a model. With `shard`, processes share the weights (FSDP); else each has a copy."""

    def __init__(
        self,
        tuned_model: TunedModel | SmallModel,
        sampler: GroupSampler,
        settings: TuningSettings,
        accelerator: Accelerator,
        shard: bool,
    ) -> None:
        self._tuned_model, self._sampler, self._accelerator = tuned_model, sampler, accelerator
        self._each = math.ceil(settings.batch / accelerator.num_processes)
        self._shard = shard and accelerator.num_processes > 1
        if accelerator.device.type == "cuda":
            tuned_model.model.gradient_checkpointing_enable({"use_reentrant": False})
        self._distributed: Any = (
            _sharded(tuned_model) if self._shard else accelerator.prepare(tuned_model)
        )
        groups = tuned_model.parameter_groups(settings)
        self._rates = [group["lr"] for group in groups]
        self._optimizer = Optimiser(groups)

    def run(self, work_folder: WorkFolder, report: Callable[[str], None]) -> None:
        steps, accelerator = self._sampler.steps(), self._accelerator
        done, curve = work_folder.restore(self._tuned_model, self._optimizer)
        if done:
            report(f"Resuming after step {done} of {steps}")
        places = range(
            done * self._each * accelerator.num_processes + accelerator.process_index,
            steps * self._each * accelerator.num_processes,
            accelerator.num_processes,
        )
        loaders = GPU_LOADERS if accelerator.device.type == "cuda" else 0
        packs = iter(DataLoader(self._sampler, None, sampler=places, num_workers=loaders))
        tally, saved_s = Counter[str](), time.monotonic()
        began_s = saved_s - (curve[-1]["seconds"] if curve else 0.0)
        for step in range(done + 1, steps + 1):
            self._learn([next(packs) for _ in range(self._each)], _rate_share(step, steps), tally)
            overdue = self._summed([time.monotonic() - saved_s > CHECKPOINT_PERIOD_S])[0]
            if step * POINTS // steps == (step - 1) * POINTS // steps and not overdue:
                continue
            point = {"step": step, **self._figures(tally)}
            if step * VALIDATIONS // steps > (step - 1) * VALIDATIONS // steps:
                point |= {f"validation_{key}": value for key, value in self._validate().items()}
            curve.append(point | {"seconds": round(time.monotonic() - began_s, 1)})
            report(f"step {step} of {steps}: " + _worded(curve[-1]))
            if step == steps or overdue:
                work_folder.save(self._tuned_model, self._optimizer, curve)
                saved_s = time.monotonic()
            work_folder.log(curve)

    def _learn(self, packs: list[Pack], rate_share: float, tally: Counter[str]) -> None:
        self._tuned_model.train()
        for pack in packs:
            waits = pack is not packs[-1] and not self._shard
            with self._accelerator.no_sync(self._distributed) if waits else nullcontext():
                self._accelerator.backward(self._loss(pack, tally) / len(packs))
        torch.nn.utils.clip_grad_norm_(self._tuned_model.parameters(), 1.0)
        for group, rate in zip(self._optimizer.param_groups, self._rates, strict=True):
            group["lr"] = rate * rate_share
        self._optimizer.step()
        self._optimizer.zero_grad()

    def _loss(self, pack: Pack, tally: Counter[str]) -> torch.Tensor:
        """On the answers alone. It is scaled by a constant, so that every verdict counts alike."""
        logits = self._distributed(pack)
        targets = self._tuned_model.columns(pack.targets).to(logits.device)
        weights = pack.weights.to(logits.device)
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
        return weighted / 16 + self._tuned_model.side_loss

    @torch.no_grad()
    def _validate(self) -> Point:
        held_out, processes = self._sampler.validated, self._accelerator.num_processes
        # Sharded processes must all make the same number of passes.
        even = held_out[: len(held_out) // processes * processes]
        tally = Counter[str]()
        self._tuned_model.eval()
        for number in even[self._accelerator.process_index :: processes]:
            self._loss(self._sampler.pack(number), tally)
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


def _sharded(tuned_model: TunedModel | SmallModel) -> torch.nn.Module:
    blocks = tuned_model.model._no_split_modules
    for module in tuned_model.modules():
        if type(module).__name__ in blocks:
            fully_shard(module)
    fully_shard(tuned_model)
    return tuned_model


def _rate_share(step: int, steps: int) -> float:
    """The share of the learning rates: a short rise, then a straight fall."""
    return min(step / max(WARM_UP_SHARE * steps, 1), (steps + 1 - step) / steps)


def _worded(point: Point) -> str:
    figures = (f"{key.replace('_', ' ')} {value:g}" for key, value in point.items())
    return ", ".join(list(figures)[1:])
