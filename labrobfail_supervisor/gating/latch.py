"""The supervisor's latch, and the three operator actions that lift it."""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Resumption, Stop, StopStage
from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.gating.stops import MOST_COVERED, merge


class RefusedError(InputError):
    """An operator's act is not allowed now. The message says why."""


def _to_show(old: Stop, new: Stop) -> Stop:
    """Pick the graver stop, but keep in view one that a gate in shadow mode obeys."""
    first, second = sorted(
        (old, new), key=lambda stop: (not stop.acts_in_shadow, -stop.severity.rank)
    )
    if second.severity.rank > first.severity.rank:
        return replace(first, reason=f"{first.reason}; also {second.reason}")
    return first


class Latch:
    """Moves a stop from latched to acknowledged, reset and released. A new cause latches again.

    `latest` is the stop in force, or the release that ended the last one.
    """

    def __init__(self, latest: Stop | None = None, released: Iterable[str] = ()) -> None:
        self.latest = latest
        self.released = deque(released, maxlen=4 * MOST_COVERED)

    @property
    def stop(self) -> Stop | None:
        return self.latest if self.latest and not self.latest.released else None

    def trip(self, new: Stop) -> None:
        """Latch. One release ends all the stops that are in force."""
        old = self.stop
        if new.stop_id in self.released:
            # A gate that was down missed that release, so the next one must name its stop too.
            if self.latest and new.stop_id not in self.latest.covers:
                self.latest = replace(self.latest, covers=(*self.latest.covers, new.stop_id))
            return
        if old and new.stop_id in old.covers:
            return
        shown = new if old is None or old.stage is StopStage.RESET else _to_show(old, new)
        shown = merge(shown, old or new, new)
        self.latest = replace(
            shown,
            stage=StopStage.LATCHED,
            severity=max(new.severity, (old or new).severity, key=lambda grade: grade.rank),
            confirmed=False,
            resumption=old.resumption if old else None,
            covers=tuple(dict.fromkeys((*shown.covers[-MOST_COVERED:], shown.stop_id))),
        )

    def explain(self, stop_id: str, reason: str, failure_type: FailureType | None) -> None:
        """Put what was learnt later into that stop, if it is the one shown."""
        if (stop := self.stop) and stop.stop_id == stop_id:
            self.latest = replace(
                stop, reason=reason, failure_type=stop.failure_type or failure_type
            )

    def confirm(self) -> None:
        self.latest = replace(self._in_force(), confirmed=True)

    def acknowledge(self, operator: str) -> None:
        if self._in_force().stage is StopStage.LATCHED:
            self.latest = replace(
                self._in_force(), stage=StopStage.ACKNOWLEDGED, operator_name=operator
            )

    def reset(self, operator: str, causes: list[str]) -> None:
        """Reset an acknowledged stop. It is refused if `causes` lists a finding that stands."""
        stop = self._in_force()
        if stop.stage is StopStage.LATCHED:
            raise RefusedError("acknowledge the stop first")
        if causes:
            raise RefusedError(
                f"the cause persists: {'; '.join(causes)}. Put it right, or, with the arm at rest, "
                "reset with an override"
            )
        self.latest = replace(stop, stage=StopStage.RESET, operator_name=operator)

    def abort(self, run_id: str) -> None:
        """End the run but keep the latch."""
        self.latest = replace(self._in_force(), resumption=Resumption.ABORT, run_id=run_id)

    def release(self, operator: str, resumption: Resumption) -> None:
        stop = self._in_force()
        if stop.stage is not StopStage.RESET:
            raise RefusedError("reset the stop first")
        self.released.extend(stop.covers)
        resumption = stop.resumption or resumption
        self.latest = replace(
            stop, stage=StopStage.RELEASED, resumption=resumption, operator_name=operator
        )

    def _in_force(self) -> Stop:
        if self.stop is None:
            raise RefusedError("no stop is latched")
        return self.stop
