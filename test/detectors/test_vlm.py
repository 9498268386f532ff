import base64
import json
import math

import numpy as np
import pytest
from builders import frame_set
from vllm_standin import recorded, serve

from labrobfail_supervisor.cameras.buffer import Keyframe
from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.core.signals import StepEvent
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.vlm.detector import VlmConfig
from labrobfail_supervisor.detectors.vlm.tiling import draw_grid
from labrobfail_supervisor.sim.scenario import load_scenario

SETS = [frame_set(index, index / 10, ("front", "wrist")) for index in (7, 27, 47, 52)]
OBSERVATION = Observation(
    SETS[-1],
    keyframes=tuple(Keyframe(frames, "pick_acid") for frames in SETS[:-1]),
    protocol=load_scenario("pick_place"),
    events=(StepEvent(0, "run", "place_acid", holding="acid_beaker"),),
    notes=("rules: failure the fingers are 0 mm apart",),
)


def ask(reply, **config):
    with serve(reply) as server:
        return VlmConfig(url=server.url, **config).build().judge(OBSERVATION), server.requests


def altered(correction=None, **changes):
    """The recorded failure, with other values in its answer."""
    reply = recorded("failure")
    message = reply["body"]["choices"][0]["message"]
    answer = json.loads(message["content"]) | changes
    answer["correction"] |= correction or {}
    message["content"] = json.dumps(answer)
    return reply


def test_the_request_has_the_grid_the_protocol_and_the_schema():
    _, [(path, _, request)] = ask(recorded("fine"), tile_px=128)
    task, image, moment = request["messages"][0]["content"]
    grid = Decoder().compressed(base64.b64decode(image["image_url"]["url"].split(",")[1]))
    schema = request["response_format"]["json_schema"]["schema"]["$defs"]
    assert (path, request["temperature"], request["logprobs"]) == ("/v1/chat/completions", 0, True)
    assert request["model"] == "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
    assert grid.shape == (4 * 128, 2 * 128, 3)
    assert "corrosive sulfuric_acid" in task["text"]
    assert "2. place_acid: place acid_beaker to mat" in task["text"]
    assert "the fingers are 0 mm apart" in moment["text"]
    assert schema["Failed"]["properties"]["onset_frame"]["enum"] == [0, 1, 2, 3]


def test_each_row_is_marked_with_its_own_index():
    grid = draw_grid([SETS[0]] * 3, 128)
    tiles = grid.reshape(3, 128, 2, 128, 3).swapaxes(1, 2)
    assert np.array_equal(tiles[0, 0, 32:], tiles[2, 0, 32:])
    assert np.array_equal(tiles[1, 0, :16, :16], tiles[1, 1, :16, :16])
    assert len({tile[:16, :16].tobytes() for tile in tiles[:, 0]}) == 3


@pytest.mark.parametrize(("name", "state"), [("fine", "ok"), ("failure", "failure")])
def test_the_score_is_the_models_probability_of_true(name, state):
    verdict, _ = ask(recorded(name))
    assert verdict.state == state
    assert verdict.score == pytest.approx(1 / (1 + math.exp(1.605 - 0.225)), abs=0.002)


def test_the_onset_is_a_real_frame_and_the_numbers_are_si():
    fix = {
        "action": "shift",
        "translation_mm": [20, -5, 0],
        "rotation_deg": [0, 0, 9],
        "text": "Go",
    }
    verdict, _ = ask(altered(fix, onset_frame=1))
    assert (verdict.onset_frame, verdict.onset_ns) == (27, SETS[1].frames["front"].stamp_ns)
    assert (verdict.category, verdict.severity, verdict.remedy.text) == (
        "perception",
        "minor",
        "Go",
    )
    assert verdict.remedy.translation_m == (0.02, -0.005, 0)
    assert verdict.remedy.rotation_rad == pytest.approx((0, 0, math.pi / 20))


def with_content(content):
    reply = recorded("fine")
    reply["body"]["choices"][0]["message"]["content"] = content
    return reply


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (recorded("cut_off"), "cut off"),
        (recorded("unconstrained"), "does not fit the schema"),
        (recorded("too_long"), "400: This model's maximum context length"),
        (recorded("unknown_model"), "404: The model `nope` does not exist"),
        (recorded("wrong_key"), "put the key in $LABROBFAIL_VLM_API_KEY"),
        (altered(onset_frame=4), "the last index is 3"),
        (altered(severity="mild"), "does not fit the schema"),
        (altered(failure=False), "does not fit the schema"),
        (altered({"translation_mm": [900, 0, 0]}), "does not fit the schema"),
        (with_content(None), "no content"),
        (with_content("{}"), "does not fit the schema"),
        (with_content('{"failure": "false"}'), "does not fit the schema"),
        (with_content('{"failure": 0}'), "does not fit the schema"),
        ({"status": 200, "body": {"choices": []}}, "did not send a chat completion"),
        ({"status": 200, "body": b"<html>"}, "did not send a chat completion"),
        ({**recorded("fine"), "trickle": True}, "within 1.5 s"),
    ],
)
def test_a_bad_reply_is_unknown_and_says_why(reply, reason):
    verdict, _ = ask(reply, deadline_s=1.5 if reply.get("trickle") else 30)
    assert verdict.state == "unknown"
    assert reason in verdict.reason


def test_a_server_that_has_gone_is_unknown():
    with serve(recorded("fine")) as server:
        detector = VlmConfig(url=server.url).build()
    assert "cannot reach" in detector.judge(OBSERVATION).reason


def test_only_the_named_key_is_sent(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not for this server")
    monkeypatch.setenv("CELL_KEY", "secret")
    sent = [ask(recorded("fine"), api_key_env=name)[1][0][1] for name in ("CELL_KEY", "UNSET_KEY")]
    assert [headers["Authorization"] for headers in sent] == ["Bearer secret", "Bearer none"]
