"""`labrobfail run`, with real nodes: a new cell in the browser, restarts and an upgrade."""

import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from builders import bench_photo, labrobfail, save
from drivers import Arm
from headless_browser import PHONE, chromium, fits, open_page, press
from interface.web import restore_journal
from journal_rig import soon
from playwright.sync_api import expect
from served_cell import CELL, filming, served, write_cell
from std_msgs.msg import Empty

from labrobfail_supervisor import __version__, srv
from labrobfail_supervisor.core.signals import GateState, Mode, Motion, Permit, Stop, StopStage
from labrobfail_supervisor.journal.cell_state import CellState
from labrobfail_supervisor.supervision.config import read_config
from labrobfail_supervisor.tools.service.last_resort import LastResort

ROOT = Path(__file__).parents[2]
SAMPLES, UNIT = ROOT / "test/interface/samples", ROOT / "config/labrobfail.service"
RELEASE = "2b61311"


def test_the_page_alone_takes_a_new_cell_from_no_model_to_enforcing(cell):
    folder, pump = cell.folder, []
    write_cell(folder)
    for topic in ("on", "off"):
        cell.node.create_subscription(Empty, f"pump/{topic}", lambda _, t=topic: pump.append(t), 10)
    with (
        filming(cell.node) as play,
        served(folder) as service,
        chromium() as browser,
        open_page(browser, service.url + "#teach", PHONE) as page,
    ):
        state, in_use = page.locator(".banner strong"), page.locator("[data-part=inUse]")
        expect(in_use).to_have_text("The cell uses no taught model, in shadow mode.")
        expect(page.get_by_text("so enforcing needs one")).to_be_visible()
        page.get_by_label("Your name").fill("day shift")
        for number in (1, 2, 3):
            play(number, shares=[0.0])
            press(page, "Start recording")
            soon(lambda n=number: service.client.raw(f"{CELL}/runs/{n}")[0] == 200)
            play(number)
            press(page, "End recording")
            if number < 3:
                press(page, f"Run {number} was good")
        play(4, shares=[0.0])
        (picture := page.locator(".places .picture")).scroll_into_view_if_needed()
        picture.drag_to(
            picture, source_position={"x": 3, "y": 3}, target_position={"x": 25, "y": 40}
        )
        expect(page.get_by_role("button", name="Remove 1")).to_be_visible()

        press(page, "Teach a new model")
        expect(page.get_by_text("It catches a new object").first).to_be_visible(timeout=300_000)
        press(page, "Try it on past runs")
        expect(page.get_by_role("row", name="Not marked")).to_be_visible(timeout=300_000)
        card = json.loads(next(folder.glob("state/*/*/journal/models/1/model.json")).read_text())
        assert len(card["views"]["bench"]["regions"]["ignore"]) == 1 and fits(page)
        press(page, "Use this model")
        expect(in_use).to_have_text("The cell uses model 1, in shadow mode.")
        page.get_by_text("Start enforcing…").click()
        press(page, "Start enforcing")
        expect(in_use).to_have_text("The cell uses model 1, in enforce mode.")
        expect(state).to_have_text("IDLE")
        press(page, "Go back to no taught model")
        expect(page.locator("output.refused")).to_contain_text("enforcing needs one")

        play(4, shares=[number / 50 for number in range(25)])
        expect(state).to_have_text(re.compile("RUNNING|HOLDING|STOPPED"))
        # It stalls there, which the model has never seen.
        expect(state).to_have_text("STOPPED")
        play(4, shares=[0.0])
        page.get_by_role("link", name="Live").click()
        for step in ("Acknowledge", "Reset", "Lift the stop"):
            press(page, step)
        page.get_by_role("link", name="Teach").click()
        page.get_by_text("Go back to shadow mode…").click()
        press(page, "Go back to shadow mode")
        expect(in_use).to_have_text("The cell uses model 1, in shadow mode.")
        press(page, "Go back to no taught model")
        expect(in_use).to_have_text("The cell uses no taught model, in shadow mode.")
        cell.spin(0.5)
        switches = [
            (each["by"], each["detail"], not each["refusal"])
            for each in service.client.get(f"{CELL}/actions")[::-1]
            if each["what"] == "switch"
        ]
    assert switches[:3] == [
        ("day shift", "to model 1", True),
        ("day shift", "to enforce mode", True),
        ("day shift", "to the configured model", False),
    ]
    assert service.popen.returncode == 0
    assert cell.last(GateState).mode == "shadow" and "on" in pump


def test_the_unit_is_valid():
    verified = subprocess.run(["systemd-analyze", "verify", UNIT], capture_output=True, text=True)
    assert (verified.returncode, UNIT.name in verified.stderr) == (0, False), verified.stderr


def test_the_units_command_takes_up_the_last_releases_state_and_restarts_what_dies(cell):
    """The journal, the latch and the model are the frozen ones that the last release wrote."""
    folder = cell.folder
    kept = folder / f"state/labrobfail/domain{os.environ['ROS_DOMAIN_ID']}"
    (kept / "journal").mkdir(parents=True)
    restore_journal(kept / "journal")
    shutil.copy(SAMPLES / "latch/supervisor.json", kept)
    (folder / "console.yaml").write_text("port: 0")
    taught = {"taught": {"model": str(SAMPLES / "taught"), "max_age_s": 3}}
    config = write_cell(folder, "enforce", taught, service={"console_config": "console.yaml"})
    [line] = re.findall(r"^ExecStart=(.*)", UNIT.read_text(), re.M)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{folder.name}-{os.getpid()}")
        systemd.settimeout(90)
        environment = {
            "LABROBFAIL": str(Path(sys.executable).with_name("labrobfail")),
            "CELL": str(config),
            "ROS_SETUP": "/dev/null",
            "NOTIFY_SOCKET": f"@{folder.name}-{os.getpid()}",
            "PATH": "/nowhere",
        }
        with (
            filming(cell.node, lambda number: bench_photo(number % 5)),
            served(folder, shlex.split(line.replace("$$", "$")), **environment) as service,
        ):
            while systemd.recv(999) != b"READY=1":
                pass
            for words in (f"labrobfail {__version__}", f"config: {config}", "samples/taught\n"):
                assert words in service.log
            assert service.state(mode="maintenance")["stop"]["stage"] in ("acknowledged", "latched")
            old = soon(lambda: service.client.raw(f"{CELL}/incidents/1")[0] == 200)
            assert (
                old and service.client.get(f"{CELL}/runs/1")["incidents"][0]["label"] == "confirmed"
            )
            assert cell.call(srv.SetMode, "supervisor/set_mode", mode="enforce").accepted
            cell.release()
            # This also reads the states of the old stop that are still queued.
            cell.wait_for(GateState, motion="running")
            service.says("ready, in enforce mode")
            assert (
                labrobfail(
                    "run", config, env=os.environ | {"XDG_STATE_HOME": str(folder / "state")}
                ).returncode
                == 2
            )

            dead_ns = {}
            for name in ("supervisor", "guard", "journal"):
                service.node(name).kill()
                service.says(f"the {name} was killed")
                dead_ns[name] = time.time_ns()
            cell.forget()
            # The gate shows one stop, which may be for the silence. The permit names them all.
            cell.wait_for(GateState, motion="stopped")
            cell.wait_for(Permit, allowed=False)
            cell.wait(lambda: "unclean_start" in cell.last(Permit).extra.get("causes", ""))
            assert cell.last(GateState).motion == "stopped"
            cell.wait(lambda: "restarted" in cell.health.get("service", {}).get("message", ""))
            # The dead supervisor's last permit may still have been in this node's queue.
            since = [each for each in cell.heard[Permit] if each.stamp_ns > dead_ns["supervisor"]]
            assert {each.allowed for each in since} == {False}

            nodes = psutil.Process(service.popen.pid).children()
            cell.wait(lambda: cell.last(Permit) and "journal" in cell.health)
            service.popen.kill()
            assert psutil.wait_procs(nodes, timeout=60)[1] == []
    assert json.loads((kept / "guard.json").read_text())["clean"]


@pytest.mark.long
def test_nodes_that_hang_are_replaced_and_a_model_that_does_not_fit_is_taken_back(cell):
    write_cell(cell.folder, detectors={"rules": {}})
    with filming(cell.node), served(cell.folder) as service:
        service.says("ready, in shadow mode")
        [journal] = cell.folder.glob("state/*/*/journal")
        shutil.copytree(SAMPLES / "taught", journal / "models/1")
        (journal / "models/1/pictures.npz").write_text("damaged")
        soon(lambda: service.client.post(f"{CELL}/switch", operator="me", model=1)[0] == 200)
        assert "missing or damaged" in service.says("it was taken back")
        cell.forget()
        cell.spin(1)
        cell.wait_for(Permit, allowed=True)
        assert not (journal.parent / "choices.json").exists()
        hung = ("supervisor", "guard", "console")
        for name in hung:
            service.node(name).send_signal(signal.SIGSTOP)
        for name in hung:
            service.says(f"the {name} has been silent")
        service.says("ready, in shadow mode", times=2)


@pytest.mark.long
def test_a_cell_whose_chosen_model_is_gone_can_go_back_to_shadow_mode(cell):
    write_cell(cell.folder, service={"state_dir": "state"})
    (cell.folder / "state").mkdir()
    chosen = {"model": "gone", "instead_of": str(cell.folder / "not_yet"), "mode": "enforce"}
    (cell.folder / "state/choices.json").write_text(json.dumps(chosen))
    with filming(cell.node), served(cell.folder) as service:
        service.says("gone is not a model")
        for count, change in enumerate(({"mode": "shadow"}, {"model": "configured"}), 1):
            soon(
                lambda c=change: service.client.post(f"{CELL}/switch", operator="me", **c)[0] == 200
            )
            service.says("by 'me': done", times=count)
        service.says("ready, in shadow mode")


def guarded_arm(cell):
    write_cell(cell.folder, detectors={"rules": {"gripper_joint": ""}}, gate_timeout_s=1)
    devices = "devices: {arm: {preset: joint_trajectory_controller}}"
    (cell.folder / "guard.yaml").write_text(f"mode: enforce\n{devices}")
    return Arm(cell.node)


def set_going(cell, arm):
    cell.wait_for(GateState, motion="running")
    cell.wait(lambda: arm.send_goal() or cell.spin(0.5) or arm.moving)


def covers_stops_of(cell, *senders):
    covered = [{name.partition("-")[0] for name in stop.covers} for stop in cell.heard[Stop]]
    return any({*senders} <= each for each in covered)


@pytest.mark.parametrize(
    "blow", [signal.SIGKILL, pytest.param(signal.SIGSTOP, marks=pytest.mark.long)]
)
def test_the_service_stops_the_arm_when_the_guard_and_the_supervisor_are_both_gone(cell, blow):
    arm = guarded_arm(cell)
    with filming(cell.node), served(cell.folder) as service:
        set_going(cell, arm)
        cell.spin(1)
        nodes = [service.node(name) for name in ("guard", "supervisor")]
        for node in nodes:
            node.send_signal(blow)
        cell.forget()
        cell.wait(lambda: "making the stop calls" in service.log and not arm.active)
        for node in nodes if blow is signal.SIGSTOP else ():
            node.send_signal(signal.SIGCONT)
        cell.wait(lambda: cell.last(Permit) and cell.last(Permit).stop_id)
        # A stop that came after the release would latch the cell again.
        senders = ["service", "guard"] if blow is signal.SIGKILL else ["service"]
        cell.wait(lambda: covers_stops_of(cell, *senders))
        cell.release()
        set_going(cell, arm)


@pytest.mark.long
def test_the_services_stop_outlives_the_service(cell):
    arm = guarded_arm(cell)
    with filming(cell.node):
        with served(cell.folder) as service:
            set_going(cell, arm)
            cell.spin(1)
            nodes = [service.node(name) for name in ("guard", "supervisor")]
            for node in nodes:
                node.suspend()
            cell.wait_for(Stop, rule="gate_silent")
            for process in (service.popen, *nodes):
                process.kill()
        cell.forget()
        with served(cell.folder):
            cell.wait(lambda: covers_stops_of(cell, "service"))


def test_the_service_repeats_its_stop_until_that_is_lifted(cell):
    state = CellState()
    state.receive(GateState(0, Motion.RUNNING, Mode.ENFORCE, run_id="run"), time.monotonic())
    config = read_config(write_cell(cell.folder))
    LastResort(cell.node, config, cell.folder, state, lambda *_: True, print)
    cell.wait(lambda: len(cell.heard[Stop]) > 2)
    stop = cell.last(Stop)
    state.receive(replace(stop, stage=StopStage.RELEASED, covers=stop.ids), time.monotonic())
    cell.spin(1)
    cell.forget()
    cell.spin(1)
    assert not cell.heard[Stop]


def test_a_mistake_that_a_node_finds_ends_the_service_with_one_cause(cell):
    config = write_cell(cell.folder, "enforce", service={"state_dir": "state"})
    ended = labrobfail("run", config, "--port=0")
    assert ended.returncode == 2
    assert "error: the supervisor failed: " in ended.stderr and "is not a model" in ended.stderr


@pytest.mark.long
def test_a_cell_that_the_last_release_ran_goes_on_under_this_one(cell):
    """That release's own code teaches the model, latches the stop and writes the journal."""
    folder, old = cell.folder, cell.folder / "release"
    old.mkdir()
    source = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, check=True, capture_output=True)
    subprocess.run(["tar", "x"], cwd=old, input=source.stdout, check=True)
    env = os.environ | {"XDG_STATE_HOME": str(folder / "state")}

    def of_release(module, *arguments):
        command = [sys.executable, "-m", f"labrobfail_supervisor{module}", *map(str, arguments)]
        return subprocess.Popen(command, cwd=old, env=env)

    pictures = [save(folder / f"{seed}.png", bench_photo(seed)) for seed in range(8)]
    assert of_release("", "teach", *pictures, "--out", folder / "model").wait() == 0
    assert json.loads((folder / "model/model.json").read_text())["format"] == 2
    config = write_cell(folder, "enforce", {"taught": {"model": "model", "max_age_s": 3}})
    rack_at = [(250, 180)]
    with filming(cell.node, lambda number: bench_photo(20 + number % 5, rack_at[0])):
        nodes = [
            of_release(".ros.supervisor_node", "--ros-args", "-p", f"config:={config}"),
            of_release(".ros.guard_node", "--ros-args", "-p", f"config:={folder / 'guard.yaml'}"),
            of_release(".ros.journal_node"),
        ]
        try:
            cell.wait_for(GateState, motion="running")
            cell.spin(3)
            rack_at[0] = (330, 250)
            stop = cell.wait_for(GateState, motion="stopped").stop
            cell.spin(2)
        finally:
            for node in nodes:
                node.terminate()
            assert [node.wait(60) for node in nodes] == [0, 0, 0]
        with served(folder) as service:
            assert service.state(state="stopped")["stop"]["id"] == stop.stop_id
            [alert] = soon(lambda: service.client.get(CELL)["alerts"])
            assert (alert["id"], alert["ended_at"], alert["has_picture"]) == (1, None, True)
            assert service.client.get(f"{CELL}/incidents/1/clip")["front"]
            rack_at[0] = (250, 180)
            cell.release()
            service.says("ready, in enforce mode")
            rack_at[0] = (330, 250)
            service.state(state="stopped")
            soon(lambda: len(service.client.get(f"{CELL}/incidents?kind=failure")) == 2)
    assert next(folder.glob("state/*/*/journal/format-1.sqlite3"))
