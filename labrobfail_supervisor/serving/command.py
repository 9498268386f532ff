"""The vLLM command for a model on this machine."""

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
from labrobfail_supervisor.detectors.vlm.detector import KEY_VARIABLE
from labrobfail_supervisor.detectors.vlm.prompt_format import (
    CARD,
    QWEN,
    SMOLVLM,
    PromptFormat,
    VlmCard,
)
from labrobfail_supervisor.documents.schema import validate
from labrobfail_supervisor.files import read_document, read_text

WORD_TOKENS = 4096
"""Room for the protocol, the words between the pictures, and the reply."""
ON_A_CPU = (
    "vLLM's usual wheel needs a GPU. Run `serve` on a machine that has one, and give the "
    "supervisor its URL; or install vLLM's CPU build and serve a small model, such as " + SMOLVLM
)
_PRIVATE = {"VLLM_NO_USAGE_STATS": "1", "DO_NOT_TRACK": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
_LOOPBACK = {"VLLM_HOST_IP": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}
_CPU = {
    "VLLM_CPU_KVCACHE_SPACE": "2",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "OMP_WAIT_POLICY": "PASSIVE",
}


@dataclass(frozen=True)
class VllmCommand:
    command: Sequence[str]
    environment: Mapping[str, str]
    name: str
    dialect: PromptFormat
    views: int
    host: str
    port: int
    ranks: int
    has_gpu: bool

    @property
    def url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port}/v1"


def plan_server(
    model: str,
    layout: str,
    views: int,
    host: str,
    port: int,
    ranks: int,
    program: str,
    more: Sequence[str],
) -> VllmCommand:
    """Build the vLLM command. The flags in `more` come last, so they override."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        model, name = str(folder.resolve()), folder.resolve().name
        small = "smolvlm" in read_text(folder / "config.json").lower()
    elif model.count("/") > 1 or model.startswith((".", "/", "~")) or _lies_in_a_folder(folder):
        raise InputError(f"{model} is not a model's folder")
    else:
        name, small = model, "smolvlm" in model.lower()
    dialect, program, gpu = _dialect(folder, layout, small), _program(program), has_gpu()
    if not gpu and model == QWEN:
        raise InputError(f"no GPU was found for {QWEN}. {ON_A_CPU}")
    # Qwen3-VL spends a token on 32 x 32 pixels, and SmolVLM far fewer.
    picture_tokens = 70 if small else views * math.ceil(dialect.tile_px / 32) ** 2 + 2
    flags = {
        "--host": host,
        "--port": port,
        "--max-model-len": WORD_TOKENS + dialect.keyframes * picture_tokens,
        "--limit-mm-per-prompt": json.dumps({"image": dialect.keyframes, "video": 0}),
        # Without this, constrained JSON can loop on whitespace until it is cut off.
        "--structured-outputs-config": '{"disable_any_whitespace": true, "backend": "xgrammar"}',
        "--generation-config": "vllm",
        **({"--mm-processor-kwargs": '{"do_image_splitting": false}'} if small else {}),
        **({"--data-parallel-size": ranks} if ranks > 1 else {}),
        # The prefix cache keeps only whole blocks, and a CPU's hold 128 tokens by default.
        **({} if gpu else {"--block-size": 32}),
        **({} if gpu else {"--dtype": "bfloat16" if cpu_has_bf16() else "float32"}),
    }
    command = [
        *(program, "serve", model, "--served-model-name", name, dialect.served_name),
        *(str(word) for flag in flags.items() for word in flag),
        *("--enable-prefix-caching", "--enable-prompt-tokens-details"),
        *(() if gpu else ("--enforce-eager",)),
        *more,
    ]
    threads = {"OMP_NUM_THREADS": str(max(len(os.sched_getaffinity(0)) // ranks, 1))}
    environment = _LOOPBACK | ({} if gpu else _CPU | threads) | os.environ | _PRIVATE
    # Not as a flag, which every user of the machine can read and vLLM logs.
    if key := os.environ.get(KEY_VARIABLE, "").strip():
        environment["VLLM_API_KEY"] = key
    elif "VLLM_API_KEY" in environment:
        raise InputError(f"$VLLM_API_KEY is set; put the key in ${KEY_VARIABLE} as well")
    return VllmCommand(command, environment, name, dialect, views, host, port, ranks, gpu)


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


def _dialect(folder: Path, layout: str, small: bool) -> PromptFormat:
    if (folder / CARD).is_file():
        dialect = read_document(VlmCard, folder / CARD).dialect
        if layout not in ("", dialect.layout):
            raise InputError(f"{folder} was tuned on the layout {dialect.layout}, not {layout}")
        return dialect
    layout = layout or ("folded" if small else "strips")
    tile_px = 512 if layout == "folded" else 256
    return validate(PromptFormat, {"layout": layout, "tile_px": tile_px}, "serve")


def _program(given: str) -> str:
    places = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    if found := shutil.which(str(Path(given or "vllm").expanduser()), path=places):
        return found
    if given:
        raise InputError(f"--vllm: {given} is not a program")
    raise InputError(
        "vLLM is not installed. Install the package's 'vllm' extra; or run `pip install vllm` in "
        "an environment of its own and name its program with --vllm. "
        + ("" if has_gpu() else f"No GPU was found either. {ON_A_CPU}")
    )
