"""`labrobfail review`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from labrobfail_supervisor.cli.recordings import Cameras, Config, Runs
from labrobfail_supervisor.cli.terminal import JsonFlag, messages, print_json, results
from labrobfail_supervisor.core.errors import InputError, describe_failure

if TYPE_CHECKING:
    from labrobfail_supervisor.review.result import ReviewResult

USUAL_REPORT = Path("out/review.html")
Model = Annotated[Path | None, typer.Option(help="A folder from `labrobfail teach` or `train`.")]
VlmUrl = Annotated[str, typer.Option(help="An OpenAI-compatible server's URL.")]
VlmModel = Annotated[str, typer.Option(help="By default the first that the server lists.")]
VlmDeadline = Annotated[float, typer.Option(help="How long one reply may take.")]
ProtocolFile = Annotated[
    Path | None, typer.Option(help="What was meant. By default, what a bag announces.")
]


def review(
    runs: Runs,
    detector: Annotated[
        str, typer.Option(help="As for `bench`, such as module:Class. It joins any others.")
    ] = "",
    model: Model = None,
    vlm_url: VlmUrl = "",
    vlm_model: VlmModel = "",
    vlm_deadline_s: VlmDeadline = 120.0,
    protocol: ProtocolFile = None,
    config: Config = None,
    camera: Cameras = None,
    out: Annotated[Path, typer.Option(help="File for the HTML report.")] = USUAL_REPORT,
    as_json: JsonFlag = False,
) -> None:
    """Judge recordings, one line for each. A run that cannot be read does not stop the others.

    Unless another detector is chosen, `reflex` judges them; it knows only the simulated cell.

    Example: labrobfail review runs/today_* --model cell_model
    """
    from labrobfail_supervisor.evaluation.pages import review_page
    from labrobfail_supervisor.files import write_atomically
    from labrobfail_supervisor.review import replay as reviewing
    from labrobfail_supervisor.review.setup import ReviewSetup, VlmOptions

    served = VlmOptions(vlm_url, vlm_model, vlm_deadline_s)
    setup = ReviewSetup(config, model, served, protocol, camera or [], detector)
    reviewed, errors = [], list[str]()
    if out != USUAL_REPORT and out.expanduser().is_dir():
        raise InputError(f"{out} is a folder; name a file for the report")
    setup.build_detectors()
    opened = []
    for path in runs:
        with _collecting_errors(errors, str(path)):
            opened += setup.open(path)
    for number, run in enumerate(opened, 1):
        detectors = setup.build_detectors()
        with _collecting_errors(errors, run.name):
            with messages.status(f"Reviewing {run.name} ({number} of {len(opened)})"):
                reviewed.append(reviewing.review(run, detectors, setup.protocol, setup.cell))
            _print(reviewed[-1], as_json)
    try:
        if reviewed:
            write_atomically(out.expanduser(), review_page(reviewed, errors))
            messages.print("" if as_json else f"The report is {out}\n", end="")
    except OSError as error:
        trouble = f"cannot write the report {out}: {error.strerror}"
        if out == USUAL_REPORT:
            messages.print(f"warning: {trouble}")
        else:
            errors.append(trouble)
    if errors:
        raise InputError("; ".join(errors))


@contextmanager
def _collecting_errors(errors: list[str], run: str) -> Iterator[None]:
    """Whatever goes wrong with one run, even in a library, the others are still judged."""
    try:
        yield
    except BrokenPipeError:
        raise
    except Exception as error:
        errors.append(describe_failure(run, error))


def _print(result: "ReviewResult", as_json: bool) -> None:
    from labrobfail_supervisor.recordings.fields import verdict_json

    run, verdict = result.name, result.verdict
    for warning in result.warnings:
        messages.print(f"warning: {run}: {warning}")
    if as_json:
        extent = {
            "view": verdict.view or None,
            "cue": verdict.extra.get("cue"),
            "progress": float(verdict.extra["progress"])
            if "cue" in verdict.extra and "progress" in verdict.extra
            else None,
            "frames": result.frames,
            "duration_s": round(result.duration_s, 2) if result.timed else None,
            "alarms": result.count.alarms,
            "warnings": result.warnings,
        }
        print_json({"input": run, **verdict_json(verdict), **extent})
        return
    onset = f", from frame {verdict.onset_frame}" if verdict.onset_frame >= 0 else ""
    detail = f": {verdict.reason}" if verdict.reason else ""
    results.print(f"{run}: {verdict.state} (score {verdict.score:.2f}{onset}){detail}")
