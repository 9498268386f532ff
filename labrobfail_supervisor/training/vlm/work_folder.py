"""A tuning run's own folder: its settings, checkpoint, curves and stored features."""

import pickle
from pathlib import Path
from typing import Any

import torch
from torch.distributed.checkpoint import state_dict as states

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.files import atomic_file, read_document, require_empty, write_atomically
from labrobfail_supervisor.training.vlm.curves import Point, curve_files
from labrobfail_supervisor.training.vlm.settings import TuningSettings

SETTINGS, _RATE = "finetune.json", "false_alarm_rate"


class WorkFolder:
    """The folder that all processes read. Only the `writer` writes more than features."""

    def __init__(self, folder: Path, writer: bool) -> None:
        self.folder, self.features, self._writer = folder, folder / "features", writer
        self._checkpoint, self.primer = folder / "checkpoint.pt", folder / "primer.pt"

    @property
    def has_checkpoint(self) -> bool:
        return self._checkpoint.exists()

    def as_begun(self, settings: TuningSettings) -> TuningSettings:
        """Return the settings, with close-ups only if a run that is stored here began with them."""
        if not (path := self.folder / SETTINGS).exists():
            return settings
        begun = {"close_ups": read_document(TuningSettings, path).dialect.close_ups}
        return settings.model_copy(update={"dialect": settings.dialect.model_copy(update=begun)})

    def held_out_as_begun(self, groups: int) -> range | None:
        """Return what is held out of a run that began with no threshold in view, if this is one."""
        path = self.folder / SETTINGS
        begun = read_document(TuningSettings, path) if path.exists() else None
        return (
            range(19, groups, 20)[:200] if begun and _RATE not in begun.model_fields_set else None
        )

    def claim(self, settings: TuningSettings) -> None:
        """Begin a run, or go on with one that has these settings."""
        if not (path := self.folder / SETTINGS).exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            require_empty(self.folder, SETTINGS)
            write_atomically(path, settings.model_dump_json(indent=1).encode())
        before = read_document(TuningSettings, path)
        if differing := [key for key, value in settings if getattr(before, key) != value]:
            raise InputError(
                f"{self.folder} holds a run that differs in {', '.join(differing)}; "
                "give another --out or --work"
            )
        self.features.mkdir(exist_ok=True)

    def read(self, path: Path | None = None) -> dict[str, Any]:
        """Load a file, by default the checkpoint, whose `model` has only the tuned weights."""
        path = path or self._checkpoint
        try:
            stored: dict[str, Any] = torch.load(path, "cpu", mmap=True)
        except (RuntimeError, EOFError, pickle.UnpicklingError) as error:
            raise InputError(f"{path} is damaged; remove it, and it is made again") from error
        return stored

    def restore(
        self, model: torch.nn.Module, optimizer: torch.optim.Optimizer
    ) -> tuple[int, list[Point]]:
        """Load the checkpoint, if any, and return the steps done and their curve."""
        if not self.has_checkpoint:
            return 0, []
        stored, options = self.read(), states.StateDictOptions(full_state_dict=True, strict=False)
        states.set_model_state_dict(model, stored["model"], options=options)
        states.set_optimizer_state_dict(model, optimizer, stored["optimizer"], options=options)
        return stored["curve"][-1]["step"], stored["curve"]

    def save(
        self, model: torch.nn.Module, optimizer: torch.optim.Optimizer, curve: list[Point]
    ) -> None:
        """Write a checkpoint. Every process must call this, as each may hold a share."""
        options = states.StateDictOptions(
            full_state_dict=True, cpu_offload=True, ignore_frozen_params=True
        )
        weights, moments = states.get_state_dict(model, optimizer, options=options)
        if self._writer:
            with atomic_file(self._checkpoint) as file:
                torch.save({"model": weights, "optimizer": moments, "curve": curve}, file)

    def save_primer(self, directions: torch.Tensor, seconds: float) -> None:
        with atomic_file(self.primer) as file:
            torch.save({"directions": directions, "seconds": seconds}, file)

    def log(self, curve: list[Point]) -> None:
        for name, text in curve_files(curve).items() if self._writer else ():
            write_atomically(self.folder / name, text.encode())
