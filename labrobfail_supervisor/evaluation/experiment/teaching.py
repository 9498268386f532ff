"""Teaches `taught` each scenario of an experiment, from good runs in that scenario's cell."""

from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.datagen.recording import RecordedEpisode
from labrobfail_supervisor.detectors.taught.model import save_model
from labrobfail_supervisor.evaluation.experiment.cases import TEACHING_STREAM, ExperimentSettings
from labrobfail_supervisor.files import write_atomically
from labrobfail_supervisor.recordings.opening import open_run
from labrobfail_supervisor.sim.cameras import SIZE, RendererError
from labrobfail_supervisor.sim.faults import NO_FAULT
from labrobfail_supervisor.teaching.teach import USUAL_RATE, teach

FPS = 5
DRAWS_A_RUN = 3


def record_good_runs(settings: ExperimentSettings, folder: Path) -> list[Path]:
    """Record the first scenario. As a person would, it keeps only the runs that went well."""
    bags: list[Path] = []
    rng = np.random.default_rng([settings.seed, TEACHING_STREAM])
    for seed in rng.integers(2**48, size=DRAWS_A_RUN * settings.teach).tolist():
        try:
            recorded = RecordedEpisode(settings.bench(seed, NO_FAULT), str(seed), FPS, SIZE)
        except RendererError:
            raise
        except InputError:
            continue
        if recorded.label.failure_type is None:
            for name, content in recorded.files().items():
                write_atomically(folder / name, content)
            bags.append(folder / recorded.row()["bag"])
        if len(bags) == settings.teach:
            return bags
    raise InputError(f"scenario '{settings.scenarios[0].name}' seldom goes well in this cell")


def teach_scenario(settings: ExperimentSettings) -> tuple[str, dict[str, bytes]]:
    """Return the first scenario's name and its model's files, with the card last."""
    cv2.setNumThreads(0)
    with TemporaryDirectory(prefix="labrobfail-") as folder:
        runs = [open_run(bag) for bag in record_good_runs(settings, Path(folder))]
        save_model(out := Path(folder, "model"), teach(runs, USUAL_RATE)[0])
        files = {path.name: path.read_bytes() for path in sorted(out.iterdir())}
    return settings.scenarios[0].name, files
