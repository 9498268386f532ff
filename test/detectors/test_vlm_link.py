"""A server that is reached over TLS, through a link that is slow or is lost."""

import select
import socket
import ssl
import threading
import time
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest
from builders import frame_set
from tls import certificate
from vllm_standin import listing, serve, streamed

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.vlm.detector import KEY_VARIABLE, VlmConfig

PIECE = 1024


class _Relay(BaseRequestHandler):
    """Ends TLS, and passes bytes on at the link's rate. A lost link drops them in silence."""

    def handle(self):
        link = self.server
        with (
            suppress(OSError),
            link.tls.wrap_socket(self.request, server_side=True) as near,
            socket.create_connection(link.far) as far,
        ):
            while True:
                [source, *_] = [near] if near.pending() else select.select([near, far], [], [])[0]
                if not (data := source.recv(PIECE)):
                    return
                time.sleep(len(data) / link.bytes_per_s)
                if not link.lost:
                    (far if source is near else near).sendall(data)


@contextmanager
def link_to(server, files):
    with ThreadingTCPServer(("127.0.0.1", 0), _Relay) as link:
        link.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        link.tls.load_cert_chain(*files)
        link.far, link.bytes_per_s, link.lost = server.server_address, 1e9, False
        link.url, link.daemon_threads = f"https://127.0.0.1:{link.server_address[1]}", True
        threading.Thread(target=link.serve_forever, args=(0.01,), daemon=True).start()
        yield link
        link.shutdown()


@pytest.fixture
def remote(tmp_path):
    files = certificate(tmp_path)
    names = listing("mine", "labrobfail:strips:64:8:tuned")
    with serve(streamed('{"failure":false}'), names) as server, link_to(server, files) as link:
        yield server, link, files[0]


def ask(detector, index=0):
    return detector.judge(Observation(frame_set(index, index, ("front", "wrist"))))


def test_the_key_goes_only_to_a_server_whose_certificate_is_trusted(remote, monkeypatch):
    server, link, cert = remote
    monkeypatch.setenv(KEY_VARIABLE, "very-secret")
    refused = ask(VlmConfig(url=link.url).build())
    assert (refused.state, server.requests) == ("unknown", [])
    assert "ca_file" in refused.reason
    assert ask(VlmConfig(url=link.url, ca_file=cert).build()).state == "ok"
    assert server.requests[0][1]["Authorization"] == "Bearer very-secret"


def test_a_file_that_holds_no_certificate_is_refused_at_the_start(tmp_path):
    (path := tmp_path / "cert.pem").write_text("no")
    with pytest.raises(InputError, match="cannot read the certificates"):
        VlmConfig(url="https://127.0.0.1", ca_file=path).build()


@pytest.mark.parametrize("trouble", [{"bytes_per_s": 500}, {"lost": True}])
def test_a_link_in_trouble_gives_unknown_at_the_deadline_and_then_recovers(remote, trouble):
    _, link, cert = remote
    detector = VlmConfig(url=link.url, ca_file=cert, deadline_s=3).build()
    link.bytes_per_s = 50_000
    assert ask(detector, 0).state == "ok"
    vars(link).update(trouble)
    verdict = ask(detector, 1)
    assert (verdict.state, "within 3 s" in verdict.reason) == ("unknown", True)
    link.bytes_per_s, link.lost = 1e9, False
    assert ask(detector, 2).state == "ok"
