"""The guard never stops a pour tilted without first having it turned upright."""

import pytest
from drivers import Arm
from drivers.ros2_control import serve
from std_srvs.srv import Trigger

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.documents.schema import validate
from labrobfail_supervisor.gating.config import GuardConfig
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.ros.bringup import supervisor_processes
from labrobfail_supervisor.sim.scenario import scenario_path

JTC = "joint_trajectory_controller"
UPRIGHT = {"service": "upright", "type": "std_srvs/srv/Trigger"}
POUR = Protocol(name="p", steps=[{"id": "reach"}, {"id": "dose", "skill": "Pour"}])
TILT = Protocol(name="p", steps=[{"id": "dose", "skill": "decant", "safe_stop": "upright"}])
DRY = Protocol(name="p", steps=[{"id": "reach"}])


class Pourer(Arm):
    """`uprighted` has, for each call, whether the arm could still be moved then."""

    def __init__(self, node):
        super().__init__(node)
        self.uprighted, self.able = [], True
        serve(node, Trigger, "upright", self._upright)

    def _upright(self, request):
        self.uprighted.append(self.moving and self.controller.active)
        return {"success": self.able}


def pouring(guarded, step_id="dose", protocol=POUR):
    cell = guarded(JTC, Pourer, safe_stop=UPRIGHT)
    cell.step_id = step_id
    cell.announce(protocol)
    assert cell.set_going()
    return cell


@pytest.mark.parametrize("protocol", [POUR, TILT])
def test_a_pour_is_refused_until_the_protocol_has_none(guarded, protocol):
    cell = guarded(JTC)
    cell.announce(protocol)
    cell.resume()
    assert (cell.rule, cell.set_going()) == ("no_safe_stop", False)
    assert "'dose'" in cell.gate.reason and "safe_stop" in cell.gate.reason
    cell.announce(DRY)
    cell.resume()
    assert cell.set_going()


def test_the_refusal_can_be_lifted_once_its_run_has_ended_and_comes_back_with_the_next(guarded):
    cell = guarded(JTC)
    cell.run_id = "first"
    cell.announce(POUR)
    cell.run_id = ""
    cell.run(0.2)
    cell.resume()
    assert (cell.rule, cell.set_going()) == (None, True)
    cell.run_id = "second"
    cell.run(0.2)
    assert cell.rule == "no_safe_stop"


def test_a_pour_is_not_refused_in_shadow_mode(guarded):
    cell = guarded(JTC, mode="shadow")
    cell.announce(POUR)
    assert (cell.rule, cell.set_going()) == (None, True)


def test_a_launch_that_would_enforce_a_pour_starts_nothing(tmp_path):
    (config := tmp_path / "guard.yaml").write_text("devices: {arm: {preset: ur}}\n")
    given = {"guard": "true", "guard_config": str(config), "protocol": str(scenario_path("pour"))}
    assert supervisor_processes(given)
    with pytest.raises(InputError, match="with its vessel tilted"):
        supervisor_processes(given | {"mode": "enforce"})
    config.write_text(f"mode: enforce\nsafe_stop: {UPRIGHT}\n")
    assert supervisor_processes(given)


@pytest.mark.parametrize("restrain", ["hold", "stop"])
def test_the_devices_wait_until_the_vessel_is_upright(guarded, restrain):
    cell = pouring(guarded)
    assert "safe_stop" in cell.gate.extra
    cell.graph.hung = ("upright",)
    getattr(cell, restrain)(2.5)
    assert (cell.arm.moving, cell.gate.at_rest) == (True, False)
    cell.graph.hung = ()
    cell.run(1.5)
    assert (cell.arm.uprighted, cell.arm.moving) == ([True], False)
    assert cell.rule == {"hold": None, "stop": "critical_failure"}[restrain]


@pytest.mark.parametrize(
    ("step_id", "protocol", "called"),
    [("reach", POUR, 0), ("", DRY, 0), ("", POUR, 1), ("other", POUR, 1), ("", None, 1)],
)
def test_the_call_is_made_unless_no_pour_can_be_under_way(guarded, step_id, protocol, called):
    cell = pouring(guarded, step_id, protocol)
    cell.hold()
    assert (len(cell.arm.uprighted), cell.arm.moving) == (called, False)


def test_the_call_is_made_when_the_guard_ends_but_not_on_an_emergency_stop(guarded):
    cell = pouring(guarded)
    cell.stop(freeze=True)
    assert (cell.arm.uprighted, cell.arm.moving) == ([], False)
    cell.resume()
    cell.set_going()
    cell.end()
    assert (cell.arm.uprighted, cell.arm.active) == ([True], [])


@pytest.mark.parametrize("how", ["refused", "unanswered", "gone"])
def test_a_safe_stop_that_fails_latches(guarded, how):
    cell = pouring(guarded)
    cell.arm.able, cell.graph.hung = False, ("upright",) * (how == "unanswered")
    if how == "gone":
        del cell.graph.services["upright"]
    cell.hold(3.4 if how == "unanswered" else 0.4)
    assert (cell.rule, cell.arm.moving) == ("safe_stop_failed", False)


def test_a_safe_stop_must_be_able_to_answer():
    with pytest.raises(InputError, match="it must be a service"):
        validate(GuardConfig, {"safe_stop": {"topic": "t", "type": "std_msgs/msg/Empty"}}, "guard")
