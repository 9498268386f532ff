"""Writes a folder that vLLM serves: merged weights, the base model's other files, and a card."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path

from labrobfail_supervisor.core import conformal
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.vlm.prompt_format import CARD, VlmCard
from labrobfail_supervisor.training.vlm.curves import Point, curve_files
from labrobfail_supervisor.training.vlm.families import Family
from labrobfail_supervisor.training.vlm.model import TunedModel
from labrobfail_supervisor.training.vlm.settings import TuningSettings

_COMPANIONS = ("*token*", "*process*.json", "chat_template.*", "vocab.json", "merges.txt", "LICEN*")


def require_free(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, not a folder")
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} holds other files; give a new or empty folder")


def export(
    tuned_model: TunedModel,
    base: Path,
    family: Family,
    files: dict[str, str],
    stage: Path,
    out: Path,
) -> None:
    """Write the model to `out`, by way of `stage`.

    LoRA is merged because vLLM would not apply the tuned vision weights beside an adapter.
    """
    shutil.rmtree(stage, ignore_errors=True)
    tuned_model.adapted.merge_and_unload().to(tuned_model.dtype).save_pretrained(stage)
    for path in {path for pattern in _COMPANIONS for path in base.glob(pattern) if path.is_file()}:
        shutil.copyfile(path, stage / path.name)
    for name, keys in family.amendments().items():
        before = json.loads((stage / name).read_text()) if (stage / name).exists() else {}
        (stage / name).write_text(json.dumps(before | keys, indent=1))
    publish(files, stage, out)


def publish(files: Mapping[str, str], stage: Path, out: Path) -> None:
    """Add `files` to `stage`, and move all to `out`, card last, so none is served half done."""
    for name, text in files.items():
        (stage / name).write_text(text)
    out.mkdir(parents=True, exist_ok=True)
    for path in sorted(stage.iterdir(), key=lambda path: path.name == CARD):
        shutil.move(path, out / path.name)
    stage.rmdir()


def card_files(card: VlmCard, settings: TuningSettings, curve: list[Point]) -> dict[str, str]:
    made, shown = card.training, card.dialect
    vision = "The vision encoder and the projector"
    if settings.freeze_tower and card.base_fingerprint:
        vision = "The projector"
    elif settings.freeze_tower:
        vision = "The projector, primed by a regression on the frozen encoder's features,"
    checked = "No run was held out, as there were too few."
    if "decision_accuracy" in card.validation:
        checked = (
            f"On {made['held_out_groups']:g} held-out groups, the verdict after each keyframe was "
            f"right {card.validation['decision_accuracy']:.1%} of the time. Most of those are of "
            "good moments, so this is no measure of detection: `labrobfail bench` gives that."
        )
    lines = [
        "# A failure VLM for labrobfail_supervisor",
        f"`{card.base}`, tuned by `labrobfail finetune` to say whether a lab robot has failed, "
        "from which keyframe, how badly, and what to do. The base model's licence applies.",
        "**Use** it through `labrobfail serve`, which tells the supervisor how to ask it: "
        f"`{shown.layout}` pictures of {shown.tile_px} pixels, at most {shown.keyframes}. "
        "It knows only the cells that it was tuned on, and is not safety-rated.",
        f"**Made** from {made['runs']:g} runs, {made['failures']:g} of them failures, in "
        f"{made['steps']:g} steps and {made['seconds'] / 60:.0f} minutes. The labels of "
        f"{made['generated_runs']:g} of them are rule-made from the simulator's ground truth, and "
        f"any others came from a labels file. {vision} had a learning rate of "
        f"{settings.vision_learning_rate:g}, and LoRA of rank {settings.rank} on the language "
        f"model {settings.learning_rate:g}.",
        f"**Checked.** {checked}",
        f"**Calibrated.** {calibration_words(card, settings)}",
        "![The curves](curves.svg)",
    ]
    return {
        **curve_files(curve),
        "README.md": "\n\n".join(lines) + "\n",
        CARD: card.model_dump_json(indent=1) + "\n",
    }


def calibration_words(card: VlmCard, settings: TuningSettings) -> str:
    runs, rate = card.validation.get("good_runs", 0), settings.false_alarm_rate
    if card.dialect.threshold is not None:
        return (
            f"Its threshold is {card.dialect.threshold:g}. By the {runs:g} good runs that were "
            f"held out, about {rate:.0%} of further good runs pass that at some keyframe."
        )
    needed = conformal.runs_needed(rate)
    cause = f"{runs:g} good runs were held out, and a rate of {rate:.0%} takes {needed}"
    if runs >= needed:
        cause = "it is certain of a failure in good runs that were held out"
    return f"It has no threshold, as {cause}. So it corrects nothing; see `labrobfail calibrate`."
