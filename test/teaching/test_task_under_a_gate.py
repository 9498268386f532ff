"""A task taught from drawn videos, under an enforcing gate."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from builders import at, json_lines, labrobfail
from drawn_task import (
    HALF,
    RATE_HZ,
    SEED,
    SHARES,
    film,
    joints_at,
    played,
    scene,
    shares_of,
    spill,
    with_person,
)
from rig import Scripted

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.core.signals import (
    GateState,
    InspectionAnswer,
    InspectionRequest,
    Joints,
    Mode,
    Motion,
    Permit,
    Phase,
    Resumption,
    StepEvent,
    Stop,
)
from labrobfail_supervisor.core.verdict import Verdict
from labrobfail_supervisor.detectors.taught.model import load_model, save_model
from labrobfail_supervisor.detectors.taught.run_start import StartDetector
from labrobfail_supervisor.detectors.taught.sample import Sample, Signals
from labrobfail_supervisor.documents.schema import validate
from labrobfail_supervisor.gating.gate import MotionGate
from labrobfail_supervisor.gating.latch import RefusedError
from labrobfail_supervisor.recordings.bag import BagWriter, Picture
from labrobfail_supervisor.recordings.opening import open_run
from labrobfail_supervisor.supervision.config import SupervisorConfig
from labrobfail_supervisor.supervision.pipeline import Pipeline
from labrobfail_supervisor.teaching.teach import teach

pytestmark = pytest.mark.usefixtures("remembered_features")


class Cell:
    """The supervisor with its defaults and an enforcing gate, on a stepped clock."""

    def __init__(self, model, joints=True, **others):
        cameras = {"front": {"topic": "front/image_raw", "allow_repeats": True}}
        settings = {"cameras": cameras, "detectors": {"taught": {"model": model}}}
        settings["detectors"] |= {name: {} for name in others}
        config = validate(SupervisorConfig, settings, "the test")
        self.pipeline = Pipeline("test", config, detectors=others)
        self.gate, self.joints = MotionGate("gate", Mode.ENFORCE, 0.25), joints
        self.time_s, self.motion, self.received = 0.0, Motion.HOLDING, []

    @property
    def now(self):
        return at(self.time_s)

    def show(self, share, seconds=1 / RATE_HZ, change=None, seed=SEED, **joints):
        """Gives the gate's motion after each frame."""
        motions, pixels = [], scene(share, seed)
        for _ in range(round(seconds * RATE_HZ)):
            self.time_s += 1 / RATE_HZ
            if self.joints:
                self.pipeline.receive(
                    Joints(self.now.stamp_ns, joints_at(share) | joints), self.now
                )
            shown = change(pixels) if change else pixels
            self.pipeline.on_picture("front", shown, self.now.stamp_ns, self.now)
            for message in self.pipeline.tick(self.now):
                self.received.append(message)
                if isinstance(message, Permit):
                    self.gate.on_permit(message, self.now)
                elif isinstance(message, Stop):
                    self.gate.on_stop(message)
            self.motion = self.gate.update(self.now, True, 30.0).motion
            state = GateState(self.now.stamp_ns, self.motion, Mode.ENFORCE, stop=self.gate.stop)
            state = replace(state, extra={"gate": "guard"})
            self.pipeline.receive(state, self.now)
            motions.append(self.motion)
        return motions

    def run(self, shares, **options):
        return {motion for share in shares for motion in self.show(share, **options)}

    def last(self, kind):
        return next(each for each in reversed(self.received) if isinstance(each, kind))

    def lift_stop(self):
        self.pipeline.responder.stops.latch.acknowledge("me")
        self.pipeline.reset("me", "", 0.0, self.now)
        self.pipeline.responder.resume("me", Resumption.CONTINUE, self.now)


@pytest.mark.parametrize("joints", [True, False], ids=["with joints", "pictures alone"])
def test_runs_are_found_and_nothing_latches_between_them(model, joints):
    cell = Cell(model, joints)
    cell.show(0.0)
    assert cell.run(SHARES) == {"running"}
    resetting = [
        *cell.show(1.0, 6),
        *cell.show(1.0, 2, with_person),
        *cell.run(np.linspace(1, 0, 15)),
        *cell.show(0.0, 3, with_person, seed=51),
        *cell.show(0.0, 6, seed=51),
    ]
    assert (set(resetting), cell.last(Verdict).extra["stage"]) == ({"running"}, "idle")
    assert cell.run(SHARES[:HALF], seed=51) == {"running"}
    assert cell.last(Verdict).extra["stage"] == "running"
    assert cell.show(SHARES[HALF], 7, seed=51)[-1] == "stopped"


def test_a_passer_by_causes_a_hold_that_ends_by_itself(model):
    cell = Cell(model)
    cell.run(SHARES[:HALF])
    for first in (HALF, HALF + 11):
        assert set(cell.show(SHARES[first], 9, with_person)[6:]) == {"holding"}
        assert cell.show(SHARES[first], 0.6)[-1] == "running"
        assert cell.run(SHARES[first : first + 11]) == {"running"}


def held_and_told_to_come_in_again(model):
    cell = Cell(model)
    cell.show(0.0)
    cell.pipeline.receive(StepEvent(1, "r", "carry", Phase.ACT), cell.now)
    cell.run(SHARES[:38])
    assert cell.show(SHARES[38], 2, with_person)[-1] == "holding"
    cell.pipeline.receive(StepEvent(2, "r", "carry", Phase.APPROACH), cell.now)
    assert cell.show(SHARES[38], 0.6)[-1] == "running"
    return cell


def test_a_step_that_comes_in_again_after_a_hold_has_neither_turned_back_nor_stalled(model):
    cell = held_and_told_to_come_in_again(model)
    assert cell.run(SHARES[38:22:-1] + SHARES[22:38]) == {"running"}
    cell.pipeline.receive(StepEvent(3, "r", "put_down", Phase.ACT), cell.now)
    assert cell.run(SHARES[38:44]) == {"running"}
    assert "stopped" in cell.run(SHARES[44:15:-1])


def test_a_step_that_comes_in_again_may_not_stand_still(model):
    cell = held_and_told_to_come_in_again(model)
    cell.run(SHARES[38:30:-1])
    assert cell.show(SHARES[30], 8)[-1] == "stopped"
    assert "nothing has moved" in cell.last(Stop).reason


def test_an_object_that_stays_latches_and_reset_waits_until_it_is_gone(model):
    cell = Cell(model)
    cell.run(SHARES[:HALF])
    assert cell.show(SHARES[HALF], 18, with_person)[-1] == "stopped"
    with pytest.raises(RefusedError, match=r"no good run does.*override"):
        cell.lift_stop()
    cell.show(SHARES[HALF], 1)
    cell.lift_stop()
    cell.show(SHARES[HALF], 1)
    assert cell.run(SHARES[HALF : HALF + 8]) == {"running"}
    assert cell.show(SHARES[HALF + 8], 2, with_person)[-1] == "holding"


def test_the_pose_that_alarmed_does_not_keep_the_stop_latched(model):
    cell = Cell(model)
    cell.run(SHARES[:HALF])
    assert cell.show(SHARES[HALF], 3, gripper=1.0)[-1] == "stopped"
    assert cell.last(Stop).failure_type == "grasp_target_misalignment"
    cell.lift_stop()
    assert cell.show(SHARES[HALF], 8, gripper=1.0)[-1] == "running"


def test_a_declared_wait_is_no_stall_and_an_announced_end_is_the_runs_end(model):
    cell = Cell(model)
    protocol = "{name: p, steps: [{id: rest, skill: wait, duration_s: 60}]}"
    cell.show(0.0)
    cell.run(SHARES[:HALF])
    cell.pipeline.receive(StepEvent(1, "r", "rest", protocol_yaml=protocol), cell.now)
    assert set(cell.show(SHARES[HALF], 8)) == {"running"}
    cell.pipeline.receive(StepEvent(2, "r", "", Phase.FINISHED), cell.now)
    assert cell.show(SHARES[HALF], 1)[-1] == "stopped"
    assert "ended before the task was done" in cell.last(Stop).reason


def test_an_inspection_is_judged_even_while_the_cell_is_idle(model):
    cell = Cell(model)
    for change, state in ((None, "ok"), (with_person, "failure")):
        cell.show(0.0, 1, change)
        cell.pipeline.inspect(InspectionRequest(state), cell.now)
        cell.show(0.0, 1, change)
        assert cell.last(InspectionAnswer).state == state


def test_a_blind_model_grants_no_permit(model, tmp_path):
    blind = shutil.copytree(model, tmp_path / "blind")
    card = json.loads((blind / "model.json").read_text())
    (blind / "model.json").write_text(json.dumps(card | {"blind": True}))
    cell = Cell(blind)
    assert cell.run(SHARES[:10]) == {"holding"}
    assert "it is blind" in cell.last(Permit).reason
    film(tmp_path / "good.mp4", played(SHARES))
    [line] = json_lines(labrobfail("review", "good.mp4", "--model=blind", "--json", cwd=tmp_path))
    assert (line["state"], "it is blind" in line["reason"]) == ("unknown", True)


@pytest.mark.long
def test_announced_runs_follow_each_other_with_no_idle_time(tmp_path):
    def record(seed):
        with BagWriter(tmp_path / f"bag{seed}") as bag:
            for number, share in enumerate(shares_of(seed)[4:-4:2]):
                stamp_ns = at(number / RATE_HZ).stamp_ns
                bag.add(StepEvent(stamp_ns, "r", step_at(share)), stamp_ns)
                bag.add(Picture("front", stamp_ns, encode_jpeg(scene(share, seed))), stamp_ns + 1)
        return open_run(tmp_path / f"bag{seed}")

    def step_at(share):
        return "pick" if share < 0.45 else "place"

    def announced(run_id, shares):
        motions = set()
        for share in shares:
            cell.pipeline.receive(StepEvent(1, run_id, step_at(share)), cell.now)
            motions |= set(cell.show(share))
        return motions

    save_model(tmp_path / "model", teach([record(seed) for seed in range(3)], 0.05)[0])
    cell, shares = Cell(tmp_path / "model", joints=False), SHARES[4:-4:2]
    assert announced("joined late", shares[len(shares) // 2 :]) == {"running"}
    assert announced("second", shares) == {"running"}
    assert cell.show(1.0, 1.6, with_person)[-1] == "holding"
    cell.show(1.0, 1)
    assert "stopped" in announced("never moves", [0.0] * 40)


def test_what_was_accepted_in_one_run_counts_again_in_the_next(model):
    cell = Cell(model)
    for _ in range(2):
        cell.show(0.0, 2)
        cell.run(SHARES[:HALF])
        assert cell.show(SHARES[HALF], 1.6, gripper=1.0)[-1] == "stopped"
        assert cell.last(Stop).failure_type == "grasp_target_misalignment"
        cell.show(SHARES[HALF], 1, gripper=1.0)
        cell.lift_stop()
        assert cell.show(SHARES[HALF], 1, gripper=1.0)[-1] == "running"


@pytest.mark.parametrize("joints", [True, False], ids=["jogged", "parked"])
def test_an_arm_that_is_left_on_the_tasks_path_starts_no_run(model, joints):
    cell = Cell(model, joints)
    cell.show(0.0 if joints else 0.4)
    cell.run(SHARES[:13] if joints else [])
    assert set(cell.show(SHARES[12] if joints else 0.4, 8)) == {"running"}


@pytest.mark.parametrize("from_the_end", [True, False])
def test_the_way_home_starts_no_run_though_it_looks_like_a_start(model, from_the_end):
    starts = StartDetector(task := load_model(model).task)
    starts.reset(resumable=False)
    starts.see_costs(np.zeros(task.states))
    first = task.last_state if from_the_end else 0
    begun = [
        starts.update(
            Sample(Signals(n, joints=joints_at(n / 9)), {}), np.zeros(1), first + n, False
        )
        for n in range(4)
    ]
    assert any(begun) is not from_the_end


def test_joint_states_that_never_change_do_not_hide_a_run(model):
    cell = Cell(model)
    assert "stopped" in cell.run(SHARES[:HALF] + SHARES[HALF:][:1] * 25, **joints_at(0))


@pytest.mark.parametrize("corrected", [True, False])
def test_a_pose_that_a_correction_has_shifted_is_no_failure(model, corrected):
    cell, protocol = Cell(model), "{name: p, steps: [{id: carry}]}"
    cell.show(0.0)
    cell.run(SHARES[:HALF])
    for phase in (Phase.INSPECT, Phase.CORRECT if corrected else Phase.APPROACH, Phase.ACT):
        cell.pipeline.receive(StepEvent(1, "r", "carry", phase, protocol_yaml=protocol), cell.now)
        cell.show(SHARES[HALF], 0.4)
    assert ("stopped" in cell.run(SHARES[HALF : HALF + 8], lift=9.0)) != corrected
    if corrected:
        assert cell.show(SHARES[HALF + 8], 2, with_person)[-1] == "holding"


@pytest.mark.parametrize("spilt", [True, False])
def test_a_correction_does_not_explain_a_spill_in_a_later_step(model, spilt):
    cell, protocol = Cell(model), "{name: p, steps: [{id: pick}, {id: carry}]}"
    cell.show(0.0)
    cell.run(SHARES[:14])
    for phase in (Phase.INSPECT, Phase.CORRECT, Phase.ACT):
        cell.pipeline.receive(StepEvent(1, "r", "pick", phase, protocol_yaml=protocol), cell.now)
        cell.show(SHARES[14], 0.4)
    assert cell.run(SHARES[14:24]) == {"running"}
    cell.pipeline.receive(StepEvent(2, "r", "carry", protocol_yaml=protocol), cell.now)
    assert ("holding" in cell.run(SHARES[24:40], change=spill if spilt else None)) == spilt


def test_a_strange_pose_waits_for_a_detector_that_can_measure_it_and_then_stops(model):
    cell = Cell(model, reflex=Scripted())
    cell.show(0.0)
    cell.run(SHARES[:HALF])
    cell.pipeline.receive(StepEvent(1, "r", "carry", Phase.APPROACH), cell.now)
    assert cell.run(SHARES[HALF : HALF + 8], lift=9.0) == {"running"}
    cell.pipeline.receive(StepEvent(2, "r", "carry", Phase.INSPECT), cell.now)
    assert cell.show(SHARES[HALF + 8], 16, lift=9.0)[-1] == "stopped"
    assert "in a pose that no good run has" in cell.last(Stop).reason
