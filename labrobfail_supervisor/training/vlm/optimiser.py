"""Adam, with Muon for the groups of matrices that ask for it."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

from labrobfail_supervisor.training.muon import orthogonal

MOMENTUM = 0.95


class Optimiser(torch.optim.AdamW):
    """In a group with `muon` set, the rate is the root mean square of each matrix's step."""

    def __init__(self, groups: list[dict[str, Any]]) -> None:
        super().__init__(groups, betas=(0.9, 0.98), weight_decay=0.0)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            by_shape = defaultdict[torch.Size, list[Tensor]](list)
            for matrix in group["params"] if group.get("muon") else ():
                by_shape[matrix.shape].append(matrix)
            for shape, matrices in by_shape.items():
                updates = orthogonal(torch.stack(list(map(self._take_gradient, matrices))), 5)
                for matrix, update in zip(matrices, updates, strict=True):
                    matrix.sub_(update, alpha=group["lr"] * max(shape) ** 0.5)
        super().step()

    def _take_gradient(self, matrix: Tensor) -> Tensor:
        """With its momentum. Adam passes over a matrix that is left with none."""
        gradient, matrix.grad, state = matrix.grad, None, self.state[matrix]
        assert gradient is not None
        if not state:
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(matrix))
        return gradient.lerp(state["momentum"].lerp_(gradient, 1 - MOMENTUM), MOMENTUM)
