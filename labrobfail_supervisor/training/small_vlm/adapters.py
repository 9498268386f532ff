"""Matrices that learn on whitened inputs, and the LoRA that is made of them.

A language model's activations are mostly a few large, constant directions. Adam's steps along those
drown what the pictures add, so that it learns little in the few thousand steps that a CPU affords.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from labrobfail_supervisor.training.small_vlm.precision import Constant

SHRINKAGE = 0.2
"""Whitening adds this share of the mean variance to each, so as not to blow up noise."""
GAIN = 0.25
ITERATIONS = 60


class Whitened(nn.Module):
    """A linear map that begins as `start`. What it learns is added to that."""

    start: Tensor
    whitening: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.learnt = nn.Parameter(torch.zeros(outputs, inputs))
        self.register_buffer("start", torch.zeros(outputs, inputs))
        self.register_buffer("whitening", torch.eye(inputs))
        self._whitening = Constant(lambda: self.whitening)

    @property
    def weight(self) -> Tensor:
        return self.start + self.learnt @ self._whitening()

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs @ self.weight.T

    def minimise(self, loss: Callable[[], Tensor], penalty: float) -> None:
        """Fit it alone, on all the data at once. The `penalty` is on its squared change."""
        before = self.learnt.detach().clone()
        optimiser = torch.optim.LBFGS(
            [self.learnt], max_iter=ITERATIONS, history_size=10, line_search_fn="strong_wolfe"
        )

        def penalised() -> Tensor:
            optimiser.zero_grad()
            total = loss() + penalty * (self.learnt - before).square().sum()
            total.backward()  # type: ignore[no-untyped-call]
            return total

        optimiser.step(penalised)  # type: ignore[no-untyped-call]
        optimiser.zero_grad()


class Adapted(nn.Module):
    """A frozen linear layer with LoRA."""

    def __init__(self, base: nn.Linear, rank: int) -> None:
        super().__init__()
        self.base, self.down = base, Whitened(base.in_features, rank)
        self.up = nn.Parameter(torch.zeros(base.out_features, rank))
        self._base = Constant(lambda: base.weight)

    def forward(self, inputs: Tensor) -> Tensor:
        base = self._base()
        inputs = inputs.to(base.dtype)
        return inputs @ base.T + self.down(inputs) @ self.up.T  # type: ignore[no-any-return]


@torch.no_grad()
def whiten(model: nn.Module, run: Callable[[], object]) -> None:
    """Set every whitening by the inputs that come during `run`. Unused ranks begin at random."""
    inputs: dict[Whitened, list[Tensor]] = {
        each: [] for each in model.modules() if isinstance(each, Whitened)
    }
    hooks = [
        each.register_forward_pre_hook(lambda each, given: inputs[each].append(given[0]))
        for each in inputs
    ]
    run()
    for hook in hooks:
        hook.remove()
    for each, parts in inputs.items():
        rows = torch.cat([part.flatten(0, -2).float() for part in parts])
        # The first token's activations are a thousand times the others'.
        lengths = rows.norm(dim=1, keepdim=True)
        rows = rows * (2 * lengths.median() / lengths).clamp(max=1)
        variances, axes = torch.linalg.eigh(rows.T @ rows / len(rows))
        each.whitening = GAIN * axes * (variances + SHRINKAGE * variances.mean()).rsqrt() @ axes.T
    for down in (each.down for each in model.modules() if isinstance(each, Adapted)):
        unused = ~down.start.any(dim=1)
        drawn = torch.randn_like(down.start[unused]) / down.start.shape[1] ** 0.5
        down.start[unused] = drawn @ down.whitening / GAIN
