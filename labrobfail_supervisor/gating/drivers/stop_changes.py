"""What the stop calls of other nodes have done to a gate's devices, which the gate must undo."""

import math
from collections import deque
from collections.abc import Iterable, Mapping

from labrobfail_supervisor.documents.schema import Section
from labrobfail_supervisor.gating.drivers.driver import Memory

LATE_S = 10.0
"""A gate that has just started may hear of a stop's changes this long after its release."""


class StopChanges(Section):
    stop_ids: tuple[str, ...]
    devices: dict[str, Memory]


class OthersChanges:
    """Adds others' changes to a gate's `memories`, if they were made for a stop of that gate."""

    def __init__(self, memories: Mapping[str, Memory]) -> None:
        self._memories = memories
        self._waiting = deque[StopChanges](maxlen=50)
        self._in_force_s: dict[str, float] = {}
        self._changed_s = dict.fromkeys(memories, -math.inf)

    def add(self, changes: StopChanges) -> None:
        self._waiting.append(changes)

    def note_stop(self, ids: Iterable[str], now_s: float) -> None:
        """Note that the gate is latched for these."""
        self._in_force_s |= dict.fromkeys(ids, now_s)

    def adopt(self, stopped: bool, now_s: float) -> set[str]:
        """Return the devices whose memory has gained something to undo."""
        self._in_force_s = {
            k: at_s for k, at_s in self._in_force_s.items() if now_s - at_s < LATE_S
        }
        gained = set()
        for changes in [each for each in self._waiting if self._in_force_s.keys() & each.stop_ids]:
            self._waiting.remove(changes)
            in_force_s = max(self._in_force_s.get(name, -math.inf) for name in changes.stop_ids)
            for name in changes.devices.keys() & self._memories.keys():
                # After a release that did free the device, any new halt is a person's.
                if changes.devices[name].halted and (stopped or self._changed_s[name] < in_force_s):
                    self._memories[name].adopt(changes.devices[name])
                    gained.add(name)
        self._changed_s |= {name: now_s for name, each in self._memories.items() if each.halted}
        return gained
