"""Calls a policy that runs in its own environment, over HTTP."""

import base64
import json
import urllib.error
import urllib.request
import uuid
from typing import Any
from urllib.parse import urlsplit

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.network import open_url

DEADLINE_S = 120.0
_ATTRIBUTES = ("rate_hz", "views", "actions", "version")


class Remote:
    """A policy server's client. What the server says at /info becomes its attributes."""

    def __init__(self, url: str) -> None:
        if urlsplit(url).scheme not in ("http", "https"):
            raise ValueError("a URL must begin with http:// or https://")
        self._url, self._episode = url.rstrip("/"), ""
        info = self._call("info")
        vars(self).update({key: info[key] for key in _ATTRIBUTES if key in info})

    def reset(self, protocol: dict[str, Any]) -> None:
        self._episode = uuid.uuid4().hex
        self._call("reset", {"episode": self._episode, "protocol": protocol})

    def act(self, observation: dict[str, Any]) -> Any:
        images = {
            view: base64.b64encode(encode_jpeg(pixels)).decode()
            for view, pixels in observation["images"].items()
        }
        sent = {
            "episode": self._episode,
            "joints": observation["joints"].tolist(),
            "tool": observation["tool"].tolist(),
            "images": images,
        }
        reply = self._call("act", observation | sent)
        if "actions" not in reply:
            raise ValueError("the reply to /act has no 'actions'")
        return reply["actions"]

    def _call(self, route: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(
            f"{self._url}/{route}", data, {"Content-Type": "application/json"}
        )
        try:
            with open_url(request, DEADLINE_S) as reply:
                return dict(json.loads(reply.read() or b"{}"))
        except urllib.error.HTTPError as error:
            raise ValueError(f"/{route} answered {error.code}: {error.read(300)!r}") from error
        except OSError as error:
            raise ValueError(f"no answer to /{route}: {getattr(error, 'reason', error)}") from error
        except (TypeError, ValueError) as error:
            raise ValueError(f"the reply to /{route} is not a JSON object") from error
