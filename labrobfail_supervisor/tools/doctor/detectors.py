"""The check of each detector: does it load, and what does it make of the bench right now?"""

import time
from collections.abc import Iterator, Mapping
from typing import Any

from labrobfail_supervisor.cameras.frames import FrameSet
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.verdict import State
from labrobfail_supervisor.detectors.interface import CameraBinder, Detector, Observation, ask
from labrobfail_supervisor.detectors.taught.card import RELIABLE, TaughtCard
from labrobfail_supervisor.detectors.taught.detector import Taught
from labrobfail_supervisor.detectors.taught.model import REPORT
from labrobfail_supervisor.detectors.vlm.detector import Vlm
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.tools.doctor.check import Check
from labrobfail_supervisor.tools.doctor.listener import Listener

_FIXES = {
    "taught": "if the bench is as it should be, teach again with runs that show it so",
    "vlm": "check detectors.vlm.url and model, or start a server with `labrobfail serve`",
    "reflex": "it knows only the simulated cell; take it out of the config",
    "rules": 'set detectors.rules.gripper_joint to the gripper\'s joint, or to ""',
}
_NOT_READY = {
    "taught": "name a model from `labrobfail teach` on these cameras, as detectors.taught.model",
    "vlm": _FIXES["vlm"],
}


def check_detectors(
    configs: Mapping[str, Any], protocol: Protocol | None, listener: Listener, now_s: float
) -> Iterator[Check]:
    buffer, joints = listener.buffer, listener.standstill.joints(now_s)
    frames = buffer.recent[-1] if buffer.recent else FrameSet(-1)
    seen = Observation(
        frames, tuple(buffer.keyframes)[-1:], (frames,), protocol, joints=joints, timed=False
    )
    topics = {name: camera.config.topic for name, camera in listener.sync.cameras.items()}
    for name, config in configs.items():
        title = f"detector {name}"
        try:
            detector, calibration = config.build(), config.read_calibration(name)
            if isinstance(detector, CameraBinder) and topics:
                detector.bind_cameras(topics)
            if isinstance(detector, Vlm):
                detector.connect()
        except InputError as error:
            yield Check(title, "error", str(error), _NOT_READY.get(name, "fix it in the config"))
            continue
        gripper = getattr(config, "gripper_joint", "")
        if gripper and joints.positions and gripper not in joints.positions:
            yield Check(title, "warning", f"the joint states have no {gripper}", _FIXES[name])
        elif detector.cadence == "clock" or not frames.frames:
            yield Check(title, "ok", "it is ready, and was shown no picture")
        else:
            yield _trial(name, detector, seen, config.max_age_s)
        if isinstance(detector, Taught) and detector.card.self_test:
            yield _self_test(f"{title} self-test", detector.card)
        basis = calibration or (detector.card if isinstance(detector, Taught) else None)
        if not (basis.calibrated if basis else not config.needs_calibration):
            effect = "only advises" if config.needs_calibration else "promises no false-alarm rate"
            runs = f"{basis.runs_needed} good runs" if basis else "good runs"
            command = "teach" if isinstance(detector, Taught) else "calibrate"
            fix = f"give `labrobfail {command}` {runs}, each set up afresh"
            yield Check(f"{title} calibration", "warning", f"it has none, so it {effect}", fix)


def _self_test(title: str, card: TaughtCard) -> Check:
    """Repeat what `teach` found on spoiled copies of the good runs."""
    message = " ".join(trial.sentence for trial in card.self_test)
    values = {trial.kind: trial.share for trial in card.self_test}
    if card.blind:
        return Check(title, "error", message, f"it grants no permit, as {card.blindness}", values)
    if all(trial.share >= RELIABLE for trial in card.self_test):
        return Check(title, "ok", message, "", values)
    fix = f"see {REPORT} in the model's folder; more good runs make it see more"
    return Check(title, "warning", message, fix, values)


def _trial(name: str, detector: Detector, seen: Observation, max_age_s: float) -> Check:
    began_s = time.monotonic()
    verdict = ask(detector, seen)
    took_s, title = time.monotonic() - began_s, f"detector {name}"
    message = f"it says {verdict.state} in {1000 * took_s:.0f} ms"
    message += f": {verdict.reason}" if verdict.reason and verdict.state is not State.OK else ""
    values = {"state": verdict.state, "took_s": round(took_s, 3)}
    if verdict.state is State.UNKNOWN:
        return Check(title, "error", message, _FIXES[name], values)
    if 2 * took_s > max_age_s:
        return Check(title, "warning", message, "raise its max_age_s to twice that", values)
    if verdict.state is State.FAILURE:
        fix = _FIXES[name] if name == "taught" else "if the bench is as it should be, calibrate it"
        return Check(title, "warning", message, fix, values)
    return Check(title, "ok", message, "", values)
