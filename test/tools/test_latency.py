"""`labrobfail latency` measures something real. How fast it is belongs to docs/results.md."""

import json

import pytest
from builders import labrobfail


@pytest.mark.long
def test_an_overloaded_supervisor_still_stops_the_arm_and_says_that_it_skips():
    done = labrobfail("latency", "--duration-s", "4", "--fps", "300", "--json")
    assert done.returncode == 0, done.stderr
    figures = json.loads(done.stdout)
    assert 0 < figures["stops"] <= figures["failures_shown"]
    assert 0 < figures["relay_p50_ms"] < figures["p50_ms"] <= figures["p99_ms"] < 1000
    assert figures["p50_ms"] <= figures["first_frame_p50_ms"]
    assert 0 < figures["frames_judged"] < 0.9
    assert "skips to the newest frames" in figures["overload"]
    assert figures["vlm_in_flight"] > 0.3
