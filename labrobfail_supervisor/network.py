"""Reaching this machine's own servers directly, whatever proxy the environment names."""

import os
import socket
from http.client import HTTPResponse
from ipaddress import ip_address
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def is_local(url: str) -> bool:
    """Whether the URL's host is this machine, by any of its names or spellings."""
    host = (urlsplit(url).hostname or "").rstrip(".")
    if host in ("localhost", socket.gethostname().lower()) or host.endswith(".localhost"):
        return True
    try:
        addresses = [ip_address(found[4][0]) for found in socket.getaddrinfo(host, None)]
    except (OSError, ValueError):
        return False
    # Servers print the address that they listen on, so people also type `0.0.0.0`.
    return any(each.is_loopback or each.is_unspecified for each in addresses)


def open_url(request: Request, timeout_s: float) -> HTTPResponse:
    proxies = ProxyHandler({} if is_local(request.full_url) else None)
    response: HTTPResponse = build_opener(proxies).open(request, timeout=timeout_s)
    return response


def exempt_from_proxy(url: str) -> None:
    """Add a local URL to `no_proxy`, for a library that reads only the environment."""
    if is_local(url):
        before = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        if before != "*":
            os.environ["no_proxy"] = ",".join(filter(None, (before, urlsplit(url).hostname)))
