"""What makes the VLM's client fast, and what it does with a server that is in trouble."""

import base64
import json
import logging
import math
import threading
import time
from dataclasses import replace
from itertools import pairwise

import pytest
from builders import frame_set
from vllm_standin import listing, recorded, serve, streamed

from labrobfail_supervisor.cameras.buffer import Keyframe
from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.core.signals import StepEvent
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.vlm.detector import KEY_VARIABLE, VlmConfig
from labrobfail_supervisor.sim.scenario import load_scenario

PROTOCOL = load_scenario("pick_place")
FINE = streamed('{"failure":', "false}")
TUNED = listing("mine", "labrobfail:strips:64:8:tuned")
NEVER = threading.Event()


def moment(now, run_id="run"):
    """With the six keyframes that a supervisor keeps."""
    sets = [frame_set(index, index, ("front", "wrist")) for index in range(now + 1)[-6:]]
    keyframes = tuple(Keyframe(frames, "pick_acid") for frames in sets)
    events = (StepEvent(0, run_id, "pick_acid"),)
    return Observation(sets[-1], keyframes, protocol=PROTOCOL, events=events)


def failed(severity, sentence):
    start = f'{{"failure":true,"severity":"{severity}"'
    return start, f',"type":"object_slippage","onset_frame":0,"correction":"{sentence}"}}'


def contents(server):
    return [body["messages"][0]["content"] for _, _, body in server.requests]


def pictures(content):
    return [part["image_url"]["url"] for part in content if part["type"] == "image_url"]


def test_each_request_begins_as_the_last_did_until_the_cap():
    with serve(FINE, TUNED) as server:
        detector = VlmConfig(url=server.url).build()
        assert {detector.judge(moment(now)).state for now in range(11)} == {"ok"}
    sent = contents(server)
    assert [len(pictures(content)) for content in sent] == [1, 2, 3, 4, 5, 6, 7, 8, 3, 4, 5]
    for earlier, later in (*pairwise(sent[:8]), *pairwise(sent[8:])):
        assert later[: len(earlier)] == earlier
    assert pictures(sent[8])[:2] == pictures(sent[7])[-2:]
    strip = Decoder().compressed(base64.b64decode(pictures(sent[0])[0].split(",")[1]))
    assert strip.shape == (64, 128, 3)


def test_keyframes_that_passed_during_a_request_are_added_to_the_next():
    with serve(FINE, TUNED) as server:
        detector = VlmConfig(url=server.url).build()
        assert [detector.judge(moment(now)).extra["keyframes"] for now in (0, 4)] == ["1", "5"]


def test_what_has_been_corrected_is_not_shown_again():
    with serve(FINE, TUNED) as server:
        detector = VlmConfig(url=server.url).build()
        detector.judge(moment(3))
        assert detector.judge(replace(moment(5), corrected_s=3.5)).extra["keyframes"] == "2"


def test_a_failures_evidence_stays_for_a_second_opinion_and_then_ages_out():
    with serve(streamed(*failed("critical", "")), TUNED) as server:
        detector = VlmConfig(url=server.url).build()
        for now in range(5, 11):
            detector.judge(moment(now))
    first, second, *_, last = map(pictures, contents(server))
    assert second[:4] == first[-4:]
    assert not set(first) & set(last)


def test_a_camera_that_comes_late_takes_the_place_that_it_has_in_training():
    with serve(FINE, TUNED) as server:
        detector, early = VlmConfig(url=server.url).build(), frame_set(0, 0, ("wrist",))
        detector.judge(replace(moment(1), keyframes=(Keyframe(early),)))
    assert "Views: front, wrist." in contents(server)[0][0]["text"]


@pytest.mark.parametrize(
    ("action", "text", "wanted"),
    [
        ("regrasp", "move 2 cm left, then regrasp", ("regrasp", (0, 0.02, 0))),
        ("regrasp", "Move 2 cm left", ("regrasp", (0, 0.02, 0))),
        ("regrasp", "Take hold of it anew", ("regrasp", (0, 0, 0))),
        ("regrasp", "Move 2 cm to the left and grab it", None),
        ("shift", "Open the gripper.", None),
    ],
)
def test_numbers_that_are_only_in_the_sentence_are_never_dropped(action, text, wanted):
    fix = {"action": action, "translation_mm": [0] * 3, "rotation_deg": [0] * 3}
    reply = json.loads("".join(failed("recoverable", "")))
    reply["correction"] = fix | {"target": "acid_beaker", "text": text}
    with serve(streamed(json.dumps(reply))) as server:
        remedy = VlmConfig(url=server.url).build().judge(moment(1)).remedy
    assert (remedy and (remedy.action, remedy.translation_m)) == wanted


def test_a_cell_keeps_to_its_rank():
    with serve(FINE) as server:
        for rank in (0, 3, None):
            VlmConfig(url=server.url, rank=rank).build().judge(moment(0))
    assert [headers["X-data-parallel-rank"] for _, headers, _ in server.requests] == [
        "0",
        "3",
        None,
    ]


@pytest.mark.parametrize(("severity", "warned"), [("critical", True), ("recoverable", False)])
def test_a_stop_is_called_for_before_the_sentence_is_sent(severity, warned):
    warning_seen, warnings = threading.Event(), []
    start, rest = failed(severity, "move 2 cm left, then regrasp")

    def warn(verdict):
        warnings.append(verdict.severity)
        warning_seen.set()

    with serve(streamed(start, *[warning_seen] * warned, rest), TUNED) as server:
        verdict = VlmConfig(url=server.url).build().judge_streaming(moment(1), warn)
    assert warnings == [severity] * warned
    assert (verdict.severity, verdict.remedy.action) == (severity, "regrasp")
    assert (verdict.remedy.translation_m, verdict.remedy.frame) == ((0, 0.02, 0), "base")


def test_an_unclear_sentence_is_passed_on_and_not_guessed_at():
    with serve(streamed(*failed("recoverable", "nudge it a bit")), TUNED) as server:
        verdict = VlmConfig(url=server.url).build().judge(moment(1))
    assert verdict.remedy is None
    assert "nudge it a bit" in verdict.reason


def refusal(status, message):
    return {"status": status, "body": {"error": {"message": message, "code": status}}}


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (streamed(NEVER), "no whole reply from http://127.0.0.1:"),
        (streamed('{"failure":', NEVER), "within 2 s"),
        (refusal(429, "too many"), "overloaded or not ready, and answered 429: too many"),
        (refusal(503, "loading"), "overloaded or not ready, and answered 503: loading"),
        (streamed("All is well."), "does not fit the schema: 'All is well.'"),
        (streamed('{"failure":false}', finish_reason=None), "cut off before its end"),
        (streamed('{"failure":tr', finish_reason="length"), "cut off at max_tokens"),
        (streamed('{"fail', {"error": {"message": "engine dead"}}), "broke off its reply: engine"),
    ],
)
def test_a_server_in_trouble_is_unknown_in_time_and_is_used_again_when_well(reply, cause):
    with serve(reply, TUNED) as server:
        detector, began_s = VlmConfig(url=server.url, deadline_s=2).build(), time.monotonic()
        verdict = detector.judge(moment(0))
        assert time.monotonic() - began_s < 5
        assert verdict.state == "unknown"
        assert cause in verdict.reason
        server.reply = FINE
        assert detector.judge(moment(1)).state == "ok"


def test_a_server_that_comes_up_late_is_found():
    with serve(FINE) as server:
        detector = VlmConfig(url=server.url).build()
    assert "cannot reach" in detector.judge(moment(0)).reason
    with serve(FINE, port=server.server_port):
        assert detector.judge(moment(1)).state == "ok"


def test_a_named_model_is_asked_even_if_the_server_will_not_list_its_models():
    with serve(FINE, refusal(403, "out of scope")) as server:
        assert VlmConfig(url=server.url, model="mine").build().judge(moment(0)).state == "ok"


def test_a_listing_that_fails_for_a_while_does_not_change_how_the_model_is_asked():
    with serve(FINE, refusal(503, "busy")) as server:
        detector = VlmConfig(url=server.url, model="mine").build()
        assert "overloaded" in detector.judge(moment(0)).reason
        server.models = TUNED
        assert detector.judge(moment(1)).state == "ok"
    assert len(pictures(contents(server)[0])) == 2


def test_an_answer_from_the_servers_other_model_is_not_believed():
    both = {"status": 200, "body": {"data": [{"id": "mine"}, {"id": "other"}]}}
    with serve(streamed('{"failure":false}', model="other"), both) as server:
        assert (
            "another model than mine" in VlmConfig(url=server.url).build().judge(moment(0)).reason
        )


@pytest.mark.parametrize("model", ["", "mine"])
def test_another_model_is_not_believed(model):
    with serve(FINE, TUNED) as server:
        detector = VlmConfig(url=server.url, model=model).build()
        assert detector.judge(moment(0)).state == "ok"
        for other in ("theirs", "mine-too"):
            server.models, server.reply = listing(other), streamed('{"failure":false}', model=other)
            assert f"another model than mine: {other}" in detector.judge(moment(1)).reason
        server.models, server.reply = TUNED, FINE
        assert detector.judge(moment(2)).state == "ok"


@pytest.mark.parametrize(
    "reply",
    [
        refusal(401, "wrong key sk-very-secret"),
        streamed("you sent sk-very", "-secret"),
        streamed(*failed("minor", "sk-very-secret")),
        recorded("fine"),
    ],
)
def test_the_key_is_sent_and_appears_nowhere_else(reply, monkeypatch, caplog):
    monkeypatch.setenv(KEY_VARIABLE, "sk-very-secret")
    with serve(reply) as server, caplog.at_level(logging.DEBUG):
        config = VlmConfig(url=server.url)
        verdict = config.build().judge(moment(0))
    assert server.requests[0][1]["Authorization"] == "Bearer sk-very-secret"
    assert "very-secret" not in f"{verdict!r} {config.model_dump_json()} {caplog.text}"


def test_a_reply_without_end_is_cut_off():
    flood = {"choices": [], "padding": "x" * 2**20}
    with serve(streamed(*[flood] * 20, '{"failure":false}')) as server:
        verdict = VlmConfig(url=server.url).build().judge(moment(0))
    assert (verdict.state, verdict.reason) == ("unknown", "the reply is over the limit of 16 MiB")


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_events_may_span_lines_and_have_comments_between_them(ending):
    lines = [": ping", "", "data:", ""]
    for chunk in FINE["chunks"]:
        lines += [*(f"data:{line}" for line in json.dumps(chunk, indent=1).splitlines()), ""]
    with serve({"chunks": [ending.join([*lines, ""]).encode()]}) as server:
        assert VlmConfig(url=server.url).build().judge(moment(0)).state == "ok"


def scored(chance):
    """A grave failure whose `true` has that probability."""
    offers = [
        {"token": word, "logprob": math.log(share)}
        for word, share in (("true", chance), ("false", 1 - chance))
    ]
    tokens = [
        {"token": '{"failure":', "logprob": 0.0, "top_logprobs": []},
        {**offers[0], "top_logprobs": offers},
    ]
    start, rest = failed("critical", "")
    first = {"choices": [{"delta": {"content": start}, "logprobs": {"content": tokens}}]}
    return streamed(first, rest)


@pytest.mark.parametrize(("chance", "state"), [(0.89, "ok"), (0.91, "failure")])
def test_a_failure_must_pass_the_servers_threshold_even_to_warn(chance, state):
    warnings = []
    with serve(
        scored(chance), listing("m", "labrobfail:strips:64:8:tuned:threshold=0.9")
    ) as server:
        detector = VlmConfig(url=server.url).build()
        verdict = detector.judge_streaming(moment(0), warnings.append)
    assert (verdict.state, len(warnings), detector.uncalibrated) == (state, state != "ok", False)
    assert verdict.score == pytest.approx(chance)


@pytest.mark.parametrize(
    ("name", "settings"),
    [("tuned", {}), ("tuned:threshold=0.9", {"layout": "folded"})],
)
def test_with_no_threshold_for_the_pictures_that_it_sends_it_is_uncalibrated(name, settings):
    with serve(scored(0.6), listing("m", f"labrobfail:strips:64:8:{name}")) as server:
        detector = VlmConfig(url=server.url, **settings).build()
        assert (detector.judge(moment(0)).state, detector.uncalibrated) == ("failure", True)


def test_a_tuned_model_may_say_that_it_cannot_tell():
    with serve(streamed('{"failure":null}'), TUNED) as server:
        verdict = VlmConfig(url=server.url).build().judge(moment(0))
    assert (verdict.state, "unlike" in verdict.reason) == ("unknown", True)
