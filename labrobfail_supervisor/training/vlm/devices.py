"""Fits the settings to the machine, and starts a process for each device."""

import os
import sys
from typing import NoReturn

import torch

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.vlm.prompt_format import QWEN
from labrobfail_supervisor.serving.command import cpu_has_bf16
from labrobfail_supervisor.training.vlm.settings import TuningSettings


def fitted(settings: TuningSettings, processes: int) -> TuningSettings:
    """Fit the settings to the devices. A CPU without bf16 instructions is faster in float32."""
    gpus = torch.cuda.device_count()
    if not gpus and settings.base == QWEN:
        raise InputError(
            f"{QWEN} needs a CUDA GPU, and torch finds none; on a CPU give --preset small"
        )
    if 0 < gpus < processes:
        raise InputError(f"--processes is {processes}, but torch finds {gpus} GPUs")
    batch = -(-settings.batch // processes) * processes
    bf16 = settings.bf16 and (gpus > 0 or cpu_has_bf16())
    return settings.model_copy(update={"bf16": bf16, "batch": batch})


def is_distributed() -> bool:
    """Return whether a launcher, such as `accelerate` or `torchrun`, started this process."""
    return "LOCAL_RANK" in os.environ


def launch_processes(processes: int, arguments: list[str]) -> NoReturn:
    """Replace this process by that many of `labrobfail`, which meet on loopback."""
    threads = max(len(os.sched_getaffinity(0)) // processes, 1)
    usual = {
        "OMP_NUM_THREADS": str(threads),
        "GLOO_SOCKET_IFNAME": "lo",
        "NCCL_SOCKET_IFNAME": "lo",
    }
    launcher = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={processes}"]
    meeting = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = [*launcher, *meeting, "-m", "--", "labrobfail_supervisor", *arguments]
    os.execve(sys.executable, command, usual | os.environ)
