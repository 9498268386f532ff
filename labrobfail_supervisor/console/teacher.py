"""Running `labrobfail teach` and `review` for the console, one at a time for each cell."""

import json
import logging
import os
import signal
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Lock, Thread

from labrobfail_supervisor.console import teaching_inputs as inputs
from labrobfail_supervisor.console.config import TeachingConfig
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.taught.card import USUAL
from labrobfail_supervisor.detectors.taught.model import read_card
from labrobfail_supervisor.detectors.taught.summary import summary
from labrobfail_supervisor.files import sole_writer, write_atomically
from labrobfail_supervisor.journal import models
from labrobfail_supervisor.journal.incident import Note
from labrobfail_supervisor.journal.labelling import as_yaml
from labrobfail_supervisor.journal.models import ModelState, TaughtModel, Trial
from labrobfail_supervisor.journal.run import RunRecord
from labrobfail_supervisor.journal.store import MODELS, Journal
from labrobfail_supervisor.recordings.labels import LABELS
from labrobfail_supervisor.subprocesses import die_with_parent

TRIAL_REPORT = "trial.html"
MOST_TRIED = 40
NICENESS = 19
"""It shares the machine with a supervisor that is watching an arm."""
_IF_IT_FAILS = {ModelState.TEACHING: ModelState.FAILED, ModelState.TRYING: ModelState.READY}
_EXPECTED = {True: "ok", False: "failure", None: ""}

Conclude = Callable[[str, str], dict[str, object]]
"""From a command's output and its error, if any, to the changes to its model."""


@dataclass
class _Job:
    model: TaughtModel
    child: subprocess.Popen[str] | None = None
    cancelled_by: str = ""


class Teacher:
    """Teaches and tries models in the background. The journal has the state of each."""

    def __init__(self, config: TeachingConfig) -> None:
        self.config = config
        self._jobs: dict[str, _Job] = {}
        self._starting = Lock()

    def models(self, journal: Journal) -> list[TaughtModel]:
        """Return the models, having first ended any job whose console has died."""
        if any(each.state in _IF_IT_FAILS for each in models.newest_first(journal)):
            with self._starting, suppress(InputError), self._lock(journal):
                for each in models.newest_first(journal):
                    if state := _IF_IT_FAILS.get(each.state):
                        models.save(journal, each, state=state, error="the console ended meanwhile")
        return models.newest_first(journal)

    def teach(self, journal: Journal, by: str) -> int:
        """Begin to teach on the good runs and the labelled clips, and return the model's number."""
        runs = inputs.good_runs(journal)
        protocol, topics = inputs.one_task(journal, runs)
        clips = inputs.clips(journal, protocol, topics)
        model = TaughtModel(
            by=by,
            at=time.time(),
            protocol=protocol,
            cameras=topics,
            runs=tuple(each.id for each in runs),
            false_alarms=tuple(each.record.id for each in clips if not each.is_failure),
            failures=tuple(each.record.id for each in clips if each.is_failure),
            ignored={n: boxes for n, boxes in inputs.ignored(journal).items() if n in topics},
        )
        with self._starting, ExitStack() as held:
            held.enter_context(self._lock(journal))
            with journal.change():
                model = models.add(journal, model)
                journal.note(Note(model.at, "teach", f"model {model.id}", by))
            folder = models.folder_of(journal.folder.resolve(), model.id)
            command = ["teach", f"--out={folder}", *inputs.camera_flags(topics), *self._options()]
            for name, boxes in model.ignored.items():
                command += [f"--ignore={name}:{','.join(map(str, box))}" for box in boxes]
            if clips:
                write_atomically(folder / LABELS, as_yaml([each.entry for each in clips]).encode())
                command.append(f"--labels={folder / LABELS}")
            command += [str(inputs.path_of(journal, each)) for each in runs]
            self._begin(journal, model, command, lambda _, error: _taught(folder, error), held)
        return model.id

    def try_out(self, journal: Journal, model: TaughtModel, by: str) -> None:
        """Begin to judge the newest recorded runs. A clip would often pass, lacking its start."""
        if model.state is ModelState.FAILED:
            raise InputError(f"model {model.id} could not be taught")
        trials = {
            inputs.path_of(journal, each): Trial(
                run=each.id, expected=_EXPECTED[each.good], taught_on=_has_seen(model, each)
            )
            for each in inputs.recorded_runs(journal, model.protocol, model.cameras, MOST_TRIED)
        }
        if not trials:
            raise InputError("there is no recorded run to try it on")
        folder = models.folder_of(journal.folder.resolve(), model.id)
        command = ["review", f"--model={folder}", f"--out={folder / TRIAL_REPORT}"]
        command += [*inputs.camera_flags(model.cameras), *map(str, trials)]
        with self._starting, ExitStack() as held:
            held.enter_context(self._lock(journal))
            with journal.change():
                model = models.save(journal, model, state=ModelState.TRYING, error="")
                journal.note(Note(time.time(), "try", f"model {model.id}", by))
            self._begin(journal, model, command, lambda *said: _tried(trials, *said), held)

    def cancel(self, journal: Journal, model: TaughtModel, by: str) -> None:
        job = self._jobs.get(journal.id)
        if job is None or job.model.id != model.id:
            raise InputError(f"this console is not working on model {model.id}")
        job.cancelled_by = by
        if job.child:
            job.child.kill()
        journal.note(Note(time.time(), "cancel", f"model {model.id}", by))

    def _options(self) -> list[str]:
        return [f"--{name.replace('_', '-')}={value}" for name, value in self.config if value]

    def _lock(self, journal: Journal) -> ExitStack:
        """Keep out a second job, of this console or of another."""
        held = ExitStack()
        try:
            held.enter_context(sole_writer(journal.folder / MODELS, "teach"))
        except InputError:
            raise InputError(
                "a model is being taught or tried; wait for it, or cancel it"
            ) from None
        return held

    def _begin(
        self,
        journal: Journal,
        model: TaughtModel,
        command: list[str],
        conclude: Conclude,
        held: ExitStack,
    ) -> None:
        self._jobs[journal.id] = job = _Job(model)
        lock = held.pop_all()

        def work() -> None:
            changes: dict[str, object] = {"state": _IF_IT_FAILS[model.state]}
            try:
                changes |= conclude(*_run(job, command))
            except (InputError, OSError) as error:
                changes["error"] = str(error)
            with self._starting, lock:
                del self._jobs[journal.id]
                try:
                    models.save(journal, model, **changes)
                except sqlite3.Error as error:
                    logging.getLogger(__name__).error("model %d is not kept: %s", model.id, error)

        Thread(target=work, daemon=True, name="teacher").start()


def _run(job: _Job, arguments: list[str]) -> tuple[str, str]:
    """Return the command's output, and why it failed if it did."""
    job.child = child = subprocess.Popen(
        [sys.executable, "-m", "labrobfail_supervisor", *arguments, "--json"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        preexec_fn=die_with_parent(signal.SIGKILL),
    )
    os.setpriority(os.PRIO_PROCESS, child.pid, NICENESS)
    if job.cancelled_by:
        child.kill()
    output, log = child.communicate()
    if job.cancelled_by:
        raise InputError(f"{job.cancelled_by} cancelled it")
    if child.returncode == -signal.SIGKILL:
        raise InputError("it was killed, perhaps for lack of memory")
    cause = "".join(log.strip().splitlines()[-1:]).removeprefix("error: ")
    return output, (cause or f"it ended with status {child.returncode}") * bool(child.returncode)


def _has_seen(model: TaughtModel, run: RunRecord) -> bool:
    labelled = {*model.false_alarms, *model.failures}
    return run.id in model.runs or any(each.id in labelled for each in run.incidents)


def _taught(folder: Path, error: str) -> dict[str, object]:
    if error:
        raise InputError(error)
    card = read_card(folder)
    return {
        "state": ModelState.READY,
        "summary": tuple(summary(card)),
        "catches": tuple(each.sentence for each in card.self_test if each.share >= USUAL),
        "misses": tuple(each.sentence for each in card.self_test if each.share < USUAL),
        "blind": card.blind,
    }


def _tried(trials: dict[Path, Trial], output: str, error: str) -> dict[str, object]:
    """One recording that cannot be read does not void the others."""
    verdicts = {Path(each["input"]): each for each in map(json.loads, output.splitlines())}
    done = [
        trial.model_copy(update={key: verdicts[path][key] for key in ("state", "reason")})
        for path, trial in trials.items()
        if path in verdicts
    ]
    return {"trials": tuple(done), "error": error}
