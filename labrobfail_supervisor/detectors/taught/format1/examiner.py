"""From a picture's distance to the good ones, to a verdict."""

from labrobfail_supervisor.core.frames import Pixels
from labrobfail_supervisor.core.verdict import State, Verdict
from labrobfail_supervisor.detectors.taught.format1.comparison import Album, thumbnail


class Format1Examiner:
    def __init__(self, thumbnails: Pixels, threshold: float) -> None:
        self._album, self._threshold = Album(thumbnails), threshold

    def examine(self, pixels: Pixels, moment: tuple[str, str]) -> Verdict:
        difference = self._album.compare(thumbnail(pixels))
        ratio = difference.distance / self._threshold
        score = ratio / (1 + ratio)
        if not difference.same_scene:
            reason = "the picture is of no scene that it was taught; has the camera moved?"
            return Verdict(State.UNKNOWN, max(score, 0.5), reason=reason)
        if ratio <= 1:
            return Verdict(State.OK, score)
        reason = f"part of the picture is unlike the good runs, at {ratio:.1f} times the limit"
        return Verdict(State.FAILURE, score, reason=reason, region=difference.region)
