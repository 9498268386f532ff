"""From each kind of stop, on a phone, by pressing only what the page puts forward."""

from dataclasses import replace

import pytest
from builders import failure, picture
from headless_browser import PHONE, press
from playwright.sync_api import expect
from rig import OK

from labrobfail_supervisor.core.signals import GateState
from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.core.verdict import Action, unknown

NUDGE = failure("recoverable", Action.SHIFT, translation_m=(0, 0.002, 0), text="Shift by 2 mm.")


def follow(page, *steps):
    """Each must be the page's next step, be in sight without scrolling, and be accepted."""
    for step in steps:
        expect(button := page.locator(".recovery .next")).to_have_text(step)
        expect(button).to_be_in_viewport(ratio=1)
        with page.expect_response(lambda answer: answer.request.method == "POST") as answered:
            button.click()
        assert answered.value.ok, answered.value.text()


def test_a_dropped_beaker_leads_to_the_abort_first(operating):
    cell, page = operating(PHONE, name="", fault="object_slippage")
    cell.start().finish().run(1)
    expect(page.locator(".alert h2")).to_be_in_viewport()
    press(page, "Acknowledge")
    expect(page.get_by_role("textbox", name="Who are you?")).to_be_in_viewport()
    expect(page.get_by_role("textbox", name="Who are you?")).to_be_focused()
    page.keyboard.type("night shift\n")
    follow(page, "Abort the run", "Reset", "Lift the stop")
    expect(page.locator(".banner")).to_contain_text("Aborted in step place_acid. Something slipped")
    assert cell.records[0].acknowledged_by == "night shift"


def test_stops_whose_cause_goes_away_lead_back_into_the_run(operating):
    cell, page = operating(PHONE)
    advice = page.locator("[data-part=advice]")
    cell.start().run(0.3)
    cell.after_call_s = 0.4

    press(page, "Stop default")
    follow(page, "Acknowledge", "Reset", "Resume")

    cell.responder.stops.start_latched("it did not end cleanly last time", cell.now)
    cell.run(1)
    follow(page, "Acknowledge", "Reset", "Resume")

    press(page, "Enter maintenance mode")
    page.evaluate("scrollTo(0, 0)")
    follow(page, "Maintenance is done", "Acknowledge", "Reset", "Resume")

    cell.camera = None
    cell.until(lambda: cell.stop).run(0.2)
    follow(page, "Acknowledge")
    expect(advice).to_contain_text("camera front sends no frames")
    cell.camera = picture
    cell.run(1)
    follow(page, "Reset", "Resume")

    cell.lost = (GateState,)
    cell.until(lambda: cell.stop).run(1)
    follow(page, "Acknowledge")
    expect(advice).to_contain_text("gate is silent, so start it again")
    cell.lost = ()
    cell.run(1)
    follow(page, "Reset", "Resume")

    cell.eye.verdict = failure("critical")
    cell.run(1.5)
    follow(page, "Acknowledge")
    expect(advice).to_contain_text("Put it right, and Reset will appear here")
    page.get_by_text("It is a false alarm").click()
    page.get_by_label("Why it is false").fill("a reflection")
    press(page, "Override and reset")
    expect(page.locator(".alert")).to_contain_text("Labelled false alarm")
    page.evaluate("scrollTo(0, 0)")
    press(page, "Resume")
    expect(page.locator(".banner strong")).to_have_text("RUNNING")
    assert cell.finish().truth.problems == []


def test_a_persons_stop_on_top_does_not_hide_that_the_run_cannot_go_on(operating):
    cell, page = operating(PHONE)
    slip = replace(failure("critical"), failure_type=FailureType.OBJECT_SLIPPAGE)
    cell.start().eye.verdict = slip
    cell.run(2)
    press(page, "Stop default")
    follow(page, "Acknowledge", "Abort the run")


def test_a_long_hold_for_something_on_the_bench_is_not_simply_resumed(operating):
    cell, page = operating(PHONE)
    cell.start().eye.verdict = lambda seen: OK if seen.stopped else unknown("the beaker lies down")
    cell.until(lambda: cell.stop).run(1)
    follow(page, "Acknowledge", "Reset")
    expect(page.locator("[data-part=advice]")).to_contain_text("Unless you have put it right")
    follow(page, "Abort the run")


@pytest.mark.parametrize("approved", [False, True])
def test_only_a_correction_that_was_made_uses_up_an_attempt(operating, approved):
    cell, page = operating(PHONE, corrections={"approval": True, "attempts": 1})
    cell.eye.verdict = lambda seen: NUDGE if seen.inspection_id else OK
    cell.start().until(lambda: cell.responder.corrections.proposal).run(4.5)
    expect(page.get_by_role("timer")).to_have_text("With no answer in 25 s, the arm is stopped.")
    if approved:
        cell.run(25)
        press(page, "Approve")
        expect(page.get_by_role("timer")).to_be_hidden()
        cell.until(lambda: cell.stop).run(1)
        assert cell.stop.rule == "attempts_exhausted"
        expect(page.locator(".alert")).to_contain_text("all the corrections that it is allowed")
        follow(page, "Acknowledge", "Reset", "Abort the run")
        expect(page.locator(".banner strong")).to_have_text("IDLE")
        return
    press(page, "Reject and stop")
    follow(page, "Acknowledge", "Reset", "Resume")
    cell.until(lambda: cell.responder.corrections.proposal or cell.stop).run(0.1)
    cell.eye.verdict = OK
    press(page, "Approve")
    expect(page.get_by_role("timer")).to_be_hidden()
    assert cell.finish().truth.problems == []
