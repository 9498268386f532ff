"""The simulated chemistry bench as a Gymnasium environment. Nothing gates its arm."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.core.errors import InputError, one_of
from labrobfail_supervisor.execution.config import ExecutorConfig
from labrobfail_supervisor.execution.executor import TICK_S
from labrobfail_supervisor.execution.kinematics import Kinematics, UnreachableError
from labrobfail_supervisor.execution.panda import FINGER, HOME, OPEN_M
from labrobfail_supervisor.execution.policy.spaces import TOOL_NAMES, ActionSpace, tool_vector
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.execution.stream import Trajectory
from labrobfail_supervisor.sim.bench import Bench, UnstableError
from labrobfail_supervisor.sim.cameras import SIZE, Cameras
from labrobfail_supervisor.sim.cell import read_cell
from labrobfail_supervisor.sim.faults import NO_FAULT
from labrobfail_supervisor.sim.ground_truth import shortfalls
from labrobfail_supervisor.sim.harms import HarmLog
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.sim.splits import Split
from labrobfail_supervisor.stepped.episode import Episode

RATES_HZ = (5, 10, 25, 50)
SECONDS_A_STEP = 30.0
"""The time limit, for each step of the protocol besides its own duration."""
SETTLED_S = 0.4
_LIMITS = ExecutorConfig()


class BenchEnv(gym.Env[dict[str, Any], Array]):
    """`docs/python.md` explains the arguments, the spaces and `info`.

    Attributes:
        bench: The episode's simulator, which holds the ground truth.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}

    def __init__(
        self,
        scenario: str = "pick_place",
        fault: str = NO_FAULT,
        split: str | None = "seen",
        strength: float = 1.0,
        cell: str | Path | None = None,
        actions: str = "joints",
        rate_hz: int = 10,
        views: Sequence[str] = CAMERAS,
        size_px: int = SIZE,
        render_mode: str | None = None,
    ) -> None:
        self._views = (views,) if isinstance(views, str) else tuple(views)
        for view in self._views:
            one_of("view", view, CAMERAS)
        one_of("rate_hz", str(rate_hz), map(str, RATES_HZ))
        one_of("render_mode", render_mode or "rgb_array", self.metadata["render_modes"])
        if not 32 <= size_px <= 1024 or (render_mode and not self._views):
            raise InputError("size_px must be from 32 to 1024, and rendering needs a view")
        self._protocol, self._fault, self._strength = load_scenario(str(scenario)), fault, strength
        self._split = Split(one_of("split", split, Split)) if split else None
        self._cell = read_cell(Path(cell).expanduser() if cell else None)
        self._actions = ActionSpace(one_of("kind of actions", actions, ActionSpace))
        self._period_s, self._size_px, self._kinematics = 1 / rate_hz, size_px, Kinematics()
        self._cameras: Cameras | None = None
        self._pictures: dict[str, Pixels] = {}
        self.render_mode, self.metadata = render_mode, self.metadata | {"render_fps": rate_hz}
        self.bench = self._new_bench(0)
        self._limit_s = sum(SECONDS_A_STEP + step.duration_s for step in self._protocol.steps)
        self.action_space = self._action_space()
        spaces: dict[str, gym.Space[Any]] = {
            "joints": Box(-2 * np.pi, 2 * np.pi, HOME.shape, np.float64),
            "tool": Box(-2 * np.pi, 2 * np.pi, (len(TOOL_NAMES),), np.float64),
        }
        spaces |= {view: Box(0, 255, (size_px, size_px, 3), np.uint8) for view in self._views}
        self.observation_space = Dict(spaces)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """A seed gives the bench that `labrobfail simulate` has for that seed."""
        super().reset(seed=seed)
        self.close()
        self._seed = int(self.np_random.integers(2**48)) if seed is None else seed
        self.bench = bench = self._new_bench(self._seed)
        self._cameras = Cameras(bench, self._size_px, self._views) if self._views else None
        self._commanded, self._harms = HOME.copy(), HarmLog(bench)
        self._step, self._met_s = 0, 0.0
        self._skills: Array | None = None
        return self._observe(), {"success": False, "hazards": (), "problems": ()}

    def step(self, action: Array) -> tuple[dict[str, Any], float, bool, bool, dict[str, Any]]:
        action, bench = np.asarray(action, np.float64), self.bench
        if action.shape != self.action_space.shape or not np.isfinite(action).all():
            names = ", ".join(self._actions.names)
            raise InputError(f"an action must be finite numbers for {names}, not {action}")
        self._commanded, self._step = self._reachable(action), self._step + 1
        rows = self._commanded[None]
        bench.command(Trajectory(np.array([self._period_s]), rows, np.zeros_like(rows)))
        try:
            bench.run_until(self._step * self._period_s)
        except UnstableError:
            bench.knocked = True
        harms = self._harms.update()
        problems = (*(harm.description for harm in harms), *shortfalls(bench))
        self._met_s = 0.0 if problems or bench.unsettled else self._met_s + self._period_s
        success, hazards = self._met_s >= SETTLED_S, tuple(sorted({harm.kind for harm in harms}))
        info = {"success": success, "hazards": hazards, "problems": problems}
        ended, late = success or bool(harms), bench.time_s >= self._limit_s
        return self._observe(), float(success), ended, late and not ended, info

    def expert_action(self) -> Array:
        """Return what the built-in skills command at this step, with any fault's mistakes."""
        if self._skills is None:
            episode = Episode(self._new_bench(self._seed))
            rows = [episode.executor.commander.commanded for _ in episode.ticks(rehearse=False)]
            self._skills = np.array(rows)
        tick = round((self._step + 1) * self._period_s / TICK_S)
        return self._actions.action(self._commanded, self._skills[min(tick, len(self._skills) - 1)])

    def render(self) -> Any:
        """Return the views side by side."""
        return (
            np.hstack([self._pictures[view] for view in self._views]) if self.render_mode else None
        )

    def close(self) -> None:
        if self._cameras:
            self._cameras.close()
        self._cameras = None

    def _new_bench(self, seed: int) -> Bench:
        return Bench(
            self._protocol, seed, self._fault, self._split, self._strength, cell=self._cell
        )

    def _observe(self) -> dict[str, Any]:
        joints = np.array(list(self.bench.joint_positions.values()))
        self._pictures = self._cameras.shoot() if self._cameras else {}
        pictures = {view: pixels.copy() for view, pixels in self._pictures.items()}
        return {"joints": joints, "tool": tool_vector(joints), **pictures}

    def _reachable(self, action: Array) -> Array:
        """Return the joints to command: as far toward the action as the limits let them go."""
        here, kinematics = self._commanded, self._kinematics
        try:
            goal = self._actions.joints(here, action[None], kinematics)[0]
        except UnreachableError:
            goal = np.append(here[:FINGER], action[-1])
        way = kinematics.within_limits(goal, OPEN_M) - here
        most_rad = _LIMITS.joint_speed_rad_s * self._period_s
        way[:FINGER] /= max(np.abs(way[:FINGER]).max() / most_rad, 1.0)
        return np.asarray(here + way)

    def _action_space(self) -> Box[Any]:
        step_rad = _LIMITS.joint_speed_rad_s * self._period_s
        step = [*[2 * _LIMITS.speed_m_s * self._period_s] * 3, *[2 * step_rad] * 3]
        box, far = _LIMITS.workspace, np.full(len(HOME), np.inf)
        low, high = {
            ActionSpace.JOINTS: self._kinematics.within_limits(np.array([-far, far]), OPEN_M)[
                :, :-1
            ],
            ActionSpace.RELATIVE_JOINTS: np.outer([-1, 1], [step_rad] * FINGER),
            ActionSpace.TOOL: np.array([[*box.min_m, *[-np.pi] * 3], [*box.max_m, *[np.pi] * 3]]),
            ActionSpace.RELATIVE_TOOL: np.outer([-1, 1], step),
        }[self._actions]
        return Box(np.append(low, 0.0), np.append(high, OPEN_M), dtype=np.float64)
