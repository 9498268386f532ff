"""Cells with a console, for the tests and the benchmarks."""

import json
import random
import signal
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from http.client import HTTPException
from itertools import count, cycle
from threading import Timer

from builders import LABROBFAIL, failure
from cell import camera, supervisor
from journal_rig import Client

from labrobfail_supervisor import srv
from labrobfail_supervisor.core.signals import GateState, Permit
from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.core.verdict import Response, Verdict
from labrobfail_supervisor.journal import clips, history
from labrobfail_supervisor.journal.store import Journal
from labrobfail_supervisor.ros.bringup import Process
from labrobfail_supervisor.ros.messages import Publishers

CELL = "api/cells/default"


@contextmanager
def kept_running(folder, *flags):
    command = [*LABROBFAIL, "demo", "--keep-running", "--port=0", "--json", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder) as demo:
        try:
            yield json.loads(demo.stdout.readline())["console"]
        finally:
            demo.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                demo.wait(60)
            demo.kill()
    assert demo.returncode == 0


def beside_a_guard(cell, **auxiliaries):
    camera(cell, "camera/image_raw")
    pump = {"hold": [{"topic": "pump/off", "type": "std_msgs/msg/Empty", "optional": True}]}
    config = {"mode": "enforce", "joint_states": "", "devices": {"pump": pump}}
    (cell.folder / "gate.yaml").write_text(json.dumps(config))
    guard = Process(
        "guard", {"config": str(cell.folder / "gate.yaml"), "state_dir": str(cell.folder)}
    )
    cell.start(supervisor(cell), guard)
    cell.start_auxiliaries(**auxiliaries)
    cell.wait_for(GateState, motion="running")


def kill_at_random(cell, rounds, seed):
    """Gives how many incidents were shown, and how many of those have a clip in the end.

    The journal is killed amid failures that come and go, so that a restart cannot find them again,
    and is read before it is started again. In every third round the console is killed with it.
    """
    beside_a_guard(cell)
    rng, shown, publisher = random.Random(seed), {}, Publishers(cell.node, Verdict)
    client, folder = Client(cell.console_url()), cell.folder / "journal"
    numbers, kinds = count(), cycle(FailureType)

    def note_alerts():
        shown.update({it["id"]: it["reason"] for it in client.get(CELL)["alerts"]})

    def fail_and_mend():
        reason = f"failure {(number := next(numbers))}"
        said = {
            "reason": reason,
            "detector": "vlm",
            "step_id": str(number),
            "response": Response.CORRECT,
        }
        publisher.publish(replace(failure("recoverable"), failure_type=next(kinds), **said))
        cell.spin(0.02)
        cell.call(srv.RequestStop, "supervisor/request_stop", reason=f"stop {number}")
        cell.wait(lambda: note_alerts() or cell.last(Permit).stop_id)
        cell.release()

    for number in range(rounds):
        before = len(shown)
        cell.wait(lambda before=before: fail_and_mend() or len(shown) > before)
        victims = ["journal", "console"][: 1 + (number % 3 == 2)]
        killer = Timer(
            rng.uniform(0, 0.5),
            lambda victims=victims: [cell.send(v, signal.SIGKILL) for v in victims],
        )
        killer.start()
        with suppress(OSError, HTTPException):
            while killer.is_alive():
                fail_and_mend()
            note_alerts()
        killer.join()
        cell.children["journal"].popen.wait()
        journal = Journal(folder)
        assert journal.one("PRAGMA integrity_check") == "ok"
        records = [
            each
            for page in history.all_pages(partial(history.find, journal), history.Search())
            for each in page
        ]
        assert {each.id: each.incident.reason for each in records if each.id in shown} == shown
        named = [each.clip for each in records if each.clip]
        assert all(clips.read_clip(folder / "clips" / name)["camera"] for name in named[:20])
        journal.db.close()
        for name in victims:
            cell.children[name].popen.wait()
            cell.children[name].log.unlink()
            cell.start(cell.processes[name])
        client = Client(cell.console_url())
        cell.wait(lambda client=client: client.raw(CELL)[0] == 200)
    journal = Journal(folder)
    uncut = "SELECT count(*) FROM incidents WHERE clip_state IN ('wanted', 'early') AND id <= ?"
    cell.wait(lambda: cell.spin(0.2) or not journal.one(uncut, max(shown)), timeout_s=180)
    return len(shown), sum(bool(history.record(journal, number).clip) for number in shown)
