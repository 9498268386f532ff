"""The cell of a latency trial: its cameras, its protocol, and the detector that is timed."""

from pathlib import Path
from typing import Any

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.supervision.detector_choice import choose_detector
from labrobfail_supervisor.tools.latency.load import SIMULATED_VIEWS, CameraLoad, Scene


class TrialSetup:
    """Checks the options, before any process is started.

    Attributes:
        detector: The name of the one that is timed.
        carry: The step and the vessel of the simulated slip. A recording has its own steps.
    """

    def __init__(self, load: CameraLoad, scene: Scene, word: str, protocol: Path | None) -> None:
        self.scene, self.carry, self._protocol = scene, None, protocol and protocol.absolute()
        if run := scene.open():
            self._views = list(run.cameras)
            if len(self._views) > len(SIMULATED_VIEWS):
                raise InputError(f"{run.name} has too many cameras; choose some with --camera")
        else:
            # These need MuJoCo.
            from labrobfail_supervisor.sim.scenario import scenario_path
            from labrobfail_supervisor.tools.latency.simulated_footage import SCENARIO, STEP, VESSEL

            self._views = list(SIMULATED_VIEWS[: load.cameras])
            self.carry, self._protocol = (STEP, VESSEL), scenario_path(SCENARIO)
        self.load = load.model_copy(update={"cameras": len(self._views)})
        chosen = choose_detector(word, cameras=self._views)
        [(self.detector, self._settings)] = ((name, each) for name, each in chosen if each)
        if self.detector == "rules":
            raise InputError("`rules` looks at no frames, so none can be timed; give another one")
        if run and self.detector == "reflex" and not (protocol or run.protocol_yaml()):
            raise InputError("`reflex` knows only the simulated cell; give another --detector")

    def config(self, slow_vlm_url: str) -> dict[str, Any]:
        """Return the supervisor's config, with `rules` and a slow VLM beside the timed detector."""
        # A hold halts the arm as soon as a stop does, but only a stop is timed.
        timed = self._settings.model_dump(mode="json", exclude_unset=True) | {"hold_s": 0}
        detectors = {
            # With its gripper check, `rules` would stop the arm before any picture could.
            "rules": {"gripper_joint": ""},
            "vlm": {"url": slow_vlm_url, "required": False},
            self.detector: timed,
        }
        topics = zip(self._views, self.load.topics, strict=True)
        cameras = {view: {"topic": topic} for view, topic in topics}
        return {"cameras": cameras, "detectors": detectors, "protocol": self._protocol}
