"""Tunes a model on labelled runs, and exports it to be served."""

from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

import torch
from accelerate import Accelerator

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.vlm.prompt_format import CARD, VlmCard
from labrobfail_supervisor.files import read_document, sole_writer, write_atomically
from labrobfail_supervisor.serving.small import design
from labrobfail_supervisor.serving.small.stored import WEIGHTS, fetch_base, is_small
from labrobfail_supervisor.training.small_vlm.model import SmallModel, stored_model
from labrobfail_supervisor.training.small_vlm.wording import reworded, small_family
from labrobfail_supervisor.training.vlm.calibration import highest_scores, threshold_of
from labrobfail_supervisor.training.vlm.curves import Point
from labrobfail_supervisor.training.vlm.export import card_files, export, publish, require_free
from labrobfail_supervisor.training.vlm.families import Family, family_of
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
    if not is_small(folder := Path(settings.base)):
        return groups, fetch_base(settings.base)
    if settings.dialect != design.PROMPT_FORMAT or settings.rank != design.LORA_RANK:
        raise InputError("a small VLM needs --preset small, with no other --tile-px or --rank")
    base = fetch_base(read_document(VlmCard, folder / CARD).base)
    return [tuple(map(reworded, group)) for group in groups], base


def _began_export(work: Path, out: Path) -> bool:
    """Then the files in `out` are those of an export that was cut short."""
    note = work / DESTINATION
    return (work / STAGE).exists() and note.exists() and note.read_bytes() == bytes(out)


def finetune(
    settings: TuningSettings, out: Path, work: Path, shard: bool, report: Callable[[str], None]
) -> VlmCard | None:
    """Tune and export a model, or resume that. Of several processes, one returns the card."""
    groups, base = prepare(settings, out, work)
    settings = WorkFolder(work, writer=False).as_begun(settings)
    small, accelerator = (
        is_small(Path(settings.base)),
        Accelerator(cpu=not torch.cuda.is_available()),
    )
    first = accelerator.is_main_process
    family = small_family(base) if small else family_of(base, settings.dialect)
    work_folder = WorkFolder(work, writer=first)
    sampler = GroupSampler(groups, family, settings, work_folder.held_out_as_begun(len(groups)))

    def untuned() -> TunedModel | SmallModel:
        torch.manual_seed(settings.seed)
        if small:
            return stored_model(Path(settings.base), base, family, settings, sampler)
        return TunedModel(base, family, settings, work_folder.features)

    with sole_writer(work, "finetune") if first else nullcontext():
        if first:
            work_folder.claim(settings)
        accelerator.wait_for_everyone()
        tuned_model, priming_s = untuned(), 0.0
        log = report if first else lambda line: None
        if settings.freeze_tower and isinstance(tuned_model, TunedModel):
            priming_s = init_projector(tuned_model, sampler, work_folder, accelerator, log)
        Fitting(tuned_model, sampler, settings, accelerator, shard).run(work_folder, log)
        accelerator.end_training()
        if not first:
            return None
        # A new copy, as the one that was trained may be a shard.
        del tuned_model
        stored, tuned_model = work_folder.read(), untuned().to(accelerator.device)
        tuned_model.load_state_dict(stored["model"], strict=False)
        card = card_of(tuned_model, family, settings, sampler, stored["curve"], priming_s)
        if (out / CARD).exists():
            if read_document(VlmCard, out / CARD) != card:
                raise InputError(f"{out} holds another model; give another --out with this --work")
            return card
        files = card_files(card, settings, stored["curve"])
        write_atomically(work / DESTINATION, bytes(out))
        if isinstance(tuned_model, SmallModel):
            write_atomically(work / STAGE / WEIGHTS, tuned_model.as_stored())
            publish(files, work / STAGE, out)
        else:
            export(tuned_model, base, family, files, work / STAGE, out)
    return card


def card_of(
    model: TunedModel | SmallModel,
    family: Family,
    settings: TuningSettings,
    sampler: GroupSampler,
    curve: list[Point],
    priming_s: float = 0.0,
) -> VlmCard:
    """Calibrate a tuned model on the good runs that were held out, and return its card."""
    runs, held_out = (
        [run for number in numbers for run in sampler.groups[number]]
        for numbers in (set(sampler.training_groups), sampler.held_out)
    )
    scores = highest_scores(model, family, (run for run in held_out if run.failure is None))
    threshold, last = threshold_of(scores, settings.false_alarm_rate), curve[-1]
    base = folder.name if (folder := Path(settings.base)).is_dir() else settings.base
    before = read_document(VlmCard, folder / CARD) if is_small(folder) else None
    # Generated runs teach it no other cell.
    simulated = bool(before and before.dialect.simulated) and all(run.keyframes_s for run in runs)
    return VlmCard(
        base=before.base if before else base,
        base_fingerprint=model.base_fingerprint if isinstance(model, SmallModel) else "",
        dialect=settings.dialect.model_copy(
            update={"threshold": threshold, "simulated": simulated}
        ),
        training={
            "runs": len(runs),
            "failures": sum(run.failure is not None for run in runs),
            "generated_runs": sum(bool(run.keyframes_s) for run in runs),
            "held_out_groups": len(sampler.held_out),
            "steps": last["step"],
            "seconds": last["seconds"] + priming_s,
            "loss": last["loss"],
        },
        validation={"good_runs": len(scores)}
        | {
            key.removeprefix("validation_"): value
            for key, value in last.items()
            if key.startswith("validation_")
        },
    )
