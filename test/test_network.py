"""Every outgoing call reaches a server on this machine directly, and any other by the proxy."""

import os
import socket
from urllib.request import Request

import pytest
from builders import frame_set
from journal_rig import soon, webhook
from vllm_standin import listing, serve, streamed

from labrobfail_supervisor.cameras.buffer import Keyframe
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.vlm.detector import VlmConfig
from labrobfail_supervisor.execution.policy.remote import Remote
from labrobfail_supervisor.journal.config import NotifyConfig
from labrobfail_supervisor.journal.heartbeat import Heartbeat
from labrobfail_supervisor.journal.notifier import services_of
from labrobfail_supervisor.network import is_local, open_url


@pytest.fixture(autouse=True)
def no_name_server(monkeypatch):
    resolve = socket.getaddrinfo

    def offline(host, port, family=0, type=0, proto=0, flags=0):
        host = {"gpu-box": "127.0.1.1"}.get(host, host)
        return resolve(host, port, family, type, proto, socket.AI_NUMERICHOST)

    monkeypatch.setattr(socket, "getaddrinfo", offline)


@pytest.fixture
def proxy(monkeypatch):
    for name in {"no_proxy", *(name for name in os.environ if name.lower().endswith("_proxy"))}:
        monkeypatch.setenv(name, "")
        monkeypatch.delenv(name)
    with webhook() as server:
        monkeypatch.setenv("http_proxy", f"http://{server.address}")
        yield server


@pytest.mark.parametrize("socks", [False, True])
def test_a_vlm(proxy, socks, monkeypatch):
    if socks:
        monkeypatch.setenv("ALL_PROXY", f"socks5://{proxy.address}")
    frames = frame_set(0, 0, ("front",))
    with serve(streamed('{"failure":false}'), listing("mine")) as server:
        detector = VlmConfig(url=server.url).build()
        verdict = detector.judge(Observation(frames, (Keyframe(frames, ""),)))
    assert (verdict.state, proxy.heard) == ("ok", [])


def test_a_policy_a_heartbeat_and_a_notification(proxy):
    with webhook() as server:
        Remote(f"http://{server.address}")
        config = NotifyConfig(
            heartbeat_url=f"http://{server.address}/beat",
            contacts={"lab": {"url": f"json://{server.address}/lab"}},
        )
        (heartbeat := Heartbeat(config)).keep_alive()
        soon(lambda: len(server.heard + proxy.heard) == 2)
        heartbeat.close()
        assert services_of(config)["lab"].notify("words")
    assert ([path for path, _ in server.heard], proxy.heard) == (["/info", "/beat", "/lab"], [])


def test_another_machine_is_reached_by_the_proxy(proxy):
    open_url(Request("http://lab.invalid/beat"), 30).close()
    assert proxy.heard == [("http://lab.invalid/beat", {})]


def test_which_addresses_are_local():
    local = ["LocalHost:1", "localhost.", "vlm.localhost", "127.3.2.1", "[::1]:8000", "0.0.0.0"]
    local += ["127.1", "gpu-box", socket.gethostname()]
    others = ["localhost.invalid", "127.0.0.1@lab.invalid", "192.0.2.1"]
    assert [host for host in local + others if is_local(f"http://{host}/v1")] == local
