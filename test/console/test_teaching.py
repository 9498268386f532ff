"""Teaching from the console's routes, on runs of the drawn task that the real journal recorded."""

from dataclasses import replace

import pytest
from builders import at, failure
from drawn_task import RATE_HZ, scene, shares_of, with_person
from headless_browser import press
from journal_rig import FRONT, soon
from playwright.sync_api import expect

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.core.signals import Permit
from labrobfail_supervisor.core.verdict import Response
from labrobfail_supervisor.journal import models
from labrobfail_supervisor.journal.config import JournalConfig
from labrobfail_supervisor.journal.recorder import Recorder
from labrobfail_supervisor.journal.run_recordings import WANTED
from labrobfail_supervisor.protocol.cell_setup import CellSetup
from labrobfail_supervisor.recordings.bag import Picture

CELL = "api/cells/default"


def record(folder, runs, alarm_in=None):
    """Each run is a list of pictures. An alarm is raised in the middle of the one at `alarm_in`."""
    recorder, time_s = Recorder(folder, JournalConfig(), "default", at(0)), 0.0
    recorder.receive(CellSetup(cameras=FRONT), at(0))
    for number, pictures in enumerate(runs):
        for index, pixels in enumerate([*pictures, *[None] * 60]):
            now = at(time_s := time_s + 1 / RATE_HZ)
            if index in (0, len(pictures)):
                recorder.journal.set_fact(WANTED, "me" * (index == 0))
            recorder.receive(Permit(0, True), now)
            recorder.tick(now)
            if pixels is not None:
                recorder.receive(Picture("front", now.stamp_ns, encode_jpeg(pixels)), now)
            if number == alarm_in and index == len(pictures) // 2:
                recorder.receive(replace(failure("critical"), response=Response.STOP), now)
            recorder.wait_for_clips()
    recorder.close(now)


def run_of(seed):
    return [scene(share, seed) for share in shares_of(seed)]


def with_a_passer_by(seed):
    pictures = zip(shares_of(seed), run_of(seed), strict=True)
    return [with_person(pixels, 0) if 0.4 < share < 0.7 else pixels for share, pixels in pictures]


def with_a_pause(seed):
    pause = [0.5 + number * 1e-4 for number in range(5 * RATE_HZ)]
    return [scene(share, seed) for share in sorted([*shares_of(seed), *pause])]


def settled(console):
    def newest():
        model = console.get(f"{CELL}/teaching")["models"][0]
        return model["state"] in ("ready", "failed") and model

    return soon(newest, 600)


def test_what_goes_wrong_in_teaching_is_said_on_the_page(serve, browse, tmp_path):
    record(tmp_path / "journal", [run_of(1)[:8], run_of(2)[:8]])
    console = serve(teaching={"backbone": tmp_path})
    page = browse(console.url + "#teach")
    expect(page.locator("[data-part=inUse]")).to_contain_text("not started with `labrobfail run`")
    press(page, "Run 1 was good")
    expect(page.get_by_text("1 run marked as good")).to_be_visible()
    press(page, "Teach a new model")
    expect(page.locator("output.refused")).to_contain_text("at least two runs")
    press(page, "Run 2 was good")
    expect(page.get_by_text("2 runs marked as good")).to_be_visible()
    press(page, "Teach a new model")
    expect(page.locator(".model .wrong")).to_contain_text("config.json")

    assert console.post(f"{CELL}/models", operator="me")[1]["id"] == 2
    assert console.post(f"{CELL}/models/2/cancel", operator="me")[0] == 200
    assert settled(console)["error"] == "me cancelled it"
    models.add(console.cell.journal, models.TaughtModel())
    assert settled(console)["error"] == "the console ended meanwhile"
    assert (
        console.post(
            f"{CELL}/teaching/ignored", operator="me", camera="front", boxes=[[1, 0, 0, 1]]
        )[0]
        == 422
    )
    assert console.post(f"{CELL}/switch", operator="me", model=1)[0] == 409


@pytest.mark.long
@pytest.mark.parametrize("harmless", [with_a_passer_by, with_a_pause])
def test_a_labelled_false_alarm_improves_the_next_model(serve, tmp_path, harmless):
    """It then passes in another run than the one that was labelled, and a real failure does not."""
    runs = [*map(run_of, range(1, 6)), harmless(6), harmless(7)]
    runs.append([scene(share, 8, carries=False) for share in shares_of(8)])
    record(tmp_path / "journal", runs, alarm_in=5)
    console = serve()
    for number in range(1, 6):
        assert console.post(f"{CELL}/runs/{number}/mark", operator="me", mark="good")[0] == 200

    def verdicts_of_a_new_model():
        number = console.post(f"{CELL}/models", operator="me")[1]["id"]
        assert settled(console)["error"] == ""
        assert console.post(f"{CELL}/models/{number}/trial", operator="me")[0] == 200
        said = {each["run"]: each["state"] for each in settled(console)["trials"]}
        return said[7], said[8]

    assert verdicts_of_a_new_model() == ("failure", "failure")
    assert console.post(f"{CELL}/incidents/1/label", operator="me", label="false_alarm")[0] == 200
    assert verdicts_of_a_new_model() == ("ok", "failure")
