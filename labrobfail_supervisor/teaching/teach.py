"""Making a `taught` model from good runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.taught.backbone import USUAL_BACKBONE, Backbone
from labrobfail_supervisor.detectors.taught.model import Model
from labrobfail_supervisor.detectors.taught.regions import Regions
from labrobfail_supervisor.execution.chain import Chain
from labrobfail_supervisor.recordings.run import Run
from labrobfail_supervisor.teaching import synthetic_failures
from labrobfail_supervisor.teaching.dinov2 import build_graph
from labrobfail_supervisor.teaching.stills_teaching import teach_stills
from labrobfail_supervisor.teaching.synthetic_failures import EditOutcome
from labrobfail_supervisor.teaching.task_teaching import FEWEST_RUNS, teach_task
from labrobfail_supervisor.teaching.threads import Track, untracked
from labrobfail_supervisor.teaching.views import view_names

USUAL_RATE = 0.05


def teach(
    runs: Sequence[Run],
    rate: float,
    regions: Mapping[str, Regions] | None = None,
    track: Track = untracked,
    backbone: str = USUAL_BACKBONE,
    chain: Chain | None = None,
) -> tuple[Model, list[EditOutcome]]:
    """Return a model that raises an alarm in about `rate` of good runs, and its self-test.

    It learns a task if most of the runs are videos with motion, and otherwise single pictures.
    Clips, and pictures among videos, only add to what may be seen: they calibrate nothing.
    `chain` is the arm, unless it is a Franka.
    """
    if not (whole := [run for run in runs if run.complete]):
        raise InputError(
            "the journal's clips are not whole runs; give at least one good run as well"
        )
    for run in runs:
        view_names(run, runs[0].cameras)
    network = Backbone(build_graph(backbone))
    videos = [run for run in whole if run.timed]
    taught: tuple[Model, list[EditOutcome]] | None = None
    if len(videos) >= max(FEWEST_RUNS, len(whole) / 2):
        clips = [run for run in runs if run not in videos]
        taught = teach_task(videos, clips, rate, regions or {}, network, track, chain)
    if taught is None:
        clips = [run for run in runs if not run.complete]
        taught = teach_stills(whole, clips, rate, regions or {}, network, track)
    model, outcomes = taught
    trials = synthetic_failures.tally(outcomes)
    blind = synthetic_failures.is_blind(trials)
    facts = {"backbone": backbone, "self_test": trials, "blind": blind}
    card = model.card.model_copy(update=facts | {"calibrated": model.card.calibrated and not blind})
    return replace(model, card=card), outcomes
