"""Through the real Apprise, to a webhook on loopback."""

import base64
import time
from dataclasses import replace

import pytest
from builders import failure
from journal_rig import soon, webhook

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Permit
from labrobfail_supervisor.files import share_directory
from labrobfail_supervisor.journal import history, outbox
from labrobfail_supervisor.journal.config import JournalConfig, NotifyConfig, read_journal_config
from labrobfail_supervisor.journal.heartbeat import heartbeat_url
from labrobfail_supervisor.journal.notifier import services_of


@pytest.fixture
def hook():
    with webhook() as server:
        yield server


def notifying(address, **settings):
    contacts = {
        "lab": {"url": f"json://{address}/lab"},
        "log": {"url": f"json://{address}/log", "severity": "minor"},
        "boss": {"url": f"json://{address}/boss", "second": True},
    }
    return {"notify": {"contacts": contacts, **settings}}


def settled(cell):
    """Whom it has told what, once nothing waits."""
    soon(
        lambda: all(each["state"] != "waiting" for each in outbox.latest(cell.recorder.journal, 99))
    )
    letters = outbox.latest(cell.recorder.journal, 99)
    return sorted((each["contact"], each["purpose"]) for each in letters if each["state"] == "sent")


def test_each_contact_is_told_by_severity_once_and_with_the_picture(journal_rig, hook):
    cell = journal_rig(journal=notifying(hook.address, console_url="https://lab.example.org"))
    cell.say_once(failure("minor"))
    assert settled(cell) == [("log", "alert")]
    cell.run(11)
    cell.mid_carry().eye.verdict = failure("critical")
    cell.run(3)
    assert settled(cell) == [("lab", "alert"), ("log", "alert"), ("log", "alert")]
    [message] = [body for path, body in hook.heard if path == "/lab"]
    assert message["title"] == "CRITICAL in default: The hand is tilted or twisted"
    assert "80 mL of sulfuric acid" in message["message"] and "neutraliser" in message["message"]
    assert message["message"].endswith("https://lab.example.org/#incident/default/2")
    [attached] = message["attachments"]
    assert base64.b64decode(attached["base64"]) == history.picture(cell.recorder.journal, 2)


def test_a_webhook_that_was_down_gets_the_alert_even_after_a_restart(journal_rig):
    with webhook() as hook:
        pass
    cell = journal_rig(
        journal={"notify": {"contacts": {"lab": {"url": f"json://{hook.address}/"}}}}
    )
    cell.say_once(failure("critical"))
    soon(lambda: "notifications to lab do not get through" in cell.recorder.health().message)
    cell.close()
    with webhook(hook.server_port) as hook:
        hook.status = 503
        cell.open()
        soon(lambda: hook.refused)
        hook.status = 200
        assert settled(cell) == [("lab", "alert")]
    assert len(hook.heard) == 1 and hook.heard[0][1]["attachments"]
    assert cell.recorder.health().message == "ok"


@pytest.mark.parametrize("cause", ["stop", "long hold", "lost contact"])
def test_a_second_contact_is_reminded_until_someone_acknowledges(journal_rig, hook, cause):
    cell = journal_rig(
        journal={**notifying(hook.address, remind_after_s=3), "long_hold_s": 4}
    ).mid_carry()
    if cause == "stop":
        cell.say_once(failure("critical"))
    else:
        cell.camera, cell.lost = (None, ()) if cause == "long hold" else (cell.camera, (Permit,))
    cell.until(lambda: any(each.calls for each in cell.incidents)).run(2.5)
    assert ("boss", "reminder") not in settled(cell)
    for count in (1, 2):
        cell.run(3)
        assert settled(cell).count(("boss", "reminder")) == count
    assert all(
        "Still unacknowledged" in body["title"] for path, body in hook.heard if path == "/boss"
    )
    cell.recorder.journal.acknowledge(1, "night shift", time.time())
    cell.run(8)
    assert settled(cell).count(("boss", "reminder")) == 2


def test_shadow_mode_pages_nobody_and_sends_a_digest(journal_rig, hook):
    cell = journal_rig(
        mode="shadow", journal=notifying(hook.address, remind_after_s=1, digest_h=12 / 3600)
    )
    cell.start().run(1)
    cell.say_once(failure("catastrophic"))
    cell.run(12)
    assert settled(cell) == [("lab", "digest"), ("log", "digest")]
    assert "1 stop " in hook.heard[0][1]["message"]


def test_a_models_words_call_no_channel_and_make_no_link(journal_rig, hook):
    cell = journal_rig(journal=notifying(hook.address))
    words = "<!channel> @everyone [pay](https://evil.example) <b>x</b>\r\nBcc: a"
    cell.say_once(replace(failure("critical"), reason=words))
    settled(cell)
    [why] = [line for line in hook.heard[0][1]["message"].splitlines() if "channel" in line]
    assert not set(why) & set("<>[]@") and "://" not in why and "Bcc" in why


def test_the_heartbeat_ends_when_the_supervisor_falls_silent(journal_rig, hook):
    cell = journal_rig(
        journal={"notify": {"heartbeat_url": f"http://{hook.address}/a", "heartbeat_s": 0.1}}
    )
    soon(lambda: cell.run(0.1) or len(hook.heard) > 2)
    cell.lost = (Permit,)
    cell.run(1.5)
    time.sleep(2.5)
    beats = len(hook.heard)
    cell.run(1)
    time.sleep(0.6)
    assert len(hook.heard) == beats


def test_a_bad_address_is_named_without_its_secret(monkeypatch):
    with pytest.raises(InputError, match=r"contacts.lab.url is no URL") as error:
        services_of(NotifyConfig(contacts={"lab": {"url": "slakc://hush"}}))
    assert "hush" not in str(error.value)
    with pytest.raises(InputError, match="the environment variable HOOK_KEY is not set"):
        services_of(
            config := NotifyConfig(contacts={"lab": {"url": "json://127.0.0.1/${HOOK_KEY}"}})
        )
    monkeypatch.setenv("HOOK_KEY", "hush")
    assert services_of(config)["lab"][0].fullpath == "/hush"
    with pytest.raises(InputError, match="heartbeat_url must be"):
        heartbeat_url(NotifyConfig(heartbeat_url="file:///etc/passwd"))


def test_the_example_config_has_every_default():
    example = read_journal_config(share_directory() / "config/journal.yaml")
    assert example.model_dump(exclude_unset=True) == JournalConfig().model_dump()
