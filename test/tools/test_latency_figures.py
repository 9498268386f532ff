from labrobfail_supervisor.tools.latency.figures import Log, relay_figures, supervisor_figures

MS = 10**6


def test_a_stop_is_timed_from_the_set_that_decided_it_and_from_the_first_bad_one():
    log = Log({n * 100 * MS: n in (2, 3, 4, 5, 8, 9) for n in range(10)})
    log.judged_ns = {n * 100 * MS: (n * 100 + 7) * MS for n in range(10) if n != 1}
    log.alarming_ns = [400 * MS, 500 * MS]
    log.stopped_ns = {50 * MS: 51 * MS, 409 * MS: 410 * MS}
    log.relayed_ns = {0: 2 * MS, 100 * MS: 104 * MS}
    figures = supervisor_figures(log, 0, 1000 * MS) | relay_figures(log, 0, 400 * MS)
    expected = {"p50_ms": 10, "first_frame_p50_ms": 210, "verdict_p50_ms": 7, "relay_p50_ms": 3}
    expected |= {"stops": 1, "other_stops": 1, "failures_shown": 2, "frames_judged": 0.9}
    expected |= {"relay_frames_answered": 0.5, "published_fps": 10}
    assert {key: figures[key] for key in expected} == expected


def test_a_stop_that_was_made_before_the_deciding_set_is_not_timed():
    log = Log({0: False, 100 * MS: True, 200 * MS: True}, alarming_ns=[200 * MS])
    log.stopped_ns = {150 * MS: 151 * MS}
    figures = supervisor_figures(log, 0, 300 * MS)
    assert (figures["stops"], figures["other_stops"]) == (0, 1)


def test_with_no_stop_there_is_no_figure():
    assert supervisor_figures(Log({0: False}), 0, MS)["p50_ms"] is None
