"""Which stops are in force, and how several show as one.

A stop is in force until a release names its id. A message holds only one stop, so that one stands
for all of them: its `covers` lists every id, and it freezes the arm if any of them does.
"""

from collections import deque
from dataclasses import replace

from labrobfail_supervisor.core.signals import Stop

MOST_COVERED = 64
"""A gate and a supervisor keep this many of the newest ids, so that one release can name them."""


def merge(shown: Stop, *stops: Stop) -> Stop:
    """Return `shown` as the one stop that stands for `stops`, which come oldest first."""
    covers = tuple(dict.fromkeys(name for stop in stops for name in stop.ids))
    return replace(shown, covers=covers, freeze=any(stop.freeze for stop in (shown, *stops)))


class ActiveStops:
    """The stops in force at a gate, where a release may name only some. `shown` stands for all."""

    def __init__(self) -> None:
        self.shown: Stop | None = None
        self._by_id: dict[str, Stop] = {}
        self._released: deque[str] = deque(maxlen=4 * MOST_COVERED)

    def add(self, stop: Stop) -> None:
        """Put a stop, and all that it covers, in force. A late copy of a released id is ignored."""
        if not (names := [name for name in stop.ids if name not in self._released]):
            return
        repeated = not stop.covers and stop.stop_id in self._by_id
        for name in names:
            self._by_id.pop(name, None)
            self._by_id[name] = replace(stop, stop_id=name, covers=())
        self._by_id = dict([*self._by_id.items()][-MOST_COVERED:])
        # A stop that the supervisor does not know of yet is on show until it does.
        unreported = [name for name in self._by_id if stop.covers and name not in stop.covers]
        if self.shown and (repeated or self.shown.stop_id in unreported):
            self._show(self.shown.stop_id)
        else:
            self._show((unreported or names)[-1])

    def release(self, names: tuple[str, ...]) -> bool:
        """End the stops with these ids. Return whether that has ended the last one."""
        self._released.extend(name for name in names if name not in self._released)
        self._by_id = {name: stop for name, stop in self._by_id.items() if name not in names}
        if self.shown and self._by_id:
            self._show(self.shown.stop_id)
            return False
        was_stopped, self.shown = self.shown is not None, None
        return was_stopped

    def _show(self, name: str) -> None:
        """Show that stop, or the oldest if it is gone. A freeze lasts until no stop is left."""
        stop = self._by_id.get(name) or next(iter(self._by_id.values()))
        frozen = bool(self.shown and self.shown.freeze)
        self.shown = merge(replace(stop, freeze=frozen), *self._by_id.values())
