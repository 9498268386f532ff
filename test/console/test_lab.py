"""One console for the lab, over the consoles of cells that it shares no file with."""

import pytest
from headless_browser import press
from journal_rig import Client, incident, soon
from jsonschema import validate
from playwright.sync_api import expect
from tls import certificate

from labrobfail_supervisor.console.auth import AccessRole, grant, revoke

HOOD = "api/cells/hood_2"


@pytest.fixture
def far(serve, tmp_path, monkeypatch):
    """A cell's own console, with TLS and tokens. `entry` is how the lab's console reaches it."""
    cert, key = certificate(tmp_path)
    monkeypatch.setenv("HOOD_TOKEN", grant(tmp_path / "far.json", "lab", AccessRole.OPERATOR))
    console = serve(people=tmp_path / "far.json", certificate=cert, key=key)
    console.entry = {"url": console.url, "token": "${HOOD_TOKEN}", "ca_file": cert}
    return console


def test_its_alerts_history_and_stop_work_from_the_labs_page(serve, far, browse):
    lab = serve(["hood_1"], remote_cells={"hood_2": far.entry})
    page = browse(lab.url)
    expect(page.locator(".banner strong")).to_have_text(["WATCHING", "WATCHING"])
    far.cell.add(incident(1, severity="critical", ended_at=None, reason="the far beaker fell"))
    expect(page.locator(".alert")).to_contain_text("the far beaker fell")
    expect(page.locator(".view:not(.stale)")).to_have_count(2)
    press(page, "False alarm")
    expect(page.locator(".alert")).to_contain_text("by night shift (through lab)")
    press(page, "Stop hood_2")
    [(service, fields)] = soon(lambda: page.title() and far.cell.asked)
    assert (service, fields["operator_name"]) == (
        "supervisor/request_stop",
        "night shift (through lab)",
    )
    page.get_by_role("link", name="History").click()
    page.get_by_label("Cell").select_option("hood_2")
    expect(page.get_by_role("row", name="false alarm").first).to_be_visible()
    assert b"far beaker" in lab.raw(f"{HOOD}/incidents.csv?text=beaker")[1]
    assert lab.raw(f"{HOOD}/%2e%2e/%2e%2e/session")[0] == 503

    far.server.close()
    expect(page.locator("[data-state=no_contact]")).to_contain_text("the arm may be moving")
    status, answer = lab.post(f"{HOOD}/stop")
    assert (status, "hardware e-stop" in answer["reason"], lab.cell.asked) == (503, True, [])


def test_a_viewer_of_the_lab_can_only_stop_it_and_a_revoked_token_is_named(serve, far, tmp_path):
    token = grant(tmp_path / "lab.json", "wall", AccessRole.VIEWER)
    lab = serve([], people=tmp_path / "lab.json", remote_cells={"hood_2": far.entry})
    viewer = Client(lab.url, Authorization=f"Bearer {token}")
    soon(lambda: viewer.get(HOOD)["state"] == "running")
    assert (lab.raw(f"{HOOD}/incidents")[0], viewer.post(f"{HOOD}/acknowledge")[0]) == (401, 403)
    assert viewer.post(f"{HOOD}/stop", operator="somebody else")[0] == 200
    assert [fields["operator_name"] for _, fields in far.cell.asked] == ["wall (through lab)"]
    revoke(tmp_path / "far.json", "lab")
    soon(lambda: "does not accept this console's token" in viewer.get(HOOD)["reason"])
    assert viewer.raw(f"{HOOD}/incidents")[0] == 503
    api = viewer.get("api/openapi.json")
    validate(viewer.get(HOOD), {**api["components"]["schemas"]["CellReply"], **api})
