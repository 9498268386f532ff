import re
from pathlib import Path

import pytest

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.documents.schema import parse
from labrobfail_supervisor.execution.config import ExecutorConfig
from labrobfail_supervisor.files import read_document, share_directory
from labrobfail_supervisor.gating.config import GuardConfig
from labrobfail_supervisor.ros.bringup import supervisor_processes, ur5e_arguments
from labrobfail_supervisor.ros.supervisor_parameters import SupervisorParameters
from labrobfail_supervisor.supervision.config import SupervisorConfig, read_config

CONFIG = share_directory() / "config"
LEAST = "cameras: {camera: {topic: camera/image_raw}}\ndetectors: {rules: }\n"


def test_the_commented_files_show_the_real_defaults():
    assert read_document(ExecutorConfig, CONFIG / "executor.yaml") == ExecutorConfig()
    assert read_document(GuardConfig, CONFIG / "guard.yaml") == GuardConfig()
    assert read_config(CONFIG / "supervisor.yaml") == parse(SupervisorConfig, LEAST, "")


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (SupervisorConfig, "supervisor.yaml"),
        (ExecutorConfig, "executor.yaml"),
        (GuardConfig, "guard.yaml"),
    ],
)
def test_every_key_is_documented(kind, name):
    schema, text = kind.model_json_schema(), (CONFIG / name).read_text()
    text += (CONFIG / "guard.yaml").read_text() if "guard.yaml" in text else ""
    keys = {
        key for part in (schema, *schema["$defs"].values()) for key in part.get("properties", ())
    }
    assert keys - set(re.findall(r"(\w+):", text)) == set()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LEAST + "mode: shadow", "unknown key 'mode'.*valid choices: format, cameras"),
        (LEAST.replace("rules", "relfex"), "did you mean 'reflex'"),
        (LEAST.replace("rules: ", ""), "name at least one of rules, reflex, taught, vlm"),
        (LEAST.replace("rules", "vlm"), "detectors.vlm.url: is required"),
        (
            LEAST.replace("raw}", "raw, transport: jpeg}"),
            "'auto', 'raw' or 'compressed', not 'jpeg'",
        ),
        (
            LEAST.replace(
                "{camera:", "{" + "".join(f"c{n}: {{topic: t}}, " for n in range(6)) + "z:"
            ),
            "at most 6",
        ),
        (LEAST + "stop_calls: [{type: std_srvs/srv/Trigger}]", "either 'service' or 'topic'"),
    ],
    ids=range(7),
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(InputError, match=message):
        parse(SupervisorConfig, text, "mine.yaml")


def test_the_real_arm_example_starts_a_guard_in_shadow_mode_without_reflex():
    usual = {name: default for name, (default, _) in ur5e_arguments().items()}
    supervisor, guard = supervisor_processes(usual)
    assert supervisor.parameters["gate_config"] == guard.parameters["config"]
    assert read_document(GuardConfig, Path(guard.parameters["config"])).mode == "shadow"
    detectors = read_config(Path(supervisor.parameters["config"])).detectors
    assert (detectors.reflex, detectors.taught.hold_s) == (None, 5)
    with pytest.raises(InputError, match="one gate"):
        supervisor_processes({**usual, "executor": "true"})


def test_paths_count_from_the_file_and_parameters_override_it(tmp_path):
    path = tmp_path / "cell.yaml"
    path.write_text(LEAST.replace("rules: ", "taught: {model: rack}") + "protocol: p.yaml")
    cameras = "/left/color/image_raw, wrist=hand/image/compressed"
    config = SupervisorParameters(
        config=path, cameras=cameras, taught_camera="wrist", vlm_url="http://127.0.0.1:1"
    ).resolve()
    assert (config.protocol, config.detectors.taught.model) == (
        tmp_path / "p.yaml",
        tmp_path / "rack",
    )
    assert {n: c.compressed for n, c in config.cameras.items()} == {
        "left/color": False,
        "wrist": True,
    }
    assert (config.detectors.vlm.url, config.detectors.rules) == ("http://127.0.0.1:1/v1", None)
