"""The Python gate. The test's own node plays the supervisor, so that it can say anything."""

import asyncio
import subprocess
import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from threading import Event

import pytest
from labrobfail_supervisor.srv import Inspect

from labrobfail_supervisor.core.signals import (
    Correction,
    CorrectionResult,
    GateState,
    Permit,
    Resumption,
    Source,
    StepEvent,
    Stop,
    StopStage,
)
from labrobfail_supervisor.core.verdict import Action, Remedy
from labrobfail_supervisor.files import share_directory
from labrobfail_supervisor.gate import Aborted, Gate, Offset, Redo
from labrobfail_supervisor.ros import messages


class FakeSupervisor:
    def __init__(self, cell):
        self.cell, self.permit, self.results = cell, Permit(0, True), []
        self.outlet = messages.Publishers(cell.node, Permit, Correction, Stop)
        messages.subscribe(cell.node, CorrectionResult, self.results.append, print)
        cell.node.create_timer(0.04, lambda: self.outlet.publish(self.permit))
        cell.node.create_service(
            Inspect, "supervisor/inspect", lambda *_: Inspect.Response(state="ok")
        )

    def correct(self, name, action):
        event, remedy = self.cell.last(StepEvent), Remedy(action, (0.0, 0.02, 0.0))
        self.permit = Permit(0, False, "correcting", name)
        expires_ns = time.time_ns() + 30 * 10**9
        self.outlet.publish(Correction(0, name, event.run_id, event.step_id, remedy, expires_ns))

    def result(self):
        self.cell.wait(lambda: self.results)
        self.permit = Permit(0, True)
        return self.results.pop()

    def stop_and_release(self, name, resumption):
        self.outlet.publish(stop := Stop(0, name, Source.OPERATOR, "test", "by hand"))
        states = self.cell.heard[GateState]
        self.cell.wait(lambda: any(each.stop and each.stop.stop_id == name for each in states))
        ended = replace(stop, stage=StopStage.RELEASED, covers=(name,), resumption=resumption)
        self.outlet.publish(ended)


def test_the_example_announces_its_steps_and_applies_a_correction(cell, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(cell.folder))
    supervisor, example = FakeSupervisor(cell), share_directory() / "examples/own_executor.py"
    with subprocess.Popen([sys.executable, example, "enforce"], stdout=subprocess.PIPE) as program:
        try:
            cell.wait_for(StepEvent, step_id="load_rack", phase="act")
            supervisor.correct("c1", Action.SHIFT)
            assert supervisor.result().outcome == "applied"
            cell.wait(lambda: program.poll() is not None)
        finally:
            program.kill()
        assert "load_rack: at [0.4, 0.02, 0.1] m" in program.stdout.read().decode()
    assert (program.returncode, cell.last(StepEvent).phase) == (0, "finished")


def test_refusals_stops_and_an_operators_orders_reach_the_program(cell):
    def slow(remedy):
        while True:
            gate.wait()
            time.sleep(0.01)

    def refuse(remedy):
        raise ValueError("too near the wall")

    def program():
        gate.step("reach")
        with pytest.raises(Redo, match="'reach'"):
            slow(None)
        redone.set()
        assert aborted.wait(60)
        with pytest.raises(Aborted):
            gate.inspect()

    redone, aborted = Event(), Event()
    supervisor, corrections = FakeSupervisor(cell), {"shift": slow, "rotate": refuse}
    with (
        ThreadPoolExecutor(1) as pool,
        Gate(mode="enforce", corrections=corrections, state_dir=cell.folder) as gate,
    ):
        with pytest.raises(TimeoutError, match="no fresh permit"):
            gate.wait(timeout_s=0.2)
        running = pool.submit(program)
        cell.wait_for(StepEvent, step_id="reach")
        for action, reason in ((Action.ROTATE, "near the wall"), (Action.REGRASP, "no function")):
            supervisor.correct(action, action)
            assert reason in supervisor.result().reason
        supervisor.correct("c", Action.SHIFT)
        cell.wait_for(StepEvent, phase="correct")
        supervisor.stop_and_release("s1", Resumption.REDO)
        assert supervisor.result().outcome == "interrupted"
        cell.wait(redone.is_set)
        supervisor.stop_and_release("s2", Resumption.ABORT)
        cell.wait_for(StepEvent, phase="aborted")
        aborted.set()
        cell.wait(running.done)
        running.result()
    assert not gate.allowed


def test_move_tool_yields_to_corrections_waits_out_a_hold_and_is_ended_by_a_stop(cell):
    def move_tool(translation_m, rotation_rad):
        moves.append(translation_m)
        while not arrived.wait(0.01):
            gate.wait()

    def program():
        gate.step("reach")
        with pytest.raises(Redo):
            while True:
                gate.wait()
                time.sleep(0.01)

    supervisor, moves, own, arrived = FakeSupervisor(cell), [], [], Event()
    (config := cell.folder / "gate.yaml").write_text(
        "{mode: enforce, joint_states: '', corrections: {attempts: 3}}"
    )
    functions = {"move_tool": move_tool, "corrections": {"rotate": own.append}}
    with (
        ThreadPoolExecutor(1) as pool,
        Gate(config=config, state_dir=cell.folder, **functions) as gate,
    ):
        running = pool.submit(program)
        cell.wait_for(StepEvent, step_id="reach")
        supervisor.correct("c1", Action.ROTATE)
        assert supervisor.result().outcome == "applied"
        assert (len(own), moves, gate.offset) == (1, [], Offset())

        supervisor.correct("c2", Action.SHIFT)
        cell.wait(lambda: moves)
        permit, supervisor.permit = supervisor.permit, Permit(0, False, "a camera is covered")
        cell.wait(lambda: not gate.allowed)
        cell.spin(0.2)
        arrived.set()
        cell.spin(0.2)
        assert (supervisor.results, gate.offset) == ([], Offset())
        supervisor.permit = permit
        assert supervisor.result().outcome == "applied"
        assert (moves, gate.offset) == ([(0, 0.02, 0)], Offset((0, 0.02, 0)))

        arrived.clear()
        supervisor.correct("c3", Action.SHIFT)
        cell.wait(lambda: len(moves) == 2)
        supervisor.stop_and_release("s1", Resumption.CONTINUE)
        assert supervisor.result().outcome == "interrupted"
        again = cell.wait(lambda: (s := cell.last(GateState).stop) and s.stop_id != "s1" and s)
        assert again.rule == "correction_interrupted"
        released = replace(again, stage=StopStage.RELEASED, resumption=Resumption.REDO)
        supervisor.outlet.publish(released)
        cell.wait(running.done)
        running.result()
        assert gate.offset == Offset((0, 0.02, 0))


@pytest.mark.parametrize("own", [False, True], ids=["move_tool", "corrections"])
@pytest.mark.parametrize(("result", "words"), [(False, "returned False"), (Future(), "a future")])
def test_a_motion_that_failed_or_has_not_ended_is_not_reported_as_made(cell, own, result, words):
    def move(*arguments):
        return result

    def answered():
        with suppress(TimeoutError):
            gate.wait(timeout_s=0.02)
        return supervisor.results

    supervisor = FakeSupervisor(cell)
    (config := cell.folder / "gate.yaml").write_text("{mode: enforce, joint_states: ''}")
    functions = {"corrections": {"shift": move}} if own else {"move_tool": move}
    with Gate(config=config, state_dir=cell.folder, **functions) as gate:
        with ThreadPoolExecutor(1) as pool:
            cell.wait(pool.submit(gate.step, "reach").done)
        cell.wait_for(StepEvent, step_id="reach")
        supervisor.correct("c1", Action.SHIFT)
        cell.wait(answered)
        answer = supervisor.result()
        assert (answer.outcome, words in answer.reason, gate.offset) == ("rejected", True, Offset())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"move_tool": asyncio.sleep}, "move_tool must not be async"),
        ({"corrections": {"shift": asyncio.sleep}}, "corrections: shift must not be async"),
        ({"move_tool": print, "gripper_loaded": False}, "gripper_loaded must be a function"),
        ({"tool_orientation": print}, "tool_orientation has no effect without move_tool"),
    ],
)
def test_a_wrong_function_is_refused_at_the_start(arguments, message):
    with pytest.raises(ValueError, match=message):
        Gate(**arguments)


def test_shadow_mode_allows_at_once_and_a_run_left_while_stopped_is_aborted(cell):
    supervisor = FakeSupervisor(cell)
    with Gate(mode="shadow", state_dir=cell.folder) as gate:
        assert gate.allowed
        gate.step("reach")
        cell.wait_for(StepEvent, step_id="reach")
        supervisor.outlet.publish(Stop(0, "s", Source.OPERATOR, "test", "by hand"))
        cell.wait_for(GateState, motion="stopped")
    cell.wait(lambda: cell.last(StepEvent).ends_run)
    assert cell.last(StepEvent).phase == "aborted"


INTERRUPTED_PROGRAM = """
import random, signal, sys
from labrobfail_supervisor.gate import Gate

random.seed(0)
signal.signal(signal.SIGALRM, signal.default_int_handler)
with Gate(mode="shadow", state_dir=sys.argv[1]) as gate:
    for _ in range(1000):
        try:
            signal.setitimer(signal.ITIMER_REAL, random.uniform(0.0001, 0.001))
            while True:
                gate.allowed
        except KeyboardInterrupt:
            pass
    gate.step("after", timeout_s=20)
"""


def test_ctrl_c_at_any_moment_leaves_the_gate_working_and_lets_the_program_end(cell):
    with subprocess.Popen([sys.executable, "-c", INTERRUPTED_PROGRAM, cell.folder]) as program:
        try:
            cell.wait(lambda: program.poll() is not None)
        finally:
            program.kill()
    assert program.returncode == 0
