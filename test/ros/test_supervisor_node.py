import os
import subprocess

import pytest
from builders import LABROBFAIL, bench_photo, json_lines, labrobfail, save
from cell import camera, supervisor
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Bool, String
from vllm_standin import recorded, serve

from labrobfail_supervisor import msg, srv
from labrobfail_supervisor.core.signals import GateState, Permit, StepEvent, Stop
from labrobfail_supervisor.core.verdict import Verdict
from labrobfail_supervisor.gate import Gate
from labrobfail_supervisor.ros.bringup import sim_processes


def test_six_cameras_bad_frames_and_bad_messages(cell):
    topics = {
        f"c{n}/image" + "/compressed" * (n % 2): (Image, CompressedImage)[n % 2] for n in range(6)
    }
    changes = [camera(cell, topic, kind) for topic, kind in topics.items()]
    flags = []
    cell.node.create_subscription(Bool, "supervisor/motion_allowed", flags.append, 1)
    cell.start(supervisor(cell, cameras=",".join(topics)))
    cell.wait_for(Permit, allowed=True)
    cell.wait(lambda: flags and flags[-1].data)
    cell.wait(lambda: int(cell.health.get("sync", {}).get("sets", 0)) > 3)

    changes[0]["encoding"], changes[1]["data"] = "32FC1", b"garbage"
    steps = cell.node.create_publisher(msg.Step, "supervisor/step", 10)
    cell.node.create_timer(0.2, lambda: steps.publish(msg.Step(run_id="r", phase="dance")))
    cell.wait(lambda: "cannot be decoded" in cell.health["camera c1"]["message"])
    cell.wait(lambda: "'32FC1'; valid choices: rgb8" in cell.health["camera c0"]["message"])
    cell.wait(lambda: "'approach', 'inspect'" in cell.health["links"]["message"])
    assert int(cell.health["camera c0"]["unreadable"]) > 1
    assert not cell.last(Permit).allowed
    assert not flags[-1].data

    changes[0].clear()
    changes[1].clear()
    cell.wait_for(Permit, allowed=True)


def test_the_lifecycle_and_the_stop_calls(cell):
    def change(transition):
        return cell.call(
            ChangeState, "supervisor/change_state", transition={"id": transition}
        ).success

    camera(cell, "image", CompressedImage)
    calls = []
    cell.node.create_subscription(String, "event", calls.append, 1)
    config = """
        cameras: {eye: {topic: image, transport: raw}}
        detectors: {rules: }
        stop_calls: [{topic: event, type: std_msgs/msg/String, payload: {data: stop}}]
        """
    cell.start(supervisor(cell, config, autostart="false"))
    assert cell.call(GetState, "supervisor/get_state").current_state.label == "unconfigured"
    assert change(Transition.TRANSITION_CONFIGURE)
    assert change(Transition.TRANSITION_ACTIVATE)
    cell.wait(
        lambda: "set transport to match" in cell.health.get("camera eye", {}).get("message", "")
    )

    assert change(Transition.TRANSITION_DEACTIVATE)
    assert change(Transition.TRANSITION_CLEANUP)
    (cell.folder / "cell.yaml").write_text(
        config.replace("transport: raw", "transport: compressed")
    )
    assert change(Transition.TRANSITION_CONFIGURE)
    cell.forget()
    cell.spin(1)
    assert not cell.heard[Permit]
    assert change(Transition.TRANSITION_ACTIVATE)
    cell.wait_for(Permit, allowed=True)

    assert "gate's own" in cell.call(srv.SetMode, "supervisor/set_mode", mode="shadow").reason
    assert "redo, continue, abort" in cell.call(srv.Resume, "supervisor/resume", action="go").reason
    assert cell.call(srv.Inspect, "supervisor/inspect").state == "unknown"
    assert cell.call(srv.RequestStop, "supervisor/request_stop").accepted
    assert cell.wait(lambda: calls)[0].data == "stop"


@pytest.mark.parametrize(
    ("config", "parameters", "message"),
    [
        ("", {"camreas": "x"}, "(did you mean 'cameras'?)"),
        ("", {"cameras": "bad topic!"}, "topic!"),
        ("", {"taught_model": "absent"}, "is not a model"),
        (
            "{cameras: {a: {topic: a}}, detectors: {rules: }, "
            "stop_calls: [{service: s, type: std_srvs/srv/SetBool, payload: {value: true}}]}",
            {},
            "stop_calls[0]: unknown SetBool_Request field 'value'; valid choices: data",
        ),
    ],
)
def test_bad_settings_end_it_with_a_message(cell, config, parameters, message):
    cell.start(supervisor(cell, config, **parameters))
    child = cell.children["supervisor"]
    assert child.popen.wait(60) == 2
    assert message in child.log.read_text()
    assert "Traceback" not in child.log.read_text()
    assert not (cell.folder / "supervisor.json").exists(), "the next start must not be latched"


def vlm_cell(cell, url, deadline_s):
    config = f"""
        cameras: {{front: {{topic: camera/front/image_raw/compressed}}}}
        detectors: {{vlm: {{url: "{url}", deadline_s: {deadline_s}, max_age_s: 600}}}}
        """
    bench, _, _ = sim_processes({}, cell.folder)
    cell.start(bench, supervisor(cell, config, protocol=bench.parameters["scenario"]))


def test_a_bad_vlm_reply_is_counted_and_withholds_the_permit(cell):
    with serve(recorded("cut_off")) as server:
        vlm_cell(cell, server.url, 20)
        cell.wait(lambda: int(cell.health.get("detector vlm", {}).get("unknown", 0)) > 0)
        assert "cut off" in cell.health["detector vlm"]["message"]
        assert not any(permit.allowed for permit in cell.heard[Permit])
        server.reply = recorded("fine")
        cell.wait_for(Permit, allowed=True)
        answer = cell.call(srv.Inspect, "supervisor/inspect")
        assert (answer.state, answer.verdicts[0].detector) == ("ok", "vlm")


@pytest.mark.skipif(
    "LABROBFAIL_VLLM_URL" not in os.environ, reason="LABROBFAIL_VLLM_URL is not set"
)
def test_a_real_vllm_gives_valid_verdicts(cell):
    vlm_cell(cell, os.environ["LABROBFAIL_VLLM_URL"], 180)
    cell.wait(lambda: len(cell.heard[Verdict]) >= 3, timeout_s=600)
    for verdict in cell.heard[Verdict]:
        assert verdict.state in ("ok", "failure"), verdict.reason
        assert verdict.extra["score_from"] == "logprobs"
        assert 0 < verdict.score < 1


def check_racks(cell, good, seated, misplaced, topic):
    """The executor waits on a rack check, then on the bench; the camera is a replay."""
    json_lines(labrobfail("teach", *good, "--out", cell.folder / "rack", "--json"))
    protocol = cell.folder / "rack.yaml"
    steps = "[{id: rack, skill: inspect}, {id: analyse, skill: wait, duration_s: 600}]"
    protocol.write_text(f"name: rack\nsteps: {steps}")
    bench, executor, _ = sim_processes({"scenario": str(protocol)}, cell.folder)
    cell.start(
        bench, executor, supervisor(cell, cameras=topic, taught_model=str(cell.folder / "rack"))
    )
    cell.wait(lambda: cell.heard[Permit] and cell.heard[GateState])

    def play(photo, until):
        with subprocess.Popen([*LABROBFAIL, "replay", photo, "--topic", topic, "--loop"]) as replay:
            try:
                until()
            finally:
                replay.terminate()

    play(seated, lambda: (cell.wait_for(StepEvent, step_id="analyse", phase="act"), cell.spin(2)))
    assert not cell.heard[Stop]
    play(misplaced, lambda: cell.wait_for(GateState, motion="stopped"))
    assert cell.last(GateState).reason.startswith("taught: part of the picture")


@pytest.mark.long
def test_a_misplaced_rack_in_real_photographs_stops_the_executor(cell, lira):
    good = sorted((lira / "black_rack_placed/good").iterdir())
    seated = good.pop(2)
    misplaced = lira / "black_rack_placed/bad/20250122_170125.jpg"
    check_racks(cell, good, seated, misplaced, "camera/image_raw")


@pytest.mark.long
def test_a_misplaced_rack_in_drawn_pictures_stops_the_executor(cell):
    good = [save(cell.folder / f"{seed}.jpg", bench_photo(seed)) for seed in range(5)]
    misplaced = save(cell.folder / "off.jpg", bench_photo(9, (290, 200)))
    check_racks(cell, good[1:], good[0], misplaced, "camera/image_raw/compressed")


@pytest.mark.long
def test_a_real_missed_grasp_stops_the_python_gate_and_a_good_run_does_not(cell, franka):
    runs = franka / "pickplace"
    good = [runs / name for name in ("0000", "0003", "0006", "0009")]
    json_lines(labrobfail("teach", *good, "--out", cell.folder / "model", "--json"))
    cameras = ",".join(f"{view}/image_raw" for view in ("fixed_a", "fixed_b", "wrist"))
    cell.start(supervisor(cell, cameras=cameras, taught_model=str(cell.folder / "model")))
    command = [*LABROBFAIL, "replay", runs / "0008", runs / "0002", "--hold-s=10"]
    with Gate(mode="enforce", state_dir=cell.folder), subprocess.Popen(command) as replay:
        try:
            cell.wait_for(GateState, motion="running")
            cell.spin(27)
            assert not cell.heard[Stop]
            stop = cell.wait_for(GateState, motion="stopped").stop
            cell.spin(4)
        finally:
            replay.terminate()
    assert stop.failure_type == "grasp_target_misalignment"
    assert {each.rule for each in cell.heard[Stop]} == {"critical_failure"}
