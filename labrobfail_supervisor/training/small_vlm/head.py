"""The small VLM's output rows, which cover only the tokens that it is taught to say."""

import torch
from torch import Tensor, nn

from labrobfail_supervisor.serving.small import design
from labrobfail_supervisor.training.small_vlm.adapters import Whitened
from labrobfail_supervisor.training.small_vlm.facts import MEASURES
from labrobfail_supervisor.training.small_vlm.guide import MISSES
from labrobfail_supervisor.training.small_vlm.wiring import ridge

GAIN = 2.0
UNIT = 4 * design.STEP
"""A parabola counts amounts in so many millimetres or degrees."""
SPREADS = {"shift": 7.0, "turn": 4.0}
"""How far off the first weights take the tower to be, in millimetres and in degrees."""
LEAD, AXIS_LEAD = 9.0, 25.0
"""The first weights' logits for the right word, and for or against an axis."""
_PER_MEASURE = {"shift": 1000.0, "turn": 180 / torch.pi}


def sharing(tokens: int) -> Tensor:
    """Return how rows make tokens: each has its own, and an amount also its axis's parabola.

    The amounts are the last tokens. A parabola's peak can follow a measure that is read linearly.
    """
    parabolas = [
        torch.stack([torch.ones(len(sizes)), sizes, sizes**2 / 2], 1)
        for _, amounts in design.AMOUNTS.values()
        for sizes in [torch.tensor(amounts) / UNIT]
    ]
    shared = torch.block_diag(*parabolas)  # type: ignore[no-untyped-call]
    return torch.cat(
        [torch.eye(tokens), nn.functional.pad(shared, (0, 0, tokens - len(shared), 0))], 1
    )


class Head(nn.Module):
    """Gives the logits of `count` tokens."""

    sharing: Tensor

    def __init__(self, width: int, count: int) -> None:
        super().__init__()
        self.register_buffer("sharing", GAIN * sharing(count), persistent=False)
        self.rows = Whitened(width, self.sharing.shape[1])

    @property
    def weight(self) -> Tensor:
        return self.sharing @ self.rows.weight

    def forward(self, hidden: Tensor) -> Tensor:
        return self.rows(hidden) @ self.sharing.T  # type: ignore[no-any-return]

    def start_from(self, rows: Tensor) -> None:
        self.rows.start[: len(rows)] = rows / GAIN

    def fit(self, hidden: Tensor, said: Tensor, misses: Tensor) -> None:
        """Set the first weights by regression, from the tokens `said` and the tower's `MISSES`."""
        count = len(self.sharing)
        axes = self.sharing[said, count::3] > 0
        wanted = [LEAD * nn.functional.one_hot(said, count) * ~axes.any(1, keepdim=True)]
        for axis, name in enumerate(design.AMOUNTS):
            move = name.partition("_")[0]
            amount = misses[:, MISSES.index(name)] * MEASURES[name] * _PER_MEASURE[move] / UNIT
            sharpness = torch.full_like(amount, (UNIT / SPREADS[move]) ** 2)
            lead = torch.where(axes[:, axis], AXIS_LEAD, -AXIS_LEAD)
            wanted.append(torch.stack([lead, sharpness * amount, -sharpness], 1))
        self.rows.start[:] = ridge(hidden, torch.cat(wanted, 1), 20.0) / GAIN
