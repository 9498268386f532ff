import signal
import subprocess
from pathlib import Path

import pytest
from builders import LABROBFAIL, json_lines, labrobfail

from labrobfail_supervisor.recordings.footage import read_footage


def outcomes(summary):
    return [(e["success"], e["stopped"], e["corrections"] > 0) for e in summary["episodes"]]


def test_the_demo_leaves_alone_corrects_and_stops(tmp_path):
    [summary] = json_lines(labrobfail("demo", "--json", cwd=tmp_path))
    assert outcomes(summary) == [(True, False, False), (True, False, True), (False, True, False)]
    assert summary["episodes"][2]["stop"]["severity"] == "catastrophic"
    banners = [frame.pixels[5, -5].tolist() for frame in read_footage(tmp_path / summary["video"])]
    assert len(banners) > 150
    red, green, _ = banners[-1]
    assert red > 150 > 50 > green, "the video must end on the stop"


@pytest.mark.long
def test_without_the_supervisor_the_same_seed_fails(tmp_path):
    command = ["demo", "--fault", "grasp_target_misalignment", "--no-supervisor", "--json"]
    [summary] = json_lines(labrobfail(*command, cwd=tmp_path))
    assert (summary["success"], summary["corrections"], summary["verdicts"]) == (False, 0, [])


@pytest.mark.long
def test_a_control_fault_acts_in_the_executors_own_process(tmp_path):
    command = ["demo", "--scenario=start_balance", "--fault=stall", "--no-supervisor", "--json"]
    [summary] = json_lines(labrobfail(*command, cwd=tmp_path))
    assert "balance is switched off" in summary["problems"]


@pytest.mark.long
def test_the_afternoon_teaches_then_corrects_holds_and_refuses(tmp_path):
    [summary] = json_lines(labrobfail("demo", "--afternoon", "--json", cwd=tmp_path, timeout=1800))
    assert outcomes(summary) == [(True, False, True), (True, False, False), (False, True, False)]
    assert summary["episodes"][1]["held"]


@pytest.mark.long
def test_ctrl_c_leaves_no_process_behind(tmp_path):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "cwd": tmp_path}
    with subprocess.Popen([*LABROBFAIL, "demo"], **options) as demo:
        next(line for line in demo.stdout if "step pick_acid" in line)
        tasks = Path(f"/proc/{demo.pid}/task").iterdir()
        nodes = [pid for task in tasks for pid in (task / "children").read_text().split()]
        demo.send_signal(signal.SIGINT)
        _, errors = demo.communicate(timeout=60)
    assert (len(nodes), demo.returncode, "Traceback" in errors) == (5, 130, False), errors
    assert not any(Path(f"/proc/{pid}").exists() for pid in nodes)
