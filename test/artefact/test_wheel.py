"""The longest test. Its folder sorts first, so that the others run beside it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from builders import json_lines

from labrobfail_supervisor.recordings.footage import read_footage


def test_a_wheel_built_from_a_git_url_runs_outside_the_checkout(tmp_path):
    checkout = Path(__file__).parents[2]
    plain = {
        k: v
        for k, v in os.environ.items()
        if k not in ("LD_LIBRARY_PATH", "_ROS_WHEELS_BOOTSTRAP_COMPLETE")
    }

    def run(*command):
        result = subprocess.run(command, cwd=tmp_path, env=plain, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr[-3000:]
        return result

    run(sys.executable, "-m", "venv", "venv")
    pip = ["venv/bin/python", "-m", "pip"]
    run(*pip, "wheel", "--no-deps", f"git+{checkout.as_uri()}")
    [wheel] = tmp_path.glob("*.whl")
    run(*pip, "install", "--no-compile", "-c", checkout / "constraints.txt", f"{wheel}[demo]")
    # Other tests share the machine, so nothing here may depend on keeping real time.
    command = ["demo", "--once", "--scenario=pick_flask", "--no-supervisor", "--json"]
    [summary] = json_lines(run("venv/bin/labrobfail", *command))
    assert next(read_footage(tmp_path / summary["video"])).pixels.any()
    command = ["experiment", "--policy=cloned", "--episodes=1", "--seed=1", "--workers=1", "--json"]
    [report] = json_lines(run("venv/bin/labrobfail", *command))
    assert report["arms"]["supervised"]["success_rate"] == 1
    shutil.rmtree(tmp_path / "venv")
