"""`labrobfail serve`, with a stand-in for the vLLM program."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from builders import LABROBFAIL, labrobfail

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.vlm.detector import KEY_VARIABLE
from labrobfail_supervisor.detectors.vlm.prompt_format import CARD, QWEN, SMOLVLM
from labrobfail_supervisor.ros.bringup import supervisor_processes, with_server
from labrobfail_supervisor.serving import command

PROGRAM = """#!{python}
import json, os, sys, time
sys.path.insert(0, {tests!r})
from vllm_standin import listing, recorded, serve

def after(flag, count=1):
    return sys.argv[sys.argv.index(flag) + 1 :][:count]

names, port = after("--served-model-name", 2), int(*after("--port"))
with serve(recorded({reply!r}), listing(*names), port) as server:
    while True:
        sent = [
            [headers["X-data-parallel-rank"], len(body["messages"][0]["content"]) // 2]
            for _, headers, body in server.requests
        ]
        facts = [os.getpid(), os.environ.get("VLLM_API_KEY"), sent]
        with open(sys.argv[0] + ".new", "w") as file:
            json.dump(facts, file)
        os.replace(file.name, sys.argv[0] + ".json")
        time.sleep(0.02)
"""


def stand_in(folder, reply):
    tests = str(Path(__file__).parents[1])
    (program := folder / "vllm").write_text(
        PROGRAM.format(python=sys.executable, tests=tests, reply=reply)
    )
    program.chmod(0o755)
    with socket.create_server(("127.0.0.1", 0)) as free:
        return ["--vllm", str(program), "--port", str(free.getsockname()[1])]


def test_it_is_ready_once_every_rank_has_answered_in_full_and_ends_its_server(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    dialect = {"layout": "strips", "tile_px": 64, "keyframes": 20, "tuned": True}
    dialect |= {"close_ups": True, "small": False, "simulated": False, "threshold": 0.93}
    (tmp_path / CARD).write_text(json.dumps({"base": "b", "dialect": dialect}))
    flags = [*stand_in(tmp_path, "fine"), "--data-parallel=2", "--json"]
    with subprocess.Popen(
        [*LABROBFAIL, "serve", tmp_path, *flags],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {KEY_VARIABLE: "sk-very-secret"},
    ) as serving:
        try:
            ready = json.loads(serving.stdout.readline())
            with pytest.raises(subprocess.TimeoutExpired):
                serving.wait(1)
        finally:
            serving.send_signal(signal.SIGTERM)
        assert "very-secret" not in "".join(serving.communicate(timeout=60))
    pid, key, sent = json.loads((tmp_path / "vllm.json").read_text())
    assert (ready["dialect"], serving.returncode) == (dialect, 0)
    assert (key, sent) == ("sk-very-secret", [["0", 20], ["1", 20]])
    assert not Path(f"/proc/{pid}").exists()


def test_a_server_that_listens_but_refuses_a_full_request_is_not_ready(tmp_path):
    result = labrobfail("serve", SMOLVLM, *stand_in(tmp_path, "too_long"))
    assert (result.returncode, result.stdout) == (2, "")
    assert "full-size request fails: the server answered 400" in " ".join(result.stderr.split())


def plan(model, program=sys.executable):
    return command.plan_server(command.Wishes(model, vllm=program))


def test_it_says_what_to_do_without_a_gpu_or_vllm(monkeypatch, tmp_path):
    monkeypatch.setattr(command, "has_gpu", lambda: False)
    with pytest.raises(InputError, match="Run `serve` on a machine that has one"):
        plan(QWEN)
    monkeypatch.setattr(command.shutil, "which", lambda *_, **__: None)
    with pytest.raises(InputError, match="pip install vllm"):
        plan(SMOLVLM, "")
    with pytest.raises(InputError, match=r"llama\.cpp is not installed"):
        plan("shipped", "")
    with pytest.raises(InputError, match="is not a model's folder"):
        plan(str(tmp_path / "misspelt"))


def test_the_context_has_room_for_a_full_history_of_strips(monkeypatch):
    monkeypatch.setattr(command, "has_gpu", lambda: True)
    words = plan(QWEN).command
    tokens_in_pictures = 32 * (768 // 32) * (512 // 32)
    assert int(words[words.index("--max-model-len") + 1]) > tokens_in_pictures + 2000
    assert "--enforce-eager" not in words


def test_the_launch_argument_points_the_supervisor_at_the_server_that_it_starts():
    serve, given = with_server({"vlm_serve": "out/vlm", "vlm_port": "8123"})
    assert serve[-5:] == ["serve", "out/vlm", "--port", "8123", "--json"]
    assert supervisor_processes(given)[0].parameters["vlm_url"] == "http://127.0.0.1:8123/v1"
    assert with_server({"vlm_url": "http://there"}) == ([], {"vlm_url": "http://there"})
    with pytest.raises(InputError, match="either vlm_serve"):
        with_server({"vlm_serve": "out/vlm", "vlm_url": "http://there"})
