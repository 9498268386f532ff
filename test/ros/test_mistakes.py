"""A node that is started wrongly says why in one line."""

import os
import subprocess
import sys

import pytest
from cell import DEADLINE_S

from labrobfail_supervisor.tools.processes import private_domain


@pytest.mark.parametrize(
    ("arguments", "variables", "cause"),
    [
        ("--params-file absent.yaml", {}, "absent.yaml"),
        ("-p folder=here", {}, "folder=here"),
        ("-p state_dir:=~nobody_at_all/state", {}, "names no user's home"),
        ("", {"ROS_DOMAIN_ID": "lab"}, "from 0 to 232"),
    ],
)
def test_a_wrong_start_is_one_line_and_status_2(arguments, variables, cause, tmp_path):
    node = [sys.executable, "-m", "labrobfail_supervisor.ros.journal_node", "--ros-args"]
    with private_domain():
        result = subprocess.run(
            [*node, *arguments.split()],
            env=os.environ | variables,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=DEADLINE_S,
        )
    assert (result.returncode, "Traceback" in result.stderr) == (2, False)
    assert cause in result.stderr.splitlines()[-1]
