"""`labrobfail demo`, `simulate` and `scenarios`."""

import signal
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from labrobfail_supervisor.cli.console import Port
from labrobfail_supervisor.cli.generate import SPLIT_HELP, CellFile, PolicyName, Strength
from labrobfail_supervisor.cli.terminal import JsonFlag, messages, print_json, results
from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.core.taxonomy import FailureType

SCENARIO_HELP = "A name from `labrobfail scenarios`, or a protocol file."
FAULT_HELP = "A fault, cause or disturbance from `labrobfail scenarios`, or none."
Seed = Annotated[int, typer.Option(min=0, help="Varies the scene and the fault's size.")]
NoSupervisor = Annotated[bool, typer.Option("--no-supervisor", help="Run the arm unwatched.")]
Config = Annotated[Path | None, typer.Option(help="A supervisor config in place of the bench's.")]

_DEMO_FAULTS = ("none", FailureType.GRASP_TARGET_MISALIGNMENT, FailureType.OBJECT_SLIPPAGE)


def demo(
    once: Annotated[bool, typer.Option("--once", help="Run one episode.")] = False,
    afternoon: Annotated[
        bool, typer.Option("--afternoon", help="In a new cell: record, teach, and then supervise.")
    ] = False,
    vlm: Annotated[
        bool, typer.Option("--vlm", help="Serve the shipped VLM, as the only visual detector.")
    ] = False,
    scenario: Annotated[str, typer.Option(help=SCENARIO_HELP)] = "pick_place",
    fault: Annotated[str | None, typer.Option(help=f"{FAULT_HELP} Implies --once.")] = None,
    seed: Seed = 0,
    policy: PolicyName = "",
    no_supervisor: NoSupervisor = False,
    config: Config = None,
    video: Annotated[Path, typer.Option(help="Where the annotated video goes.")] = Path(
        "out/demo.mp4"
    ),
    domain_id: Annotated[
        int | None, typer.Option(min=0, max=232, help="The ROS domain; by default a private one.")
    ] = None,
    keep_running: Annotated[
        bool, typer.Option("--keep-running", help="Stay up, and run what the console's panel asks.")
    ] = False,
    no_console: Annotated[bool, typer.Option("--no-console", help="Serve no page.")] = False,
    port: Port = None,
    journal: Annotated[
        Path | None, typer.Option(help="Keep the journal in this folder; else it is discarded.")
    ] = None,
    journal_config: Annotated[
        Path | None, typer.Option(help="A file like config/journal.yaml, to try notifications.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Run the loop as ROS 2 processes: a clean run, a misaligned grasp and a dropped vessel.

    Example: labrobfail demo --scenario pour --fault operation_position_error
    """
    import cv2

    from labrobfail_supervisor.detectors.reflex.limits import supervisable_plan
    from labrobfail_supervisor.execution.planner import rehearsed
    from labrobfail_supervisor.execution.policy.interface import load_policy
    from labrobfail_supervisor.files import share_directory
    from labrobfail_supervisor.recordings.footage import VideoWriter
    from labrobfail_supervisor.sim.bench import Bench
    from labrobfail_supervisor.sim.cameras import RATE_HZ
    from labrobfail_supervisor.sim.faults import require_outside_the_skills
    from labrobfail_supervisor.sim.scenario import load_scenario
    from labrobfail_supervisor.supervision.config import read_config, sim_config_path
    from labrobfail_supervisor.tools.afternoon import Afternoon
    from labrobfail_supervisor.tools.demo import open_environment, run_episode
    from labrobfail_supervisor.tools.demo_vlm import shipped_vlm
    from labrobfail_supervisor.tools.service.demo import keep_demo_running

    faults = [fault or "none"] if once or fault or policy else list(map(str, _DEMO_FAULTS))
    if afternoon and (
        once
        or fault
        or policy
        or config
        or no_supervisor
        or keep_running
        or scenario != "pick_place"
    ):
        raise InputError("--afternoon chooses its own scenario, faults and config")
    if vlm and (afternoon or config or no_supervisor):
        raise InputError("--vlm chooses its own config, and needs the supervisor")
    config = share_directory() / "config" / "sim_vlm.yaml" if vlm else config
    # Whatever is wrong with the input is found before any process starts.
    protocol = rehearsed(load_scenario(scenario))
    for name in faults:
        drawn = Bench(protocol, seed, name).fault
    if policy:
        load_policy(policy)
        require_outside_the_skills(drawn)
    reflex = read_config(config or sim_config_path()).detectors.reflex
    if reflex and reflex.required and not (reflex.advisory or no_supervisor):
        supervisable_plan(protocol, reflex.steps)
    if keep_running and (no_supervisor or no_console):
        raise InputError("--keep-running is for the console, which needs the supervisor")

    cv2.setNumThreads(0)
    # SIGINT too, as a script's background job starts out ignoring it.
    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, signal.default_int_handler)
    out = messages if as_json else results
    given = {"scenario": scenario, "seed": str(seed), "supervisor": str(not no_supervisor)}
    given["policy"] = policy
    files = {"config": config, "journal_folder": journal, "journal_config": journal_config}
    given |= {key: str(path.expanduser().resolve()) for key, path in files.items() if path}
    given |= {"console": str(not no_console), "console_port": "" if port is None else str(port)}
    episodes: list[dict[str, Any]] = []
    with ExitStack() as stack:
        if vlm:
            out.print("Starting the VLM. The first time, this fetches 1 GB from the model hub.")
            given["vlm_url"] = stack.enter_context(
                shipped_vlm(video.expanduser().with_name("vlm.log"))
            )
        if keep_running:
            first = {"fault": faults[0], "autostart": str(len(faults) == 1)}
            keep_demo_running(given | first, domain_id, out.print, partial(_invite, as_json))
            return
        environment = stack.enter_context(open_environment(given, domain_id))
        if url := environment.console_url():
            out.print(f"The console is at {url}", style="bold")
        writer = stack.enter_context(closing(VideoWriter(video.expanduser(), round(RATE_HZ))))
        if afternoon:
            folder = video.expanduser().parent / f"afternoon-{seed}"
            episodes = Afternoon(environment, folder, seed, out.print).run(writer)
        for number, name in enumerate(() if afternoon else faults, 1):
            title = f"{protocol.name}, fault: {name}" + (", no supervisor" if no_supervisor else "")
            out.print(f"Episode {number} of {len(faults)}: {title}", style="bold")
            summary = run_episode(
                environment, {"fault": name}, title, writer, lambda s: out.print(f"  {s}")
            )
            episodes.append({"scenario": protocol.name, "fault": name, "seed": seed, **summary})
    out.print(f"Saved the annotated video as {video}")
    if url:
        out.print("To keep the console up and inject faults from it, add --keep-running.")
    if as_json:
        whole = {
            "success": all(episode["success"] for episode in episodes),
            "stopped": any(episode["stopped"] for episode in episodes),
            "corrections": sum(episode["corrections"] for episode in episodes),
            "verdicts": [verdict for episode in episodes for verdict in episode["verdicts"]],
            "episodes": episodes,
        }
        print_json({**(episodes[0] if len(episodes) == 1 else whole), "video": str(video)})


def _invite(as_json: bool, url: str) -> None:
    out = messages if as_json else results
    out.print(f"The console is at {url}", style="bold")
    out.print("Choose a scenario and a fault there. Ctrl-C ends it.")
    if as_json:
        print_json({"console": url})


def simulate(
    scenario: Annotated[str, typer.Option(help=SCENARIO_HELP)] = "pick_place",
    fault: Annotated[str, typer.Option(help=FAULT_HELP)] = "none",
    seed: Seed = 0,
    no_supervisor: NoSupervisor = False,
    config: Config = None,
    split: Annotated[str | None, typer.Option(help=f"Vary the bench: {SPLIT_HELP}")] = None,
    strength: Strength = 1.0,
    faults: Annotated[
        str | None, typer.Option(help="arm or disturbances: let the seed choose one of these.")
    ] = None,
    cell: CellFile = None,
    policy: PolicyName = "",
    out: Annotated[Path | None, typer.Option(help="Record it as this rosbag2 MCAP folder.")] = None,
    video: Annotated[
        Path | None, typer.Option(help="Save an annotated video as this file.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Run one episode in one process, on a stepped clock: repeatable, fast, and with no ROS.

    Example: labrobfail simulate --scenario pour --fault object_slippage --out out/slip
    """
    from labrobfail_supervisor.execution.policy.interface import load_policy
    from labrobfail_supervisor.sim.bench import Bench
    from labrobfail_supervisor.sim.cell import read_cell
    from labrobfail_supervisor.sim.faults import any_fault, require_outside_the_skills
    from labrobfail_supervisor.sim.scenario import load_scenario
    from labrobfail_supervisor.sim.splits import Split
    from labrobfail_supervisor.stepped import simulate as loop
    from labrobfail_supervisor.supervision.config import read_config, sim_config_path

    if split is not None and split not in list(Split):
        raise InputError(not_one_of("split", split, Split))
    protocol = load_scenario(scenario)
    if faults is not None:
        if fault != "none":
            raise InputError("give --fault or --faults, and not both")
        fault = any_fault(faults, protocol, seed)
        messages.print(f"fault: {fault}")
    varied = Split(split) if split else None
    bench = Bench(protocol, seed, fault, varied, strength, cell=read_cell(cell))
    supervisor = None if no_supervisor else read_config(config or sim_config_path())
    driver = load_policy(policy) if policy else None
    if driver:
        require_outside_the_skills(bench.fault)
    bag, video = out and out.expanduser(), video and video.expanduser()
    if video and video.is_dir():
        raise InputError(f"{video} is a folder; name a video file")
    say = (messages if as_json else results).print
    summary = loop.simulate(bench, supervisor, bag, say, driver, video)
    if as_json:
        print_json({"scenario": bench.protocol.name, "fault": fault, "seed": seed, **summary})


def scenarios(as_json: JsonFlag = False) -> None:
    """List the built-in scenarios, with their steps and faults.

    Example: labrobfail scenarios --json
    """
    from labrobfail_supervisor.sim.faults import causes_of, disturbances_of, faults_of
    from labrobfail_supervisor.sim.scenario import BUILT_IN, load_scenario

    rows: list[dict[str, Any]] = [
        {
            "name": protocol.name,
            "description": protocol.description,
            "steps": [step.id for step in protocol.steps],
            "faults": faults_of(protocol),
            "causes": [cause.name for cause in causes_of(protocol)],
            "disturbances": disturbances_of(protocol),
        }
        for protocol in map(load_scenario, BUILT_IN)
    ]
    if as_json:
        print_json(rows)
        return
    for row in rows:
        results.print(f"{row['name']}: {row['description']}", style="bold")
        for key in ("steps", "faults", "causes", "disturbances"):
            results.print(f"  {key + ':':13} {', '.join(row[key])}")
