"""The arguments that name recordings, and the commands `record` and `replay`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.progress import track

from labrobfail_supervisor.cli.terminal import JsonFlag, messages, print_json, results

RUN_HELP = (
    "Each a picture, a video, a bag, a LeRobot data set (DATASET:7 or DATASET:0-19 for some "
    "episodes), a folder of frames or of one video for each camera, or a folder of such runs."
)
Runs = Annotated[list[Path], typer.Argument(metavar="RUN...", help=RUN_HELP)]
Cameras = Annotated[
    list[str] | None,
    typer.Option(
        "--camera",
        help="A topic or a recording's view, or name=either; repeat it. By default, every camera.",
    ),
]
Config = Annotated[Path | None, typer.Option(help="The supervisor's config file.")]
Namespace = Annotated[str, typer.Option(help="The cell's ROS namespace; by default the root.")]


def progress(work: Sequence[Any], title: str) -> Iterable[Any]:
    return track(work, title, console=messages, transient=True, disable=not messages.is_terminal)


def record(
    out: Annotated[Path, typer.Option(help="A new folder for the bag.")],
    camera: Cameras = None,
    config: Config = None,
    namespace: Namespace = "",
    duration_s: Annotated[
        float | None, typer.Option(min=0.1, help="How long to record; by default until Ctrl-C.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Record cameras, joint states and the supervisor's topics as a rosbag2 MCAP bag.

    Example: labrobfail record --config cell.yaml --out runs/good_01
    """
    from labrobfail_supervisor.cameras.names import named_topics
    from labrobfail_supervisor.supervision.config import read_config
    from labrobfail_supervisor.tools import record as recording

    cell = read_config(config) if config else None
    configured = [each.topic for each in cell.cameras.values()] if cell else []
    cameras = list(named_topics(camera).values()) if camera else configured
    joints = cell.joint_states if cell else "joint_states"
    counts = recording.record(
        out.expanduser(), cameras, joints, namespace, duration_s, messages.print
    )
    if as_json:
        print_json({"bag": str(out), "messages": counts})
    else:
        results.print(f"{out}: " + ", ".join(f"{n} on {topic}" for topic, n in counts.items()))


def replay(
    runs: Runs,
    topic: Annotated[
        str,
        typer.Option(
            help="Sends JPEG if it ends in /compressed, else raw images. By default a bag's own "
            "topics, VIEW/image_raw for a named view, or else camera/image_raw."
        ),
    ] = "",
    fps: Annotated[
        float,
        typer.Option(
            min=0.1, max=200, help="Frames a second, for pictures and at least for the rest."
        ),
    ] = 10,
    hold_s: Annotated[
        float,
        typer.Option(min=0, max=86400, help="Time on each picture, and on a run's last frame."),
    ] = 3.0,
    loop: Annotated[bool, typer.Option("--loop", help="Go round until Ctrl-C.")] = False,
    camera: Cameras = None,
    as_json: JsonFlag = False,
) -> None:
    """Publish recordings' cameras and joint states, one run after another.

    Example: labrobfail replay seated.jpg misplaced.jpg --topic camera/image_raw
    """
    from labrobfail_supervisor.cameras.names import named_topics
    from labrobfail_supervisor.recordings.opening import open_runs
    from labrobfail_supervisor.tools import replay as replaying

    opened = [run for path in runs for run in open_runs(path, named_topics(camera or ()))]
    sent = replaying.replay(opened, topic, fps, hold_s, loop, messages.print)
    if as_json:
        print_json({"topic": next(iter(sent)), "frames": sum(sent.values()), "topics": sent})
