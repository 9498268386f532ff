from builders import picture
from rig import Scripted

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.health import Level
from labrobfail_supervisor.supervision.config import SupervisorConfig
from labrobfail_supervisor.supervision.load import READINGS, LoadGauge
from labrobfail_supervisor.supervision.pipeline import Pipeline


def test_it_judges_the_newest_set_and_tells_what_it_leaves_out_while_that_lasts():
    config = SupervisorConfig(cameras={"front": {"topic": "front"}}, detectors={"reflex": {}})
    pipeline = Pipeline("s", config, detectors={"reflex": (eye := Scripted())})
    gauge = LoadGauge(pipeline.runners)

    def show(numbers, every):
        for count, number in enumerate(numbers, 1):
            now = Now(number / 100, number * 10**7)
            gauge.on_frame("front", number)
            pipeline.on_picture("front", picture(number), now.stamp_ns, now)
            if count % every == 0:
                pipeline.tick(now)
                assert eye.seen[-1].frames.stamp_ns == now.stamp_ns
        return gauge.read()

    health = show(range(1, 400, 2), every=4)
    assert health.level is Level.WARN
    assert "50% of the frames are dropped unread, and reflex leaves out 75%" in health.message
    later = [show(range(400 + 10 * n, 410 + 10 * n), every=1) for n in range(READINGS)]
    assert (later[-1].level, later[-1].message) == (Level.OK, "ok")
