"""The executor's node on a trajectory controller that lags, is scaled or is switched off."""

from concurrent.futures import Future
from dataclasses import replace

import numpy as np
import pytest
from drivers import Arm, Hardware
from stepped_ros import Graph
from ur5e import ARM, KNUCKLE, START, config_file

from labrobfail_supervisor.core.signals import GateState, Source, Stop, StopStage
from labrobfail_supervisor.ros import messages
from labrobfail_supervisor.ros.executor_node import ExecutorNode
from labrobfail_supervisor.sim.scenario import scenario_path

OPEN_RAD = 0.005 / 0.106
NAME = "scaled_joint_trajectory_controller"
CYCLE_RAD = 0.002
"""What a joint at the example's top speed of 1 rad/s makes in the controller's cycle."""


class Cell:
    def __init__(self, monkeypatch, folder, skew_s=0.0, active=True, unheard_s=0.0, **options):
        self.graph, self.gate = Graph(monkeypatch), None
        node = self.graph.node()
        node.skew_s = skew_s
        self.hardware = Hardware({**dict(zip(ARM, START, strict=True)), KNUCKLE: OPEN_RAD})
        self.arm = Arm(node, [NAME], self.hardware, period_s=0.004, scaled=True, **options)
        self.arm.switch(deactivate=[] if active else [NAME])
        self.outlet = messages.Publishers(node, Stop)
        messages.subscribe(node, GateState, lambda state: setattr(self, "gate", state), print)
        executor = self.graph.node(
            ExecutorNode,
            config=str(config_file(folder, {"action": ""}, speed_m_s=1.0)),
            protocol=str(scenario_path("pick_place")),
            state_dir=str(folder),
            autostart=True,
        )
        self.graph.run(1, until=lambda: executor._starting)
        if executor._starting:
            executor._starting[1].result()
        if unheard_s:
            protocol, rehearsal, answer = executor._starting
            executor._starting = protocol, Future(), answer
            self.graph.parted = True
            self.graph.run(unheard_s)
            executor._starting = protocol, rehearsal, answer
            self.graph.run(0.06)
            self.graph.parted = False
        self.graph.run(0.06)

    def travel_rad(self, seconds):
        before = self.hardware.measured
        self.graph.run(seconds)
        return np.abs(self.hardware.measured - before)[:-1].max()

    def gather_speed(self):
        assert self.graph.run(5, until=lambda: np.abs(self.hardware.velocity[:-1]).max() > 0.6)


@pytest.mark.parametrize("skew_s", [0.0, 5.0, -0.5])
@pytest.mark.parametrize("from_desired", [False, True])
def test_the_command_is_smooth_on_a_lagging_arm(monkeypatch, tmp_path, from_desired, skew_s):
    cell = Cell(monkeypatch, tmp_path, skew_s, from_desired=from_desired)
    cell.gather_speed()
    cell.graph.run(1)
    assert (cell.hardware.leap_rad < 2 * CYCLE_RAD, cell.gate.stop) == (True, None)


@pytest.mark.parametrize("skew_s", [0.0, 5.0, -0.5])
def test_a_controller_that_wakes_up_does_not_leap_to_what_it_missed(monkeypatch, tmp_path, skew_s):
    cell = Cell(monkeypatch, tmp_path, skew_s)
    cell.gather_speed()
    cell.graph.frozen = cell.arm.node
    cell.graph.run(2)
    cell.graph.frozen = None
    cell.graph.run(0.3)
    assert cell.hardware.leap_rad < 4 * CYCLE_RAD


@pytest.mark.parametrize("lost_s", [0.06, 0.1, 0.14, 0.18, 0.24, 0.3, 0.36, 0.5])
def test_an_arm_does_not_leap_when_its_link_comes_back(monkeypatch, tmp_path, lost_s):
    cell = Cell(monkeypatch, tmp_path)
    cell.gather_speed()
    cell.graph.parted = True
    cell.graph.run(lost_s)
    cell.graph.parted = False
    cell.graph.run(0.5)
    assert cell.hardware.leap_rad < 4 * CYCLE_RAD


@pytest.mark.parametrize(("unheard_s", "starts"), [(0.6, True), (3.0, False)])
def test_a_start_outlasts_only_a_short_gap_in_the_joints(monkeypatch, tmp_path, unheard_s, starts):
    cell = Cell(monkeypatch, tmp_path, unheard_s=unheard_s)
    assert (cell.travel_rad(2) > 0.05, cell.gate.stop) == (starts, None)


def test_a_speed_slider_is_obeyed_and_delays_no_stop(monkeypatch, tmp_path):
    cell = Cell(monkeypatch, tmp_path)
    cell.gather_speed()
    cell.hardware.speed_factor = 0.0
    cell.graph.run(0.2)
    assert cell.travel_rad(1) < 0.001
    cell.hardware.speed_factor = 0.1
    cell.graph.run(0.2)
    assert 0.04 < cell.travel_rad(1) < 0.1
    cell.outlet.publish(Stop(0, "stop", Source.OPERATOR, "operator_stop", ""))
    cell.graph.run(0.3)
    assert (cell.travel_rad(0.5) < 0.001, cell.gate.stop.rule) == (True, "operator_stop")
    assert cell.hardware.leap_rad < 4 * CYCLE_RAD


def test_an_inactive_controller_is_named_and_gets_no_backlog(monkeypatch, tmp_path):
    cell = Cell(monkeypatch, tmp_path)
    cell.gather_speed()
    cell.arm.switch(deactivate=[NAME])
    cell.graph.run(0.26)
    assert cell.gate.reason == f"the controller {NAME} is not active"
    cell.arm.switch(activate=[NAME])
    assert cell.travel_rad(0.5) < 0.03


def test_a_resumed_run_waits_for_its_controller(monkeypatch, tmp_path):
    cell = Cell(monkeypatch, tmp_path)
    cell.gather_speed()
    cell.arm.switch(deactivate=[NAME])
    cell.graph.run(0.6)
    cell.outlet.publish(replace(cell.gate.stop, stage=StopStage.RELEASED))
    cell.graph.run(1)
    cell.hardware.leap_rad = 0.0
    cell.hardware.command = cell.hardware.measured
    cell.arm.switch(activate=[NAME])
    assert (cell.travel_rad(1) > 0.05, cell.gate.stop) == (True, None)
    assert cell.hardware.leap_rad < 2 * CYCLE_RAD


def test_no_run_starts_on_an_inactive_controller(monkeypatch, tmp_path):
    cell = Cell(monkeypatch, tmp_path, active=False)
    cell.graph.run(1)
    assert (cell.gate.run_id, cell.gate.stop) == ("", None)
