"""`labrobfail export`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from labrobfail_supervisor.cli.jobs import progress_bar
from labrobfail_supervisor.cli.terminal import JsonFlag, print_json, results
from labrobfail_supervisor.core.errors import InputError, one_of


def export(
    data: Annotated[Path, typer.Argument(help="A folder from `labrobfail generate`.")],
    out: Annotated[Path, typer.Option(help="A new folder.")],
    format: Annotated[str, typer.Option(help="lerobot: a LeRobot data set, v3.0.")] = "lerobot",
    only: Annotated[str, typer.Option(help="The episodes: good, failures or all.")] = "good",
    actions: Annotated[
        str, typer.Option(help="joints, relative_joints, tool or relative_tool.")
    ] = "joints",
    state: Annotated[
        str, typer.Option(help="Its values, such as z,rx,ry,rz,finger. By default as the actions.")
    ] = "",
    views: Annotated[str, typer.Option(help="Such as front,wrist. By default, all.")] = "",
    size_px: Annotated[
        int | None, typer.Option(min=32, max=1024, help="Each view's side; by default as it is.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Write a data set's demonstrations, or its labelled failures, for LeRobot.

    Example: labrobfail export data/demos --format lerobot --out data/lerobot
    """
    from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
    from labrobfail_supervisor.datagen import lerobot_export
    from labrobfail_supervisor.datagen.lerobot_export import Layout, Selection
    from labrobfail_supervisor.datagen.reader import read_episodes
    from labrobfail_supervisor.datagen.store import read_data_set
    from labrobfail_supervisor.execution.policy.spaces import STATE_NAMES, ActionSpace

    one_of("format", format, ["lerobot"])
    selection = Selection(one_of("choice of episodes", only, Selection))
    space = ActionSpace(one_of("kind of actions", actions, ActionSpace))
    absolute = ActionSpace.TOOL if space.of_tool else ActionSpace.JOINTS
    recipe = read_data_set(data.expanduser())[0]
    layout = Layout(
        recipe.fps,
        _some_of("view", views, CAMERAS) or CAMERAS,
        size_px or recipe.size_px,
        _some_of("value of the state", state, STATE_NAMES) or absolute.names,
        space,
    )
    if len(layout.state) < 2:
        raise InputError("LeRobot reads a lone value as no vector, so give --state at least two")
    found = read_episodes(data)
    chosen = [episode for episode in found if selection.admits(episode.label)]
    if not chosen:
        raise InputError(f"--only {only} leaves none of the {len(found)} episodes of {data}")
    with progress_bar("episodes") as show:
        frames = lerobot_export.export(chosen, layout, out.expanduser(), show)
    failures = sum(episode.label.failure for episode in chosen)
    if as_json:
        print_json(
            {"out": str(out), "episodes": len(chosen), "failures": failures, "frames": frames}
        )
    else:
        results.print(
            f"{out} has {len(chosen)} of the {len(found)} episodes, in {frames} frames; "
            f"{failures} of them are failures."
        )


def _some_of(kind: str, words: str, known: Sequence[str]) -> list[str]:
    given = dict.fromkeys(filter(None, map(str.strip, words.split(","))))
    return [one_of(kind, word, known) for word in given]
