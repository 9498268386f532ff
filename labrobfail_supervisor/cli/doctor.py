"""`labrobfail doctor`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from labrobfail_supervisor.cli.recordings import Cameras, Config, Namespace
from labrobfail_supervisor.cli.review import Model, VlmModel, VlmUrl
from labrobfail_supervisor.cli.terminal import JsonFlag, messages, print_json, results


def doctor(
    config: Config = None,
    gate_config: Annotated[
        Path | None, typer.Option(help="The guard's or the executor's config file.")
    ] = None,
    camera: Cameras = None,
    model: Model = None,
    vlm_url: VlmUrl = "",
    vlm_model: VlmModel = "",
    namespace: Namespace = "",
    listen_s: Annotated[float, typer.Option(min=1, max=600, help="How long to listen.")] = 3.0,
    stop_drill: Annotated[
        bool, typer.Option("--stop-drill", help="Try a hold, then stop the arm and leave it.")
    ] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Status 1 on an error.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Check cameras, QoS, clocks, models, the VLM server and the stop path, and name each fix.

    Example: labrobfail doctor --config cell.yaml --gate-config guard.yaml
    """
    from labrobfail_supervisor.cameras.names import named_topics
    from labrobfail_supervisor.review.setup import ReviewSetup, VlmOptions
    from labrobfail_supervisor.ros.gate_config import read_gate_config
    from labrobfail_supervisor.supervision.config import read_config
    from labrobfail_supervisor.tools.doctor.run_checks import Target, run_checks

    cell = read_config(config) if config else None
    setup = ReviewSetup(config, model, VlmOptions(vlm_url, vlm_model, None), None, camera or [])
    detectors = setup.configs if config or model or vlm_url else {}
    gate_config = gate_config or (cell.gate_config if cell else None)
    gate = read_gate_config(gate_config) if gate_config else None
    target = Target(namespace, cell, named_topics(camera or ()), detectors, setup.protocol, gate)
    with messages.status("Listening to the cell"):
        checks = list(run_checks(target, listen_s, stop_drill))
    healthy = all(check.status != "error" for check in checks)
    if as_json:
        print_json({"ok": healthy, "checks": [asdict(check) for check in checks]})
    for check in () if as_json else checks:
        results.print(f"{check.status:<8}{check.name}: {check.message}")
        results.print(check.fix and f"{'':<8}fix: {check.fix}\n", end="")
    if strict and not healthy:
        raise typer.Exit(1)
