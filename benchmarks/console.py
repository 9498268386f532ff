"""The console's and the journal's figures in docs/results.md.

PYTHONPATH=test .venv/bin/python benchmarks/console.py NAME...

The names are alert, lab_alert, stop, viewers, history and kills.
"""

import json
import random
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from builders import LABROBFAIL, bench_photo, labrobfail, save
from cell import running_cell, supervisor
from console_cells import CELL, kill_at_random
from headless_browser import WATCH_FOR_ALERTS, chromium, open_page
from journal_rig import Client, incident
from sensor_msgs.msg import CompressedImage
from tables import paragraph, table

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.core.signals import Permit, Stop
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import Verdict
from labrobfail_supervisor.journal.incident import Note
from labrobfail_supervisor.journal.run import Run
from labrobfail_supervisor.journal.store import Journal
from labrobfail_supervisor.ros import messages

VIEWS = ("front", "side", "top")
Times = dict[str, list[float]]
"""In seconds, by what was timed."""


def crowd_command(url: str, viewers: int, niceness: int) -> list[str]:
    script = str(Path(__file__).with_name("viewers.py"))
    return [sys.executable, script, url.split("/")[2], str(viewers), str(niceness)]


def lab_alert(folder: Path) -> Times:
    """The same, on the page of a second console that asks the cell's own."""
    [delays_s] = alert(folder, through_the_lab=True).values()
    return {"the same on the lab's console, which asks the cell's own over loopback": delays_s}


@contextmanager
def lab_console(folder: Path, url: str) -> Iterator[str]:
    (config := folder / "lab.yaml").write_text(
        json.dumps({"remote_cells": {"default": {"url": url}}})
    )
    command = [*LABROBFAIL, "console", "--port=0", "--json", f"--config={config}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as console:
        try:
            yield json.loads(console.stdout.readline())["url"]
        finally:
            console.terminate()


def alert(folder: Path, through_the_lab: bool = False) -> Times:
    """From the first verdict that calls for something to the painted alert, on the real loop."""
    delays_s, faults = [], cycle(["object_slippage", "grasp_target_misalignment"])
    with chromium() as browser:
        for seed in range(20):
            (place := folder / str(seed)).mkdir()
            with running_cell(place) as cell:
                heard: list[float] = []

                def hear(verdict: Verdict, heard: list[float] = heard) -> None:
                    if verdict.state == "failure" and verdict.response != "none":
                        heard.append(time.time())

                messages.subscribe(cell.node, Verdict, hear, print)
                cell.start_auxiliaries()
                own = cell.console_url()
                reached = lab_console(place, own) if through_the_lab else nullcontext(own)
                with reached as url, open_page(browser, url) as page:
                    page.evaluate(WATCH_FOR_ALERTS)
                    cell.start_sim(fault=next(faults), seed=str(seed))
                    cell.wait(heard.__len__)
                    cell.spin(2)
                    delays_s.append(page.evaluate("shown[1]") - heard[0])
    return {"from the verdict to the painted alert, in headless Chromium": delays_s}


def viewers(folder: Path) -> Times:
    """From publishing a bad frame to hearing the stop, in turns with and without the viewers."""
    pictures = [save(folder / f"{seed}.png", bench_photo(seed)) for seed in range(8)]
    labrobfail("teach", *pictures, "--out", folder / "model").check_returncode()
    good = cycle([encode_jpeg(bench_photo(seed)) for seed in range(20, 27)])
    bad = cycle([encode_jpeg(bench_photo(seed, rack_at=(330, 250))) for seed in range(4)])
    taught = {"model": "model", "camera": "front", "confirmations": 1, "hold_s": 0}
    config = {
        "cameras": {name: {"topic": f"{name}/compressed"} for name in VIEWS},
        "detectors": {"taught": taught},
    }
    with running_cell(folder) as cell:
        cameras = [cell.node.create_publisher(CompressedImage, f"{v}/compressed", 2) for v in VIEWS]
        failing, sent_s, stopped_s = [], [], []

        def film() -> None:
            frames = [
                messages.fill(CompressedImage(), {"data": next(bad if failing else good)})
                for _ in VIEWS
            ]
            sent_s.extend([time.monotonic()] * bool(failing))
            for camera, frame in zip(cameras, frames, strict=True):
                camera.publish(frame)

        cell.node.create_timer(0.1, film)
        messages.subscribe(cell.node, Stop, lambda _: stopped_s.append(time.monotonic()), print)
        cell.start(supervisor(cell, json.dumps(config)))
        cell.start_auxiliaries()
        # They give way to everything else, as real ones would be on other machines.
        command = crowd_command(cell.console_url(), 10, niceness=19)
        delays_s: dict[bool, list[float]] = {False: [], True: []}
        for watched in [False, True, True, False] * 10:
            crowd = subprocess.Popen(command, stdout=subprocess.PIPE) if watched else None
            cell.spin(1.5)
            for _ in range(10):
                cell.wait_for(Permit, allowed=True)
                cell.spin(random.uniform(0.3, 0.5))
                sent_s.clear(), stopped_s.clear(), failing.append(True)
                cell.wait(stopped_s.__len__)
                delays_s[watched].append(stopped_s[0] - sent_s[0])
                failing.clear()
                cell.spin(0.25)
                cell.release()
            if crowd:
                crowd.terminate()
                assert crowd.communicate()[0], "the viewers had no answers, so they were no load"
    return {
        "from a bad frame to the stop of `taught`": delays_s[False],
        "the same with 10 viewers": delays_s[True],
    }


def stop(folder: Path) -> Times:
    """From sending STOP to its answer, on the simulated cell, without and with a load."""
    found = {}
    with running_cell(folder) as cell:
        cell.start_sim(autostart="false")
        cell.start_auxiliaries()
        client, busy = Client(cell.console_url()), [sys.executable, "-c", "while True: pass"]
        for commands in ([], [crowd_command(client.url, 30, niceness=0), busy, busy]):
            cell.wait_for(Permit, allowed=True)
            load = [subprocess.Popen(each, stdout=subprocess.DEVNULL) for each in commands]
            times_s = []
            try:
                cell.spin(3)
                for _ in range(50):
                    began_s = time.monotonic()
                    assert client.post(f"{CELL}/stop")[0] == 200
                    times_s.append(time.monotonic() - began_s)
                    cell.spin(random.uniform(0.2, 0.4))
            finally:
                for each in load:
                    each.kill()
            loaded = "the same with 30 viewers, one of them stalled, and two busy processes"
            found[loaded if load else "from sending STOP to its answer"] = times_s
            cell.release()
    return found


def kills(folder: Path) -> Times:
    with running_cell(folder) as cell:
        shown, clips = kill_at_random(cell, 60, 2)
    paragraph(f"All {shown} incidents that had been shown were kept, and {clips} had their clip.")
    return {}


def history(folder: Path) -> Times:
    found = {}
    journal, rng = Journal(folder / "journal", create=True), random.Random(0)
    with journal.change():
        for number in range(100_000):
            if number % 3 == 0:
                name, at = f"run-{number // 3}", 1.7e9 + number
                journal.save_run(Run(key=name, run_id=name, started_at=at, ended_at=at + 2))
            kind = {"type": rng.choice(list(FailureType)), "severity": rng.choice(list(Severity))}
            kind |= {"mode": rng.choice(["shadow", "enforce"]), "run_id": f"run-{number // 3}"}
            reason = (
                f"rules: acid_beaker (corrosive) has slipped: the fingers are {number} mm apart"
            )
            said = {"reason": reason, "stop_reason": f"{reason}!", "evidence": {"rules": reason}}
            journal.save(incident(number, stop_ids=[f"s{number}"], response="stop", **kind, **said))
            journal.note(Note(number, "reset", by="operator", stop_id=f"s{number}"))
    journal.count_watch("shadow", 1e7, time.time())
    command = [sys.executable, "-m", "labrobfail_supervisor", "console", "--port=0", "--json"]
    with (
        running_cell(folder),
        subprocess.Popen(
            [*command, f"--journal={journal.folder}"], stdout=subprocess.PIPE
        ) as console,
    ):
        client = Client(json.loads(console.stdout.readline())["url"])
        time.sleep(1)
        searches = [
            "",
            "before=500",
            "severity=minor&type=step_omission&mode=shadow",
            "run_id=run-7",
        ]
        searches += ["text=nitric+nowhere", "label=confirmed", "until=2023-11-14T23:00Z"]
        for path in (
            *(f"incidents?{each}" for each in searches),
            "incidents/7",
            "runs",
            "runs?text=nowhere",
            "actions",
            "shadow",
        ):
            times_s = []
            for _ in range(10):
                began_s = time.monotonic()
                client.get(f"{CELL}/{path}")
                times_s.append(time.monotonic() - began_s)
            found[path] = times_s
        console.send_signal(signal.SIGINT)
    slowest = max(found, key=lambda path: np.median(found[path]))
    return {
        "a page of 100,000 incidents": found["incidents?"],
        "a page of their runs": found["runs"],
        f"the slowest of {len(found)} kinds of request, `{slowest}`": found[slowest],
    }


if __name__ == "__main__":
    known = {each.__name__: each for each in (alert, lab_alert, stop, viewers, history, kills)}
    rows = []
    for name in sys.argv[1:]:
        with TemporaryDirectory() as scratch:
            for words, times_s in known[name](Path(scratch)).items():
                spread_ms = 1000 * np.percentile(times_s, [50, 95, 100])
                rows.append([words, len(times_s), *(f"{each:.0f} ms" for each in spread_ms)])
    if rows:
        table(["Time", "Count", "Median", "95%", "Worst"], rows)
