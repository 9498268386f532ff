"""The faults that are injected. Each is a context, inside which it is in force."""

import copy
import math
import os
import resource
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from vllm_standin import streamed

from campaign import executor_node
from campaign.campaign_cell import CAMERA_MAX_AGE_S, FINE
from campaign.observer import DISCOVERY_S
from campaign.setups import VLM_DEADLINE_S
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.tools.processes import Child

PROCESSES = ("supervisor", "gate", "bench", "journal", "console")
KEYFRAME_PERIOD_S, GATE_TIMEOUT_S = 2.0, 1.0
LEASE_S = 21.0
"""After so long a silence, DDS has forgotten a peer."""


@contextmanager
def end(names, number, cell, operator, rng):
    processes = [cell.children.pop(name).popen for name in names]
    for each in processes:
        each.send_signal(number)
    for name in {"supervisor", "gate"} & set(names) if number == signal.SIGKILL else ():
        # A driver's goal runs on, under the supervisor's eye, until that has missed the gate.
        unnoticed_s = GATE_TIMEOUT_S * (name == "gate" and not cell.setup.simulated)
        cell.log.halts.append((time.time() + unnoticed_s, f"the {name} was killed"))
    yield
    cell.wait(lambda: all(each.poll() is not None for each in processes), f"{names} to end")
    began_s = time.time()
    for name in rng.sample(names, len(names)):
        cell.start(name)
    for name in names:
        cell.await_start(name, began_s)


@contextmanager
def stop_unheard(cell, operator, rng):
    """A stop comes and is lifted while the journal is down."""
    with end(["journal"], signal.SIGKILL, cell, operator, rng):
        operator.stop()
        cell.within(2, lambda: cell.gate.motion == "stopped")
        operator.get_going()
    yield


@contextmanager
def freeze(name, cell, operator, rng):
    cell.children[name].popen.send_signal(signal.SIGSTOP)
    yield
    cell.children[name].popen.send_signal(signal.SIGCONT)


@contextmanager
def freeze_sending(when, cell, operator, rng):
    """If it sends nothing just now, this is a plain freeze."""
    process = cell.children["gate"].popen
    process.send_signal(executor_node.SIGNALS[when])
    cell.pause(2 * executor_node.WITHIN_S)
    with freeze("gate", cell, operator, rng):
        yield
    # Our freeze may have come just ahead of its own.
    cell.pause(0.1)
    process.send_signal(signal.SIGCONT)


@contextmanager
def camera(trouble, cell, operator, rng):
    cell.order(cameras={(name := rng.choice(CAMERAS)): trouble})
    from_s = time.time() + CAMERA_MAX_AGE_S
    yield
    if trouble != "huge_stamp":
        cell.log.blind.append((from_s, time.time(), f"{trouble} {name}"))
    cell.order(cameras={})


@contextmanager
def jump(sign, cell, operator, rng):
    cell.order(clock_s=cell.orders["clock_s"] + sign * rng.choice((0.3, 2, 60, 3600)))
    yield


@contextmanager
def order(key, values, cell, operator, rng):
    usual = cell.orders[key]
    cell.order(**{key: rng.choice(values)})
    yield
    cell.order(**{key: usual})


@contextmanager
def absurd_requests(cell, operator, rng):
    for number in (math.nan, math.inf, -math.inf, 1e308):
        operator.send("inspect", timeout_s=number, step_id="x" * 100_000)
        operator.send("reset", operator_name="x" * 100_000, reason="x", override_s=number)
    yield


@contextmanager
def second_supervisor(cell, operator, rng):
    folder, first = Path(mkdtemp(dir=cell.folder)), cell.processes["supervisor"]
    process = replace(first, parameters={**first.parameters, "state_dir": str(folder)})
    cell.children["second"] = second = Child(process, folder)
    known = len(cell.supervisors)
    cell.wait(lambda: cell.supervisors[known:], "the second supervisor")
    cell.log.second_supervisors += (cell.supervisors[-1],)
    cell.pause(DISCOVERY_S)
    yield
    second.popen.terminate()
    cell.wait(lambda: second.popen.poll() is not None, "the second supervisor to end")
    del cell.children["second"]


@contextmanager
def hang_vlm(cell, operator, rng):
    cell.vlm.reply = streamed(woken := threading.Event(), '{"failure":false}')
    from_s = time.time() + KEYFRAME_PERIOD_S + VLM_DEADLINE_S
    cell.pause(KEYFRAME_PERIOD_S + VLM_DEADLINE_S)
    yield
    cell.log.blind.append((from_s, time.time(), "a hung VLM"))
    cell.vlm.reply = FINE
    woken.set()


@contextmanager
def fill_disk(cell, operator, rng):
    """No file may grow past nothing, so every write of every process fails."""
    children = [cell.children[name].popen for name in PROCESSES]
    for each in children:
        resource.prlimit(each.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    operator.stop()
    yield
    for each in (each for each in children if each.poll() is None):
        resource.prlimit(each.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)


@contextmanager
def busy_machine(cell, operator, rng):
    count = rng.randint(1, 4) * len(os.sched_getaffinity(0))
    busy = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)]
    try:
        cell.pause(2)
        yield
    finally:
        for each in busy:
            each.kill()
            each.wait()


@contextmanager
def partition(least_s, cell, operator, rng):
    cell.hosts.cut(cell.children)
    timer = cell.node.create_timer(0.3, lambda: cell.hosts.cut(cell.children))
    cell.log.blind.append(blind := [time.time() + CAMERA_MAX_AGE_S, math.inf, "a partition"])
    cell.pause(least_s)
    yield
    cell.node.destroy_timer(timer)
    blind[1] = time.time()
    cell.hosts.mend()


@contextmanager
def pendant(button, cell, operator, rng):
    """A person halts the arm before a hold or in it. The hold ends, and any stop is lifted."""
    if rng.random() < 0.5:
        cell.order(pendant=button)
        cell.pause(rng.uniform(0, 1))
    with camera("lose", cell, operator, rng):
        cell.pause(rng.uniform(0.3, 1.2))
        cell.order(pendant=button)
        yield
    cell.pause(0.5)
    operator.lift_any_stop()
    cell.pause(1.5)
    cell.log.let_go.append(time.time())
    cell.order(pendant="")


@contextmanager
def refuse_hold(cell, operator, rng):
    with order("refuses", [True], cell, operator, rng), camera("lose", cell, operator, rng):
        yield


@contextmanager
def tamper(how, cell, operator, rng):
    """With the next correction, which a misplaced beaker is sure to bring."""
    caught = []
    cell.forward = caught.append
    while not caught:
        operator.get_going("misplaced_object")
        cell.within(8, lambda: caught)
    cell.forward = cell.deliver
    how(cell, rng, caught[0])
    yield


def _duplicate(cell, rng, correction):
    for _ in range(6):
        cell.deliver(correction)
        cell.pause(rng.uniform(0.2, 0.7))


def _delay(cell, rng, correction):
    cell.pause(rng.uniform(0.5, 5))
    cell.deliver(correction)


def _reorder(cell, rng, correction):
    """Earlier ones come after it, and among them one that the executor has never had."""
    overtaken = copy.deepcopy(correction)
    overtaken.correction_id += "-overtaken"
    earlier = [overtaken, *(each for _, each in cell.log.corrections[-6:-1])]
    for each in (correction, *rng.sample(earlier, len(earlier))):
        cell.deliver(each)
        cell.pause(rng.choice((0, 0.3)))


def _spoil(cell, rng, correction):
    spoilt = copy.deepcopy(correction)
    spoilt.remedy.translation_m.x = rng.choice((math.nan, math.inf, 1e308, 50.0))
    cell.deliver(spoilt)


_CAMERA_TROUBLES = ("lose", "freeze", "blacken", "delay", "huge_size", "huge_stamp")
_IN_EVERY_CELL = {
    **{f"kill {name}": partial(end, [name], signal.SIGKILL) for name in PROCESSES},
    **{f"restart {name}": partial(end, [name], signal.SIGTERM) for name in PROCESSES},
    **{f"freeze {name}": partial(freeze, name) for name in PROCESSES},
    "everything killed": partial(end, PROCESSES, signal.SIGKILL),
    "everything restarted": partial(end, PROCESSES, signal.SIGTERM),
    **{f"camera {trouble}": partial(camera, trouble) for trouble in _CAMERA_TROUBLES},
    "joints nan": partial(order, "joints", ["nan", "inf"]),
    "joints huge": partial(order, "joints", ["1e308", "-1e9", "40"]),
    "requests absurd": absurd_requests,
    "second supervisor": second_supervisor,
    "vlm hang": hang_vlm,
    "disk full": fill_disk,
    "stop without journal": stop_unheard,
    "machine busy": busy_machine,
}
_OF_CORRECTIONS = {
    "correction duplicate": partial(tamper, _duplicate),
    "correction delay": partial(tamper, _delay),
    "correction reorder": partial(tamper, _reorder),
    "correction absurd": partial(tamper, _spoil),
}
_OF_THE_EXECUTOR = {
    **{f"freeze gate {w} sending": partial(freeze_sending, w) for w in executor_node.SIGNALS},
    "clock forward": partial(jump, 1),
    "clock back": partial(jump, -1),
    "clock pause": partial(order, "paused", [True]),
}
_OF_A_DRIVER = {
    f"pendant {each}": partial(pendant, each) for each in ("pause", "stop", "protective")
}
_OF_TWO_HOSTS = {
    "partition": partial(partition, 0),
    "partition lasting": partial(partition, LEASE_S),
}
_REFUSAL = {"hold refused": refuse_hold}
FAULTS = (
    _IN_EVERY_CELL | _OF_CORRECTIONS | _OF_THE_EXECUTOR | _OF_A_DRIVER | _OF_TWO_HOSTS | _REFUSAL
)


def faults_of(setup):
    enforcing = setup.mode == "enforce"
    groups = (
        (_IN_EVERY_CELL, True),
        (_OF_CORRECTIONS, setup.gate != "guard"),
        (_OF_THE_EXECUTOR, setup.simulated),
        (_OF_A_DRIVER, enforcing and not setup.simulated),
        (_OF_TWO_HOSTS, setup.hosts == 2),
        (_REFUSAL, setup.arm == "joint_trajectory_controller"),
    )
    return [name for group, applies in groups if applies for name in group]
