"""The detectors, cameras and protocol that a command's options ask for."""

from pathlib import Path
from typing import Any, NamedTuple

from labrobfail_supervisor.cameras.names import named_topics
from labrobfail_supervisor.detectors.interface import Detector
from labrobfail_supervisor.detectors.reflex.model import NETWORK
from labrobfail_supervisor.documents.schema import validate
from labrobfail_supervisor.files import read_document
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.recordings.opening import open_runs
from labrobfail_supervisor.recordings.run import Run
from labrobfail_supervisor.review.replay import NamedDetector
from labrobfail_supervisor.supervision.config import Detectors, read_config
from labrobfail_supervisor.supervision.detector_choice import choose_detector


class VlmOptions(NamedTuple):
    url: str
    model: str
    deadline_s: float | None


class ReviewSetup:
    """Builds the detectors and opens the runs for a review. The options override the config."""

    def __init__(
        self,
        config: Path | None,
        model: Path | None,
        served: VlmOptions,
        protocol: Path | None,
        cameras: list[str],
        detector: str = "",
    ) -> None:
        cell = read_config(config) if config else None
        self._cameras = named_topics(cameras)
        wanted: dict[str, Any] = cell.detectors.model_dump(exclude_unset=True) if cell else {}
        if detector and detector not in wanted and not (detector == "vlm" and served.url):
            chosen = choose_detector(detector, served.model, cameras=())
            for name, settings in chosen.model_dump(exclude_unset=True).items():
                wanted[name] = wanted.get(name, {}) | settings
        if model:
            kind = "reflex" if (model.expanduser() / NETWORK).exists() else "taught"
            wanted.setdefault(kind, {})["model"] = model.expanduser()
        if served.url or "vlm" in wanted:
            given = {
                key: value for key, value in served._asdict().items() if value not in ("", None)
            }
            wanted["vlm"] = wanted.get("vlm", {}) | given
        if len(self._cameras) == 1 and "taught" in wanted:
            wanted["taught"]["camera"] = next(iter(self._cameras))
        if cell and not cameras:
            # Footage has one view, which gets the first name.
            names = sorted(cell.cameras, key=wanted.get("taught", {}).get("camera", "").__ne__)
            self._cameras = {name: cell.cameras[name].topic for name in names}
        detectors = validate(Detectors, wanted or {"reflex": {}}, "the options")
        self.configs: dict[str, Any] = {name: each for name, each in detectors if each}
        intended = protocol or (cell.protocol if cell else None)
        self.protocol = read_document(Protocol, intended) if intended else None
        self.cell = cell
        self._built: dict[str, Detector] = {}

    def open(self, path: Path) -> list[Run]:
        return open_runs(path, self._cameras)

    def build_detectors(self) -> list[NamedDetector]:
        """Build the detectors anew, as each remembers its run. `taught` is slow, so it is kept."""
        self._built = {
            name: self._built[name] if name == "taught" and self._built else config.build()
            for name, config in self.configs.items()
        }
        return [NamedDetector(name, self.configs[name], each) for name, each in self._built.items()]
