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
    FilmedEpisode,
    Shot,
    for_language,
    for_tower,
    for_validation,
    load_episodes,
)
from labrobfail_supervisor.training.small_vlm.lessons import Lessons
from labrobfail_supervisor.training.small_vlm.model import SmallModel
from labrobfail_supervisor.training.small_vlm.tower_batches import BATCH
from labrobfail_supervisor.training.small_vlm.tower_fitting import (
    fit_tower,
    stored_tower,
    validate_tower,
)
from labrobfail_supervisor.training.small_vlm.wording import small_family
from labrobfail_supervisor.training.vlm.curves import curve_files
from labrobfail_supervisor.training.vlm.export import calibration_words, publish, require_free
from labrobfail_supervisor.training.vlm.finetune import card_of
from labrobfail_supervisor.training.vlm.fitting import Fitting
from labrobfail_supervisor.training.vlm.settings import TuningSettings
from labrobfail_supervisor.training.vlm.work_folder import WorkFolder

VALIDATION_SHARE = 0.2
JOINED_ON, FIRST_PACKS = 3000, 250
"""The pictures and the packs from which the first weights are found."""


@dataclass(frozen=True)
class Plan:
    """What a model is made from. `tower_from` is a small VLM whose tower is trained on."""

    episodes: int
    tower_steps: int
    steps: int
    seed: int
    tower_from: Path | None = None
    freeze_tower: bool = False


def pretrain(
    out: Path, work: Path, plan: Plan, workers: int, report: Callable[[str], None]
) -> VlmCard:
    """Make a model. Each stage is kept in `work`, so the same call resumes."""
    require_free(out)
    if plan.tower_from:
        stored_tower(plan.tower_from)
    base = stored.fetch_base(SMOLVLM)
    torch.set_num_threads(workers)
    cv2.setNumThreads(0)
    with sole_writer(work, "pretrain"):
        counts = {
            for_tower(plan.seed): plan.episodes,
            for_language(plan.seed): plan.episodes,
            for_validation(plan.seed): max(round(plan.episodes * VALIDATION_SHARE), 1),
        }
        filmed, training, validation = (
            load_episodes(work / "episodes", filming, count, workers, report)
            for filming, count in counts.items()
        )
        name, shots = _tower_name(plan), _shots(filmed)
        checkpoint = work / f"tower-{name}.pt"
        reader = fit_tower(
            shots, plan.tower_steps, plan.tower_from, checkpoint, report, plan.freeze_tower
        )
        settings, family = _settings(work, plan.steps), small_family(base)
        lessons = Lessons(training, validation, family, settings)
        torch.manual_seed(settings.seed)
        model = SmallModel(base, family, settings, lessons)
        others = _shots(training)
        some = others[:: max(len(others) // JOINED_ON, 1)]
        packs = [lessons.pack(n) for n in lessons.training_groups[:FIRST_PACKS]]
        model.join(reader.tower, reader.facts, [shot.jpeg for shot in some], packs)
        folder = WorkFolder(work / f"language-{name}-{plan.steps}", writer=True)
        folder.claim(settings)
        accelerator = Accelerator(cpu=not torch.cuda.is_available())
        Fitting(model, lessons, settings, accelerator, shard=False).run(folder, report)
        curve = folder.read()["curve"]
        card = card_of(model, family, settings, lessons, curve)
        simulated = card.dialect.model_copy(update={"simulated": True})
        card = card.model_copy(update={"dialect": simulated})
        card.training.update(pictures=len(shots), tower_pictures_shown=BATCH * plan.tower_steps)
        card.validation.update(validate_tower(reader, _shots(validation)))
        write_atomically(work / "export" / stored.WEIGHTS, model.as_stored())
        files = {"README.md": _readme(card, settings, plan), CARD: card.model_dump_json(indent=1)}
        publish(
            curve_files(curve) | {n: f"{text}\n" for n, text in files.items()}, work / "export", out
        )
    return card


def _tower_name(plan: Plan) -> str:
    """It names all that a tower depends on, so that no checkpoint is taken for another's."""
    words = [plan.seed, plan.episodes, plan.tower_steps, *["frozen"] * plan.freeze_tower]
    return "-".join(map(str, words + ([stored.digest(plan.tower_from)] if plan.tower_from else [])))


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
        learning_rate=9e-4,
        vision_learning_rate=2e-5,
        batch=3,
        whole_share=1.0,
        question_share=0.0,
        epochs=1,
        false_alarm_rate=0.04,
        steps=steps,
    )


def _readme(card: VlmCard, settings: TuningSettings, plan: Plan) -> str:
    made, checked = card.training, card.validation
    origin = "that of the small VLM in `OTHER`" if plan.tower_from else "`reflex`'s first layers"
    more = " --tower-from OTHER" * bool(plan.tower_from) + " --freeze-tower" * plan.freeze_tower
    paragraphs = [
        "# The small failure VLM",
        "It reads a protocol's steps and a run's keyframes. It says whether the robot has failed, "
        "from which keyframe, how badly, and what to do.",
        "**Use** it through `labrobfail serve`, on the simulated cell's three cameras near their "
        "usual places. It has seen no real picture and no disturbance of the bench, and it is not "
        "safety-rated. It can say only the words of the answers that it was taught.",
        f"**Parts.** Its language model is the first {design.LANGUAGE_LAYERS} layers of that of "
        f"`{card.base}` (Apache-2.0), which comes from the model hub. This folder has the vision "
        f"tower, the projector, LoRA of rank {design.LORA_RANK}, and the weights of its own words.",
        f"**Made** by `labrobfail pretrain --episodes {plan.episodes} --tower-steps "
        f"{plan.tower_steps} --steps {plan.steps} --seed {plan.seed}{more}`, from episodes of the "
        "`seen` split. All labels are made by rules from the simulator's ground truth. "
        f"The tower began as {origin}. "
        f"It was shown {made['tower_pictures_shown']:,.0f} recoloured copies of "
        f"{made['pictures']:,.0f} keyframes, and learnt to locate things and to read a miss. A "
        "third of the tables had a random grain. The language model then learnt from "
        f"{made['runs']:g} other runs, of which {made['failures']:g} fail, and from more that were "
        "spliced from their steps, while the tower stayed as it was.",
        f"**Checked** on {made['held_out_groups']:g} other episodes, from seed "
        f"{for_validation(plan.seed).seed}. At {checked['inspections']:,.0f} inspections, "
        f"many of them with a staged miss, the tower read the miss to "
        f"{checked['shift_median_mm']:g} mm in the median and {checked['shift_mean_mm']:g} mm on "
        "average. `labrobfail bench` and `labrobfail experiment` measure the whole detector.",
        f"**Calibrated.** {calibration_words(card, settings)}",
        "![The language model's curves](curves.svg)",
    ]
    return "\n\n".join(paragraphs)
