"""Gymnasium: wrappers that supervise any environment, and the bench as `labrobfail/Bench-v0`."""

import gymnasium

from labrobfail_supervisor.envs.recording import RecordGoodEpisodes
from labrobfail_supervisor.envs.recovery import AbsoluteActions, RelativeActions
from labrobfail_supervisor.envs.sensors import Sensors
from labrobfail_supervisor.envs.supervised import Supervised

__all__ = ["AbsoluteActions", "RecordGoodEpisodes", "RelativeActions", "Sensors", "Supervised"]

# By name, since the wrappers must work beside a simulator that has another MuJoCo, or none.
gymnasium.register("labrobfail/Bench-v0", f"{__name__}.bench:BenchEnv")
