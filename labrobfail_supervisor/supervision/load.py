"""Whether the supervisor keeps up with its cameras."""

from collections import Counter, deque

from labrobfail_supervisor.core.health import Health, Level
from labrobfail_supervisor.supervision.detector_runner import DetectorRunner

NOTABLE_SHARE = 0.1
READINGS = 5


class LoadGauge:
    """Measures the share of frames that were skipped or lost over the last few readings.

    A detector that is slower than the cameras is usual, and is only mentioned. Frames that never
    reach the supervisor are a warning.
    """

    def __init__(self, runners: list[DetectorRunner]) -> None:
        self._runners = runners
        self._frames = Counter[str]()
        self._numbers: dict[str, int] = {}
        self._readings = deque([Counter[str]()], maxlen=READINGS)

    def on_frame(self, camera: str, number: int | None) -> None:
        """Count a frame. `number` is the publisher's own count, if the middleware gives one."""
        self._frames["taken"] += 1
        if number:
            self._frames["lost"] += max(number - self._numbers.get(camera, number) - 1, 0)
            self._numbers[camera] = number

    def read(self) -> Health:
        totals = self._frames.copy()
        for runner in self._runners:
            totals.update({f"{runner.name}_{key}": n for key, n in runner.sets.items()})
        lately = totals - self._readings[0]
        self._readings.append(totals)
        lost = _share(lately["lost"], lately["taken"])
        findings = [f"{lost:.0%} of the frames are dropped unread"] if lost > NOTABLE_SHARE else []
        for name in (runner.name for runner in self._runners):
            skipped = _share(lately[f"{name}_skipped"], lately[f"{name}_shown"])
            if skipped > NOTABLE_SHARE:
                findings.append(f"{name} leaves out {skipped:.0%} of the frame sets")
        message = f"it skips to the newest frames: {', and '.join(findings)}" if findings else "ok"
        return Health("load", Level.WARN if lost > NOTABLE_SHARE else Level.OK, message, totals)


def _share(missed: int, kept: int) -> float:
    return missed / max(missed + kept, 1)
