"""Makes the small VLM: simulated episodes, then its tower, then its language model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import torch
from accelerate import Accelerator

from labrobfail_supervisor.detectors.vlm.prompt_format import CARD, SMOLVLM, VlmCard
from labrobfail_supervisor.files import sole_writer, write_atomically
from labrobfail_supervisor.serving.small import design, stored
from labrobfail_supervisor.training.small_vlm.episodes import (
    SEEDS,
    FilmedEpisode,
    Shot,
    load_episodes,
)
from labrobfail_supervisor.training.small_vlm.lessons import Lessons
from labrobfail_supervisor.training.small_vlm.model import SmallModel
from labrobfail_supervisor.training.small_vlm.tower_batches import BATCH
from labrobfail_supervisor.training.small_vlm.tower_fitting import fit_tower, validate_tower
from labrobfail_supervisor.training.small_vlm.wording import small_family
from labrobfail_supervisor.training.vlm.curves import curve_files
from labrobfail_supervisor.training.vlm.export import calibration_words, publish, require_free
from labrobfail_supervisor.training.vlm.finetune import card_of
from labrobfail_supervisor.training.vlm.fitting import Fitting
from labrobfail_supervisor.training.vlm.settings import TuningSettings
from labrobfail_supervisor.training.vlm.work_folder import WorkFolder

VALIDATION_SHARE = 2 / 15
JOINED_ON = 3000
"""The pictures from which the projector's first weights are found."""


@dataclass(frozen=True)
class Effort:
    episodes: int
    tower_steps: int
    steps: int


def pretrain(
    out: Path, work: Path, effort: Effort, workers: int, report: Callable[[str], None]
) -> VlmCard:
    """Make a model. Each stage is kept in `work`, so the same call resumes."""
    require_free(out)
    base = stored.fetch_base(SMOLVLM)
    torch.set_num_threads(workers)
    cv2.setNumThreads(0)
    with sole_writer(work, "pretrain"):
        counts = {"train": effort.episodes}
        counts["validation"] = max(round(effort.episodes * VALIDATION_SHARE), 1)
        training, validation = (
            load_episodes(work / "episodes", split, count, workers, report)
            for split, count in counts.items()
        )
        name, shots = f"{effort.episodes}-{effort.tower_steps}", _shots(training)
        reader = fit_tower(shots, effort.tower_steps, work / f"tower-{name}.pt", report)
        settings, family = _settings(work, effort.steps), small_family(base)
        lessons = Lessons(training, validation, family, settings)
        torch.manual_seed(settings.seed)
        model = SmallModel(base, family, settings, lessons)
        some = shots[:: max(len(shots) // JOINED_ON, 1)]
        model.join(reader.tower, reader.facts, [shot.jpeg for shot in some])
        folder = WorkFolder(work / f"language-{name}-{effort.steps}", writer=True)
        folder.claim(settings)
        accelerator = Accelerator(cpu=not torch.cuda.is_available())
        Fitting(model, lessons, settings, accelerator, shard=False).run(folder, report)
        curve = folder.read()["curve"]
        card = card_of(model, family, settings, lessons, curve)
        simulated = card.dialect.model_copy(update={"simulated": True})
        card = card.model_copy(update={"dialect": simulated})
        card.training.update(pictures=len(shots), tower_pictures_shown=BATCH * effort.tower_steps)
        card.validation.update(validate_tower(reader, _shots(validation)))
        write_atomically(work / "export" / stored.WEIGHTS, model.as_stored())
        files = {"README.md": _readme(card, settings, effort), CARD: card.model_dump_json(indent=1)}
        publish(
            curve_files(curve) | {n: f"{text}\n" for n, text in files.items()}, work / "export", out
        )
    return card


def _shots(episodes: Sequence[FilmedEpisode]) -> list[Shot]:
    return [each for e in episodes for shot in e.shots for each in (shot, *shot.trials)]


def _settings(work: Path, steps: int) -> TuningSettings:
    return TuningSettings(
        data=(work.resolve() / "episodes",),
        base=SMOLVLM,
        dialect=design.PROMPT_FORMAT,
        freeze_tower=True,
        bf16=False,
        rank=design.LORA_RANK,
        learning_rate=1.2e-3,
        vision_learning_rate=2e-5,
        batch=2,
        whole_share=1.0,
        question_share=0.0,
        epochs=1,
        steps=steps,
    )


def _readme(card: VlmCard, settings: TuningSettings, effort: Effort) -> str:
    made, checked = card.training, card.validation
    paragraphs = [
        "# The small failure VLM",
        "It reads a protocol's steps and a run's keyframes. It says whether the robot has failed, "
        "from which keyframe, how badly, and what to do.",
        "**Use** it through `labrobfail serve`, on the simulated cell's three cameras in their "
        "usual places. It has seen no real picture and no disturbance of the bench, and it is not "
        "safety-rated. It can say only the words of the answers that it was taught.",
        f"**Parts.** Its language model is the first {design.LANGUAGE_LAYERS} layers of that of "
        f"`{card.base}` (Apache-2.0), which comes from the model hub. This folder has the vision "
        f"tower, the projector, LoRA of rank {design.LORA_RANK}, and the weights of its own words.",
        f"**Made** by `labrobfail pretrain --episodes {effort.episodes} --tower-steps "
        f"{effort.tower_steps} --steps {effort.steps}`, from episodes of the `seen` split that "
        f"were drawn from seed {SEEDS['train']:,}. All labels are made by rules from the "
        "simulator's ground truth. The tower began as the first layers of the `reflex` network. "
        f"It was shown {made['tower_pictures_shown']:,.0f} recoloured copies of "
        f"{made['pictures']:,.0f} keyframes, and learnt to locate things and to read a miss. A "
        "third of the tables had a random grain. The language model then learnt from "
        f"{made['runs']:g} runs, of which {made['failures']:g} fail, with the tower frozen.",
        f"**Checked** on {made['held_out_groups']:g} other episodes, from seed "
        f"{SEEDS['validation']:,}. At {checked['inspections']:,.0f} inspections, most of them with "
        f"a staged miss, the tower read the miss to {checked['shift_median_mm']:g} mm in the "
        f"median and {checked['shift_mean_mm']:g} mm on average. `labrobfail bench` and "
        "`labrobfail experiment` measure the whole detector.",
        f"**Calibrated.** {calibration_words(card, settings)}",
        "![The language model's curves](curves.svg)",
    ]
    return "\n\n".join(paragraphs)
