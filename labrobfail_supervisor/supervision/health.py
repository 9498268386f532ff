"""The supervisor's health, part by part."""

from collections.abc import Mapping

from labrobfail_supervisor.cameras.health import Camera
from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.health import Health, Level
from labrobfail_supervisor.core.rounding import counted, duration
from labrobfail_supervisor.core.verdict import State
from labrobfail_supervisor.supervision.detector_runner import DetectorRunner
from labrobfail_supervisor.supervision.pipeline import Pipeline
from labrobfail_supervisor.supervision.progress import Progress
from labrobfail_supervisor.supervision.shadow import ShadowTally


def assess_health(pipeline: Pipeline, hints: Mapping[str, str], now: Now) -> list[Health]:
    """Return each part's health. `hints` says of a camera what only the transport can know."""
    sync = pipeline.sync
    loose = sync.loose_sets > sync.sets / 2
    overrides = "; ".join(pipeline.responder.overrides.describe(now.monotonic_s))
    return [
        _latch(pipeline, now),
        *(_camera(name, c, hints.get(name, ""), now) for name, c in sync.cameras.items()),
        Health(
            "sync",
            Level.WARN if loose else Level.OK,
            "the cameras' frames are further apart than sync.tolerance_s" if loose else "ok",
            {"sets": sync.sets, "loose_sets": sync.loose_sets},
        ),
        *(_detector(runner, pipeline.progress, now) for runner in pipeline.runners),
        *([Health("override", Level.WARN, overrides)] if overrides else []),
        *([_shadow(pipeline.shadow)] if pipeline.responder.arm.shadow else []),
    ]


def _shadow(tally: ShadowTally) -> Health:
    alarms, hours = tally.count.alarms, round(tally.watched_s / 3600, 4)
    rate = tally.count.per_hour(tally.watched_s)
    message = f"{counted(alarms, 'alarm')} in {duration(tally.watched_s)} of watching"
    values: dict[str, object] = {"alarms": alarms, "hours": hours, "false_alarms_per_hour": rate}
    held = round(tally.held_s / tally.watched_s, 3) if tally.watched_s else float(not tally.begun)
    values |= {"held_share": held, "last_cause": tally.last_cause}
    message += f", and no permit for {held:.0%} of the time"
    return Health("shadow", Level.WARN if held > 0.5 else Level.OK, message, values)


def _latch(pipeline: Pipeline, now: Now) -> Health:
    stop, arm = pipeline.responder.stops.latch.stop, pipeline.responder.arm
    gate = "silent" if arm.gate_silent else arm.gate.motion if arm.gate else "not connected"
    values: dict[str, object] = {"mode": pipeline.mode, "gate": gate}
    if stop:
        values |= {"rule": stop.rule, "stage": stop.stage, "confirmed": stop.confirmed}
        return Health("state", Level.ERROR, f"stopped: {stop.reason}", values)
    if spots := pipeline.reasons_to_hold(now):
        return Health("state", Level.WARN, "no permit: " + "; ".join(spots), values)
    return Health("state", Level.OK, "watching", values)


def _camera(name: str, camera: Camera, hint: str, now: Now) -> Health:
    values = {
        "topic": camera.config.topic,
        **{key: camera.counts[key] for key in ("good", "unreadable", "frozen", "covered", "late")},
        "time_jumps": camera.counts["time_jumps"],
        "last_error": camera.last_error,
        "trouble": camera.trouble(now.monotonic_s) or "",
    }
    if trouble := camera.trouble(now.monotonic_s):
        detail = hint or (camera.last_error if trouble.name == "UNREADABLE" else "")
        level = Level.ERROR if camera.config.required else Level.WARN
        return Health(
            f"camera {name}", level, f"{trouble}: {detail}" if detail else trouble, values
        )
    level = Level.WARN if camera.clock_note else Level.OK
    return Health(f"camera {name}", level, camera.clock_note or "ok", values)


def _detector(runner: DetectorRunner, progress: Progress, now: Now) -> Health:
    values = {
        **{str(state): runner.counts[state] for state in State},
        "last_unknown": runner.last_unknown,
    }
    name, verdict = f"detector {runner.name}", runner.fresh_verdict(now.monotonic_s)
    if (verdict or runner.on_duty(progress.step_id)) and (
        trouble := runner.trouble(now.monotonic_s)
    ):
        return Health(name, Level.ERROR if runner.required else Level.WARN, trouble, values)
    if verdict and verdict.state is State.FAILURE:
        return Health(name, Level.WARN, verdict.reason, values)
    if mistake := runner.config.unknown_step(progress.protocol):
        return Health(name, Level.WARN, f"its steps: {mistake}", values)
    return Health(name, Level.OK, "ok" if verdict else "not asked at present", values)
