"""Writes a folder that vLLM serves: merged weights, the base model's other files, and a card."""

import json
import shutil
from pathlib import Path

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
    """Write the model to `stage`, then move it to `out`, card last, so none is served half done.

    LoRA is merged because vLLM would not apply the tuned vision weights beside an adapter.
    """
    shutil.rmtree(stage, ignore_errors=True)
    tuned_model.adapted.merge_and_unload().to(tuned_model.dtype).save_pretrained(stage)
    for path in {path for pattern in _COMPANIONS for path in base.glob(pattern) if path.is_file()}:
        shutil.copyfile(path, stage / path.name)
    for name, keys in family.amendments().items():
        before = json.loads((stage / name).read_text()) if (stage / name).exists() else {}
        (stage / name).write_text(json.dumps(before | keys, indent=1))
    for name, text in files.items():
        (stage / name).write_text(text)
    out.mkdir(parents=True, exist_ok=True)
    for path in sorted(stage.iterdir(), key=lambda path: path.name == CARD):
        shutil.move(path, out / path.name)
    stage.rmdir()


def card_files(card: VlmCard, settings: TuningSettings, curve: list[Point]) -> dict[str, str]:
    made, shown = card.training, card.dialect
    vision = "The vision encoder and the projector"
    if settings.freeze_tower:
        vision = "The projector, primed by a regression on the frozen encoder's features,"
    checked = "No run was held out, as there were too few."
    if card.validation:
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
        "It knows only the cells that it was tuned on, and is not safety-rated. Keep it "
        "`advisory` until you have measured it on yours.",
        f"**Made** from {made['runs']:g} runs, {made['failures']:g} of them failures, in "
        f"{made['steps']:g} steps and {made['seconds'] / 60:.0f} minutes. The labels of "
        f"{made['generated_runs']:g} of them are rule-made from the simulator's ground truth, and "
        f"any others came from a labels file. {vision} had a learning rate of "
        f"{settings.vision_learning_rate:g}, and LoRA of rank {settings.rank} on the language "
        f"model {settings.learning_rate:g}. LoRA is merged into the weights.",
        f"**Checked.** {checked}",
        "![The curves](curves.svg)",
    ]
    return {
        **curve_files(curve),
        "README.md": "\n\n".join(lines) + "\n",
        CARD: card.model_dump_json(indent=1) + "\n",
    }
