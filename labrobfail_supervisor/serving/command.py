"""The command that serves a model on this machine: vLLM's, or on a CPU llama.cpp's."""

import json
import math
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.vlm.detector import KEY_VARIABLE, USUAL_PORT
from labrobfail_supervisor.detectors.vlm.prompt_format import (
    CARD,
    QWEN,
    SHIPPED_NAME,
    PromptFormat,
    VlmCard,
)
from labrobfail_supervisor.documents.schema import validate
from labrobfail_supervisor.files import read_document, read_text
from labrobfail_supervisor.serving.small import gguf_files
from labrobfail_supervisor.serving.small.cache import assembled_folder
from labrobfail_supervisor.serving.small.stored import SHIPPED, is_small

VLLM, LLAMA = "vllm", "llama-server"
WORD_TOKENS = 4096
"""Room for the protocol, the words between the pictures, and the reply."""
ON_A_CPU = (
    "vLLM's usual wheel needs a GPU. Run `serve` on a machine that has one, and give the "
    "supervisor its URL; or name no model, to serve the shipped one with llama.cpp"
)
_PRIVATE = {"VLLM_NO_USAGE_STATS": "1", "DO_NOT_TRACK": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
_LOOPBACK = {"VLLM_HOST_IP": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}
_CPU = {
    "VLLM_CPU_KVCACHE_SPACE": "2",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "OMP_WAIT_POLICY": "PASSIVE",
}
_THROUGH_BLAS = {"MTMD_BACKEND_DEVICE": "BLAS", "OMP_WAIT_POLICY": "PASSIVE"}
"""conda-forge's llama.cpp is built for the oldest processors, and only its BLAS is fast."""
PROGRAM_VARIABLES = ("LABROBFAIL_VLLM", "LABROBFAIL_LLAMA_SERVER")
_KEY_VARIABLES = {VLLM: "VLLM_API_KEY", LLAMA: "LLAMA_API_KEY"}
_TLS_FLAGS = {
    VLLM: ("--ssl-certfile", "--ssl-keyfile"),
    LLAMA: ("--ssl-cert-file", "--ssl-key-file"),
}


@dataclass(frozen=True)
class Wishes:
    """What `labrobfail serve` is asked for. `tls` is a certificate's file and its key's."""

    model: str = SHIPPED_NAME
    layout: str = ""
    views: int = 3
    host: str = "127.0.0.1"
    port: int = USUAL_PORT
    ranks: int = 1
    vllm: str = ""
    llama_server: str = ""
    tls: tuple[Path, Path] | None = None
    more: Sequence[str] = ()


@dataclass(frozen=True)
class ServerCommand:
    """`name` is the model's, and `engine` that of the program."""

    command: Sequence[str]
    environment: Mapping[str, str]
    name: str
    engine: str
    dialect: PromptFormat
    wishes: Wishes
    has_gpu: bool

    @property
    def url(self) -> str:
        wishes = self.wishes
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(wishes.host, wishes.host)
        scheme = "https" if wishes.tls else "http"
        return f"{scheme}://{f'[{host}]' if ':' in host else host}:{wishes.port}/v1"


def plan_server(wishes: Wishes) -> ServerCommand:
    """Build the command, and assemble a small model for it. The flags in `more` come last."""
    model = wishes.model
    folder = SHIPPED if model == SHIPPED_NAME else Path(model).expanduser()
    if folder.is_dir():
        model, name = str(folder.resolve()), folder.resolve().name
        square = is_small(folder) or "smolvlm" in read_text(folder / "config.json").lower()
    elif model.count("/") > 1 or model.startswith((".", "/", "~")) or _lies_in_a_folder(folder):
        raise InputError(f"{model} is not a model's folder")
    else:
        name, square = model, "smolvlm" in model.lower()
    dialect, gpu = _dialect(folder, wishes.layout, square), has_gpu()
    engine, program = _program(wishes, is_small(folder), gpu)
    if not gpu and model == QWEN:
        raise InputError(f"no GPU was found for {QWEN}. {ON_A_CPU}")
    environment = _environment(engine, gpu, wishes.ranks)
    for path in wishes.tls or ():
        read_text(path)
    model = str(assembled_folder(folder, engine)) if is_small(folder) else model
    # Qwen3-VL spends a token on 32 x 32 pixels, and SmolVLM, which takes squares, far fewer.
    tiles = wishes.views * (1 + dialect.close_ups)
    picture_tokens = 70 if square else tiles * math.ceil(dialect.tile_px / 32) ** 2 + 2
    tokens = WORD_TOKENS + dialect.keyframes * picture_tokens
    if engine == LLAMA:
        words = _llama_words(Path(model), name, dialect, tokens, wishes.ranks)
    else:
        words = ["serve", model, "--served-model-name", name, dialect.served_name]
        words += _vllm_flags(dialect, tokens, wishes.ranks, square, is_small(folder), gpu)
    flags = {"--host": wishes.host, "--port": wishes.port}
    flags |= dict(zip(_TLS_FLAGS[engine], wishes.tls or (), strict=False))
    command = [program, *words, *_words(flags), *wishes.more]
    return ServerCommand(command, environment, name, engine, dialect, wishes, gpu)


def _vllm_flags(
    dialect: PromptFormat, tokens: int, ranks: int, square: bool, small: bool, gpu: bool
) -> list[str]:
    flags: dict[str, object] = {
        "--max-model-len": tokens,
        "--limit-mm-per-prompt": json.dumps(
            {"image": dialect.keyframes + dialect.shows_alarms, "video": 0}
        ),
        # Without this, constrained JSON can loop on whitespace until it is cut off.
        "--structured-outputs-config": '{"disable_any_whitespace": true, "backend": "xgrammar"}',
        "--generation-config": "vllm",
        **({"--mm-processor-kwargs": '{"do_image_splitting": false}'} if square else {}),
        **({"--data-parallel-size": ranks} if ranks > 1 else {}),
        # The prefix cache keeps only whole blocks, and a CPU's hold 128 tokens by default.
        **({} if gpu else {"--block-size": 32}),
        **({} if gpu else {"--dtype": "bfloat16" if cpu_has_bf16() else "float32"}),
        # The small model's tower cancels large sums, which takes full precision.
        **({"--dtype": "float32"} if small else {}),
    }
    switches = ["--enable-prefix-caching", "--enable-prompt-tokens-details"]
    return [*_words(flags), *switches, *(() if gpu else ("--enforce-eager",))]


def _llama_words(
    folder: Path, name: str, dialect: PromptFormat, tokens: int, slots: int
) -> list[str]:
    """Each slot keeps one cell's keyframes. Half of the cores are left to the supervisor."""
    flags = {
        "--model": folder / gguf_files.MODEL,
        "--mmproj": folder / gguf_files.PROJECTOR,
        "--alias": f"{name},{dialect.served_name}",
        "--ctx-size": tokens * slots,
        "--parallel": slots,
        "--threads": max(len(os.sched_getaffinity(0)) // 2, 1),
        "--cache-ram": 0,
        "--flash-attn": "off",
        "--reasoning-format": "none",
    }
    return [*_words(flags), "--no-warmup", "--offline", "--no-webui", "--no-slots"]


def _words(flags: Mapping[str, object]) -> list[str]:
    return [str(word) for flag in flags.items() for word in flag]


def _environment(engine: str, gpu: bool, ranks: int) -> dict[str, str]:
    threads = {"OMP_NUM_THREADS": str(max(len(os.sched_getaffinity(0)) // ranks, 1))}
    on_a_cpu = _CPU | threads if engine == VLLM else _THROUGH_BLAS
    environment = _LOOPBACK | ({} if gpu else on_a_cpu) | os.environ | _PRIVATE
    # Not as a flag, which every user of the machine can read and the server logs.
    if key := os.environ.get(KEY_VARIABLE, "").strip():
        environment[_KEY_VARIABLES[engine]] = key
    elif _KEY_VARIABLES[engine] in environment:
        raise InputError(
            f"${_KEY_VARIABLES[engine]} is set; put the key in ${KEY_VARIABLE} as well"
        )
    return environment


def has_gpu() -> bool:
    try:
        listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        listing = b""
    return b"GPU" in listing or Path("/dev/kfd").exists()


def cpu_has_bf16() -> bool:
    facts = Path("/proc/cpuinfo")
    return facts.exists() and "avx512_bf16" in facts.read_text()


def _lies_in_a_folder(path: Path) -> bool:
    """Such as out/vml, which would otherwise be looked for on the model hub."""
    return len(path.parts) > 1 and path.parent.is_dir()


def _dialect(folder: Path, layout: str, square: bool) -> PromptFormat:
    if (folder / CARD).is_file():
        dialect = read_document(VlmCard, folder / CARD).dialect
        if layout not in ("", dialect.layout):
            raise InputError(f"{folder} was tuned on the layout {dialect.layout}, not {layout}")
        return dialect
    layout = layout or ("folded" if square else "strips")
    sizes = {"tile_px": 512 if layout == "folded" else 256, "close_ups": layout != "grid"}
    return validate(PromptFormat, {"layout": layout, **sizes}, "serve")


def _program(wishes: Wishes, small: bool, gpu: bool) -> tuple[str, str]:
    """Return the engine and its program. One that is named is used, if it can serve the model."""
    places = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    named = {VLLM: wishes.vllm, LLAMA: wishes.llama_server}
    able = [VLLM] if not small else [VLLM, LLAMA] if gpu or wishes.vllm else [LLAMA]
    for engine in sorted(able, key=lambda engine: not named[engine]):
        if found := shutil.which(str(Path(named[engine] or engine).expanduser()), path=places):
            return engine, found
        if named[engine]:
            raise InputError(f"--{engine}: {named[engine]} is not a program")
    if VLLM not in able:
        raise InputError(
            "llama.cpp is not installed, which serves this model on a CPU. Install conda-forge's "
            "or Homebrew's llama.cpp, and put llama-server on PATH or name it with --llama-server"
        )
    raise InputError(
        "vLLM is not installed. Install the package's 'vllm' extra; or run `pip install vllm` in "
        "an environment of its own and name its program with --vllm. "
        + ("" if gpu else f"No GPU was found either. {ON_A_CPU}")
    )
