"""Runs in Chromium, over the stepped bench, executor, supervisor and journal."""

import csv

from builders import failure
from headless_browser import PHONE, fits, press
from playwright.sync_api import expect

from labrobfail_supervisor.core.verdict import Action

NUDGE = failure("recoverable", Action.SHIFT, translation_m=(0, 0.002, 0), text="Shift by 2 mm.")


def colour(page):
    return page.locator(".banner").evaluate("it => getComputedStyle(it).backgroundColor")


def test_idle_running_finished_and_aborted_each_look_different_and_are_kept(operating):
    cell, page = operating()
    state, banner = page.locator(".banner strong"), page.locator(".banner")
    expect(state).to_have_text("IDLE")
    expect(banner).to_contain_text("No run is under way")
    colours = [colour(page)]
    page.get_by_role("link", name="Teach").click()
    press(page, "Start recording")
    expect(banner).to_contain_text("Recording")
    page.get_by_role("link", name="Live").click()

    cell.start().at("pick_acid", "inspect").say_once(NUDGE)
    cell.at("place_acid", "approach", then_s=0.2)
    expect(state).to_have_text("RUNNING")
    expect(banner).to_contain_text("Step 2 of 2: place_acid")
    expect(page.get_by_label("Progress of the run")).to_have_js_property("value", 0.5)
    colours.append(colour(page))
    cell.finish().run(1)
    expect(banner).to_contain_text("Last run: Finished, with 1 correction.")
    assert (state.inner_text(), colour(page)) == ("IDLE", colours[0])

    cell.start().at("pick_acid", "approach", then_s=0.3).say_once(failure("critical"))
    cell.run(2)
    cell.release("abort")
    cell.run(0.3)
    expect(banner).to_contain_text("Last run: Aborted in step pick_acid. The hand was tilted")
    assert state.inner_text() == "IDLE" and colour(page) not in colours

    page.get_by_role("link", name="Runs").click()
    expect(page.locator("tbody tr")).to_have_count(2)
    page.get_by_label("Outcome").select_option("finished")
    expect(page.locator("tbody tr")).to_have_count(1)
    with page.expect_download() as download:
        page.get_by_text("Export as CSV").click()
    [row] = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert (row["outcome"], row["corrections"], row["incidents"]) == ("finished", "1", "1")

    page.set_viewport_size(PHONE)
    page.get_by_role("link", name="Run 1 of pick_place").click()
    expect(page.get_by_role("cell", name="Shift by 2 mm.").last).to_be_visible()
    expect(page.locator("#page .clip img")).to_have_js_property("naturalWidth", 32)
    page.locator("#page").get_by_label("Note").fill("the beaker stood askew")
    press(page, "Not good")
    expect(page.locator("#page dl")).to_contain_text("Not good, by night shift")
    assert fits(page)
    assert [run["id"] for run in cell.client.get("api/cells/default/runs?text=askew")] == [1]
    assert [run["id"] for run in cell.client.get("api/cells/default/runs?text=aborted+tilted")] == [
        2
    ]
    for words, found in (
        ("Run+1", 1),
        ("aborted+in+step", 2),
        ("with+1+correction", 1),
        ("%22askew%22,", 1),
    ):
        assert [run["id"] for run in cell.client.get(f"api/cells/default/runs?text={words}")] == [
            found
        ]
    status, answer = cell.client.post("api/cells/default/runs/2/mark", operator="me", mark="good")
    assert (status, answer["reason"]) == (422, "only a whole run can be good, and it was aborted")
