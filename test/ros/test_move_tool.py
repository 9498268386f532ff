"""A lab's own program is corrected by the real supervisor, whose visual detector is scripted."""

import runpy
import sys
import time
from concurrent.futures import Future
from threading import Thread

import numpy as np
import pytest
from builders import failure
from cell import camera
from moveit_standin import MoveIt
from rclpy.parameter import Parameter
from rig import OK, Scripted
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import JointState

from labrobfail_supervisor.core.signals import Correction, StepEvent, Stop
from labrobfail_supervisor.core.verdict import Action, unknown
from labrobfail_supervisor.detectors.reflex.detector import ReflexConfig
from labrobfail_supervisor.files import share_directory
from labrobfail_supervisor.gate import Gate, Redo
from labrobfail_supervisor.ros import messages
from labrobfail_supervisor.ros.runtime import NODE_OPTIONS
from labrobfail_supervisor.ros.supervisor_node import SupervisorNode

EXAMPLES, DOWN = share_directory() / "examples", (1.0, 0.0, 0.0, 0.0)
# The programs expect the tube at (0.4, -0.1), untwisted, and the rack at (0.4, 0.1).
TUBE_M, TWIST_RAD, RACK_M = (0.4, -0.08, 0.1), 0.2, (0.41, 0.1, 0.1)
CONFIG = """
cameras: {front: {topic: front, max_age_s: 5}}
detectors: {rules: {max_age_s: 5}, reflex: {confirmations: 1, max_age_s: 5}}
corrections: {attempts: 3}
gate_timeout_s: 5
"""


class Hand:
    """A gripper and its tube. The first grasp misses, however well it is aimed."""

    def __init__(self):
        self.tip_m, self.turn = np.array([0.3, 0.0, 0.3]), Rotation.from_quat(DOWN)
        self.finger_m, self.grasps, self.loaded, self.released_m = 0.04, 0, False, []

    @property
    def twist_rad(self):
        return (self.turn * Rotation.from_quat(DOWN).inv()).as_rotvec()[2]

    def stride(self, goal_m, turn, strides_left):
        self.tip_m = self.tip_m + (goal_m - self.tip_m) / strides_left
        way_rad = (turn * self.turn.inv()).as_rotvec()
        self.turn = Rotation.from_rotvec(way_rad / strides_left) * self.turn

    def close(self):
        self.grasps += 1
        aimed = np.allclose([*self.tip_m, self.twist_rad], [*TUBE_M, TWIST_RAD])
        self.loaded = aimed and self.grasps > 1
        self.finger_m = 0.008 * self.loaded

    def open(self):
        self.released_m += [tuple(self.tip_m)] * self.loaded
        self.finger_m, self.loaded = 0.04, False

    def miss(self, observation):
        """Give how far the hand is from the labware, across the bench, at an inspection."""
        event = observation.event
        if not (event and observation.inspection_id):
            return np.zeros(3), 0.0
        if event.step_id == "place_tube":
            return (RACK_M - self.tip_m) * [1, 1, 0], 0.0
        return (TUBE_M - self.tip_m) * [1, 1, 0], TWIST_RAD - self.twist_rad


@pytest.fixture
def hand(cell):
    hand, publisher = Hand(), cell.node.create_publisher(JointState, "joint_states", 10)

    def publish():
        names, positions = ["x", "y", "z", "panda_finger_joint1"], [*hand.tip_m, hand.finger_m]
        publisher.publish(JointState(name=names, position=list(map(float, positions))))

    cell.node.create_timer(0.03, publish)
    return hand


@pytest.fixture
def eye(cell, monkeypatch):
    (config := cell.folder / "cell.yaml").write_text(CONFIG)
    eye = Scripted()
    given = [Parameter("config", value=str(config)), Parameter("state_dir", value=str(cell.folder))]
    monkeypatch.setitem(NODE_OPTIONS, "parameter_overrides", given)
    monkeypatch.setattr(ReflexConfig, "build", lambda config: eye)
    monkeypatch.setenv("XDG_STATE_HOME", str(cell.folder))
    messages.subscribe(cell.node, Correction, cell.heard[Correction].append, print)
    camera(cell, "front")
    cell.executor.add_node(node := SupervisorNode())
    yield eye
    node.finish()
    node.destroy_node()


def run(cell, program):
    """Give the corrections that it got. A program that hangs must not hang the tests with it."""

    def work():
        try:
            ended.set_result(program())
        except BaseException as error:
            ended.set_exception(error)

    ended = Future()
    Thread(target=work, daemon=True).start()
    cell.wait(lambda: ended.done() or cell.heard[Stop])
    assert cell.heard[Stop] == []
    ended.result()
    cell.wait_for(StepEvent, phase="finished")
    return [(each.step_id, each.remedy.action) for each in cell.heard[Correction]]


def test_one_function_is_enough_for_a_shift_a_rotation_and_a_regrasp(cell, hand, eye):
    def see(observation):
        miss_m, twist_rad = hand.miss(observation)
        if not np.allclose(miss_m, 0):
            return failure("recoverable", Action.SHIFT, translation_m=tuple(miss_m))
        if abs(twist_rad) > 1e-6:
            return failure("recoverable", Action.ROTATE, rotation_rad=(0.0, 0.0, twist_rad))
        return OK

    def move_tool(translation_m, rotation_rad):
        hand.stride(hand.tip_m + translation_m, Rotation.from_rotvec(rotation_rad) * hand.turn, 1)

    def go_to(gate, *position_m):
        gate.wait()
        position_m, orientation = gate.offset.apply(position_m, DOWN)
        hand.stride(position_m, Rotation.from_quat(orientation), 1)

    def pick(gate):
        gate.step("pick_tube")
        hand.open()
        go_to(gate, 0.4, -0.1, 0.2)
        gate.inspect()
        go_to(gate, 0.4, -0.1, 0.1)
        hand.close()
        time.sleep(0.1)  # Until the joint states show it.
        gate.step("pick_tube", holding="tube")
        go_to(gate, 0.4, -0.1, 0.2)
        gate.inspect()

    def program():
        protocol = EXAMPLES / "moveit_protocol.yaml"
        with Gate(config=config, protocol=protocol, move_tool=move_tool) as gate:
            with pytest.raises(Redo, match="pick_tube"):
                pick(gate)
            pick(gate)
            gate.step("place_tube", holding="tube")
            go_to(gate, 0.4, 0.1, 0.2)

    (config := cell.folder / "gate.yaml").write_text("{mode: enforce, corrections: {attempts: 3}}")
    eye.verdict = see
    assert run(cell, program) == [("pick_tube", each) for each in ("shift", "rotate", "regrasp")]
    assert (hand.loaded, hand.grasps, hand.released_m) == (True, 2, [])
    assert (*hand.tip_m, hand.twist_rad) == pytest.approx((0.4, 0.1, 0.2, 0))


def test_the_moveit_example_is_corrected_and_held_and_sets_the_tube_in_the_rack(
    cell, hand, eye, monkeypatch
):
    def see(observation):
        if held_move and "PREEMPTED" not in moveit.statuses[held_move[0] :]:
            return unknown("something is in the way")
        miss_m, twist_rad = hand.miss(observation)
        if np.allclose([*miss_m, twist_rad], 0):
            return OK
        shift_m, turn_rad = map(tuple, hand.turn.inv().apply([miss_m, (0, 0, twist_rad)]))
        action = Action.ROTATE if twist_rad else Action.SHIFT
        numbers = {"translation_m": shift_m, "rotation_rad": turn_rad, "frame": "tool"}
        return failure("recoverable", action, **numbers)

    def hold_half_way_through_the_first_correction():
        if hand.twist_rad > TWIST_RAD / 2 and not held_move:
            held_move.append(len(moveit.statuses))
            moveit.jam()

    moveit, held_move = MoveIt(hand), []
    moveit.on_stride, eye.verdict = hold_half_way_through_the_first_correction, see
    monkeypatch.setitem(sys.modules, "moveit.planning", moveit.module)
    main = runpy.run_path(str(EXAMPLES / "moveit_executor.py"))["main"]
    corrections = run(cell, lambda: main("enforce"))
    assert corrections == [
        ("pick_tube", "rotate"),
        ("pick_tube", "regrasp"),
        ("place_tube", "shift"),
    ]
    assert moveit.statuses[held_move[0]] == "PREEMPTED"
    assert hand.released_m == [pytest.approx(RACK_M)]
