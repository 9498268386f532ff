"""The launch files and their plan. The wheels have no `launch`, so most tests use a stand-in."""

import ast
import os
import re
import runpy
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from unittest.mock import MagicMock

import pytest
import rclpy
from rclpy.signals import SignalHandlerOptions

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Permit, StepEvent
from labrobfail_supervisor.ros.launching import declared_arguments, plan
from labrobfail_supervisor.ros.runtime import NODE_OPTIONS
from labrobfail_supervisor.tools.processes import private_domain

ROOT = Path(__file__).parents[2]
TEMPLATE = ROOT / "resource/program.py.in"


@pytest.mark.parametrize("path", sorted(ROOT.glob("launch/*.py")), ids=lambda path: path.name)
def test_a_launch_file_imports_only_the_standard_library_and_launch(path):
    imported = set()
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            imported |= {each.name for each in node.names}
        elif isinstance(node, ast.ImportFrom):
            imported.add("." * node.level + (node.module or ""))
    assert {name.partition(".")[0] for name in imported} - sys.stdlib_module_names == {"launch"}


def test_the_programs_are_executable_where_a_symlink_install_links_to_them():
    """CMake gives each the mode of the template."""
    assert os.access(TEMPLATE, os.X_OK)


def test_every_program_that_a_launch_needs_is_installed():
    cmake = (ROOT / "CMakeLists.txt").read_text()
    installed = {
        *re.findall(r"foreach\(node (.*)\)", cmake)[0].split(),
        *re.findall(r"install_program\((\w+) ", cmake),
    }
    plans = [
        plan("sim.launch.py", {"fault": "operation_position_error"}, ""),
        plan("supervisor.launch.py", {"executor": "true"}, ""),
        plan("supervisor.launch.py", {"guard": "true"}, ""),
    ]
    started = {node["command"][0] for each in plans for node in each["nodes"]}
    assert {*started, "launch_plan", "labrobfail"} == installed


@pytest.fixture
def node_of():
    """Makes a node from the command of a plan's first node, so that ROS itself parses it."""
    context = rclpy.Context()

    def make(arguments, **outer):
        command = plan("supervisor.launch.py", arguments, "", **outer)["nodes"][0]["command"]
        rclpy.init(args=command, context=context, signal_handler_options=SignalHandlerOptions.NO)
        nodes.append(rclpy.create_node("supervisor", context=context, **NODE_OPTIONS))
        return nodes[-1]

    nodes = []
    with private_domain():
        yield make
        for node in nodes:
            node.destroy_node()
        context.try_shutdown()


@pytest.mark.parametrize(
    "text",
    [
        "1.10",
        "007",
        "true",
        "null",
        "~",
        "[a, b]",
        "/my lab/a: b #1",
        "a:=b",
        "'\"\\n",
        "é🧪",
        "--",
    ],
)
def test_what_the_user_typed_reaches_the_node_as_text(node_of, text):
    assert node_of({"taught_camera": text}).get_parameter("taught_camera").value == text


@pytest.mark.parametrize(
    ("outer", "own", "namespace"),
    [("/", "", "/"), ("/", "a/", "/a"), ("/lab", "", "/lab"), ("/lab", "/a", "/a")],
)
def test_the_namespace_goes_under_that_of_an_including_file(node_of, outer, own, namespace):
    assert node_of({"namespace": own}, outer_namespace=outer).get_namespace() == namespace


def test_an_including_files_parameters_and_remaps_apply_but_arguments_win(node_of, tmp_path):
    (file := tmp_path / "outer.yaml").write_text(
        "/**: {ros__parameters: {vlm_when: alarm, cameras: outer}}"
    )
    node = node_of(
        {"cameras": "own", "vlm_model": "own", "namespace": "a", "use_sim_time": "True"},
        outer_namespace="/lab",
        outer_parameters=[str(file), ["vlm_rank", 2], ["vlm_model", "outer"]],
        outer_remaps=[["joint_states", "arm/joints"]],
    )
    names = ("vlm_when", "cameras", "vlm_rank", "vlm_model", "use_sim_time")
    assert [each.value for each in node.get_parameters(names)] == ["alarm", "own", 2, "own", True]
    assert node.resolve_topic_name("joint_states") == "/lab/a/arm/joints"


def test_a_bad_namespace_is_refused_before_anything_starts():
    with pytest.raises(InputError, match="/left-cell"):
        plan("supervisor.launch.py", {"namespace": "left-cell"}, "")


class Install:
    """A prefix as --symlink-install leaves it, whose launch files meet a stand-in for `launch`."""

    def __init__(self, prefix):
        self.launch = MagicMock()
        self.files = prefix / "share/labrobfail_supervisor/launch"
        self.planner = prefix / "lib/labrobfail_supervisor/launch_plan"
        self.files.mkdir(parents=True)
        for path in ROOT.glob("launch/*.py"):
            (self.files / path.name).symlink_to(path)
        self.planner.parent.mkdir(parents=True)
        self.write_planner("ros.launching")

    def write_planner(self, module):
        text = TEMPLATE.read_text().replace("@NODE_PYTHON@", sys.executable)
        self.planner.write_text(text.replace("@module@", module))
        self.planner.chmod(0o755)

    def load(self, name):
        """Gives the default and the description of each declared argument."""
        runpy.run_path(str(self.files / name))["generate_launch_description"]()
        return {
            call.args[0]: (call.kwargs["default_value"], call.kwargs["description"])
            for call in self.launch.DeclareLaunchArgument.call_args_list
        }

    def run(self, name, **given):
        """Gives the options of each process, by its program's name."""
        defaults = {key: default for key, (default, _) in self.load(name).items()}
        start = self.launch.OpaqueFunction.call_args.kwargs["function"]
        self.started = start(MagicMock(launch_configurations=defaults | given))
        processes = (call.kwargs for call in self.launch.ExecuteProcess.call_args_list)
        return {each.get("name", Path(each["cmd"][0]).name): each for each in processes}


@pytest.fixture
def install(tmp_path, monkeypatch):
    install = Install(tmp_path)
    for module in ("launch", "launch.actions", "launch.event_handlers"):
        monkeypatch.setitem(sys.modules, module, install.launch)
    monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)
    return install


@pytest.mark.parametrize("name", ["sim.launch.py", "supervisor.launch.py", "ur5e.launch.py"])
def test_a_launch_file_declares_its_arguments_with_descriptions(install, name):
    declared = install.load(name)
    assert declared == declared_arguments(name)
    assert all(description for _, description in declared.values())


def test_the_cells_launch_file_starts_labrobfail_run_and_ends_with_it(install):
    runpy.run_path(str(install.files / "cell.launch.py"))["generate_launch_description"]()
    start = install.launch.OpaqueFunction.call_args.kwargs["function"]
    start(MagicMock(launch_configurations={"config": "my cell.yaml"}))
    options = install.launch.ExecuteProcess.call_args.kwargs
    assert options["cmd"] == [str(install.planner.with_name("labrobfail")), "run", "my cell.yaml"]
    assert options["on_exit"] is install.launch.Shutdown.return_value


def test_the_journal_is_started_again_and_the_bench_ends_the_cell(install):
    processes = install.run("sim.launch.py", ros_namespace="/lab")
    assert list(processes) == ["bench", "executor", "supervisor", "journal", "console"]
    assert [name for name, each in processes.items() if each["respawn"]] == ["journal"]
    assert [name for name, each in processes.items() if each["on_exit"]] == ["bench"]
    for name, each in processes.items():
        assert each["cmd"][0] == str(install.planner.with_name(name))
        assert "__ns:=/lab" in each["cmd"]
        assert each["env"]["OPENBLAS_NUM_THREADS"] == "1"


def test_the_nodes_wait_for_the_server_and_then_outlive_it(install):
    processes = install.run("supervisor.launch.py", vlm_serve="out/vlm", vlm_port="8123")
    assert 'vlm_url:="http://127.0.0.1:8123/v1"' in processes["supervisor"]["cmd"]
    launch, on_exit = install.launch, processes["vlm"]["on_exit"]
    assert install.started == [launch.RegisterEventHandler(), launch.ExecuteProcess()]
    assert on_exit(None, None) is launch.Shutdown()
    on_ready = launch.OnProcessIO.call_args.kwargs["on_stdout"]
    assert (len(on_ready(None)), on_ready(None), on_exit(None, None)) == (3, [], None)


def test_a_bad_argument_gives_one_message(install):
    with pytest.raises(RuntimeError, match=r"\Aunknown value of guard 'yes'.*false\Z"):
        install.run("ur5e.launch.py", guard="yes")


def test_a_broken_install_says_what_to_do(install):
    install.write_planner("absent")
    with pytest.raises(RuntimeError, match=r"(?s)installing\.md.*No module named .*absent"):
        install.load("supervisor.launch.py")
    install.planner.unlink()
    with pytest.raises(RuntimeError, match="build the package and source"):
        install.load("supervisor.launch.py")


def test_a_launch_file_in_the_clone_uses_the_sourced_install(install, tmp_path, monkeypatch):
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"{tmp_path / 'other'}:{tmp_path}")
    install.files = ROOT / "launch"
    assert "cameras" in install.load("supervisor.launch.py")


@pytest.mark.skipif(not shutil.which("ros2"), reason="needs ros2 launch and a sourced colcon build")
@pytest.mark.parametrize("name", ["sim", "supervisor"])
def test_the_launch_file_runs(cell, name):
    command = ["ros2", "launch", "labrobfail_supervisor", f"{name}.launch.py"]
    with subprocess.Popen([*command, f"state_dir:={cell.folder}"]) as launch:
        try:
            if name == "sim":
                cell.wait_for(StepEvent, phase="finished")
                assert cell.truth()["problems"] == []
            else:
                assert "camera camera sends no frames" in cell.wait_for(Permit).reason
        finally:
            launch.send_signal(signal.SIGINT)
    assert launch.returncode == 0
