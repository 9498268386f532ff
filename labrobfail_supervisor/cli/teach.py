"""`labrobfail teach` and `calibrate`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from labrobfail_supervisor.cli.recordings import RUN_HELP, Cameras, Config, Runs, progress
from labrobfail_supervisor.cli.review import Model, ProtocolFile, VlmDeadline, VlmModel, VlmUrl
from labrobfail_supervisor.cli.terminal import JsonFlag, messages, print_json, results
from labrobfail_supervisor.core.errors import InputError, not_one_of

if TYPE_CHECKING:
    from labrobfail_supervisor.execution.chain import Chain
    from labrobfail_supervisor.recordings.run import Run

Rate = Annotated[float, typer.Option(help="The share of good runs that may raise an alarm.")]
REGION = "[VIEW:]LEFT,TOP,RIGHT,BOTTOM"


def teach(
    out: Annotated[Path, typer.Option(help="Folder for the model.")],
    runs: Annotated[list[Path] | None, typer.Argument(metavar="RUN...", help=RUN_HELP)] = None,
    false_alarm_rate: Rate = 0.05,
    labels: Annotated[
        Path | None, typer.Option(help="A labels file: more good runs, and failed ones to name.")
    ] = None,
    camera: Cameras = None,
    watch: Annotated[
        list[str] | None, typer.Option(metavar=REGION, help="Judge only this, each from 0 to 1.")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar=REGION, help="Leave this out. Repeat either.")
    ] = None,
    backbone: Annotated[
        str, typer.Option(help="A DINOv2 model: its name on the hub, or a folder with its files.")
    ] = "facebook/dinov2-small",
    arm: Annotated[
        Path | None,
        typer.Option(help="An executor config whose `arm` names the URDF. A Franka needs none."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Learn a task from its good runs, and report what the model will and will not catch.

    Example: labrobfail teach runs/good_* --out cell_model --ignore 0.8,0,1,0.3
    """
    from labrobfail_supervisor.cameras.names import named_topics
    from labrobfail_supervisor.core.conformal import runs_needed
    from labrobfail_supervisor.detectors.taught.model import (
        REPORT,
        require_model_folder,
        save_model,
    )
    from labrobfail_supervisor.detectors.taught.regions import parse_regions
    from labrobfail_supervisor.detectors.taught.summary import summary, trust
    from labrobfail_supervisor.evaluation.pages import render
    from labrobfail_supervisor.files import write_atomically
    from labrobfail_supervisor.recordings.opening import open_runs
    from labrobfail_supervisor.teaching import failure_exemplars
    from labrobfail_supervisor.teaching import teach as teaching

    runs_needed(false_alarm_rate)
    cameras, regions = named_topics(camera or ()), parse_regions(watch or [], ignore or [])
    good, failed = failure_exemplars.read_runs(labels, cameras) if labels else ([], [])
    good = [*(run for path in runs or () for run in open_runs(path, cameras)), *good]
    if not good:
        raise InputError("give at least one good run, as RUN or in the labels file")
    require_model_folder(out := out.expanduser())
    chain = _chain(arm) if arm else None
    model, outcomes = teaching.teach(good, false_alarm_rate, regions, progress, backbone, chain)
    card = save_model(
        out, failure_exemplars.add_failure_exemplars(model, progress(failed, "Naming failures"))
    )
    page = render("self_test.html", card=card, summary=summary(card), outcomes=outcomes)
    write_atomically(out / REPORT, page)
    _warn([*good, *(each.run for each in failed)])
    if as_json:
        messages.print(trust(card), end="\n" if trust(card) else "")
        facts = card.model_dump(mode="json", exclude={"checksum"})
        print_json({"model": str(out), "report": str(out / REPORT), **facts})
        return
    results.print(f"Taught {out}.", *summary(card), sep="\n")
    results.print("\nOn spoiled copies of runs that were left out:")
    results.print(*(f"  {trial.sentence}" for trial in card.self_test), sep="\n")
    results.print(f"The pictures are in {out / REPORT}")


def calibrate(
    runs: Runs,
    out: Annotated[Path, typer.Option(help="The file to name as the detector's `calibration`.")],
    detector: Annotated[str, typer.Option(help="Which of several, or module:Class.")] = "",
    false_alarm_rate: Rate = 0.05,
    config: Config = None,
    model: Model = None,
    vlm_url: VlmUrl = "",
    vlm_model: VlmModel = "",
    vlm_deadline_s: VlmDeadline = 120.0,
    protocol: ProtocolFile = None,
    camera: Cameras = None,
    as_json: JsonFlag = False,
) -> None:
    """Find the score that a detector's failures must exceed, from good runs that are new to it.

    Example: labrobfail calibrate runs/good_* --config cell.yaml --detector vlm --out vlm.json
    """
    from labrobfail_supervisor.detectors.taught.summary import shortfall
    from labrobfail_supervisor.files import write_atomically
    from labrobfail_supervisor.review.setup import ReviewSetup, VlmOptions
    from labrobfail_supervisor.supervision.config import Detectors
    from labrobfail_supervisor.teaching import calibrate as calibrating

    served = VlmOptions(vlm_url, vlm_model, vlm_deadline_s)
    plugin = "" if Detectors.refusal_of(detector) else detector
    setup = ReviewSetup(config, model, served, protocol, camera or [], plugin)
    name = detector or (next(iter(setup.configs)) if len(setup.configs) == 1 else "")
    if name not in setup.configs:
        raise InputError(f"--detector: {not_one_of('detector', name, setup.configs)}")
    setup.configs = {name: setup.configs[name].model_copy(update={"calibration": None})}
    if out.expanduser().is_dir():
        raise InputError(f"{out} is a folder; name a file")
    opened = [run for path in runs for run in setup.open(path)]
    found = calibrating.calibrate(progress(opened, "Judging good runs"), setup, false_alarm_rate)
    _warn(opened)
    write_atomically(out.expanduser(), found.model_dump_json(indent=1).encode() + b"\n")
    if as_json:
        print_json({"calibration": str(out), **found.model_dump()})
        return
    results.print(f"{out}: a failure from {name} counts if it scores over {found.threshold:.4g}.")
    results.print(shortfall(found) or f"That keeps false alarms to {false_alarm_rate:g} of runs.")


def _chain(path: Path) -> "Chain":
    from labrobfail_supervisor.execution.arm_model import screw_chain
    from labrobfail_supervisor.execution.config import read_executor_config

    return screw_chain(read_executor_config(path).arm)


def _warn(runs: Iterable["Run"]) -> None:
    for run in runs:
        for warning in run.warnings:
            messages.print(f"warning: {run.name}: {warning}")
