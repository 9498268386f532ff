import http.client
import ssl
import subprocess

import pytest
from builders import json_lines, labrobfail
from journal_rig import Client, incident

from labrobfail_supervisor.console.auth import AccessRole, grant, revoke
from labrobfail_supervisor.console.config import ConsoleConfig, read_console_config
from labrobfail_supervisor.console.security import LARGEST_BODY
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.files import share_directory

STOP = "api/cells/default/stop"


@pytest.fixture
def people(tmp_path):
    return tmp_path / "people.json"


def bearing(console, token):
    return Client(console.url, Authorization=f"Bearer {token}")


@pytest.mark.parametrize(
    "open_to", [{"host": "0.0.0.0"}, {"host": "::"}, {"host": "192.0.2.7"}, {"names": ["lab"]}]
)
def test_it_is_open_to_other_machines_only_with_tokens(open_to):
    with pytest.raises(InputError, match="each person needs a token"):
        read_console_config(None, **open_to)


def test_the_example_config_has_every_default_and_keeps_to_loopback():
    example = read_console_config(share_directory() / "config/console.yaml")
    assert (example, example.host) == (ConsoleConfig(), "127.0.0.1")


def test_every_route_needs_a_token_and_every_write_but_the_stop_an_operators(serve, people):
    viewer, operator = (grant(people, name, AccessRole(name)) for name in ("viewer", "operator"))
    console = serve(people=people)
    console.cell.add(incident(1))
    routes = [
        (method.upper(), path[1:].format(cell="default", number=1, camera="front"))
        for path, methods in bearing(console, viewer).get("api/openapi.json")["paths"].items()
        for method in methods
        if path != "/api/session"
    ]
    assert {("GET", "api/cells/default/views/front"), ("GET", "metrics"), ("POST", STOP)} < set(
        routes
    )
    for method, path in routes:
        for stranger in (console, bearing(console, operator[:-1]), bearing(console, "")):
            assert stranger.raw(path, method=method)[0] == 401, path
        status = bearing(console, viewer).raw(path, method=method)[0]
        assert (status == 403, status != 401) == (method == "POST" and path != STOP, True), path
    assert [service for service, _ in console.cell.asked] == ["supervisor/request_stop"]
    assert console.raw("")[0] == console.raw("static/main.js")[0] == 200
    assert console.raw("static/../api/cells")[0] == console.raw("static/%2e%2e/door.py")[0] == 404


def test_the_token_says_who_acts_and_ends_when_revoked(serve, people):
    command = ["token", "night shift", "--people", people, "--json"]
    [granted] = json_lines(labrobfail(*command))
    assert granted["token"] not in people.read_text()
    console = serve(people=people)
    client = bearing(console, granted["token"])
    assert client.post("api/cells/default/acknowledge", operator="someone else")[0] == 200
    assert [fields["operator_name"] for _, fields in console.cell.asked] == ["night shift"]
    later = bearing(console, grant(people, "day shift", AccessRole.OPERATOR))
    revoke(people, "night shift")
    assert (client.raw("api/cells")[0], later.raw("api/cells")[0]) == (401, 200)
    people.write_text("{")
    assert later.raw("api/cells")[0] == 401


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://evil.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "evil.example", "Origin": "http://evil.example"},
        {"Host": "127.0.0.1.evil.example"},
        {"Sec-Fetch-Site": "cross-site"},
        {"X-Forwarded-For": "192.0.2.7"},
    ],
)
def test_another_site_can_neither_drive_it_nor_look(serve, headers):
    console = serve()
    assert console.raw(STOP, method="POST", **headers)[0] == 403
    assert console.raw("api/cells/default/views/front", **headers)[0] == 403
    assert console.cell.asked == []
    assert console.raw(STOP, method="POST", Origin=console.url.rstrip("/"))[0] == 200


def test_behind_a_proxy_it_answers_to_its_names_alone(serve, people):
    token = grant(people, "day shift", AccessRole.OPERATOR)
    client = bearing(serve(people=people, names=["Lab.example.org"]), token)
    origin = {"Origin": "https://lab.example.org", "X-Forwarded-For": "192.0.2.7"}
    assert client.raw(STOP, method="POST", Host="lab.example.org", **origin)[0] == 200
    assert client.raw(STOP, method="POST", **origin)[0] == 200
    assert client.raw(STOP, method="POST", Host="other.example.org")[0] == 403
    assert (
        client.raw(STOP, method="POST", Host="lab.example.org", Origin="https://other.example.org")[
            0
        ]
        == 403
    )


def test_requests_are_capped_whether_or_not_they_state_their_size(serve):
    console = serve()
    for headers, body in (
        ({"Content-Length": 10**10}, b""),
        (
            {"Transfer-Encoding": "chunked"},
            b"%x\r\n%s\r\n" % (LARGEST_BODY + 1, b" " * (LARGEST_BODY + 1)),
        ),
    ):
        connection = http.client.HTTPConnection(console.url.split("/")[2], timeout=30)
        connection.request("POST", f"/{STOP}", headers=headers)
        connection.send(body)
        assert connection.getresponse().status == 413
        connection.close()
    assert console.post("api/cells/default/reset", operator="me", reason="x" * 1001)[0] == 422
    assert console.raw("api/cells/default/reset", b"reason=x")[0] == 415
    assert console.cell.asked == []


def test_no_mistake_in_its_body_keeps_a_stop_from_being_made(serve):
    console = serve()
    assert console.post(STOP, reason="x" * 5000, operator=7, gentel=True)[0] == 200
    for body in (b"reason=x", b"[]", b"\xff{", b"[" * 100_000):
        assert console.raw(STOP, body)[0] == 200
    asked = [(len(fields["reason"]), fields["gentle"]) for _, fields in console.cell.asked]
    assert asked == [(1000, False)] + [(0, False)] * 4


def test_it_serves_https_with_a_cookie_that_needs_it(serve, people, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    making = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=lab"
    making += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*making.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    body = b'{"token": "%s"}' % grant(people, "day shift", AccessRole.VIEWER).encode()
    console = serve(people=people, key=key, certificate=certificate)
    client = Client(console.url, ssl.create_default_context(cafile=certificate))
    cookie = client.raw("api/session", body, **{"Content-Type": "application/json"})[2][
        "Set-Cookie"
    ]
    assert {"Secure", "HttpOnly", "SameSite=strict"} <= set(cookie.split("; "))
    assert client.raw("api/cells", Cookie=cookie.split(";")[0])[0] == 200
    with pytest.raises(InputError, match="cannot use the certificate"):
        serve(people=people, certificate=key)
