"""The Python API. It needs no ROS, and runs on the caller's clock. See `docs/python.md`."""

from collections.abc import Iterable
from pathlib import Path

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Correction, Phase, Stop
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import Action, Remedy, Response, State, Verdict
from labrobfail_supervisor.datagen.reader import DataEpisode, Sample, read_episodes
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.taught.backbone import USUAL_BACKBONE
from labrobfail_supervisor.detectors.taught.card import TaughtCard
from labrobfail_supervisor.detectors.taught.model import require_model_folder, save_model
from labrobfail_supervisor.recordings.opening import open_runs
from labrobfail_supervisor.supervision.embedded import Decision, Supervisor
from labrobfail_supervisor.teaching import teach as teaching

__all__ = [
    "Action",
    "Correction",
    "DataEpisode",
    "Decision",
    "FailureType",
    "InputError",
    "Observation",
    "Phase",
    "Remedy",
    "Response",
    "Sample",
    "Severity",
    "State",
    "Stop",
    "Supervisor",
    "Verdict",
    "read_episodes",
    "teach",
]


def teach(
    runs: str | Path | Iterable[str | Path],
    out: str | Path,
    false_alarm_rate: float = teaching.USUAL_RATE,
    backbone: str | Path = USUAL_BACKBONE,
) -> TaughtCard:
    """Learn a task from recordings of good runs, as `labrobfail teach` does, and save the model.

    Returns the model's card, which says whether it is `calibrated` or `blind`.
    """
    paths = [runs] if isinstance(runs, str | Path) else runs
    opened = [run for path in paths for run in open_runs(Path(path).expanduser(), {})]
    if not opened:
        raise InputError("give at least one good run")
    require_model_folder(folder := Path(out).expanduser())
    return save_model(folder, teaching.teach(opened, false_alarm_rate, backbone=str(backbone))[0])
