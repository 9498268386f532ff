"""A small policy cloned from the skills' demonstrations of one scenario.

It sees the joints and where the protocol has the labware, and no pictures.
"""

from pathlib import Path
from typing import Any

import numpy as np

from labrobfail_supervisor.execution import panda
from labrobfail_supervisor.execution.pose import Array

SHIPPED = Path(__file__).with_name("shipped")
WEIGHTS = "policy.npz"
FORMAT = 1
CHUNK = 8


def places_of(protocol: dict[str, Any]) -> Array:
    items = protocol["labware"].values()
    return np.array(
        [[*item["position_m"], item["height_m"]] for item in items if item["position_m"]]
    )


def features(joints: Array, places_m: Array) -> Array:
    tip_m = panda.tip_frame(joints)[0]
    return np.concatenate(
        [joints, tip_m, places_m.ravel(), np.tanh((places_m - tip_m) / 0.1).ravel()]
    )


class Cloned:
    rate_hz = 10.0
    views = ()

    def __init__(self, weights: Path) -> None:
        with np.load(weights) as file:
            self._stored = dict(file)
        if (version := int(self._stored["format"])) > FORMAT:
            raise ValueError(f"format {version} is not known; this release reads up to {FORMAT}")
        self.scenario = str(self._stored["scenario"])
        self._places_m = np.empty((0, 3))

    def reset(self, protocol: dict[str, Any]) -> None:
        if protocol["name"] != self.scenario:
            raise ValueError(
                f"it was cloned on '{self.scenario}', and cannot do '{protocol['name']}'"
            )
        self._places_m = places_of(protocol)

    def act(self, observation: dict[str, Any]) -> Array:
        stored, joints = self._stored, observation["joints"]
        values = (features(joints, self._places_m) - stored["mean"]) / stored["scale"]
        layers = sum(key.startswith("weight") for key in stored)
        for layer in range(layers):
            values = stored[f"weight{layer}"] @ values + stored[f"bias{layer}"]
            values = values if layer == layers - 1 else values * (1 + np.tanh(values / 2)) / 2
        return np.asarray(joints + values.reshape(CHUNK, -1) * stored["stride"])
