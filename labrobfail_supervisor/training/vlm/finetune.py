"""Tunes a model on labelled runs, and exports it to be served."""

from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

import torch
from accelerate import Accelerator
from huggingface_hub import snapshot_download

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.vlm.prompt_format import CARD, VlmCard
from labrobfail_supervisor.files import read_document, sole_writer, write_atomically
from labrobfail_supervisor.training.vlm.curves import Point
from labrobfail_supervisor.training.vlm.export import card_files, export, require_free
from labrobfail_supervisor.training.vlm.families import family_of
from labrobfail_supervisor.training.vlm.fitting import Fitting
from labrobfail_supervisor.training.vlm.model import TunedModel
from labrobfail_supervisor.training.vlm.projector_init import init_projector
from labrobfail_supervisor.training.vlm.runs import Group, read_clips, read_groups
from labrobfail_supervisor.training.vlm.sampler import GroupSampler
from labrobfail_supervisor.training.vlm.settings import TuningSettings
from labrobfail_supervisor.training.vlm.work_folder import WorkFolder

STAGE, DESTINATION = "export", "export.path"


def prepare(settings: TuningSettings, out: Path, work: Path) -> tuple[list[Group], Path]:
    """Check the input before any long work. Return its groups and the base model's folder."""
    groups = read_groups(settings.data)
    exported = (out / CARD).exists() or _began_export(work, out)
    if not (exported and WorkFolder(work, writer=False).has_checkpoint):
        require_free(out)
    for run in (run for group in groups for run in group if not run.keyframes_s):
        read_clips(run, settings.dialect)[0].draw()
    if (base := Path(settings.base)).is_dir():
        return groups, base
    try:
        wanted = ["*.json", "*.txt", "*.jinja", "*.safetensors", "LICEN*"]
        return groups, Path(snapshot_download(settings.base, allow_patterns=wanted))
    except Exception as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(f"'{base}' is no folder, and cannot be fetched: {cause}") from error


def _began_export(work: Path, out: Path) -> bool:
    """Then the files in `out` are those of an export that was cut short."""
    note = work / DESTINATION
    return (work / STAGE).exists() and note.exists() and note.read_bytes() == bytes(out)


def finetune(
    settings: TuningSettings, out: Path, work: Path, shard: bool, report: Callable[[str], None]
) -> VlmCard | None:
    """Tune and export a model, or resume that. Of several processes, one returns the card."""
    groups, base = prepare(settings, out, work)
    family = family_of(base, settings.dialect)
    accelerator = Accelerator(cpu=not torch.cuda.is_available())
    first = accelerator.is_main_process
    work_folder, sampler = WorkFolder(work, writer=first), GroupSampler(groups, family, settings)
    with sole_writer(work, "finetune") if first else nullcontext():
        if first:
            work_folder.claim(settings)
        accelerator.wait_for_everyone()
        torch.manual_seed(settings.seed)
        tuned_model = TunedModel(base, family, settings, work_folder.features)
        log = report if first else lambda line: None
        priming_s = 0.0
        if settings.freeze_tower:
            priming_s = init_projector(tuned_model, sampler, work_folder, accelerator, log)
        Fitting(tuned_model, sampler, settings, accelerator, shard).run(work_folder, log)
        accelerator.end_training()
        if not first:
            return None
        del tuned_model
        stored = work_folder.read()
        card = _card(settings, groups, sampler, stored["curve"], priming_s)
        if (out / CARD).exists():
            if read_document(VlmCard, out / CARD) != card:
                raise InputError(f"{out} holds another model; give another --out with this --work")
            return card
        # A new copy, as the one that was trained may be a shard.
        merged = TunedModel(base, family, settings, work_folder.features)
        merged.load_state_dict(stored["model"], strict=False)
        files = card_files(card, settings, stored["curve"])
        write_atomically(work / DESTINATION, bytes(out))
        export(merged, base, family, files, work / STAGE, out)
    return card


def _card(
    settings: TuningSettings,
    groups: list[Group],
    sampler: GroupSampler,
    curve: list[Point],
    priming_s: float,
) -> VlmCard:
    runs, last = [run for number in sampler.training_groups for run in groups[number]], curve[-1]
    return VlmCard(
        base=Path(settings.base).name if Path(settings.base).is_dir() else settings.base,
        dialect=settings.dialect,
        training={
            "runs": len(runs),
            "failures": sum(run.failure is not None for run in runs),
            "generated_runs": sum(bool(run.keyframes_s) for run in runs),
            "held_out_groups": len(sampler.held_out),
            "steps": last["step"],
            "seconds": last["seconds"] + priming_s,
            "loss": last["loss"],
        },
        validation={
            key.removeprefix("validation_"): value
            for key, value in last.items()
            if key.startswith("validation_")
        },
    )
