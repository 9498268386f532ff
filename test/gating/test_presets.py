"""The guard's node and its presets, against stand-ins for the drivers on a stepped clock."""

from contextlib import ExitStack
from functools import partial

import pytest
from drivers import Arm, Hardware, Ur, franka
from drivers.ros2_control import FROM_LAST_COMMAND, serve
from drivers.ur import BOTH
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Motion, Source, Stop
from labrobfail_supervisor.ros import device_caller
from labrobfail_supervisor.ros.messages import MissingTypeError
from labrobfail_supervisor.ros.stop_calls import stop_callers
from labrobfail_supervisor.supervision.config import SupervisorConfig

JTC, PAUSE = "joint_trajectory_controller", "joint_trajectory_pause"
ARMS = ["franka", JTC, PAUSE, "ur", "xarm"]
NO_LEAP_RAD = 0.005
"""In a cycle of 2 ms. The stand-ins' moves make 0.001."""


def effort_arm(node):
    return Arm(node, hardware=Hardware(interface="effort"))


def supervisors_stop(cell, tmp_path):
    """Give a function that makes the calls which the supervisor makes in the guard's place."""
    config = SupervisorConfig(
        cameras={"c": {"topic": "c"}}, detectors={"rules": {}}, gate_config=tmp_path / "guard.yaml"
    )
    node = cell.graph.node()
    _, caller = stop_callers(node, config, ExitStack())
    node.create_timer(0.002, lambda: caller.poll(cell.graph.now_s))
    stop = Stop(0, "stop-1", Source.SUPERVISOR, "critical_failure", "a failure")
    return lambda: caller.stop(stop, cell.graph.now_s)


@pytest.mark.parametrize("preset", [*ARMS, "moveit_servo"])
def test_an_arm_is_held_stopped_and_freed_whatever_its_program_sends(guarded, preset):
    cell = guarded(preset)
    assert cell.set_going()
    cell.hold()
    assert (cell.arm.moving, cell.set_going(), cell.rule) == (False, False, None)
    cell.release()
    assert cell.set_going()
    cell.stop()
    assert (cell.arm.moving, cell.set_going()) == (False, False)
    cell.resume()
    if preset == "ur":
        cell.arm.play()
        cell.run(1.5)
    if preset == "xarm":
        assert "a person" in cell.health
        cell.arm.set_state(0)
        cell.run(1.5)
    assert cell.set_going()
    cell.run(1)
    assert (cell.rule, cell.health) == (None, "ok")


@pytest.mark.parametrize("preset", [PAUSE, "ur"])
def test_a_paused_goal_goes_on_without_a_leap(guarded, preset):
    cell = guarded(preset)
    cell.set_going()
    cell.hold(2)
    cell.release()
    assert (cell.arm.moving, cell.arm.controller.outcomes) == (True, [])
    assert cell.arm.hardware.leap_rad < NO_LEAP_RAD


@pytest.mark.parametrize("how", ["once", "streamed", "streamed from within the hold"])
@pytest.mark.parametrize("preset", ARMS)
def test_a_trajectory_by_topic_does_not_play_on_in_a_hold(guarded, preset, how):
    cell = guarded(preset)
    arm, late = cell.arm, "within" in how
    arm.streaming = how == "streamed"
    if how == "once":
        arm.send_by_topic()
    cell.run(1.5 if how == "once" else 0.5)
    assert arm.moving or late
    angle = arm.angle
    cell.hold(0.5)
    arm.streaming |= late
    cell.run(1.5)
    arm.streaming, arm.hardware.leap_rad = False, 0.0
    assert (arm.angle - angle < 0.08, cell.rule) == (True, None)
    cell.release()
    assert (arm.hardware.leap_rad < NO_LEAP_RAD, len(arm.active)) == (True, 1)


@pytest.mark.parametrize("button", ["stop", "pause", "protective_stop"])
@pytest.mark.parametrize("when", ["before", "in"])
def test_a_ur_that_a_person_stopped_is_not_played(guarded, button, when):
    if (button, when) == ("pause", "in"):
        button = "replay_and_stop"
    cell = guarded("ur")
    ur = cell.arm
    cell.set_going()
    if when == "in":
        cell.hold()
    ur.asked.clear()
    for name in {"replay_and_stop": ("play", "stop")}.get(button, (button,)):
        getattr(ur, name)()
        cell.run(0.3)
    cell.hold()
    ur.safety = 1
    cell.release(2.5)
    assert ("play" in ur.asked, ur.starts, ur.moving, cell.rule) == (False, 0, False, None)
    assert "a person" in cell.health
    ur.play()
    cell.run(1.5)
    assert cell.set_going()


def test_a_ur_that_is_played_in_a_hold_is_paused_again(guarded):
    cell = guarded("ur")
    cell.set_going()
    cell.arm.pause()
    cell.hold()
    cell.arm.play()
    cell.run(0.3)
    assert not cell.arm.moving


def test_a_pause_that_is_not_answered_is_a_stop_and_nothing_plays(guarded):
    cell = guarded("ur")
    cell.arm.asked.clear()
    cell.graph.hung = ("dashboard_client/pause", "dashboard_client/stop")
    cell.hold(2.5)
    assert (cell.rule, cell.arm.active) == ("hold_failed", [])
    cell.graph.hung = ()
    cell.run(0.1)
    cell.resume()
    assert (cell.arm.program, "play" in cell.arm.asked) == ("STOPPED", False)


@pytest.mark.parametrize("why", ["headless", "local control", "busy dashboard", "unscaled"])
def test_a_ur_that_a_pause_cannot_hold_is_held_by_its_controller(guarded, why):
    cell = guarded("ur", partial(Ur, headless=why == "headless", scaled=why != "unscaled"))
    ur = cell.arm
    assert cell.set_going()
    ur.remote, cell.graph.hung = why != "local control", ("dashboard",) * ("busy" in why)
    cell.hold(0.5)
    assert not ur.moving
    cell.run(1)
    cell.release()
    assert (cell.set_going(), cell.rule, ur.starts) == (True, None, 0)
    assert ur.hardware.leap_rad < NO_LEAP_RAD


@pytest.mark.parametrize("restart", [False, True])
def test_a_ur_that_is_jogged_after_a_stop_stays_there_and_obeys(guarded, restart):
    cell = guarded("ur")
    ur = cell.arm
    cell.set_going()
    cell.stop()
    cell.resume()
    if restart:
        cell.end()
        cell.start()
    ur.hardware.move_by_hand(0.04)
    angle = ur.angle
    ur.play()
    cell.run(1.5)
    assert (ur.angle, cell.set_going()) == (pytest.approx(angle), True)


@pytest.mark.parametrize(
    ("preset", "arm"),
    [
        ("ur", partial(Ur, polyscope_x=True)),
        ("ur", partial(Ur, names=[JTC])),
        ("franka", partial(franka, name="panda_arm_controller")),
    ],
    ids=["PolyScope X", "no scaled controller", "Panda"],
)
def test_other_releases_of_a_driver_need_no_names(guarded, preset, arm):
    cell = guarded(preset, arm)
    cell.set_going()
    cell.hold()
    assert not cell.arm.moving
    cell.release()
    assert (cell.set_going(), cell.rule, cell.health) == (True, None, "ok")
    cell.stop()
    assert cell.arm.active == []


def test_the_controller_that_has_the_joints_is_held_though_another_is_named(guarded):
    cell = guarded(JTC, partial(Arm, names=BOTH))
    assert f"{BOTH[0]} commands the arm, and not {JTC}" in cell.health
    cell.set_going()
    cell.hold()
    assert not cell.arm.moving
    cell.release()
    assert cell.arm.active == [BOTH[0]]


@pytest.mark.parametrize("name", ["arm_controller", "joint_state_broadcaster"])
def test_a_controller_that_commands_nothing_fails_the_hold(guarded, name):
    cell = guarded(JTC, names={"controller": name})
    assert (f"there is {JTC}" in cell.health, cell.rule) == (True, None)
    cell.hold()
    assert cell.rule == "hold_failed"


@pytest.mark.parametrize("send", ["send_goal", "send_by_topic"])
@pytest.mark.parametrize("preset", [JTC, PAUSE])
def test_an_arm_that_is_commanded_by_effort_never_goes_limp(guarded, preset, send):
    cell = guarded(preset, effort_arm)
    arm = cell.arm
    assert arm.angle == 0
    for restrain in (cell.hold, cell.stop):
        getattr(arm, send)()
        cell.run(0.6)
        angle = arm.angle
        restrain(0.8)
        assert (arm.moving, 0 <= arm.angle - angle < 0.12) == (False, True)
        cell.release()
    assert "succeeded" not in arm.controller.outcomes


def test_an_arm_that_was_moved_by_hand_does_not_jump_back(guarded):
    cell = guarded(JTC)
    cell.stop()
    cell.arm.hardware.move_by_hand(0.3)
    cell.resume()
    assert (cell.arm.angle, cell.arm.active) == (pytest.approx(0.3), [JTC])
    assert cell.arm.controller.parameters == {FROM_LAST_COMMAND: True}


@pytest.mark.parametrize("restrain", ["hold", "stop"])
@pytest.mark.parametrize("preset", ["franka", JTC, PAUSE, "xarm"])
def test_a_controller_that_a_person_has_just_deactivated_stays_so(
    guarded, preset, restrain, tmp_path
):
    cell = guarded(preset)
    stop = supervisors_stop(cell, tmp_path)
    cell.arm.switch(deactivate=cell.arm.active)
    if restrain == "stop":
        stop()
    getattr(cell, restrain)()
    (cell.resume if restrain == "stop" else cell.release)(2)
    if preset == "xarm":
        cell.arm.set_state(0)
    cell.run(1.5)
    assert (cell.arm.active, "is not active" in cell.health) == ([], True)


@pytest.mark.parametrize("restrain", ["hold", "stop"])
@pytest.mark.parametrize("preset", ["franka", JTC])
def test_a_person_who_is_just_quicker_than_our_own_switch_is_not_undone(
    guarded, preset, restrain, tmp_path
):
    cell = guarded(preset)
    stop, switch = supervisors_stop(cell, tmp_path), cell.arm.switch

    def after_the_person(*request):
        switch(deactivate=cell.arm.active)
        cell.arm.switch = switch
        return switch(*request)

    cell.arm.switch = after_the_person
    if restrain == "stop":
        stop()
    getattr(cell, restrain)()
    (cell.resume if restrain == "stop" else cell.release)(2)
    assert (cell.arm.active, cell.rule, "is not active" in cell.health) == ([], None, True)


@pytest.mark.parametrize("ahead_s", [-0.03, -0.02, -0.01, 0, 0.01, 0.02, 0.03])
def test_a_controller_is_activated_again_whichever_of_our_nodes_was_quicker(
    guarded, ahead_s, tmp_path
):
    cell = guarded(JTC)
    stop = supervisors_stop(cell, tmp_path)
    first, second = (stop, partial(cell.stop, 0))[:: 1 if ahead_s > 0 else -1]
    first()
    cell.run(abs(ahead_s))
    second()
    cell.run(0.6)
    cell.resume()
    assert (cell.arm.active, cell.health) == ([JTC], "ok")


@pytest.mark.parametrize(
    ("before", "meanwhile", "after"), [(0.3, 0, 0.3), (0, 0, 0), (1, 0.2, 0.2)]
)
def test_a_persons_speed_factor_comes_back(guarded, before, meanwhile, after):
    cell = guarded(PAUSE)
    cell.arm.controller.factor = before
    cell.run(0.1)
    cell.hold()
    cell.arm.controller.factor = meanwhile
    cell.run(0.5)
    assert cell.arm.controller.factor == 0
    cell.release()
    assert cell.arm.controller.factor == after


def test_a_factor_that_the_hardware_overwrites_is_no_hold(guarded):
    cell = guarded(PAUSE, partial(Arm, scaled=True))
    cell.set_going()
    cell.hold()
    assert (cell.arm.moving, cell.rule) == (False, None)


@pytest.mark.parametrize(
    ("restrain", "when", "state", "error"),
    [
        ("hold", "before", 3, 0),
        ("hold", "before", 4, 0),
        ("hold", "in", 4, 0),
        ("stop", "before", 4, 0),
        ("stop", "in", 4, 0),
        ("stop", "in", 4, 1),
    ],
)
@pytest.mark.parametrize("ahead_s", [0, 0.8])
def test_an_xarm_that_a_person_stopped_is_not_made_ready(
    guarded, restrain, when, state, error, ahead_s
):
    cell = guarded("xarm")
    arm = cell.arm
    if when == "in":
        getattr(cell, restrain)()
    arm.set_state(state)
    arm.error = error
    cell.run(ahead_s)
    if when == "before":
        getattr(cell, restrain)()
    (cell.resume if restrain == "stop" else cell.release)(2)
    assert (arm.state >= 3, cell.rule, "a person" in cell.health) == (True, None, True)
    arm.error = 0
    arm.set_state(0)
    cell.run(1)
    assert cell.set_going()


def test_an_xarm_that_moves_by_itself_is_paused_at_once(guarded):
    cell = guarded("xarm")
    cell.arm.mode = 0
    cell.run(0.3)
    for _ in range(3):
        cell.hold(0.07)
        assert cell.arm.state == 3
        cell.release(1.06)
        assert cell.arm.state == 2


@pytest.mark.parametrize("preset", ARMS)
def test_holds_of_any_length_leave_the_arm_free(guarded, preset):
    cell = guarded(preset)
    for held_s in (0.04, 0.08, 0.12, 0.2, 0.32):
        for free_s in (0.04, 0.16, 0.4):
            cell.hold(held_s)
            cell.release(free_s)
    cell.run(1.5)
    assert (cell.set_going(), cell.rule, cell.health) == (True, None, "ok")


def test_a_restarted_gate_stays_shut_until_dds_has_had_time_to_bring_it_a_stop(guarded):
    cell = guarded(JTC)
    cell.end()
    cell.start(0.2)
    assert (cell.set_going(), cell.gate.motion) == (False, Motion.HOLDING)
    cell.run(0.5)
    assert cell.set_going()


def test_a_servo_that_a_person_paused_stays_so(guarded):
    cell = guarded("moveit_servo")
    cell.arm.pause(True)
    cell.hold()
    cell.stop()
    cell.resume()
    assert cell.arm.paused


def test_frankas_hand_keeps_its_grip(guarded):
    cell = guarded("franka_gripper")
    assert cell.set_going()
    cell.stop()
    assert (cell.arm.moving, cell.arm.gripping) == (False, True)


@pytest.mark.parametrize("preset", ["franka", "xarm"])
def test_a_relay_does_not_hide_that_the_arms_joint_states_have_died(guarded, preset):
    cell = guarded(preset)
    relay = cell.node.create_publisher(JointState, "joint_states", 1)
    cell.node.create_timer(0.03, lambda: relay.publish(JointState(name=["joint"], position=[0.0])))
    cell.run(0.5)
    assert cell.gate.motion is Motion.RUNNING
    cell.graph.subscriptions[f"{preset}/joint_states"].clear()
    cell.run(0.5)
    assert cell.gate.reason == "joint states are stale"


@pytest.mark.parametrize("preset", ["franka", JTC, PAUSE, "moveit_servo"])
def test_the_next_guard_frees_what_the_last_left_held(guarded, preset):
    cell = guarded(preset)
    cell.set_going()
    cell.end()
    cell.run(0.5)
    assert not cell.arm.moving
    cell.start()
    assert cell.set_going()


@pytest.mark.parametrize("preset", ["franka", JTC, "moveit_servo"])
def test_a_stop_that_the_supervisor_made_first_is_released(guarded, preset, tmp_path):
    cell = guarded(preset)
    stop = supervisors_stop(cell, tmp_path)
    cell.set_going()
    stop()
    cell.run(1)
    assert not cell.arm.moving
    cell.stop()
    cell.resume()
    assert cell.set_going()


@pytest.mark.parametrize("preset", [*ARMS, "moveit_servo"])
def test_the_supervisor_stops_the_arm_of_a_dead_guard(guarded, preset, tmp_path):
    cell = guarded(preset)
    stop = supervisors_stop(cell, tmp_path)
    cell.graph.remove(cell.guard)
    assert cell.set_going()
    stop()
    cell.run(0.5)
    assert (cell.arm.moving, cell.set_going()) == (False, False)


@pytest.mark.parametrize("how", ["refused", "unanswered", "gone"])
def test_a_hold_that_fails_is_followed_by_the_stop_calls(guarded, how):
    def calls(name):
        return [{"service": name, "type": "std_srvs/srv/Trigger"}]

    def pump(node):
        serve(node, Trigger, "pause", lambda _: {"success": well})
        serve(node, Trigger, "off", lambda _: stops.append(True))

    well, stops, devices = True, [], {"pump": {"hold": calls("pause"), "stop": calls("off")}}
    cell = guarded("", pump, devices=devices, joint_states="")
    well, cell.graph.hung = False, ("pause",) * (how == "unanswered")
    if how == "gone":
        del cell.graph.services["pause"]
    cell.hold(0.2 if how == "refused" else 2.2)
    assert (cell.rule, bool(stops)) == ("hold_failed", True)


def test_a_driver_may_start_after_the_guard(guarded):
    cell = guarded("ur", lambda node: None)
    cell.run(6)
    cell.arm = Ur(cell.node)
    cell.run(2)
    assert (cell.rule, cell.set_going(), cell.arm.starts) == (None, True, 0)


def test_a_guard_does_not_start_without_the_types_that_its_hold_needs(guarded, monkeypatch):
    def interface(name, real=device_caller.interface):
        if name.startswith("controller_manager_msgs"):
            raise MissingTypeError(f"no ROS type '{name}' is installed")
        return real(name)

    monkeypatch.setattr(device_caller, "interface", interface)
    with pytest.raises(InputError, match=r"devices\.arm: no ROS type 'controller_manager_msgs"):
        guarded(JTC)


@pytest.mark.parametrize("mode", ["shadow", "enforce"])
@pytest.mark.parametrize("deaf", [False, True])
def test_a_drill_holds_in_any_mode_and_is_confirmed(guarded, mode, deaf):
    cell = guarded("ur", mode=mode)
    cell.set_going()
    cell.arm.hardware.deaf = deaf
    cell.node.create_client(Trigger, "gate/hold_drill").call_async(Trigger.Request())
    cell.run(2)
    assert (cell.arm.moving, cell.rule) == (deaf, "arm_still_moving" if deaf else None)
    cell.run(1)
    assert cell.arm.program == ("STOPPED" if deaf else "PLAYING")
