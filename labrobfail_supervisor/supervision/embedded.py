"""The node's pipeline inside a user's own program, on that program's clock."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.core.clock import START_NS, Now
from labrobfail_supervisor.core.errors import InputError, one_of
from labrobfail_supervisor.core.signals import (
    Correction,
    CorrectionOutcome,
    CorrectionResult,
    InspectionAnswer,
    InspectionRequest,
    Joints,
    Phase,
    StepEvent,
    Stop,
)
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.core.verdict import Response, State, Verdict
from labrobfail_supervisor.detectors.interface import Detector, RunFollower
from labrobfail_supervisor.detectors.plugin import Plugin
from labrobfail_supervisor.documents.schema import validate
from labrobfail_supervisor.files import read_document
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.supervision.config import Detectors, SupervisorConfig, read_config
from labrobfail_supervisor.supervision.detector_choice import choose_detector
from labrobfail_supervisor.supervision.pipeline import Pipeline

_CONFIGS = (".yaml", ".yml", ".json")


@dataclass(frozen=True)
class Decision:
    """What the arm must do after one observation.

    Attributes:
        response: `none` and `alert` let it move. `hold` lasts until a later decision says
            otherwise, `correct` until `Supervisor.corrected`, and the stops until `reset`.
        reason: Why, in words.
        verdicts: What each detector last said.
        correction: What to do, if the response is `correct`.
        stop: The latched stop, if there is one.
    """

    response: Response
    reason: str = ""
    verdicts: tuple[Verdict, ...] = ()
    correction: Correction | None = None
    stop: Stop | None = None

    @property
    def may_move(self) -> bool:
        return self.response in (Response.NONE, Response.ALERT)

    @property
    def verdict(self) -> Verdict | None:
        """The gravest of the verdicts."""
        order = (State.OK, State.UNKNOWN, State.FAILURE)
        return max(self.verdicts, key=lambda v: (order.index(v.state), v.score), default=None)


class Supervisor:
    """Judges one run after another, with the detectors and the responses of the ROS node.

    Args:
        detector: A config file, a model's folder, `reflex`, `rules`, `vlm`, a VLM server's URL,
            `module:Class`, an entry point's name, or an object with a method `judge`.
        protocol: The intended protocol, or its file. `rules` and `reflex` need one.

    Raises:
        InputError: If either cannot be loaded.
    """

    def __init__(
        self, detector: str | Path | Detector, protocol: str | Path | Protocol | None = None
    ) -> None:
        self._config: SupervisorConfig | None = None
        self._kept: dict[str, Detector] = {}
        if not isinstance(detector, str | Path):
            self._kept[name := f"object:{type(detector).__name__}"] = Plugin(detector)
            self._detectors = validate(Detectors, {name: {}}, "the detector")
        elif Path(detector).suffix.lower() in _CONFIGS:
            self._config = read_config(Path(detector).expanduser())
            self._detectors = self._config.detectors
        else:
            self._detectors = choose_detector(str(detector), cameras=())
        # These are slow to build. The others are built anew for each run, and so forget the last.
        for name, config in self._detectors:
            if config and name not in (*self._kept, "rules", "reflex", "vlm"):
                self._kept[name] = config.build()
        self._runs, self._protocol = count(1), None if protocol is None else _read(protocol)
        self.reset()

    @property
    def needs_steps(self) -> bool:
        """Whether it can judge nothing without a protocol and its steps."""
        return all(name in ("rules", "reflex") for name, config in self._detectors if config)

    def reset(self, protocol: str | Path | Protocol | None = None, under_way: bool = False) -> None:
        """Forget the run and any stop, and let the clock start anew.

        A `protocol` replaces the one before. Give `under_way` if the next observation is from the
        middle of the task.
        """
        self._protocol = self._protocol if protocol is None else _read(protocol)
        self._pipeline: Pipeline | None = None
        self._run_id, self._under_way = f"run-{next(self._runs)}", under_way
        self._now, self._start_s = Now(-math.inf, 0), 0.0
        self._events: list[tuple[str, Phase, str, Mapping[str, str]]] = []
        self._verdicts: dict[str, Verdict] = {}
        self._inspecting = self._asked = False

    def announce(
        self,
        step_id: str,
        phase: Phase | str = Phase.ACT,
        holding: str = "",
        extra: Mapping[str, str] | None = None,
    ) -> None:
        """Say which step is under way from the next observation on, as a step event does.

        The phase `inspect` asks for an inspection: the response is `hold` until it has passed.
        """
        self._events.append((step_id, Phase(one_of("phase", phase, Phase)), holding, extra or {}))

    def observe(
        self,
        images: ArrayLike | Mapping[str, ArrayLike],
        time_s: float,
        joints: Mapping[str, float] | None = None,
    ) -> Decision:
        """Judge one moment, and return what the arm must do. It waits for every detector.

        Args:
            images: An RGB picture of `uint8`, or one for each camera by its name.
            time_s: When they were taken, on any clock that goes forward.
            joints: The measured positions, by name.
        """
        pictures = self._pictures(images)
        if not (math.isfinite(time_s) and time_s > self._now.monotonic_s):
            raise InputError(f"time_s must rise, but {time_s} came; call reset() between runs")
        positions = as_positions(joints)
        if self._pipeline is None:
            self._pipeline, self._start_s = self._new_pipeline(list(pictures)), time_s
        pipeline = self._pipeline
        for name in pictures:
            one_of("camera", name, pipeline.config.cameras)
        self._now = now = Now(float(time_s), START_NS + round((time_s - self._start_s) * 1e9))
        for step_id, phase, holding, extra in self._events:
            event = StepEvent(now.stamp_ns, self._run_id, step_id, phase, holding, extra=extra)
            pipeline.receive(event, now)
            self._inspecting, self._asked = phase is Phase.INSPECT, False
        self._events.clear()
        if self._inspecting and not self._asked:
            pipeline.inspect(InspectionRequest(self._run_id, *pipeline.progress.where), now)
            self._asked = True
        if positions:
            pipeline.receive(Joints(now.stamp_ns, positions), now)
        pipeline.on_pictures(pictures, now)
        return self._decide(pipeline)

    def corrected(self, applied: bool = True) -> None:
        """Say that the correction has been made. If it could not be, that latches a stop."""
        pipeline = self._pipeline
        if pipeline is None or (running := pipeline.responder.corrections.running) is None:
            raise InputError("no correction is under way")
        outcome = CorrectionOutcome.APPLIED if applied else CorrectionOutcome.REJECTED
        ids = (running.correction_id, running.run_id, running.step_id)
        why = "" if applied else "the program could not make it"
        pipeline.receive(CorrectionResult(self._now.stamp_ns, *ids, outcome, why), self._now)

    def _pictures(self, images: ArrayLike | Mapping[str, ArrayLike]) -> dict[str, Pixels]:
        lone = next(iter(self._config.cameras)) if self._config else "camera"
        return as_pictures(images, lone)

    def _new_pipeline(self, cameras: list[str]) -> Pipeline:
        # A simulator at rest gives the same picture again. Only a config says otherwise.
        given = {name: {"topic": name, "allow_repeats": True} for name in cameras}
        settings = {"cameras": given, "detectors": self._detectors}
        config = self._config or validate(SupervisorConfig, settings, "the images")
        if config.corrections.approval:
            raise InputError("corrections.approval needs the console; leave it out of this config")
        pipeline = Pipeline("supervisor", config, detectors=self._kept, protocol=self._protocol)
        for runner in pipeline.runners:
            if isinstance(detector := runner.worker.detector, RunFollower):
                detector.begin_recording(complete=not self._under_way)
        return pipeline

    def _decide(self, pipeline: Pipeline) -> Decision:
        for output in pipeline.tick(self._now):
            if isinstance(output, Verdict):
                self._verdicts[output.detector] = output
            elif isinstance(output, InspectionAnswer):
                self._inspecting &= output.state is not State.OK
                self._asked = False
        verdicts, permit = tuple(self._verdicts.values()), pipeline.permit
        if stop := pipeline.responder.stops.acting:
            grave = stop.severity is Severity.CATASTROPHIC
            response = Response.EMERGENCY_STOP if grave else Response.STOP
            return Decision(response, stop.reason, verdicts, stop=stop)
        if permit and permit.correction_id:
            return Decision(
                Response.CORRECT, permit.reason, verdicts, pipeline.responder.corrections.running
            )
        if permit and not permit.allowed:
            return Decision(Response.HOLD, permit.reason, verdicts)
        if self._inspecting:
            return Decision(Response.HOLD, "the inspection has not passed yet", verdicts)
        alerts = [each.reason for each in verdicts if each.response is Response.ALERT]
        return Decision(Response.ALERT if alerts else Response.NONE, "; ".join(alerts), verdicts)


def as_pictures(images: Any, lone: str = "camera") -> dict[str, Pixels]:
    """Return a checked copy of each picture, as a simulator may draw into its buffer again."""
    named = images if isinstance(images, Mapping) else {lone: images}
    pictures = {str(name): np.array(each, order="C") for name, each in named.items()}
    if not pictures:
        raise InputError("give at least one picture")
    for name, pixels in pictures.items():
        if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,) or not pixels.size:
            raise InputError(
                f"the picture of '{name}' must be height x width x 3 of uint8, not "
                f"{' x '.join(map(str, pixels.shape)) or 'one'} of {pixels.dtype}"
            )
    return pictures


def as_positions(joints: object) -> dict[str, float]:
    if not isinstance(joints, Mapping | None):
        raise InputError(f"joints must be a dict of positions by name, not {type(joints).__name__}")
    return {str(name): float(position) for name, position in (joints or {}).items()}


def _read(protocol: str | Path | Protocol) -> Protocol:
    if isinstance(protocol, Protocol):
        return protocol
    return read_document(Protocol, Path(protocol).expanduser())
