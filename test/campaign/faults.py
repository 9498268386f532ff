"""The faults that are injected. Each is a context, inside which it is in force."""

import copy
import math
import resource
import signal
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from vllm_standin import streamed

from campaign import executor_node
from campaign.campaign_cell import CAMERA_MAX_AGE_S, FINE, VLM_DEADLINE_S
from campaign.observer import DISCOVERY_S
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.tools.processes import Child

PROCESSES = ("supervisor", "executor", "bench", "journal", "console")
KEYFRAME_PERIOD_S = 2.0


@contextmanager
def end(name, number, cell, operator, rng):
    (process := cell.children.pop(name).popen).send_signal(number)
    if number == signal.SIGKILL and name in ("supervisor", "executor"):
        cell.log.halts.append((time.time(), f"the {name} was killed"))
    yield
    cell.wait(lambda: process.poll() is not None, f"the {name} to end")
    cell.start(name)
    cell.await_start(name, time.time())


@contextmanager
def stop_unheard(cell, operator, rng):
    """A stop comes and is lifted while the journal is down."""
    with end("journal", signal.SIGKILL, cell, operator, rng):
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
    process = cell.children["executor"].popen
    process.send_signal(executor_node.SIGNALS[when])
    cell.pause(2 * executor_node.WITHIN_S)
    with freeze("executor", cell, operator, rng):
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
FAULTS = {
    **{f"kill {name}": partial(end, name, signal.SIGKILL) for name in PROCESSES},
    **{f"restart {name}": partial(end, name, signal.SIGTERM) for name in PROCESSES},
    **{f"freeze {name}": partial(freeze, name) for name in PROCESSES},
    **{f"freeze executor {w} sending": partial(freeze_sending, w) for w in executor_node.SIGNALS},
    **{f"camera {trouble}": partial(camera, trouble) for trouble in _CAMERA_TROUBLES},
    "clock forward": partial(jump, 1),
    "clock back": partial(jump, -1),
    "clock pause": partial(order, "paused", [True]),
    "joints nan": partial(order, "joints", ["nan", "inf"]),
    "joints huge": partial(order, "joints", ["1e308", "-1e9", "40"]),
    "requests absurd": absurd_requests,
    "correction duplicate": partial(tamper, _duplicate),
    "correction delay": partial(tamper, _delay),
    "correction reorder": partial(tamper, _reorder),
    "correction absurd": partial(tamper, _spoil),
    "second supervisor": second_supervisor,
    "vlm hang": hang_vlm,
    "disk full": fill_disk,
    "stop without journal": stop_unheard,
}
