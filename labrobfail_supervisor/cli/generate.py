"""`labrobfail generate`."""

from pathlib import Path
from typing import Annotated

import typer

from labrobfail_supervisor.cli.jobs import RayAddress, Workers, progress_bar, runner
from labrobfail_supervisor.cli.terminal import JsonFlag, messages, print_json, results
from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.documents.schema import validate

PRESETS = {"paper": 21_000}
SPLIT_HELP = "seen, novel_objects, novel_scenes, novel_both or novel_cells."
Faults = Annotated[str, typer.Option(help="arm, or disturbances: what befalls the bench.")]
CellFile = Annotated[
    Path | None,
    typer.Option(help="A file like config/cell.yaml: a cell's cameras, light and seed."),
]
PolicyName = Annotated[
    str, typer.Option(help="In place of the skills: module:Class, a URL, cloned or a folder.")
]
Strength = Annotated[float, typer.Option(help="Scales the sizes of faults, from 0.1 to 2.")]
Scenarios = Annotated[
    list[str] | None, typer.Option(help="A name or a protocol file; repeat it. By default, all.")
]


def generate(
    out: Annotated[Path, typer.Option(help="A new folder, or one to resume or add to.")],
    episodes: Annotated[
        int | None, typer.Option(help="How many; by default half are perturbed.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Two seeds share no episode.")] = 0,
    split: Annotated[str, typer.Option(help=SPLIT_HELP)] = "seen",
    preset: Annotated[str | None, typer.Option(help="paper: 21,000 episodes.")] = None,
    scenario: Scenarios = None,
    strength: Strength = 1.0,
    faults: Faults = "arm",
    good_only: Annotated[
        bool, typer.Option("--good-only", help="Make only good runs, as demonstrations.")
    ] = False,
    policy: PolicyName = "",
    cell: CellFile = None,
    look: Annotated[
        int | None, typer.Option(help="A seed for one room and layout, shared by all episodes.")
    ] = None,
    fps: Annotated[int, typer.Option(help="Frames a second: 5, 10 or 25.")] = 5,
    size_px: Annotated[int, typer.Option(help="Each view's side, in pixels.")] = 224,
    workers: Workers = None,
    ray_address: RayAddress = None,
    as_json: JsonFlag = False,
) -> None:
    """Make a data set: episodes as MCAP bags, an index of labels, Q1 to Q6, and a data card.

    Example: labrobfail generate --out data/train --episodes 200 --seed 1
    """
    from labrobfail_supervisor.datagen import generate as generation
    from labrobfail_supervisor.datagen.plan import Recipe
    from labrobfail_supervisor.execution.planner import rehearsed
    from labrobfail_supervisor.execution.policy.interface import policy_fingerprint
    from labrobfail_supervisor.sim.cell import read_cell
    from labrobfail_supervisor.sim.scenario import BUILT_IN, load_scenario

    if preset is not None and preset not in PRESETS:
        raise InputError(not_one_of("preset", preset, PRESETS))
    if episodes is None and preset is None:
        raise InputError("give --episodes, or --preset paper")
    if (good_only or policy) and (faults != "arm" or strength != 1):
        raise InputError("--good-only and --policy inject no fault; give no --faults or --strength")
    chosen = [rehearsed(load_scenario(name)) for name in scenario or ()]
    settings = {
        "episodes": PRESETS[preset] if preset and episodes is None else episodes,
        "seed": seed,
        "split": split,
        "strength": strength,
        "faults": faults,
        "good_only": good_only,
        "policy": policy,
        "policy_fingerprint": policy and policy_fingerprint(policy),
        "cell": read_cell(cell),
        "look": look,
        "fps": fps,
        "size_px": size_px,
        "scenarios": chosen or [load_scenario(name) for name in BUILT_IN],
    }
    recipe = validate(Recipe, settings, "generate")
    with progress_bar("episodes") as show:
        summary = generation.generate(recipe, out.expanduser(), runner(workers, ray_address), show)
    if summary["episodes"] < recipe.episodes:
        messages.print(
            f"warning: only {summary['episodes']} could be made; see {out}/dropped.jsonl"
        )
    if as_json:
        print_json({**summary, "out": str(out)})
        return
    results.print(
        f"{summary['episodes']} episodes, of which {summary['failures']} are failures; "
        f"{summary['dropped']} draws were dropped. The data card is {out}/README.md"
    )
