"""`review` and the live pipeline, given the same recording, come to the same verdicts."""

import pytest
from builders import at, failure, picture
from rig import OK, Scripted

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.cameras.frames import FrameSet
from labrobfail_supervisor.core.signals import GateState, Joints, Mode, Motion, Phase, StepEvent
from labrobfail_supervisor.core.verdict import Response, State, Verdict, unknown
from labrobfail_supervisor.recordings.bag import BagWriter, Picture
from labrobfail_supervisor.recordings.opening import open_run
from labrobfail_supervisor.review.replay import NamedDetector, review
from labrobfail_supervisor.supervision.config import SupervisorConfig
from labrobfail_supervisor.supervision.pipeline import Pipeline

FRAMES, FIRST_STEP, SECOND_STEP, JOINTS_END = 40, 5, 20, 28
PROTOCOL = "name: two\nsteps:\n  - {id: first}\n  - {id: second}\n"
SIGNS = {".": OK, "F": failure("critical"), "?": unknown("it is too hazy")}


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    """A lab's own program runs two steps behind the guard. The joint states end early."""
    path = tmp_path_factory.mktemp("agreement") / "bag"
    with BagWriter(path) as writer:
        for number in range(FRAMES):
            ns = at(number / 10).stamp_ns
            writer.add(GateState(ns, Motion.RUNNING, Mode.SHADOW, extra={"gate": "guard"}), ns)
            if step := {FIRST_STEP: "first", SECOND_STEP: "second"}.get(number):
                writer.add(StepEvent(ns, "run", step, Phase.ACT, protocol_yaml=PROTOCOL), ns)
            if number < JOINTS_END:
                writer.add(Joints(ns, {"elbow": number / 100}), ns)
            writer.add(Picture("front", ns, encode_jpeg(picture(number))), ns)
    return path


def detector_saying(verdict):
    detector = Scripted()
    detector.verdict = verdict
    return detector


def live(bag, config, detector):
    """Return the first failure that the node responds to, or else its first `unknown`."""
    pipeline, verdicts = Pipeline("s", config, detectors={"reflex": detector}), []
    for message in open_run(bag):
        now = at((message.stamp_ns - at(0).stamp_ns) / 1e9)
        if isinstance(message, FrameSet):
            pipeline.on_picture("front", message.frames["front"].pixels, now.stamp_ns, now)
            verdicts += [each for each in pipeline.tick(now) if isinstance(each, Verdict)]
        else:
            pipeline.receive(message, now)
    answered = [each for each in verdicts if each.response is not Response.NONE]
    return min(answered, key=lambda each: each.state is not State.FAILURE, default=verdicts[0])


def both(bag, verdict, **settings):
    config = SupervisorConfig(cameras={"front": {"topic": "front"}}, detectors={"reflex": settings})
    detectors = detector_saying(verdict), detector_saying(verdict)
    reviewed = review(
        open_run(bag), [NamedDetector("reflex", config.detectors.reflex, detectors[1])]
    )
    return (live(bag, config, detectors[0]), reviewed.verdict), detectors


@pytest.mark.parametrize(
    ("signs", "steps", "state", "onset"),
    [
        ("", (), "ok", -1),
        ("........FFFFF", (), "failure", 8),
        (".FF.F.FF..FF", (), "ok", -1),
        (".FF.F.FF..FFF", (), "failure", 10),
        ("......?", (), "unknown", -1),
        ("......F?F?FF", (), "unknown", -1),
        ("......??F...FFF", (), "failure", 12),
        ("F" * SECOND_STEP, ("second",), "ok", -1),
        ("F" * 25, ("second",), "failure", SECOND_STEP),
        ("." * (SECOND_STEP - 2) + "FF", ("first",), "ok", -1),
    ],
)
def test_they_confirm_the_same_first_failure(bag, signs, steps, state, onset):
    signs = signs.ljust(FRAMES, ".")
    verdicts, _ = both(bag, lambda seen: SIGNS[signs[seen.frames.index]], steps=steps)
    node, reviewed = (
        (v.state, v.onset_frame, v.detector, v.failure_type, v.onset_ns, v.step_id, v.stamp_ns)
        for v in verdicts
    )
    assert node == reviewed
    assert node[:3] == (state, onset, "reflex")


def test_they_show_a_detector_the_same(bag):
    def gist(seen):
        history = [k.frames.index for k in seen.keyframes], [each.index for each in seen.recent]
        return seen.frames.index, history, seen.events, seen.joints, seen.own_program, seen.paused

    _, (node, reviewed) = both(bag, OK)
    assert list(map(gist, node.seen)) == list(map(gist, reviewed.seen))
    last = reviewed.seen[-1]
    assert (len(reviewed.seen), last.own_program, last.joints.positions) == (FRAMES, True, {})
