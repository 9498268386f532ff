"""`labrobfail experiment`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from labrobfail_supervisor.cli.bench import DETECTOR_HELP, VlmUrl, detector_word
from labrobfail_supervisor.cli.generate import (
    SPLIT_HELP,
    CellFile,
    Faults,
    PolicyName,
    Scenarios,
    Strength,
)
from labrobfail_supervisor.cli.jobs import RayAddress, Workers, progress_bar, runner
from labrobfail_supervisor.cli.review import Model, VlmModel
from labrobfail_supervisor.cli.terminal import JsonFlag, print_json, results
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.documents.schema import validate

USUAL_LATENCY_S = 0.02
TAUGHT_SCENARIOS = ("pick_place", "pour", "load_hotplate", "rack_tube", "discard_acid")
"""Each takes minutes to teach, so `--teach` does not run all of the scenarios unless asked."""


def experiment(
    episodes: Annotated[int, typer.Option(min=1, help="Each is run in all five conditions.")] = 100,
    seed: Annotated[int, typer.Option(help="Two seeds share no episode.")] = 0,
    scenario: Scenarios = None,
    policy: PolicyName = "",
    detector: Annotated[str, typer.Option(help=f"Beside rules: {DETECTOR_HELP}")] = "",
    model: Model = None,
    teach: Annotated[
        int, typer.Option(min=0, help="With --detector taught: the good runs to teach it on.")
    ] = 0,
    vlm_url: VlmUrl = "",
    vlm_model: VlmModel = "",
    fault_rate: Annotated[
        float | None, typer.Option(help="The share with a fault: 0.5, or 0 with a policy.")
    ] = None,
    latency_s: Annotated[
        list[float] | None,
        typer.Option(
            help="Seconds a verdict takes; repeat it to sweep. 0.02, or as it really takes."
        ),
    ] = None,
    split: Annotated[str, typer.Option(help=SPLIT_HELP)] = "seen",
    strength: Strength = 1.0,
    faults: Faults = "arm",
    cell: CellFile = None,
    out: Annotated[
        Path | None, typer.Option(help="A folder; by default one under out/ for these settings.")
    ] = None,
    videos: Annotated[bool, typer.Option(help="Save a video of each failure.")] = True,
    workers: Workers = None,
    ray_address: RayAddress = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure success and hazards with and without supervision. Run it again to resume.

    Example: labrobfail experiment --episodes 100 --seed 1
    """
    from labrobfail_supervisor.detectors.reflex.limits import supervisable_plan
    from labrobfail_supervisor.evaluation.experiment import run as running
    from labrobfail_supervisor.evaluation.experiment.cases import ExperimentSettings
    from labrobfail_supervisor.evaluation.fingerprints import detector_files, fingerprint
    from labrobfail_supervisor.evaluation.pages import worded
    from labrobfail_supervisor.execution.planner import rehearsed
    from labrobfail_supervisor.execution.policy.cloned import Cloned
    from labrobfail_supervisor.execution.policy.interface import load_policy, weights_of
    from labrobfail_supervisor.sim.cell import read_cell
    from labrobfail_supervisor.sim.faults.disturbances import HARMLESS
    from labrobfail_supervisor.sim.scenario import BUILT_IN, load_scenario
    from labrobfail_supervisor.supervision.detector_choice import choose_detector

    if bool(teach) != (detector == "taught") or teach == 1:
        raise InputError("--detector taught goes with --teach, which is 2 or more runs, such as 20")
    if teach and (policy not in ("", "scripted") or model or vlm_url):
        raise InputError(
            "--teach records the skills' runs, so give no --policy, --model or --vlm-url"
        )
    word = "rules" if teach else detector_word(detector, model, vlm_url)
    detectors = choose_detector(word, vlm_model, vlm_url)
    scenario = scenario or (list(TAUGHT_SCENARIOS) if teach else None)
    policy = "" if policy == "scripted" else policy
    chosen = [rehearsed(load_scenario(name)) for name in scenario or ()]
    for protocol in chosen if detectors.reflex else ():
        supervisable_plan(protocol)
    files = detector_files(detectors)
    version = policy and load_policy(policy).version
    if policy and (weights := weights_of(policy)):
        files.append(weights)
        if (name := Cloned(weights).scenario) not in BUILT_IN and not chosen:
            raise InputError(f"the policy was cloned on '{name}'; give its file as --scenario")
        chosen = chosen or [load_scenario(name)]
    usual = (None if detectors.vlm or detectors.plugins else USUAL_LATENCY_S,)
    given = {
        "seed": seed,
        "split": split,
        "strength": strength,
        "fault_rate": (0.0 if policy else 0.5) if fault_rate is None else fault_rate,
        "faults": faults,
        "cell": read_cell(cell),
        "teach": teach,
        "detectors": detectors,
        "latencies_s": latency_s or usual,
        "policy": policy,
        "fingerprint": fingerprint(files) + version,
        "scenarios": chosen or [load_scenario(name) for name in BUILT_IN],
    }
    settings = validate(ExperimentSettings, given, "experiment")
    # A server that states no version may hold another model by now, so only --out resumes it.
    anew = time.strftime("-%Y%m%d-%H%M%S") if "://" in policy and not version else ""
    folder = out.expanduser() if out else Path("out", running.folder_name(settings) + anew)
    with progress_bar("episodes") as show:
        report = running.run_experiment(
            settings, episodes, folder, runner(workers, ray_address), show, videos
        )
    if as_json:
        print_json(report)
        return
    results.print(f"{'':16}{'success, %':32}{'over unsupervised':34}hazards, %")
    sweep = {f"latency {run['latency_s']} s": run for run in report["latency_sweep"][1:]}
    for name, arm in (report["arms"] | sweep).items():
        success, gain, hazards = (
            arm["figures"][key] for key in ("success_rate", "gain", "hazard_rate")
        )
        results.print(f"{name:16}{worded(success):32}{worded(gain, sign='+'):34}{worded(hazards)}")
    for name, shares in report["disturbances"].items():
        verb = "passed" if name in ("harmless", *HARMLESS) else "caught"
        results.print(f"{name:16}{verb}, %: {worded(shares['supervised'])}")
    results.print(f"The report is {folder / 'report.html'}")
