"""When each message of a bag was taken, on one steady clock.

A message has two times, that of its recording and its header's stamp, and either can be wrong. The
times of recording are common to all topics, so they are used unless they are a converter's. The
stamps put each camera's frames in order.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.recordings.storage.reader import Index

Times = NDArray[np.int64]
SECOND = 10**9
LEAP_NS, LEAP_PERIODS = 600 * SECOND, 100
"""A gap beyond both of these is no pause, but a clock that was set."""
USUAL_PERIOD_NS, LONGEST_PERIOD_NS = SECOND // 10, 86_400 * SECOND
NEAR_NS = 2 * SECOND
MOST_OUTLIER_STEPS = 8


class _Lead(NamedTuple):
    """The camera with the most frames: their rows in the index, and their final times."""

    rows: NDArray[np.intp]
    taken_ns: Times


def taken_ns(index: Index, cameras: Sequence[str], warn: Callable[[str], None]) -> Times:
    """Return a time for each row. `cameras` are the first of the index's topics."""
    recorded, stamps = index["recorded_ns"], index["stamp_ns"]
    rows = {int(n): np.flatnonzero(index["topic"] == n) for n in np.unique(index["topic"])}
    camera_rows = {name: rows[number] for number, name in enumerate(cameras) if number in rows}
    if not camera_rows:
        return recorded.copy()
    own = max(camera_rows.values(), key=len)
    converted = _is_converted(recorded, stamps, own, list(camera_rows.values()))
    clock, other_clock = (stamps[own], None) if converted else (recorded[own], _usable(stamps[own]))
    lead, taken = _Lead(own, _steadied(clock, other_clock)), recorded.copy()
    for number, each in rows.items():
        stamped = converted and int(np.count_nonzero(stamps[each])) > 0.8 * len(each)
        source = stamps if stamped else recorded
        other_clock = None if converted else _usable(stamps[each])
        times = lead.taken_ns if each is own else _following(lead, each, source, stamped)
        if number >= len(cameras):
            taken[each] = _without_outlier_spans(_without_spikes(times))
            continue
        times = times if each is own else _steadied(times, other_clock)
        if np.ptp(times - source[each]) > NEAR_NS:
            warn(f"the times of {cameras[number]} jump; its frames were kept in their sequence")
        taken[each] = times if other_clock is None else _in_order_of(other_clock, times)
    return taken


def _is_converted(
    recorded: Times, stamps: Times, lead: NDArray[np.intp], cameras: list[NDArray[np.intp]]
) -> bool:
    """Whether it was written much faster than it was taken, or one camera after the other."""
    if _usable(stamps[lead]) is None:
        return False
    span_ns = _period_ns(stamps[lead]) * (len(lead) - 1)
    return bool(np.ptp(_steadied(recorded[lead], None)) < span_ns / 2) or any(
        _within(stamps[each], stamps[lead]) and not _overlap(recorded[each], recorded[lead])
        for each in cameras
        if len(each) > 2
    )


def _within(times: Times, others: Times) -> bool:
    return bool(others.min() < np.median(times) < others.max())


def _overlap(times: Times, others: Times) -> bool:
    return bool(times.min() <= others.max() and others.min() <= times.max())


def _usable(stamps: Times) -> Times | None:
    """None for stamps that are zero, stand still or only count."""
    moves = np.count_nonzero(np.diff(stamps)) > len(stamps) / 2
    return stamps if moves and _period_ns(stamps) > SECOND // 2000 else None


def _period_ns(times: Times) -> int:
    steps = np.diff(times)
    if np.count_nonzero(steps < 0) > len(steps) / 20 + 2:
        steps = np.diff(np.sort(times))
    ordinary = steps[(steps > 0) & (steps < LONGEST_PERIOD_NS)]
    return _middle(ordinary) if len(ordinary) else USUAL_PERIOD_NS


def _middle(values: Times) -> int:
    """A median that loses no nanoseconds."""
    return int(np.sort(values)[(len(values) - 1) // 2])


def _steadied(times: Times, other_clock: Times | None) -> Times:
    """Mend outliers and the jumps of a clock, but leave times that are merely out of order.

    `other_clock` is another clock's times for the same messages.
    """
    if len(times) < 2:
        return times
    mended = _without_outlier_spans(_without_spikes(times))
    period, steps, ordered = _period_ns(mended), np.diff(mended), np.sort(mended)
    leap = max(LEAP_NS, LEAP_PERIODS * period)
    unset = (steps == 0) & (np.abs(mended[1:] - ordered[len(ordered) // 2]) > leap)
    jumps = (np.abs(steps) > leap) | unset
    # After a clock was set back, the same moments come round again.
    again = np.cumsum(_distance_to_others(mended) < 0.6 * period)
    backs = np.flatnonzero(steps < -2 * period)
    jumps[backs] |= again[np.append(backs, len(steps))[1:]] - again[backs] >= 3
    # Frames that overtook each other leave a long step beside the step back; a clock does not.
    usual = np.pad(np.abs(steps - period) < period / 2, 1)
    jumps |= (steps < 0) & (steps > -2.5 * period) & usual[:-2] & usual[2:]
    if other_clock is not None:
        holes = np.cumsum(np.diff(ordered, prepend=ordered[0]) > 5 * period)
        over_hole = np.diff(holes[np.searchsorted(ordered, mended)]) != 0
        calm = (np.diff(other_clock) >= 0) & (np.diff(other_clock) < 3 * period)
        jumps |= over_hole & calm & ((steps < 0) | (steps > 10 * SECOND))
    shifts = np.cumsum(np.append(0, np.where(jumps, period - steps, 0)))
    return np.asarray(mended + shifts - _middle(shifts))


def _without_spikes(times: Times) -> Times:
    """A time far from its neighbours is an outlier, unless it fills a gap among the others."""
    if len(times) < 3:
        return times
    period = _period_ns(times)
    before, after = np.append(times[1] - 2 * period, times[:-1]), np.append(times[1:], 0)
    after[-1] = times[-2] + 2 * period
    close = (before <= after) & (after - before <= 5 * period)
    outside = (times < before - 3 * period) | (times > after + 3 * period)
    # A first or last message that is far off but in order may have had a pause beside it.
    outside[0] &= times[0] > times[1] and times[1] <= times[2]
    outside[-1] &= times[-1] < times[-2] and times[-3] <= times[-2]
    fits = np.abs(_distance_to_others(times) - period) <= period / 2
    return np.where(close & outside & ~fits, before + (after - before) // 2, times)


def _without_outlier_spans(times: Times) -> Times:
    """Several times in a row are outliers if their neighbours leave just the room for them.

    At either end, a few that are out of order are. Those that fill a gap among the others are not.
    """
    period, steps, count = _period_ns(times), np.diff(times), len(times)
    if not 0 < np.count_nonzero(steps < -3 * period) <= count / 20 + 2:
        return times
    mended, edges = times.copy(), [0, *(np.flatnonzero(np.abs(steps) > 3 * period) + 1), count]
    spans = [
        (edges[n], edges[n + width])
        for width in range(1, MOST_OUTLIER_STEPS)
        for n in range(len(edges) - width)
    ]
    for start, end in sorted(spans, key=lambda each: each[1] - each[0]):
        room, inner = (end - start + 1) * period, start > 0 and end < count
        if end - start > (count / 2 if inner else min(count / 4, 5)):
            continue
        before = mended[start - 1] if start else mended[end] - room
        after = mended[end] if end < count else before + room
        own = mended[start:end]
        astray = (own < before - period) & (start > 0) | (own > after + period) & (end < count)
        if abs(after - before - room) > 2 * period + room / 10 or not astray.all():
            continue
        others = np.delete(mended, slice(start, end))
        apart = np.maximum(own.min() - others, others - own.max()).min()
        if not period / 2 < apart < 1.5 * period:
            mended[start:end] = before + np.arange(1, len(own) + 1) * (
                (after - before) // (len(own) + 1)
            )
    return mended


def _distance_to_others(times: Times) -> Times:
    order, distances = np.argsort(times), np.empty_like(times)
    gaps = np.diff(times[order])
    distances[order] = np.minimum(np.append(gaps[0], gaps), np.append(gaps, gaps[-1]))
    return distances


def _following(lead: _Lead, rows: NDArray[np.intp], source: Times, skewed: bool) -> Times:
    """Move another topic's times as those of the lead's frames at the same moments were moved.

    With `skewed`, the topic may keep a clock of its own.
    """
    times, leads = source[rows], source[lead.rows]
    before = np.maximum(np.searchsorted(lead.rows, rows) - 1, 0)
    after = np.minimum(before + 1, len(leads) - 1)
    skew_ns = _middle(times - leads[before])
    if skewed and abs(skew_ns) > SECOND > 4 * _middle(np.abs(times - leads[before] - skew_ns)):
        times = times - skew_ns
    order = np.argsort(leads, kind="stable")
    later = np.minimum(np.searchsorted(leads[order], times), len(leads) - 1)
    # The frames stored beside it come first, as a clock that was set back shows a time twice.
    frames = np.array([before, after, order[later], order[np.maximum(later - 1, 0)]])
    distances = np.abs(leads[frames] - times)
    distances[:2][distances[:2] < NEAR_NS] -= NEAR_NS
    frame = frames[distances.argmin(0), np.arange(len(rows))]
    moved = times - leads[frame] + lead.taken_ns[frame]
    outlier = np.abs(times - leads[frame]) > max(LEAP_NS, LEAP_PERIODS * _period_ns(leads))
    if outlier.all():
        return np.asarray(times - times[0] + lead.taken_ns.min())
    plausible = np.flatnonzero(~outlier)
    nearest = plausible[
        np.maximum(np.searchsorted(plausible, np.arange(len(rows)), "right") - 1, 0)
    ]
    return np.asarray(moved[nearest], np.int64)


def _in_order_of(stamps: Times, times: Times) -> Times:
    """The same times, assigned to the frames in the order of their stamps."""
    order, assigned = np.argsort(times, kind="stable"), np.empty_like(times)
    by_stamp = np.argsort(_steadied(stamps[order], times[order]), kind="stable")
    assigned[order[by_stamp]] = times[order]
    return assigned
