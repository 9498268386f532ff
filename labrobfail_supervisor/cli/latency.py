"""`labrobfail latency`."""

import signal
from typing import Annotated, Any

import typer

from labrobfail_supervisor.cli.terminal import JsonFlag, messages, print_json, results
from labrobfail_supervisor.documents.schema import validate

_ROWS = {
    "": "deciding frame to stop",
    "relay_": "bare relay",
    "verdict_": "any frame to its verdict",
    "first_frame_": "first bad frame to stop",
}


def latency(
    duration_s: Annotated[
        float, typer.Option(min=2, max=3600, help="How long to time the supervisor.")
    ] = 60.0,
    cameras: Annotated[int, typer.Option(help="From 3 to 6.")] = 3,
    width_px: Annotated[int, typer.Option(help="Of each frame, in pixels.")] = 640,
    height_px: Annotated[int, typer.Option(help="Of each frame, in pixels.")] = 480,
    fps: Annotated[float, typer.Option(help="Frames a second, of each camera.")] = 30.0,
    compressed: Annotated[bool, typer.Option("--compressed", help="Send JPEG, not rgb8.")] = False,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the bench's appearance.")] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Time frame published to stop received, through real processes, beside a bare relay.

    Example: labrobfail latency --cameras 6 --width-px 1920 --height-px 1080
    """
    from labrobfail_supervisor.tools.latency.load import CameraLoad
    from labrobfail_supervisor.tools.latency.trial import run_trial

    given = {"cameras": cameras, "width_px": width_px, "height_px": height_px, "fps": fps}
    load = validate(CameraLoad, {**given, "compressed": compressed}, "the options")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A spinner's own thread would hold up the gate, which is in this process.
    with messages.status("Starting", refresh_per_second=1) as status:
        figures = run_trial(load, duration_s, seed, status.update)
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
        "It judged {frames_judged:.1%} of {frames_published} frame sets, sent at "
        "{published_fps:g} Hz, on {cores:g} cores and {memory_mb} MB, and was ready in {ready_s:g} "
        "s. A VLM request was in flight for {vlm_in_flight:.0%} of the time.".format(**figures)
    )
    if figures["overload"]:
        results.print(f"The supervisor said: {figures['overload']}")
