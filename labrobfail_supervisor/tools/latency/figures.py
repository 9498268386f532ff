"""From what reached the gate, and when, to the figures of a latency trial."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

import numpy as np


@dataclass
class Log:
    """What reached the gate, in Unix nanoseconds. A frame set is known by when it was sent.

    Attributes:
        shows_failure: For each set published.
        relayed_ns: For each set, when the relay's answer came.
        judged_ns: For each set, when the detector's verdict came, unless `unknown` or repeated.
        alarming_ns: The sets whose verdicts called for a stop.
        stopped_ns: For each stop that shut the gate, by its own stamp, when it came.
    """

    shows_failure: dict[int, bool] = field(default_factory=dict)
    relayed_ns: dict[int, int] = field(default_factory=dict)
    judged_ns: dict[int, int] = field(default_factory=dict)
    alarming_ns: list[int] = field(default_factory=list)
    stopped_ns: dict[int, int] = field(default_factory=dict)
    permitted: bool = False
    refusal: str = ""
    overload: str = ""

    def looked_well_after(self, since_ns: int) -> bool:
        later_ns = takewhile(lambda each_ns: each_ns > since_ns, reversed(self.shows_failure))
        return not all(self.shows_failure[each_ns] for each_ns in later_ns)


def _spread_ms(prefix: str, delays_ns: Iterable[int]) -> dict[str, float | None]:
    delays_ms = np.array([*delays_ns]) / 1e6
    return {
        f"{prefix}{name}_ms": round(float(np.percentile(delays_ms, rank)), 2)
        if len(delays_ms)
        else None
        for name, rank in (("p50", 50), ("p99", 99), ("max", 100))
    }


def _delays_ns(answered_ns: dict[int, int], sets_ns: list[int]) -> list[int]:
    return [answered_ns[each] - each for each in sets_ns if each in answered_ns]


def _stops(log: Log) -> list[tuple[int, int, int]]:
    """For each stop: the first set to show its failure, the set that decided it, and when it came.

    The deciding set is the first to call for a stop since the bench last looked well.
    """
    onsets_ns, deciding_ns = _onsets_ns(log), dict[int, int]()
    for each_ns in log.alarming_ns:
        deciding_ns.setdefault(bisect_right(onsets_ns, each_ns), each_ns)
    first: dict[int, tuple[int, int]] = {}
    for made_ns, came_ns in log.stopped_ns.items():
        first.setdefault(bisect_right(onsets_ns, made_ns), (made_ns, came_ns))
    return [
        (onsets_ns[number - 1], deciding_ns[number], came_ns)
        for number, (made_ns, came_ns) in first.items()
        if number and deciding_ns.get(number, made_ns) < made_ns
    ]


def _onsets_ns(log: Log) -> list[int]:
    sets = pairwise(sorted(log.shows_failure.items()))
    return [stamp_ns for (_, before), (stamp_ns, failed) in sets if failed and not before]


def relay_figures(log: Log, from_ns: int, until_ns: int) -> dict[str, float | None]:
    sets_ns = [each for each in log.shows_failure if from_ns <= each < until_ns]
    delays_ns = _delays_ns(log.relayed_ns, sets_ns)
    share = round(len(delays_ns) / max(len(sets_ns), 1), 4)
    return _spread_ms("relay_", delays_ns) | {"relay_frames_answered": share}


def supervisor_figures(log: Log, from_ns: int, until_ns: int) -> dict[str, float | None]:
    sets_ns = [each for each in log.shows_failure if from_ns <= each < until_ns]
    delays_ns, onsets_ns = _delays_ns(log.judged_ns, sets_ns), _onsets_ns(log)
    stops = [stop for stop in _stops(log) if from_ns <= stop[0] < until_ns]
    verdicts = sum(from_ns <= each < until_ns for each in log.judged_ns)
    return {
        **_spread_ms("first_frame_", (came_ns - onset_ns for onset_ns, _, came_ns in stops)),
        **_spread_ms("", (came_ns - set_ns for _, set_ns, came_ns in stops)),
        "stops": len(stops),
        "failures_shown": sum(from_ns <= each < until_ns for each in onsets_ns),
        "other_stops": len(log.stopped_ns) - len(_stops(log)),
        **_spread_ms("verdict_", delays_ns),
        "verdicts_per_s": round(verdicts / (until_ns - from_ns) * 1e9, 1),
        "frames_published": len(sets_ns),
        "published_fps": round(len(sets_ns) / (until_ns - from_ns) * 1e9, 1),
        "frames_judged": round(len(delays_ns) / max(len(sets_ns), 1), 4),
    }
