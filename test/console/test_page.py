"""The page in Chromium, over stand-in cells that can be put in any state."""

import time

from headless_browser import PHONE, TABLET, fits, open_page, press
from journal_rig import FRONT, incident, soon
from playwright.sync_api import expect

from labrobfail_supervisor.console.auth import AccessRole, grant
from labrobfail_supervisor.core.health import Health, Level
from labrobfail_supervisor.core.signals import Permit
from labrobfail_supervisor.journal.incident import StepHazards
from labrobfail_supervisor.journal.run import Run
from labrobfail_supervisor.protocol.cell_setup import CellSetup
from labrobfail_supervisor.protocol.steps import Protocol

MARKUP = '<img src=x onerror=alert(1)><script>alert(2)</script>"><b id=planted>' + "W" * 80


def test_several_cells_each_show_a_word_and_stop_by_one_key(serve, browser):
    console = serve(["hood_1", "hood_2", "hood_3"])
    console.cells[1].says = [Permit(0, False, "camera front is covered")]
    console.cells[2].says = []
    with open_page(browser, console.url, TABLET) as page:
        expect(page.locator(".banner strong")).to_have_text(["WATCHING", "HOLDING", "NO CONTACT"])
        assert "NO CONTACT" in page.title() and fits(page)
        assert page.locator("[data-state=no_contact]").bounding_box()["y"] == 0
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        soon(lambda: page.title() and console.cell.asked)
        assert [len(cell.asked) for cell in console.cells] == [1, 0, 0]
        page.get_by_role("link", name="History").click()
        page.get_by_role("searchbox").press("Alt+s")
        soon(lambda: page.title() and [len(cell.asked) for cell in console.cells] == [2, 1, 1])
    assert {service for cell in console.cells for service, _ in cell.asked} == {
        "supervisor/request_stop"
    }


def test_a_stale_picture_and_a_lost_console_look_it(serve, browser):
    console = serve()
    with open_page(browser, console.url, PHONE) as page:
        expect(page.locator(".view:not(.stale) img")).to_be_visible()
        console.cell.films = False
        expect(page.locator(".view.stale")).to_contain_text("NOT LIVE")
        assert "grayscale" in page.locator(".view img").evaluate(
            "it => getComputedStyle(it).filter"
        )
        console.cell.films = True
        expect(page.locator(".view.stale")).to_have_count(0)
        frozen = Health("camera front", Level.WARN, "", {"trouble": "repeats one picture"})
        console.cell.cell_view.on_health([frozen])
        expect(page.locator(".view.stale")).to_contain_text("NOT LIVE: repeats one picture")
        expect(page.locator(".banner")).to_contain_text("1 warning")
        page.evaluate("scrollTo(0, 9999)")
        expect(page.get_by_role("button", name="Stop default")).to_be_in_viewport()
        console.server.close()
        expect(page.locator(".banner strong")).to_have_text("NO CONTACT")
        expect(page.locator(".view.stale")).to_have_count(1)
        press(page, "Stop default")
        expect(page.locator(".banner output")).to_contain_text("Use the hardware e-stop")


def test_what_a_model_a_protocol_or_a_note_says_stays_text(serve, browser):
    console = serve()
    protocol = Protocol(name=MARKUP, steps=[{"id": MARKUP, "description": MARKUP}])
    proposal = {"proposal": "p-1", "proposal_text": MARKUP}
    console.cell.says = [
        CellSetup(cameras=FRONT, protocol=protocol),
        Permit(0, False, MARKUP, step_id=MARKUP, extra=proposal),
    ]
    stakes = StepHazards(protocol=MARKUP, instructions=[MARKUP], running=[MARKUP])
    console.cell.journal.save_run(Run(key="r", run_id=MARKUP, protocol=MARKUP, step_id=MARKUP))
    console.cell.add(incident(1, reason=MARKUP, step_id=MARKUP, stakes=stakes, severity="critical"))
    with open_page(browser, console.url, PHONE) as page:
        press(page, "False alarm")
        page.keyboard.type(MARKUP[:99] + "\n")
        page.get_by_text("Details").click()
        page.locator(".alert [name=note]").fill(MARKUP)
        press(page, "False alarm")
        expect(page.locator(".alert")).to_contain_text("Labelled false alarm by <img")
        press(page, "Approve")
        [(_, asked)] = soon(lambda: page.title() and console.cell.asked)
        assert (asked["correction_id"], asked["approved"]) == ("p-1", True)
        for path in (
            "#live",
            "#history",
            "#run/default/1",
            "#incident/default/1",
            "api/cells/default/incidents/1/report",
        ):
            page.goto(console.url + path)
            expect(page.get_by_text(MARKUP).locator("visible=true").first).to_be_visible()
            assert page.locator("#planted, img[src=x]").count() == 0
            assert fits(page), path
        assert page.pdf().startswith(b"%PDF")


def test_signing_in_and_what_each_role_is_offered(serve, browser, tmp_path):
    tokens = {role: grant(tmp_path / "people.json", f"the {role}", role) for role in AccessRole}
    console = serve(people=tmp_path / "people.json")
    console.cell.journal.count_watch("shadow", 7200, time.time())
    console.cell.add(incident(1, mode="shadow", response="stop", onset_at=time.time()))
    with open_page(browser, console.url) as page:
        page.get_by_label("Your token").fill("guess")
        press(page, "Sign in")
        expect(page.locator("#sign-in output")).to_have_text("That is not a valid token")
        for role, token in tokens.items():
            page.get_by_label("Your token").fill(token)
            press(page, "Sign in")
            expect(page.locator(".view:not(.stale) img")).to_be_visible()
            assert page.get_by_text("You missed one").is_visible() == (role == "operator")
            press(page, "Stop default")
            soon(lambda role=role: page.title() and f"the {role}" in str(console.cell.asked))
            page.get_by_role("link", name="Shadow mode").click()
            expect(page.get_by_role("row", name="would have stopped")).to_contain_text(
                "0.5 an hour"
            )
            page.get_by_role("link", name="Live").click()
            press(page, "Sign out")
