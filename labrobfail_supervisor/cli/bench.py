"""`labrobfail bench`."""

from pathlib import Path
from typing import Annotated

import typer

from labrobfail_supervisor.cli.jobs import Workers, progress_bar, runner
from labrobfail_supervisor.cli.review import Model, VlmModel
from labrobfail_supervisor.cli.terminal import JsonFlag, messages, print_json, results
from labrobfail_supervisor.core.errors import InputError, not_one_of

DETECTOR_HELP = "reflex (the default), rules, vlm, module:Class, a model's folder, or a URL."
VlmUrl = Annotated[
    str, typer.Option(help="An OpenAI-compatible server; by default that of `labrobfail serve`.")
]
_SHOWN = (
    ("q1", "Q1 actions, %", 100),
    ("q2_balanced", "Q2 detection, balanced, %", 100),
    ("false_alarm_rate", "false alarms, %", 100),
    ("q3", "Q3 onset keyframe, %", 100),
    ("q4", "Q4 severity, %", 100),
    ("q5", "Q5 category, %", 100),
    ("q5_type", "Q5 type, %", 100),
    ("q6_bleu4", "Q6 BLEU-4, times 100", 100),
    ("q6_error_mm", "Q6 error of a shift, mm", 1),
    ("q6_rescued", "Q6 rescued, %", 100),
)


def detector_word(detector: str, model: Path | None, vlm_url: str) -> str:
    if model and (detector or vlm_url):
        raise InputError("give only one of --detector, --model and --vlm-url")
    return str(model.expanduser().absolute()) if model else detector


def bench(
    data: Annotated[Path, typer.Argument(metavar="DIR", help="From `labrobfail generate`.")],
    inputs: Annotated[
        str,
        typer.Option(
            help="cameras: pictures and the protocol. all: also joint states and step events. "
            "blind: the control, which sees no pictures."
        ),
    ] = "cameras",
    detector: Annotated[str, typer.Option(help=DETECTOR_HELP)] = "",
    model: Model = None,
    vlm_url: VlmUrl = "",
    vlm_model: VlmModel = "",
    rescue: Annotated[bool, typer.Option(help="Try each correction in the simulator.")] = True,
    out: Annotated[Path, typer.Option(help="Folder for the report.")] = Path("out/bench"),
    workers: Workers = None,
    as_json: JsonFlag = False,
) -> None:
    """Score a detector on Q1 to Q6, and write a report as JSON and HTML.

    Example: labrobfail bench data/test --inputs cameras
    """
    from labrobfail_supervisor.evaluation.bench.run import INPUTS, run_bench
    from labrobfail_supervisor.evaluation.pages import worded
    from labrobfail_supervisor.supervision.detector_choice import choose_detector

    if inputs not in INPUTS:
        raise InputError(not_one_of("inputs", inputs, INPUTS))
    word = detector_word(detector, model, vlm_url)
    detectors, data = choose_detector(word, vlm_model, vlm_url), data.expanduser()
    name = "control" if inputs == "blind" else next(name for name, config in detectors if config)
    source = getattr(getattr(detectors, name, None), "model", None)
    name += f"-{Path(source).name}" if source else ""
    stem = out.expanduser() / f"{data.resolve().name}-{name.replace(':', '-')}-{inputs}"
    with progress_bar("episodes") as show:
        report = run_bench(data, detectors, inputs, rescue, stem, runner(workers), show)
    if report["first_unknown"]:
        share = f"{report['unknown_rate']:.1%}"
        messages.print(f"warning: {share} of the answers are `unknown`: {report['first_unknown']}")
    if as_json:
        print_json(report)
        return
    results.print(
        f"{report['detector']} on {report['episodes']} {report['split']} episodes: {inputs}"
    )
    for key, label, scale in _SHOWN:
        results.print(f"  {label:27} {worded(report['figures'][key], scale)}")
    results.print(f"The report is {report['html']}")
