"""Serves a running openpi server's model as a policy for `labrobfail --policy URL`.

Run it where openpi-client is installed: python adapters/serve_openpi.py ws://127.0.0.1:8000 --droid
"""

from typing import Any

import numpy as np
from openpi_client.image_tools import resize_with_pad
from openpi_client.websocket_client_policy import WebsocketClientPolicy
from policy_server import DataSet, arguments, serve

USUAL_STEPS = 8
USUAL_KEYS = {"front": "observation/image", "wrist": "observation/wrist_image"}
DROID_PX, DROID_RATE_HZ, DROID_STEP_RAD = 224, 15, 0.2
OPEN_M = 0.04


class FineTuned:
    """A model that was tuned on an export. `keys` says where it takes each view."""

    def __init__(self, client: Any, steps: int, data: DataSet, keys: dict[str, str]) -> None:
        self._client, self._steps, self._data, self._keys = client, steps, data, keys
        if lacking := keys.keys() - set(data.info["views"]):
            raise SystemExit(f"error: the data set has no view {min(lacking)}; give --image")
        self.info = data.info | {"views": list(keys)}

    def reset(self, episode: str) -> None:
        self._client.reset()

    def act(self, observation: dict[str, Any]) -> Any:
        shown = {key: self._data.picture(observation, view) for view, key in self._keys.items()}
        told = {
            "observation/state": self._data.state(observation),
            "prompt": observation["instruction"],
        }
        return self._client.infer({**shown, **told})["actions"][: self._steps]


class Droid:
    """A DROID model. It gives joint speeds from -1 to 1, and a gripper that is shut at 1."""

    def __init__(self, client: Any, steps: int) -> None:
        self._client, self._steps = client, steps
        views = ["side", "wrist"]
        self.info = {"rate_hz": DROID_RATE_HZ, "views": views, "actions": "relative_joints"}

    def reset(self, episode: str) -> None:
        self._client.reset()

    def act(self, observation: dict[str, Any]) -> Any:
        joints, images = np.array(observation["joints"]), observation["images"]
        side, wrist = (resize_with_pad(images[v], DROID_PX, DROID_PX) for v in ("side", "wrist"))
        shown = {
            "observation/exterior_image_1_left": side,
            "observation/wrist_image_left": wrist,
            "observation/joint_position": joints[:7],
            "observation/gripper_position": 1 - joints[7:] / OPEN_M,
            "prompt": observation["instruction"],
        }
        actions = np.asarray(self._client.infer(shown)["actions"])[: self._steps]
        finger_m = np.where(actions[:, 7] > 0.5, 0.0, OPEN_M)
        return np.column_stack([DROID_STEP_RAD * actions[:, :7].clip(-1, 1), finger_m])


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("server", help="such as ws://127.0.0.1:8000")
    parser.add_argument("--droid", action="store_true", help="it serves a DROID model")
    parser.add_argument(
        "--image", action="append", metavar="VIEW=KEY", help=f"by default, {USUAL_KEYS}"
    )
    given = parser.parse_args()
    if given.droid == bool(given.dataset):
        parser.error("give either --dataset or --droid")
    if not all("=" in each for each in given.image or ()):
        parser.error("write --image as VIEW=KEY")
    try:
        client, steps = WebsocketClientPolicy(given.server), given.steps or USUAL_STEPS
    except Exception as error:
        raise SystemExit(f"error: no openpi server answers at {given.server}: {error}") from None
    if given.droid:
        serve(Droid(client, steps), given.host, given.port)
    else:
        keys = dict(each.split("=", 1) for each in given.image or ()) or USUAL_KEYS
        serve(FineTuned(client, steps, DataSet(given.dataset), keys), given.host, given.port)


if __name__ == "__main__":
    main()
