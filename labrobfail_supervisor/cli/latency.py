"""`labrobfail latency`."""

import signal
from pathlib import Path
from typing import Annotated, Any

import typer

from labrobfail_supervisor.cli.recordings import Cameras
from labrobfail_supervisor.cli.review import ProtocolFile
from labrobfail_supervisor.cli.terminal import JsonFlag, messages, print_json, results
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.documents.schema import validate

_ROWS = {
    "first_frame_": "first bad frame to stop",
    "": "deciding frame to stop",
    "relay_": "bare relay",
    "verdict_": "any frame to its verdict",
}


def latency(
    recording: Annotated[
        Path | None,
        typer.Argument(metavar="[RUN]", help="A video or a bag. By default, a simulated slip."),
    ] = None,
    onset_s: Annotated[
        float | None, typer.Option(help="When the run's failure first shows, if it has one.")
    ] = None,
    detector: Annotated[
        str,
        typer.Option(help="reflex (the default), module:Class, a model's folder, or a VLM's URL."),
    ] = "",
    camera: Cameras = None,
    protocol: ProtocolFile = None,
    duration_s: Annotated[
        float, typer.Option(min=2, max=3600, help="How long to time the supervisor.")
    ] = 60.0,
    cameras: Annotated[int, typer.Option(help="How many are simulated, from 3 to 6.")] = 3,
    width_px: Annotated[int, typer.Option(help="Of each frame, in pixels.")] = 640,
    height_px: Annotated[int, typer.Option(help="Of each frame, in pixels.")] = 480,
    fps: Annotated[float, typer.Option(help="Frames a second, of each camera.")] = 30.0,
    compressed: Annotated[bool, typer.Option("--compressed", help="Send JPEG, not rgb8.")] = False,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the bench's appearance.")] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Time frame published to stop received, through real processes, beside a bare relay.

    Example: labrobfail latency runs/missed_grasp --onset-s 6.5 --detector cell_model
    """
    from labrobfail_supervisor.tools.latency.load import CameraLoad, Scene
    from labrobfail_supervisor.tools.latency.setup import TrialSetup
    from labrobfail_supervisor.tools.latency.trial import run_trial

    if recording is None and (onset_s is not None or camera or protocol):
        raise InputError("--onset-s, --camera and --protocol are for a recording; name one")
    if recording and cameras != 3:
        raise InputError("a recording has its own cameras; choose among them with --camera")
    given = {"cameras": cameras, "width_px": width_px, "height_px": height_px, "fps": fps}
    load = validate(CameraLoad, {**given, "compressed": compressed}, "the options")
    shown = {"recording": recording, "views": camera or (), "onset_s": onset_s, "seed": seed}
    setup = TrialSetup(load, validate(Scene, shown, "the options"), detector, protocol)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A spinner's own thread would hold up the gate, which is in this process.
    with messages.status("Starting", refresh_per_second=1) as status:
        figures = run_trial(setup, duration_s, status.update)
    if as_json:
        print_json(figures)
    else:
        _print(figures)


def _print(figures: dict[str, Any]) -> None:
    results.print(f"{'ms':<26}{'median':>8}{'p99':>8}{'worst':>8}")
    for prefix, label in _ROWS.items():
        times_ms = (figures[f"{prefix}{rank}_ms"] for rank in ("p50", "p99", "max"))
        cells = ("-" if each is None else f"{each:.1f}" for each in times_ms)
        results.print(f"{label:<26}" + "".join(f"{cell:>8}" for cell in cells))
    results.print(
        "It stopped {stops} of {failures_shown} failures, and made {other_stops} other stops.\n"
        "{detector} gave {verdicts_per_s:g} verdicts a second, on frame sets that came at "
        "{published_fps:g} Hz. The supervisor took {cores:g} cores and {memory_mb} MB, and was "
        "ready in {ready_s:g} s.".format(**figures)
    )
    if share := figures["vlm_in_flight"]:
        results.print(f"A request to a slow stand-in VLM was open for {share:.0%} of the time.")
    if figures["overload"]:
        results.print(f"The supervisor said: {figures['overload']}")
