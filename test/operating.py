"""Cells with a console, for the tests and the benchmarks."""

import json
import random
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

from builders import LABROBFAIL
from cell import camera, supervisor
from desk import Client

from labrobfail_supervisor import srv
from labrobfail_supervisor.core.signals import GateState, Permit
from labrobfail_supervisor.journal import clips, history
from labrobfail_supervisor.journal.store import Journal
from labrobfail_supervisor.ros.bringup import Process

CELL = "api/cells/default"


@contextmanager
def kept_running(folder, *flags):
    command = [*LABROBFAIL, "demo", "--keep-running", "--port=0", "--json", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder) as demo:
        try:
            yield json.loads(demo.stdout.readline())["console"]
        finally:
            demo.send_signal(signal.SIGINT)
    assert demo.returncode == 0


def beside_a_guard(cell, **bystanders):
    camera(cell, "camera/image_raw")
    pump = {"hold": [{"topic": "pump/off", "type": "std_msgs/msg/Empty", "optional": True}]}
    config = {"mode": "enforce", "joint_states": "", "devices": {"pump": pump}}
    (cell.folder / "gate.yaml").write_text(json.dumps(config))
    guard = Process(
        "guard", {"config": str(cell.folder / "gate.yaml"), "state_dir": str(cell.folder)}
    )
    cell.start(supervisor(cell), guard)
    cell.start_bystanders(**bystanders)
    cell.wait_for(GateState, motion="running")


def kill_at_random(cell, rounds, seed):
    """Gives how many incidents were shown, and how many clips were read back."""
    beside_a_guard(cell)
    rng, shown, client = random.Random(seed), {}, Client(cell.console_url())

    def look():
        with suppress(OSError):
            shown.update({it["id"]: it["reason"] for it in client.get(CELL)["alerts"]})

    for number in range(rounds):
        for count in range(rng.randint(1, 2), -1, -1):
            reason = f"round {number}, {count}"
            cell.call(srv.RequestStop, "supervisor/request_stop", reason=reason)
            if count:
                cell.wait(lambda reason=reason: look() or reason in shown.values())
                cell.release()
                cell.wait_for(Permit, allowed=True)
                cell.spin(0.2)
        kill_s = time.monotonic() + rng.uniform(0, 0.6) ** 2
        cell.wait(lambda kill_s=kill_s: look() or time.monotonic() > kill_s)
        cell.send("journal", signal.SIGKILL)
        look()
        cell.restart("journal", signal.SIGKILL)
        cell.wait(lambda reason=reason: look() or reason in shown.values())
        cell.release()
        cell.wait_for(Permit, allowed=True)
        cell.spin(0.2)
    for name in ("journal", "console"):
        cell.send(name, signal.SIGKILL)
        cell.children[name].popen.wait()

    journal = Journal(cell.folder / "journal")
    assert journal.one("PRAGMA integrity_check") == "ok"
    records = history.find(journal, history.Search(limit=500))
    assert {each.id: each.incident.reason for each in records if each.id in shown} == shown
    assert len(set(shown.values())) == len(shown), "a stop became two incidents"
    named = [each.clip for each in records if each.clip]
    assert all(clips.read_clip(journal.folder / "clips" / name)["camera"] for name in named)
    return len(shown), len(named)
