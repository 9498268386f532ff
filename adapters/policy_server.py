"""Serves a policy over the routes of docs/policies.md. It needs only NumPy and Pillow.

The adapters run in their policies' environments, so they import nothing of labrobfail.
"""

import argparse
import base64
import io
import json
import traceback
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

JOINT_NAMES = [*(f"panda_joint{number}" for number in range(1, 8)), "panda_finger_joint1"]
TOOL_NAMES = ["x", "y", "z", "rx", "ry", "rz", "finger"]
IMAGES = "observation.images."


class Served(Protocol):
    info: dict[str, Any]

    def reset(self, episode: str) -> None: ...

    def act(self, observation: dict[str, Any]) -> Any: ...


class DataSet:
    """What a policy must be shown, and what it answers, by the export that it was trained on."""

    def __init__(self, folder: Path) -> None:
        try:
            info = json.loads((folder / "meta/info.json").read_text())
            features = info["features"]
            self._state = list(features["observation.state"]["names"])
            actions = list(features["action"]["names"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise SystemExit(f"error: --dataset {folder} is no LeRobot data set: {error}") from None
        plain = [name.removeprefix("delta_") for name in actions]
        if plain not in (JOINT_NAMES, TOOL_NAMES) or set(self._state) - {*JOINT_NAMES, *TOOL_NAMES}:
            raise SystemExit(
                f"error: {folder} does not name its values as `labrobfail export` does"
            )
        self._sizes = {
            key.removeprefix(IMAGES): (feature["shape"][1], feature["shape"][0])
            for key, feature in features.items()
            if key.startswith(IMAGES)
        }
        space = "relative_" * (plain != actions) + ("tool" if plain == TOOL_NAMES else "joints")
        self.info = {"rate_hz": info["fps"], "views": list(self._sizes), "actions": space}

    def state(self, observation: dict[str, Any]) -> NDArray[np.float32]:
        values = [*observation["joints"], *observation["tool"]]
        by_name = dict(zip([*JOINT_NAMES, *TOOL_NAMES], values, strict=True))
        return np.array([by_name[name] for name in self._state], np.float32)

    def picture(self, observation: dict[str, Any], view: str) -> NDArray[np.uint8]:
        picture = Image.fromarray(observation["images"][view])
        return np.array(picture.resize(self._sizes[view], Image.Resampling.BOX))


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--dataset", type=Path, help="the export that the policy was trained on")
    parser.add_argument("--steps", type=positive, help="how many actions of each chunk are played")
    parser.add_argument("--host", default="127.0.0.1", help="there is no authentication")
    parser.add_argument("--port", type=int, default=8700, help="0 for any that is free")
    return parser


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be 1 or more")
    return int(text)


def serve(policy: Served, host: str, port: int) -> None:
    """Answer one request at a time, until Ctrl-C. The first line printed is the URL."""

    # With no version of its own, the results of one start are never taken for another's.
    info = {"version": uuid.uuid4().hex} | policy.info

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self._reply(*((200, info) if self.path == "/info" else (404, {})))

        def do_POST(self) -> None:
            try:
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                if self.path == "/reset":
                    policy.reset(body["episode"])
                    self._reply(200, {})
                elif self.path == "/act":
                    body["images"] = {view: _decoded(text) for view, text in body["images"].items()}
                    self._reply(200, {"actions": np.asarray(policy.act(body)).tolist()})
                else:
                    self._reply(404, {})
            except Exception as error:
                traceback.print_exc()
                self._reply(500, {"error": f"{type(error).__name__}: {error}"})

        def log_message(self, format: str, *args: Any) -> None:
            """A line for each action would bury the errors."""

        def _reply(self, status: int, body: dict[str, Any]) -> None:
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    try:
        with HTTPServer((host, port), Handler) as server:
            print(f"http://{host}:{server.server_port}", flush=True)
            server.serve_forever()
    except OSError as error:
        raise SystemExit(f"error: cannot serve on {host}:{port}: {error.strerror}") from None
    except KeyboardInterrupt:
        return


def _decoded(text: str) -> NDArray[np.uint8]:
    return np.array(Image.open(io.BytesIO(base64.b64decode(text))).convert("RGB"))
