"""The console and the journal beside real supervisors."""

import json
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from console_cells import CELL, beside_a_guard, kept_running, kill_at_random
from headless_browser import PHONE, chromium, fits, open_page, press
from journal_rig import Client, webhook
from playwright.sync_api import expect

from labrobfail_supervisor.core.signals import GateState, Permit
from labrobfail_supervisor.journal import spool
from labrobfail_supervisor.ros.bringup import Process
from labrobfail_supervisor.supervision.config import sim_config_path
from labrobfail_supervisor.tools.processes import Child


def lift(page, how):
    for step in ("Acknowledge", "Reset", how):
        press(page, step)


@pytest.mark.long
def test_an_operator_injects_a_fault_understands_the_alert_and_lifts_the_stop(tmp_path):
    with webhook() as hook, chromium() as browser:
        contacts = {"lab": {"url": f"json://{hook.address}/"}}
        (tmp_path / "journal.yaml").write_text(json.dumps({"notify": {"contacts": contacts}}))
        asking = sim_config_path().read_text() + "corrections: {approval: true}\n"
        (tmp_path / "cell.yaml").write_text(asking)
        flags = ("--journal=kept", "--journal-config=journal.yaml", "--config=cell.yaml")
        with kept_running(tmp_path, *flags) as url, open_page(browser, url) as page:
            state = page.locator(".banner strong")
            expect(page.locator(".view:not(.stale)")).to_have_count(3)
            page.get_by_label("Your name").fill("night shift")
            page.get_by_role("combobox", name="Fault").select_option("object_slippage")
            press(page, "Run on a new bench")
            expect(state).to_have_text("STOPPED")
            alert = page.locator(".alert")
            for words in (
                "Catastrophic",
                "slipped",
                "80 mL of sulfuric acid",
                "neutraliser",
                "place marked",
            ):
                expect(alert).to_contain_text(words)
            expect(page.locator(".steps [aria-current]")).to_contain_text("place_acid")

            scrubber, seen = page.get_by_label("Time in the clip"), set()
            page.wait_for_function("() => document.querySelector('[type=range]').max > 4")
            for key, words in (("Home", "before it began"), ("End", "after it began")):
                with page.expect_response("**/frame.jpg*") as frame:
                    scrubber.press(key)
                expect(alert).to_contain_text(words)
                seen.add(frame.value.body())
            assert len(seen) == 2 and all(jpeg.startswith(b"\xff\xd8") for jpeg in seen)
            page.set_viewport_size(PHONE)
            assert fits(page)

            press(page, "Acknowledge")
            expect(alert).to_contain_text("Acknowledged by night shift")
            press(page, "Confirmed")
            expect(alert).to_contain_text("Labelled confirmed")
            for step in ("Abort the run", "Reset", "Lift the stop"):
                press(page, step)
            expect(state).to_have_text("IDLE")

            page.get_by_role("combobox", name="Fault").select_option("grasp_target_misalignment")
            press(page, "Run on a new bench")
            press(page, "Reject and stop")
            expect(alert).to_contain_text("an operator rejected the correction")
            lift(page, "Redo the step")
            press(page, "Approve")
            expect(page.locator(".steps [aria-current]")).to_contain_text("place_acid")
            press(page, "Stop default")
            expect(alert).to_contain_text("stopped by night shift. The arm is at rest")
            lift(page, "Resume")
            expect(page.locator(".banner")).to_contain_text("Finished, with 1 correction")

            page.get_by_role("link", name="Notifications").click()
            press(page, "Send a test")
            expect(page.get_by_role("row", name="test")).to_contain_text("sent")
            client = Client(url)
            *later, found = client.get(f"{CELL}/incidents")
            assert [it["stop_rule"] for it in later] == ["operator_stop", "", "correction_declined"]
            assert later[1]["correction_outcome"] == "applied"
            acts = [
                (it["what"], not it["refusal"])
                for it in client.get(f"{CELL}/incidents/1")["timeline"]
                if it["by"] == "night shift"
            ]
            assert acts == [
                (act, True) for act in ("acknowledge", "label", "resume", "reset", "resume")
            ]
            assert client.post(f"{CELL}/simulator", scenario="/etc/passwd")[0] == 409
    assert "CATASTROPHIC" in hook.heard[0][1]["title"] and hook.heard[0][1]["attachments"]
    assert (found["stage"], "object_slippage" in (tmp_path / "kept/labels.yaml").read_text()) == (
        "released",
        True,
    )


def asking(cell, work):
    """The test's node has to go on spinning, as it is the camera."""
    with ThreadPoolExecutor(1) as pool:
        cell.wait((running := pool.submit(work)).done)
    return running.result()


@pytest.mark.long
def test_a_scheduler_drives_a_cell_and_can_stop_it_with_the_supervisor_dead(cell):
    beside_a_guard(cell)
    (cell.folder / "other").mkdir()
    cell.children["other"] = Child(
        Process("supervisor", {"state_dir": str(cell.folder / "other")}),
        cell.folder / "other",
        "lab/hood_2",
    )
    client = Client(cell.console_url())

    def post(route, **fields):
        return asking(cell, lambda: client.post(f"{CELL}/{route}", **fields))

    def state(**wanted):
        def found():
            cell.spin(0.05)
            now = client.get(CELL)
            return wanted.items() <= now.items() and now

        return cell.wait(found)

    state(state="running", mode="enforce")
    cell.wait(
        lambda: (
            [(it["name"], it["state"]) for it in client.get("api/cells")][1:]
            == [("lab.hood_2", "holding")]
        )
    )
    assert cell.wait(lambda: client.raw(f"{CELL}/views/camera")[1].startswith(b"\xff\xd8"))
    protocol = "name: own\nsteps: [{id: dose, running: [pump]}, {id: rinse}]"
    assert post("steps", run_id="r1", step_id="dose", protocol=protocol)[0] == 200
    assert (cell.wait_for(Permit, step_id="dose").run_id, state(protocol="own")["step_id"]) == (
        "r1",
        "dose",
    )
    assert post("inspect", allow_blind=True, timeout_s=1)[1]["state"] == "ok"
    assert "looks at pictures" in post("inspect")[1]["reason"]

    assert post("mode", operator="day shift", mode="maintenance")[0] == 200
    state(state="stopped", mode="maintenance")
    assert post("resume", operator="day shift", action="continue") == (
        409,
        {"accepted": False, "reason": "leave maintenance mode first"},
    )
    assert post("mode", operator="day shift", mode="enforce")[0] == 200
    cell.release()
    state(state="running")

    assert post("resume", operator="day shift", action="abort")[0] == 200
    assert post("acknowledge", operator="day shift")[0] == 200
    cell.wait(lambda: post("reset", operator="day shift")[0] == 200)
    cell.send("supervisor", signal.SIGSTOP)
    assert post("resume", operator="day shift", action="continue")[0] == 503
    cell.send("supervisor", signal.SIGCONT)
    late = cell.wait(
        lambda: [it for it in client.get(f"{CELL}/actions") if "too late" in it["refusal"]]
    )
    assert ([it["detail"] for it in late], cell.last(GateState).motion) == (["continue"], "stopped")
    cell.release()
    assert state(state="running", run_id="")["resumed"]["action"] == "abort"
    assert post("steps", run_id="r1", step_id="rinse") == (
        409,
        {"reason": "an operator has aborted the run r1"},
    )
    assert post("steps", run_id="r2", step_id="dose")[0] == 200

    cell.send("supervisor", signal.SIGKILL)
    state(state="no_contact")
    status, answer = post("stop", operator="scheduler", reason="a leak")
    assert (status, "told directly" in answer["reason"]) == (200, True)
    assert cell.wait_for(GateState, motion="stopped").stop.reason == "a leak"
    cell.wait(
        lambda: any("pump is running" in str(it["running"]) for it in client.get(CELL)["alerts"])
    )
    cell.wait(
        lambda: (
            {"by": "scheduler", "detail": "a leak"}.items()
            <= client.get(f"{CELL}/actions")[0].items()
        )
    )


def test_every_incident_that_was_shown_survives_kill_9(cell):
    """`benchmarks/console.py kills` goes on for longer."""
    shown, with_clips = kill_at_random(cell, rounds=3, seed=1)
    assert shown >= 3
    if shutil.disk_usage(spool.SHARED_MEMORY).free > 2 * spool.KEPT_FREE_BYTES:
        assert with_clips == shown


def test_the_longest_protocol_is_announced_over_http_and_a_longer_one_refused(cell):
    beside_a_guard(cell)
    client = Client(cell.console_url())
    cell.wait(lambda: cell.spin(0.05) or client.get(CELL)["state"] == "running")
    steps = "".join(f"  - {{id: s{n}, description: {'é' * 45}}}\n" for n in range(4000))
    text = f"name: long\nsteps:\n{steps}"
    assert 480_000 < len(text.encode()) < 500_000

    def announce(protocol):
        fields = {"run_id": "r", "step_id": "s3999", "protocol": protocol}
        return asking(cell, lambda: client.post(f"{CELL}/steps", **fields))

    status, answer = announce(text + "#" * 20_000)
    assert (status, answer["reason"]) == (422, "protocol is larger than the limit of 0.5 MB")
    assert announce(text)[0] == 200
    cell.wait_for(Permit, step_id="s3999", allowed=True)
    assert "reading the announced protocol" in {permit.reason for permit in cell.heard[Permit]}
