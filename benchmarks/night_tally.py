"""A night's alarms, counted from the messages on the wire.

An alarm is each stop, each correction, and each time that a running gate is held, in a run or
while idle. A hold that turns into a stop or a correction counts once, as that. Every alarm is
false, with two exceptions that are listed apart: a mere hold that begins while the bench is
swapped, and an alarm on a bench whose run also fails with no supervisor.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from scipy.stats import chi2

from labrobfail_supervisor.core.alarms import AlarmCount
from labrobfail_supervisor.core.signals import Correction, GateState, Motion, Permit, Stop
from labrobfail_supervisor.core.verdict import Response, Verdict


@dataclass(frozen=True)
class Setting:
    """`during` is swap, step, wait or idle."""

    time_s: float
    run: int
    scenario: str
    during: str
    step: str
    light: float
    since_switch_s: float | None


@dataclass
class Alarm:
    kind: str
    cause: str
    setting: Setting
    lasted_s: float = 0.0
    deserved: bool = False

    @property
    def of_swap(self) -> bool:
        return self.kind == "hold" and self.setting.during == "swap"

    def row(self) -> dict[str, Any]:
        own = {"kind": self.kind, "cause": self.cause, "lasted_s": round(self.lasted_s, 2)}
        return own | asdict(self.setting)


class Tally:
    def __init__(self, setting: Callable[[], Setting], log: Callable[..., None]) -> None:
        self.alarms: list[Alarm] = []
        self.alerts: list[Alarm] = []
        self.spent_s = defaultdict[str, float](float)
        self._setting, self._log = setting, log
        self._unpermitted_s = 0.0
        self._permitted = False
        self._open: Alarm | None = None
        self._stops: set[str] = set()
        self._alerting = defaultdict[tuple[str, object], AlarmCount](AlarmCount)

    def overhear(self, message: object) -> object:
        match message:
            case Permit():
                self._permitted = message.allowed
            case GateState(motion=Motion.RUNNING):
                if self._open and not self._open.of_swap:
                    self._log("running again", after_s=round(self._open.lasted_s, 2))
                self._open = None
            case GateState() if self._open is None:
                self._raise("hold", message.reason)
            case Correction():
                self._raise("correction", f"{message.detector}: {message.remedy.wording}")
            case Stop() if message.stop_id not in self._stops and message.rule != "operator_stop":
                self._stops.add(message.stop_id)
                self._raise("stop", f"{message.rule}: {message.reason}")
            case Verdict(response=Response.ALERT):
                setting = self._setting()
                if self._alerting[message.detector, message.failure_type].note(setting.time_s):
                    alert = Alarm("alert", f"{message.detector}: {message.reason}", setting)
                    self.alerts.append(alert)
                    self._log("alert", **alert.row())
        return message

    def spend(self, duration_s: float, during: str) -> None:
        self.spent_s[during] += duration_s
        self._unpermitted_s += duration_s * (not self._permitted)
        if self._open:
            self._open.lasted_s += duration_s

    def summary(self) -> dict[str, Any]:
        hours = sum(self.spent_s.values()) / 3600
        false = [alarm for alarm in self.alarms if not (alarm.of_swap or alarm.deserved)]
        swaps = [alarm for alarm in self.alarms if alarm.of_swap]
        count = len(false)
        low = chi2.ppf(0.025, 2 * count) / 2 if count else 0.0
        high = chi2.ppf(0.975, 2 * count + 2) / 2
        return {
            "hours_watched": round(hours, 3),
            "hours_by_activity": {key: round(s / 3600, 3) for key, s in self.spent_s.items()},
            "false_alarms": count,
            "false_alarms_per_hour": round(count / hours, 3),
            "poisson_95": [round(low / hours, 3), round(high / hours, 3)],
            "by_kind": Counter(alarm.kind for alarm in false),
            "by_cause": Counter(alarm.cause for alarm in false),
            "by_activity": Counter(alarm.setting.during for alarm in false),
            "alerts": len(self.alerts),
            "swap_holds": len(swaps),
            "swap_holds_s": round(sum(alarm.lasted_s for alarm in swaps), 2),
            "deserved_alarms": len(self.alarms) - count - len(swaps),
            "share_without_permit": round(self._unpermitted_s / 3600 / hours, 5),
        }

    def rows(self) -> list[dict[str, Any]]:
        listed = (alarm for alarm in (*self.alarms, *self.alerts) if not alarm.of_swap)
        return [alarm.row() | {"deserved": alarm.deserved} for alarm in listed]

    def _raise(self, kind: str, cause: str) -> None:
        if self._open and self._open.kind == "hold":
            self._open.kind, self._open.cause = kind, cause
        else:
            self._open = Alarm(kind, cause, self._setting())
            self.alarms.append(self._open)
        if not self._open.of_swap:
            self._log("alarm", **self._open.row())
