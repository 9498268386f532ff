"""What a supervisor is shown of an environment, and when."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium as gym

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.supervision.embedded import as_pictures, as_positions

FRAME_PERIOD_S = 0.2
STEP_ID = "episode"
SUCCESS_KEYS = ("success", "is_success")


@dataclass(frozen=True)
class Sensors:
    """Give the same one when recording and when supervising.

    Attributes:
        images: Gives a picture, or one for each camera by name, from an observation. By default
            the environment is rendered.
        joints: Gives the measured positions by name, from an observation. By default, none.
        every: A picture is taken at every so many steps. They count as 0.2 s apart.
    """

    images: Callable[[Any], Any] | None = None
    joints: Callable[[Any], Mapping[str, float]] | None = None
    every: int = 3

    def require_pictures(self, env: gym.Env[Any, Any]) -> None:
        if isinstance(env, gym.vector.VectorEnv):
            raise InputError("wrap each of a vector's environments, and not the vector")
        if not (isinstance(self.every, int) and self.every >= 1):
            raise InputError(f"every must be a whole number of steps, not {self.every!r}")
        if self.images is None and env.render_mode != "rgb_array":
            raise InputError(
                f"the environment's render_mode is {env.render_mode!r}; make it with "
                "render_mode='rgb_array', or give Sensors(images=...)"
            )

    def time_s(self, step: int) -> float:
        return step * FRAME_PERIOD_S / self.every

    def read(
        self, env: gym.Env[Any, Any], observation: Any
    ) -> tuple[dict[str, Pixels], dict[str, float]]:
        pictures = as_pictures(self.images(observation) if self.images else env.render())
        return pictures, as_positions(self.joints(observation) if self.joints else None)


def succeeded(info: Mapping[str, Any]) -> bool:
    return any(info.get(key) for key in SUCCESS_KEYS)
