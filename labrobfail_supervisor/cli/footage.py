"""`labrobfail teach`, `review` and `replay`."""

from pathlib import Path
from typing import Annotated

import typer
from rich.progress import track

from labrobfail_supervisor.cli.terminal import JsonFlag, messages, print_json, results
from labrobfail_supervisor.core.errors import InputError

Runs = Annotated[
    list[Path],
    typer.Argument(metavar="RUN...", help="Each a picture, a video or a folder of frames."),
]


def teach(
    runs: Runs,
    out: Annotated[Path, typer.Option(help="Folder for the model.")],
    false_alarm_rate: Annotated[
        float, typer.Option(help="The share of good runs that may raise an alarm.")
    ] = 0.05,
    as_json: JsonFlag = False,
) -> None:
    """Learn what one camera sees when all goes well.

    Example: labrobfail teach good/*.jpg --out rack_model
    """
    from labrobfail_supervisor.detectors.taught.model import save_model
    from labrobfail_supervisor.teaching import teach as teaching

    hidden = not messages.is_terminal
    reading = track(runs, "Reading good runs", console=messages, transient=True, disable=hidden)
    card, album = teaching.teach(reading, false_alarm_rate)
    save_model(out, card, album)
    if as_json:
        print_json({"model": str(out), **card.model_dump()})
        return
    results.print(f"Taught {out} on {card.pictures} pictures from {card.runs} runs.")
    if not card.calibrated:
        results.print(
            f"It is not calibrated to a false-alarm rate of {false_alarm_rate:g}. That takes "
            f"{card.runs_needed} runs, each with a like one among the others; "
            f"{card.runs - card.lone_runs} of these have one."
        )


def review(
    runs: Runs,
    model: Annotated[Path | None, typer.Option(help="A folder from `labrobfail teach`.")] = None,
    vlm_url: Annotated[str, typer.Option(help="An OpenAI-compatible server.")] = "",
    vlm_model: Annotated[str, typer.Option(help="By default the first that it lists.")] = "",
    vlm_deadline_s: Annotated[float, typer.Option(help="How long one reply may take.")] = 120.0,
    protocol: Annotated[Path | None, typer.Option(help="Tells the VLM what was meant.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Judge recordings, one line for each. A run that cannot be read does not stop the others.

    Example: labrobfail review today/*.jpg --model rack_model
    """
    from labrobfail_supervisor.core.protocol import Protocol
    from labrobfail_supervisor.core.schema import validate
    from labrobfail_supervisor.detectors.interface import Detector
    from labrobfail_supervisor.detectors.taught.detector import TaughtConfig
    from labrobfail_supervisor.detectors.vlm.detector import VlmConfig
    from labrobfail_supervisor.files import read_document
    from labrobfail_supervisor.recordings.fields import verdict_json
    from labrobfail_supervisor.teaching import review as reviewing

    detectors: dict[str, Detector] = {}
    vlm = None
    if model:
        detectors["taught"] = TaughtConfig(model=model).build()
    if vlm_url:
        settings = {"url": vlm_url, "model": vlm_model, "deadline_s": vlm_deadline_s}
        vlm = validate(VlmConfig, settings, "the VLM options")
    if not (detectors or vlm):
        raise InputError("give --model, a folder from `labrobfail teach`, or --vlm-url, or both")
    intended = read_document(Protocol, protocol) if protocol else None

    errors = []
    for run in runs:
        if vlm:
            # A new one, as it remembers the pictures that it has sent.
            detectors["vlm"] = vlm.build()
        try:
            with messages.status(f"Reviewing {run}"):
                verdict = reviewing.review(run, detectors, intended)
        except InputError as error:
            errors.append(str(error))
            continue
        if as_json:
            print_json({"input": str(run), **verdict_json(verdict)})
        else:
            onset = f", from frame {verdict.onset_frame}" if verdict.onset_frame >= 0 else ""
            detail = f": {verdict.reason}" if verdict.reason else ""
            results.print(f"{run}: {verdict.state} (score {verdict.score:.2f}{onset}){detail}")
    if errors:
        raise InputError("; ".join(errors))


def replay(
    runs: Runs,
    topic: Annotated[
        str, typer.Option(help="Sends JPEG if it ends in /compressed, else raw images.")
    ] = "camera/image_raw",
    rate: Annotated[
        float, typer.Option(min=0.1, max=200, help="Frames a second, for pictures.")
    ] = 10,
    hold_s: Annotated[float, typer.Option(min=0, max=86400, help="Time on each picture.")] = 3.0,
    loop: Annotated[bool, typer.Option("--loop", help="Go round until Ctrl-C.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Publish recordings on a camera topic, one after another.

    Example: labrobfail replay seated.jpg misplaced.jpg --topic camera/image_raw
    """
    from labrobfail_supervisor.ros import replay as replaying

    sent = replaying.replay(
        runs, topic, rate, hold_s, loop, lambda r: messages.print(f"Playing {r}")
    )
    if as_json:
        print_json({"topic": topic, "frames": sent})
