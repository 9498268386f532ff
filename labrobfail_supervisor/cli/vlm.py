"""`labrobfail finetune`, `pretrain` and `serve`."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from labrobfail_supervisor.cli.jobs import Workers, cores
from labrobfail_supervisor.cli.terminal import JsonFlag, messages, print_json, results
from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.detectors.vlm.detector import USUAL_PORT
from labrobfail_supervisor.detectors.vlm.prompt_format import SHIPPED_NAME
from labrobfail_supervisor.documents.schema import validate

_PRESET = "By default the preset's."


def finetune(
    data: Annotated[
        list[Path],
        typer.Argument(
            metavar="DATA...", help="Each from `generate`, a labels file, or a journal's folder."
        ),
    ],
    out: Annotated[Path, typer.Option(help="Folder for the merged model.")] = Path("out/vlm"),
    preset: Annotated[
        str,
        typer.Option(
            help="qwen3-vl-8b, for a GPU; small, from the shipped model; or smolvlm2-256m."
        ),
    ] = "qwen3-vl-8b",
    base: Annotated[
        str, typer.Option(help="Another model of the same kind: a name or folder.")
    ] = "",
    work: Annotated[
        Path | None, typer.Option(help="Folder for checkpoint and curves; by default OUT-work.")
    ] = None,
    epochs: Annotated[float | None, typer.Option(help=f"Passes over the data. {_PRESET}")] = None,
    steps: Annotated[int | None, typer.Option(help="This many steps instead.")] = None,
    batch: Annotated[int | None, typer.Option(help=f"Pairs of twins in a step. {_PRESET}")] = None,
    learning_rate: Annotated[float | None, typer.Option(help=f"Of LoRA. {_PRESET}")] = None,
    vision_learning_rate: Annotated[
        float | None, typer.Option(help=f"Of the vision encoder and projector. {_PRESET}")
    ] = None,
    rank: Annotated[int | None, typer.Option(help=f"The rank of LoRA. {_PRESET}")] = None,
    false_alarm_rate: Annotated[
        float, typer.Option(help="The share of good runs that may pass its threshold.")
    ] = 0.05,
    tile_px: Annotated[int | None, typer.Option(help=f"A view's side. {_PRESET}")] = None,
    freeze_tower: Annotated[
        bool | None,
        typer.Option("--freeze-tower/--tune-tower", help=f"Store its features. {_PRESET}"),
    ] = None,
    bf16: Annotated[bool, typer.Option(help="Use bfloat16 where the device has it.")] = True,
    seed: Annotated[int, typer.Option(help="Chooses the order and LoRA's first weights.")] = 0,
    processes: Annotated[int, typer.Option(min=1, help="How many train, one for each GPU.")] = 1,
    fsdp: Annotated[bool, typer.Option("--fsdp", help="Share the weights out among them.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Tune a VLM on labelled runs, and export it for `serve`. Run it again to resume.

    Example: labrobfail finetune data/train --preset small --out out/vlm
    """
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from labrobfail_supervisor.training.vlm.settings import PRESETS, TuningSettings

    if preset not in PRESETS:
        raise InputError(not_one_of("preset", preset, PRESETS))
    folder = Path(base).expanduser()
    given = {
        "data": [path.expanduser().resolve() for path in data],
        "base": str(folder.resolve()) if base and folder.is_dir() else base or None,
        "dialect": PRESETS[preset]["dialect"] | ({} if tile_px is None else {"tile_px": tile_px}),
        "epochs": epochs,
        "steps": steps,
        "batch": batch,
        "learning_rate": learning_rate,
        "vision_learning_rate": vision_learning_rate,
        "rank": rank,
        "false_alarm_rate": false_alarm_rate,
        "freeze_tower": freeze_tower,
        "bf16": bf16 and PRESETS[preset].get("bf16", True),
        "seed": seed,
    }
    chosen = PRESETS[preset] | {key: value for key, value in given.items() if value is not None}
    settings, out = validate(TuningSettings, chosen, "finetune"), out.expanduser().resolve()
    work = work.expanduser() if work else out.with_name(f"{out.name}-work")

    from labrobfail_supervisor.training.vlm import devices
    from labrobfail_supervisor.training.vlm import finetune as tuning
    from labrobfail_supervisor.training.vlm.export import calibration_words

    settings = devices.fitted(settings, processes)
    if processes > 1 and not devices.is_distributed():
        tuning.prepare(settings, out, work)
        devices.launch_processes(processes, sys.argv[1:])
    if (card := tuning.finetune(settings, out, work, fsdp, messages.print)) is None:
        return
    if as_json:
        print_json({"model": str(out), "work": str(work), **card.model_dump(exclude={"format"})})
    else:
        results.print(calibration_words(card, settings))
        results.print(f"Wrote the model. Serve it with: labrobfail serve {out}")


def pretrain(
    out: Annotated[Path, typer.Option(help="Folder for the model.")] = Path("out/small-vlm"),
    work: Annotated[
        Path, typer.Option(help="Folder for episodes and checkpoints; about 0.7 MB an episode.")
    ] = Path("out/small-vlm-work"),
    episodes: Annotated[int, typer.Option(min=1, help="Episodes for each of two stages.")] = 1300,
    tower_steps: Annotated[int, typer.Option(min=1, help="Batches for the vision tower.")] = 7000,
    steps: Annotated[int, typer.Option(min=1, help="Batches for the language model.")] = 3000,
    seed: Annotated[int, typer.Option(min=0, help="Draws the episodes.")] = 3_000_000,
    tower_from: Annotated[
        Path | None, typer.Option(help="A small VLM whose tower is trained on; give a new --seed.")
    ] = None,
    freeze_tower: Annotated[
        bool, typer.Option("--freeze-tower", help="Leave the tower's convolutions as they begin.")
    ] = False,
    workers: Workers = None,
    as_json: JsonFlag = False,
) -> None:
    """Make the small VLM from the simulator, as the shipped one was. Run it again to resume.

    Example: labrobfail pretrain --out out/small-vlm
    """
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from labrobfail_supervisor.training.small_vlm import pretraining

    out, start = out.expanduser().resolve(), tower_from and tower_from.expanduser()
    plan = pretraining.Plan(episodes, tower_steps, steps, seed, start, freeze_tower)
    card = pretraining.pretrain(out, work.expanduser(), plan, workers or cores(), messages.print)
    if as_json:
        print_json({"model": str(out), "work": str(work), **card.model_dump(exclude={"format"})})
    else:
        results.print(f"Wrote the model. Serve it with: labrobfail serve {out}")


def serve(
    model: Annotated[
        str, typer.Argument(help="A folder from `finetune`, or a name on the model hub.")
    ] = SHIPPED_NAME,
    more: Annotated[
        list[str] | None, typer.Argument(metavar="[-- FLAGS]", help="Passed on to the server.")
    ] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="The server's port.")] = USUAL_PORT,
    data_parallel: Annotated[int, typer.Option(min=1, help="Copies, one for each GPU.")] = 1,
    layout: Annotated[str, typer.Option(help="For an untuned model: grid, strips or folded.")] = "",
    views: Annotated[int, typer.Option(min=1, max=6, help="The most cameras of a cell.")] = 3,
    vllm: Annotated[
        str, typer.Option(envvar="LABROBFAIL_VLLM", help="The program, if it is not on PATH.")
    ] = "",
    llama_server: Annotated[
        str, typer.Option(envvar="LABROBFAIL_LLAMA_SERVER", help="The same for llama.cpp.")
    ] = "",
    tls_cert: Annotated[Path | None, typer.Option(help="Serve HTTPS with this PEM file.")] = None,
    tls_key: Annotated[Path | None, typer.Option(help="The certificate's private key.")] = None,
    timeout_s: Annotated[float, typer.Option(min=1, help="How long it may take to start.")] = 1800,
    as_json: JsonFlag = False,
) -> None:
    """Serve a VLM as the supervisor needs it, say when it answers, and run until Ctrl-C.

    Example: labrobfail serve out/vlm --port 8000
    """
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from labrobfail_supervisor.serving.command import Wishes, plan_server
    from labrobfail_supervisor.serving.server import running

    if bool(tls_cert) != bool(tls_key):
        raise InputError("give both --tls-cert and --tls-key, or neither")
    tls = (tls_cert.expanduser(), tls_key.expanduser()) if tls_cert and tls_key else None
    if model.startswith("--"):
        model, more = SHIPPED_NAME, [model, *(more or ())]
    programs = (vllm, llama_server)
    server = plan_server(
        Wishes(model, layout, views, host, port, data_parallel, *programs, tls, more or ())
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with running(server, timeout_s, messages.print) as served:
        if as_json:
            facts = {"ranks": data_parallel, "dialect": server.dialect.model_dump()}
            print_json(
                {"url": server.url, "model": server.name, **facts, "ready_s": served.ready_s}
            )
        else:
            results.print(f"{server.name} is ready at {server.url}")
        with suppress(KeyboardInterrupt):
            status = served.child.wait()
            raise InputError(f"{server.engine} ended with status {status}; its log is above")
