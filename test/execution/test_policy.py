"""A policy under the gate."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from builders import failure, picture
from rig import OK, Rig
from scripted_policy import Scripted

from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.core.signals import (
    Correction,
    CorrectionResult,
    InspectionRequest,
    Permit,
    StepEvent,
)
from labrobfail_supervisor.core.verdict import Action
from labrobfail_supervisor.execution.moves import Inspect
from labrobfail_supervisor.execution.panda import HOME
from labrobfail_supervisor.execution.policy.executor import PolicyExecutor
from labrobfail_supervisor.execution.policy.inference import Inference
from labrobfail_supervisor.execution.policy.interface import Policy, PolicyError, load_policy
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.stepped.episode import Episode


class Giving:
    views = ()

    def __init__(self, chunk=HOME):
        self.chunk = chunk

    def reset(self, protocol):
        pass

    def act(self, observation):
        return self.chunk


class Parrot(Giving):
    """Says again what the skills commanded, from wherever on that way the arm is."""

    def __init__(self, scenario):
        episode = Episode(Bench(load_scenario(scenario), 0))
        moving = (
            episode.executor.commander.commanded
            for _ in episode.ticks(False)
            if (run := episode.executor.run) and not isinstance(run.move, Inspect)
        )
        self.rows, self.at = np.array(list(moving))[::5], 0

    def act(self, observation):
        if observation["interrupted"]:
            asked = self.rows[max(self.at - 10, 0) : self.at + 1]
            self.at += (
                1 - len(asked) + np.abs(asked - observation["joints"])[:, :7].sum(axis=1).argmin()
            )
        self.at = min(self.at + 10, len(self.rows) - 1)
        return self.rows[self.at - 9 : self.at + 1]


class OverHeat(Scripted):
    def _place(self, step, item, place_m):
        yield self._aloft.moved([0, 0.28, 0]), self._shut_m(item), 3.0
        yield self._aloft.moved([0, 0.28, -0.07]), self._shut_m(item), 2.0


def rig_with(policy, scenario="pick_place", fault="none"):
    rig = Rig(scenario, fault)
    rig.executor = PolicyExecutor("p", rig.episode.executor_config, Inference(policy))
    rig.episode.executor = rig.executor
    return rig


def faithful():
    return Policy("parrot", Parrot("pick_place"))


def test_the_steps_of_a_policy_that_does_its_task_are_inferred():
    rig = rig_with(faithful()).start().finish()
    assert (rig.truth.problems, rig.stop) == ([], None)
    events = list(dict.fromkeys((e.step_id, e.phase) for e in rig.sent(StepEvent)))
    phases = ("approach", "inspect", "act", "leave")
    assert events[:-1] == [
        (step, phase) for step in ("pick_acid", "place_acid") for phase in phases
    ]


@pytest.mark.parametrize(
    "manner",
    [
        {"pitch_deg": 70, "lift_m": 0.04, "chunk": 1},
        {"yaw_deg": -40, "below_rim_m": 0.055, "pitch_deg": 25, "regrasp": "midway"},
        {"regrasp": "backing off", "squeeze_m": 0.002, "chunk": 100, "resumes": False},
        {"regrasp": "at the end", "snaps": True, "shut_on_the_way": True, "rate_hz": 4},
    ],
    ids=["steep and low", "set down midway", "deaf to interruptions", "shut on the way"],
)
def test_a_policy_that_moves_unlike_the_skills_is_left_alone(manner):
    rig = rig_with(Policy("own", Scripted(speed=1.3, **manner))).start().finish()
    assert (rig.truth.problems, rig.stop, rig.sent(Correction)) == ([], None, [])


def test_no_correction_takes_a_policy_to_a_pose_of_the_skills():
    rig = rig_with(Policy("own", Scripted(pitch_deg=70))).start().at("place_acid", "approach", 0.8)
    rig.say_once(failure("recoverable", Action.FINISH_MOTION))
    rig.until(lambda: rig.pipeline.progress.event.phase == "correct")
    rig.at("place_acid", "approach", then_s=0.3)
    assert rig.truth.tilts_deg["acid_beaker"] < 5
    rig.say_once(failure("recoverable", Action.PUT_BACK))
    assert "put_back needs the skills" in rig.finish().stop.reason


def test_a_policy_may_not_carry_a_flammable_liquid_low_over_heat():
    rig = rig_with(Policy("own", OverHeat(speed=1.3)), "carry_past_heat").start().finish()
    assert "which is flammable, low over 'hotplate'" in rig.stop.reason


def test_a_policy_may_not_spill_what_it_carries():
    rig = rig_with(Policy("own", Scripted(carry_deg=80, speed=1.3))).start().finish()
    assert "would spill what is in 'acid_beaker'" in rig.stop.reason
    assert rig.truth.spilled_ml < 1


def test_a_policy_that_goes_on_with_an_empty_hand_is_caught():
    blind = Scripted(errs_m=(("pick_acid", (-0.01, -0.045)),))
    rig = rig_with(Policy("own", blind)).start()
    rig.until(lambda: rig.sent(Correction), timeout_s=8)
    assert rig.sent(Correction)[0].failure_type == "grasp_target_misalignment"


def test_it_waits_to_be_inspected_before_it_closes_its_fingers():
    rig = rig_with(load_policy("cloned"))
    rig.lost = (InspectionRequest,)
    assert rig.start().at("pick_acid", "inspect", then_s=0.5).stands_still()
    assert rig.bench.data.qpos[7] > 0.03


@pytest.mark.long
def test_a_correction_drops_the_chunk_and_holds_when_the_policy_takes_over_again():
    rig = rig_with(faithful(), fault="misplaced_object")
    rig.start().at("pick_acid", "inspect")
    rig.say_once(failure("recoverable", Action.SHIFT, translation_m=(*rig.bench.fault.offset_m, 0)))
    assert (rig.finish().truth.problems, rig.stop, rig.eye.verdict) == ([], None, OK)
    assert rig_with(faithful(), fault="misplaced_object").start().finish().truth.problems


def test_a_vessel_that_is_set_down_amiss_is_held_firmly_and_lifted_for_its_shift():
    rig = rig_with(Policy("own", Scripted(errs_m=(("place_acid", (0.04, 0.0)),))))
    rig.start().at("place_acid", "inspect", then_s=0.02)
    carrying_m, heights_m = rig.executor.commander.commanded[7], []
    assert carrying_m < 0.001
    rig.say_once(failure("recoverable", Action.SHIFT, translation_m=(-0.04, 0, 0)))
    rig.until(
        lambda: (
            heights_m.append(rig.bench.position_m("acid_beaker")[2]) or rig.sent(CorrectionResult)
        )
    )
    assert max(heights_m) > heights_m[0] + 0.007
    assert (rig.finish().truth.problems, rig.stop) == ([], None)


@pytest.mark.parametrize("scenario", ["start_hotplate", "close_drawer"])
def test_a_policy_does_not_work_a_button_or_a_handle_twice(scenario):
    rig = rig_with(Policy("parrot", Parrot(scenario)), scenario)
    rig.start().at(rig.bench.protocol.steps[0].id, "act", then_s=0.6)
    rig.say_once(failure("recoverable", Action.REDO_STEP))
    assert "would repeat" in rig.finish().stop.reason


def test_a_lost_permit_turns_a_policys_pour_upright():
    rig = rig_with(Policy("parrot", Parrot("pour")), "pour").mid_pour()
    rig.lost = (Permit,)
    rig.run(3)
    assert rig.truth.tilts_deg["stock_beaker"] < 9
    assert rig.truth.spilled_ml == 0
    assert rig.stands_still()


def test_a_policy_may_not_drop_what_it_carries():
    rig = rig_with(Policy("parrot", parrot := Parrot("pour")), "pour")
    rig.start().at("pour_stock", "approach")
    parrot.rows[:, 7] = 0.04
    assert "open a loaded gripper in the air" in rig.finish().stop.reason
    assert rig.bench.gripped == "stock_beaker"


def test_a_policy_that_gets_nowhere_is_stopped():
    assert (
        "has not done step 'pick_acid'"
        in rig_with(Policy("idle", Giving([HOME] * 50))).start().finish().stop.reason
    )


def test_an_action_outside_the_workspace_is_not_played():
    rig = rig_with(Policy("wild", Giving(HOME + np.eye(8)[0] * 2.5))).start().finish()
    assert "outside the workspace" in rig.stop.reason
    assert rig.joints == pytest.approx(HOME[:7], abs=0.003)


@pytest.mark.parametrize(
    ("chunk", "message"), [([0] * 7, r"not the shape \(1, 7\)"), ([np.nan] * 8, "not finite")]
)
def test_a_bad_action_is_named(chunk, message):
    with pytest.raises(PolicyError, match=message):
        Policy("bad", Giving(chunk)).act(HOME, {}, 0, False)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent:Policy", "No module named 'absent'"),
        ("collections:Counter", "needs the methods reset and act"),
        ("sys:exit", "SystemExit"),
        ("act", "give cloned, a folder"),
        ("ftp://127.0.0.1", "must begin with http"),
    ],
)
def test_what_is_no_policy_is_named(name, message):
    with pytest.raises(PolicyError, match=message):
        load_policy(name)


def test_a_served_policy_gets_its_observations_as_documented():
    bodies = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.reply({"rate_hz": 5, "views": ["wrist"]})

        def do_POST(self):
            bodies[self.path] = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.reply({"actions": [bodies[self.path].get("joints")] * 2})

        def reply(self, body):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        policy = load_policy(f"http://127.0.0.1:{server.server_port}")
        policy.reset(load_scenario("pour"))
        chunk = policy.act(HOME, {"front": picture(0), "wrist": picture(1)}, 1.5, False)
        server.shutdown()
    assert (policy.rate_hz, chunk.tolist()) == (5, [HOME.tolist()] * 2)
    reset, act = bodies["/reset"], bodies["/act"]
    assert (reset["episode"], reset["protocol"]["description"]) == (
        act["episode"],
        act["instruction"],
    )
    assert list(act["images"]) == ["wrist"]
    assert Decoder().compressed(base64.b64decode(act["images"]["wrist"])).shape == (32, 32, 3)
    with pytest.raises(PolicyError, match="no answer to /act"):
        policy.act(HOME, {"wrist": picture(1)}, 2.0, False)
