"""In Chromium: the page says only what is so, and loses nothing that people have said."""

import csv
import subprocess
import time
from dataclasses import replace

import pytest
import yaml
from builders import failure
from headless_browser import press
from journal_rig import incident
from playwright.sync_api import expect
from rig import OK

from labrobfail_supervisor.core.signals import GateState, Motion, Permit
from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.core.verdict import Action
from labrobfail_supervisor.files import share_directory
from labrobfail_supervisor.protocol.cell_setup import CellSetup
from labrobfail_supervisor.sim.scenario import scenario_path

CELL = "api/cells/default"
NUDGE = failure("recoverable", Action.SHIFT, translation_m=(0, 0.002, 0), text="Shift by 2 mm.")


def exported(page):
    with page.expect_download() as download:
        page.get_by_text("Export as CSV").click()
    return list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))


def test_a_proposal_left_at_ctrl_c_is_not_continued_by_the_next_run(operating):
    cell, page = operating(corrections={"approval": True})
    cell.start().at("pick_acid", "inspect").say_once(NUDGE)
    cell.run(1)
    cell.close()
    ended_at = cell.wall.stamp_ns / 1e9
    cell, page = operating(scenario="pour", run_name="other", wall_s=ended_at + 1)
    cell.start().at("pick_stock", "inspect").say_once(NUDGE)
    cell.run(3)
    alert = page.locator(".alert")
    expect(alert).to_contain_text("It corrected the arm")
    assert (alert.get_attribute("data-id"), "sulfuric" in alert.inner_text()) == ("2", False)
    expect(page.locator(".earlier")).to_contain_text("over, and not yet acknowledged")
    page.locator(".earlier a").click()
    expect(page.locator("#page .alert")).to_contain_text("a correction that was not approved")


def test_a_hold_that_is_over_and_a_stop_that_did_not_get_through(operating):
    cell, page = operating()
    camera, cell.camera = cell.start().camera, None
    cell.run(5)
    expect(page.locator(".alert h2")).to_have_text("The arm is held")
    expect(page.locator(".banner")).to_contain_text("a stop in 25 s")
    cell.camera = camera
    cell.run(2)
    expect(page.locator(".alert h2")).to_have_text("The arm was held")

    cell.lost = (Permit, GateState)
    expect(page.locator(".banner strong")).to_have_text("NO CONTACT")
    press(page, "Stop default")
    expect(page.locator(".banner")).to_contain_text("use the hardware e-stop")
    cell.lost = ()
    expect(page.locator(".banner output")).to_contain_text("your stop did not get through")
    assert "e-stop" not in page.locator(".banner").inner_text()
    press(page, "Stop default")
    expect(page.locator(".banner output")).to_have_text("")


def test_a_hold_just_after_resume_is_not_put_down_to_the_stop(operating):
    cell, page = operating()
    cell.start().run(0.5)
    cell.responder.stops.request("night shift", "", False, cell.now)
    cell.run(2)
    stopped = cell.latest[Permit], cell.latest[GateState]
    cell.release()
    # Topics have no order, so the stop's last permit and state may come after its release.
    for late in (*stopped, replace(stopped[1], motion=Motion.HOLDING, reason=stopped[0].reason)):
        cell.lost = (Permit, GateState)
        cell.recorder.receive(
            replace(late, stop=None) if hasattr(late, "stop") else late, cell.wall
        )
        assert "operator" not in cell.recorder.cell.condition(cell.now.monotonic_s)[1]
        cell.lost = ()
        cell.run(0.2)
    cell.camera = None
    cell.run(5)
    expect(page.locator(".alert")).to_contain_text("camera front sends no frames")
    assert "operator" not in page.locator(".alert").inner_text()


def test_late_in_a_pour_the_receiver_has_the_reagent_and_a_persons_stop_is_theirs(operating):
    cell, page = operating(scenario="pour", title="Fume hood 2")
    cell.mid_pour().eye.verdict = failure("critical")
    cell.run(4)
    receiver = page.locator(".alert dd p", has_text="of water")
    expect(receiver).to_contain_text("up to")
    expect(receiver).to_contain_text("toxic")
    press(page, "Stop Fume hood 2")
    expect(page.locator(".alert")).to_contain_text(
        "It stopped the arm. Then night shift stopped it too"
    )
    page.get_by_role("link", name="History").click()
    [row] = exported(page)
    assert (row["response"], row["also_stopped_by"]) == ("stop", "night shift")
    assert (row["cell"], cell.recorder.journal.fact("title")) == ("Fume hood 2", "Fume hood 2")
    assert "Fume hood 2" in page.title()


def test_an_inspection_of_another_run_or_step_names_the_mistake_at_once(operating):
    cell, _ = operating(size=None, protocol=scenario_path("pick_place"))
    post = cell.client.post
    status, answer = post(f"{CELL}/steps", run_id="plate-7", step_id="dose")
    assert (status, "valid choices: pick_acid" in answer["reason"]) == (422, True)
    assert post(f"{CELL}/steps", run_id="plate-7", step_id="pick_acid", phase="inspect")[0] == 200
    for asked, words in (
        ({"run_id": "plate-99"}, "the run under way is 'plate-7'"),
        ({"run_id": "plate-7", "step_id": "pick_acd"}, "did you mean 'pick_acid'"),
        ({"step_id": "place_acid"}, "but 'pick_acid' is under way"),
    ):
        asked_s, answer = cell.now.monotonic_s, post(f"{CELL}/inspect", **asked)[1]
        assert (answer["state"], words in answer["reason"]) == ("unknown", True), answer
        assert cell.now.monotonic_s - asked_s < 2
    assert post(f"{CELL}/inspect", run_id="plate-7")[1]["state"] == "ok"
    assert cell.stop is None


def test_shadow_mode_counts_one_accident_once_and_no_idle_time(operating):
    cell, page = operating(mode="shadow")
    cell.run(20)
    cell.start().run(1)
    cell.say_once(failure("critical"))
    cell.run(3)
    toppled = replace(failure("catastrophic"), failure_type=FailureType.IMPROPER_HANDLING)
    cell.say_once(toppled)
    cell.finish().run(11)
    [run] = cell.runs
    assert len(run.incidents) == 2
    watched_s = cell.client.get(f"{CELL}/shadow")["hours"] * 3600
    assert abs(watched_s - (run.run.ended_at - run.run.started_at)) < 0.5
    page.get_by_role("link", name="Shadow mode").click()
    stops = page.get_by_role("row", name="would have stopped").get_by_role("cell")
    expect(stops.nth(1)).to_have_text("1")
    assert stops.nth(2).inner_text().removesuffix(" an hour").isdecimal()


def test_a_second_label_keeps_the_first_and_every_word_on_the_screen_is_found(operating):
    cell, page = operating()
    grasp = replace(failure("critical"), failure_type=FailureType.GRASP_TARGET_MISALIGNMENT)
    cell.start().run(1)
    cell.say_once(grasp)
    cell.eye.verdict = OK
    cell.run(6)
    alert = page.locator(".alert")
    alert.get_by_text("Details").click()
    alert.get_by_label("What it was").select_option("object_slippage")
    alert.get_by_label("How bad").select_option("minor")
    alert.get_by_label("What the arm should have done").fill("Close the gripper.")
    press(page, "Confirmed")
    expect(alert).to_contain_text("The arm should have done: Close the gripper.")
    page.reload()
    alert.get_by_text("Details").click()
    expect(alert.get_by_label("How bad")).to_have_value("minor")
    alert.get_by_label("Note").fill("Wet gloves")
    press(page, "Confirmed")
    expect(alert).to_contain_text("Note: Wet gloves")
    for label in ("false_alarm", "confirmed"):
        assert cell.client.post(f"{CELL}/incidents/1/label", operator="me", label=label)[0] == 200
    [kept] = yaml.safe_load((cell.folder / "labels.yaml").read_text())["recordings"]
    assert {"object_slippage", "minor", "Close the gripper."} < set(kept["failure"].values())

    with cell.recorder.journal.change():
        cell.recorder.journal.save(incident(2))
    page.get_by_role("link", name="History").click()
    rows = page.locator("[data-part=found] tbody tr")
    expect(rows).to_have_count(2)
    page.get_by_role("searchbox").fill("grasp is off")
    [row] = exported(page)
    assert (row["labelled_severity"], row["note"]) == ("minor", "Wet gloves")
    expect(rows).to_have_count(1)
    for words in ("wet+GLOVES", cell.runs[0].run.run_id, "night+shift", "neutraliser"):
        assert [each["id"] for each in cell.client.get(f"{CELL}/incidents?text={words}")] == [1]


def test_a_missed_failure_is_reported_once_at_its_own_time_and_can_be_withdrawn(operating):
    cell, page = operating(mode="shadow")
    with cell.recorder.journal.change():
        cell.recorder.journal.save(incident(1, onset_at=time.time() - 60))
    page.get_by_text("You missed one").click()
    page.get_by_label("What happened").select_option("step_omission")
    page.get_by_label("Seconds ago").fill("7200")
    page.get_by_role("button", name="Report it").dblclick()
    expect(page.get_by_text("Recorded as incident 2")).to_be_visible()
    again = {"operator": "night shift", "type": "step_omission", "seconds_ago": 7200}
    if time.time() - cell.client.get(f"{CELL}/incidents/2")["opened_at"] < 3:
        assert cell.client.post(f"{CELL}/missed", **again)[1]["id"] == 2
    found = cell.client.get(f"{CELL}/incidents")
    assert [each["id"] for each in found] == [1, 2]
    assert [each["id"] for each in cell.client.get(f"{CELL}/incidents?before=1")] == [2]
    page.get_by_role("link", name="History").click()
    when = page.evaluate(
        "s => import('./static/dom.js').then(m => m.clock(s))", found[1]["onset_at"]
    )
    expect(page.get_by_role("row", name="Missed by the supervisor")).to_contain_text(when)
    assert cell.client.get(f"{CELL}/shadow")["missed"] == 1
    page.get_by_role("link", name="Missed by the supervisor").click()
    press(page, "Withdraw this report")
    expect(page.locator("#page .alert")).to_contain_text("Labelled withdrawn by night shift")
    assert cell.client.get(f"{CELL}/shadow")["missed"] == 0


def test_a_test_notification_with_no_journal_running_says_so(serve, browse):
    console = serve()
    page = browse(console.url + "#notifications")
    press(page, "Send a test")
    expect(page.locator("output.refused")).to_contain_text("the journal is not running")


@pytest.mark.parametrize("protocol", ["pick_place", "dose"])
def test_the_api_pages_example_latches_no_stop(operating, tmp_path, protocol):
    (own := tmp_path / "dose.yaml").write_text("name: dose\nsteps: [{id: dose}]")
    cell, _ = operating(size=None, protocol=own if protocol == "dose" else scenario_path(protocol))
    cell.cell_view.cell.receive(CellSetup(protocol=cell.pipeline.progress.protocol), 0)
    page = (share_directory() / "docs/http-api.md").read_text()
    script = page.split("```sh\n")[1].split("```")[0].replace("http://127.0.0.1:8642/", cell.url)
    said = subprocess.run(
        ["bash", "-ec", script], capture_output=True, text=True, check=True
    ).stdout
    cell.run(2)
    assert cell.stop is None and cell.incidents == []
    assert ('"state":"ok"' in said, "unknown step" in said) == (
        protocol == "dose",
        protocol != "dose",
    )
