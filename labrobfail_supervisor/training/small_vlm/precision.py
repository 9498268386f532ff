"""Trains in bfloat16 on a processor that has it, which is about twice as fast."""

from collections.abc import Callable
from functools import cache

import torch

from labrobfail_supervisor.serving.command import cpu_has_bf16

_has_bf16 = cache(cpu_has_bf16)


def half_precision(wanted: bool = True) -> torch.autocast:
    return torch.autocast("cpu", torch.bfloat16, enabled=wanted and _has_bf16())


class Constant:
    """Gives a large, fixed matrix in the precision of the moment, and converts it only once."""

    def __init__(self, matrix: Callable[[], torch.Tensor]) -> None:
        self._matrix = matrix
        self._half: tuple[torch.Tensor, torch.Tensor] | None = None

    def __call__(self) -> torch.Tensor:
        matrix = self._matrix()
        if not torch.is_autocast_enabled("cpu"):
            return matrix
        if self._half is None or self._half[0] is not matrix:
            self._half = matrix, matrix.bfloat16()
        return self._half[1]
