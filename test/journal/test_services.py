"""Mail through a real SMTP server, and Slack and Teams against the formats that they document."""

import json
import socket
from contextlib import contextmanager
from dataclasses import replace
from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from apprise.plugins.slack import NotifySlack
from builders import failure
from journal_rig import soon, webhook
from jsonschema import validate
from tls import certificate, server_context

from labrobfail_supervisor.journal import history
from labrobfail_supervisor.journal.store import TITLE

LINK = "https://lab.example.org/#incident/default/1"
TEXT = {"type": "string", "minLength": 1}


def strictly(required, **optional):
    properties = required | optional
    closed = {"required": list(required), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


def one_or_more(item):
    return {"type": "array", "items": item, "minItems": 1}


# From Slack's reference of message payloads, secondary attachments and section blocks.
SLACK_TEXT = strictly(
    {"type": {"enum": ["plain_text", "mrkdwn"]}, "text": {**TEXT, "maxLength": 3000}},
    emoji={"type": "boolean"},
)
SLACK_ATTACHMENT = strictly(
    {
        "fallback": TEXT,
        "blocks": one_or_more(strictly({"type": {"const": "section"}, "text": SLACK_TEXT})),
    },
    color={"pattern": "^#[0-9A-Fa-f]{6}$"},
)
SLACK = strictly({"attachments": one_or_more(SLACK_ATTACHMENT)})
# From Microsoft's reference of the Teams webhook trigger, and of Adaptive Cards 1.4.
TEXT_BLOCK = strictly(
    {"type": {"const": "TextBlock"}, "text": TEXT, "wrap": {"const": True}},
    style={"const": "default"},
    id=TEXT,
)
CARD = strictly(
    {
        "type": {"const": "AdaptiveCard"},
        "version": {"const": "1.4"},
        "body": one_or_more(TEXT_BLOCK),
    },
    **{"$schema": TEXT, "msteams": strictly({"width": TEXT})},
)
TEAMS_ATTACHMENT = strictly(
    {"contentType": {"const": "application/vnd.microsoft.card.adaptive"}, "content": CARD},
    contentUrl={"type": "null"},
)
TEAMS = strictly({"type": {"const": "message"}, "attachments": one_or_more(TEAMS_ATTACHMENT)})


def drop_a_beaker(journal_rig, url, reason='it "slipped" at 20 °C <!channel>'):
    notify = {"contacts": {"lab": {"url": url}}, "console_url": "https://lab.example.org"}
    cell = journal_rig(journal={"notify": notify}).mid_carry()
    cell.recorder.journal.set_fact(TITLE, "Fume hood 2")
    cell.eye.verdict = replace(failure("critical"), reason=reason)
    cell.run(1.5)
    return cell


@contextmanager
def smtp_server(tls):
    """It takes mail only after STARTTLS and a login."""

    class Inbox(list):
        async def handle_DATA(self, server, session, envelope):
            self.append(envelope)
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = Controller(
        inbox := Inbox(),
        "127.0.0.1",
        port,
        ready_timeout=60,
        server_hostname="localhost",
        tls_context=tls,
        require_starttls=True,
        auth_required=True,
        authenticator=lambda *asked: AuthResult(success=tuple(asked[-1]) == (b"alerts", b"hush")),
    )
    server.start()
    try:
        yield port, inbox
    finally:
        server.stop()


def test_mail_arrives_with_its_words_and_its_picture(journal_rig, tmp_path, monkeypatch):
    files = certificate(tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", str(files[0]))
    monkeypatch.setenv("MAIL_PASSWORD", "hush")
    with smtp_server(server_context(*files)) as (port, inbox):
        people = "from=cell@example.org&to=on-call@example.org"
        cell = drop_a_beaker(
            journal_rig, f"mailtos://alerts:${{MAIL_PASSWORD}}@127.0.0.1:{port}?{people}"
        )
        [envelope] = soon(lambda: inbox)
    mail = message_from_bytes(envelope.content, policy=policy.default)
    assert envelope.rcpt_tos == ["on-call@example.org"]
    assert mail["Subject"] == "CRITICAL in Fume hood 2: The hand is tilted or twisted"
    text = mail.get_body(["plain"]).get_content()
    assert "80 mL of sulfuric acid" in text and "20 °C" in text and LINK in text
    [picture] = mail.iter_attachments()
    assert picture.get_content() == history.picture(cell.recorder.journal, 1)


@pytest.mark.parametrize("words", [1, 2000])
def test_slack_gets_a_payload_that_it_documents(journal_rig, monkeypatch, words):
    with webhook() as hook:
        monkeypatch.setattr(NotifySlack, "webhook_url", f"http://{hook.address}/services")
        url = "https://hooks.slack.com/services/T0000000/B0000000/secretsecretsecret"
        cell = drop_a_beaker(journal_rig, url, '"slipped" <!channel> & \\ ' * words)
        [(path, payload)] = soon(lambda: hook.heard)
        soon(lambda: cell.recorder.journal.one("SELECT 1 FROM outbox WHERE state = 'sent'"))
    validate(payload, SLACK)
    [attachment] = payload["attachments"]
    text = attachment["blocks"][1]["text"]["text"]
    assert path == "/services/T0000000/B0000000/secretsecretsecret"
    assert attachment["fallback"] == "CRITICAL in Fume hood 2: The hand is tilted or twisted"
    assert "neutraliser" in text and '"slipped"' in text and text.endswith(f"\n{LINK}")
    assert not set(text) & set("<>&")


def test_teams_gets_a_card_that_it_documents(journal_rig, tmp_path, monkeypatch):
    files = certificate(tmp_path)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(files[0]))
    with webhook(tls=server_context(*files)) as hook:
        drop_a_beaker(journal_rig, f"workflows://{hook.address}/0123456789abcdef/signature")
        [(path, payload)] = soon(lambda: hook.heard)
    validate(payload, TEAMS)
    assert path.startswith("/workflows/0123456789abcdef/triggers/manual/paths/invoke?")
    assert len(json.dumps(payload)) < 28_000
    [block] = payload["attachments"][0]["content"]["body"]
    title, *lines, link = block["text"].split("\n\n")
    assert title == "**CRITICAL in Fume hood 2: The hand is tilted or twisted**"
    assert link == f"[Open it in the console]({LINK})"
    assert any("neutraliser" in line for line in lines) and not set("".join(lines)) & set("\n\\<")
