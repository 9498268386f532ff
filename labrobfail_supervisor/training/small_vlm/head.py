"""The small VLM's output rows, which cover only the tokens that it is taught to say."""

import torch
from torch import Tensor, nn

from labrobfail_supervisor.serving.small import design
from labrobfail_supervisor.training.small_vlm.adapters import Whitened
from labrobfail_supervisor.training.small_vlm.facts import MEASURES
from labrobfail_supervisor.training.small_vlm.guide import MISSES
from labrobfail_supervisor.training.small_vlm.wiring import ridge

GAIN = 2.0
UNIT = 20
"""A parabola counts amounts in so many millimetres or degrees."""
SPREADS = {"shift": 6.0, "turn": 4.0}
"""How far off the first weights take the tower to be, in millimetres and in degrees."""
AXIS_LEAD = 25.0
"""The first weights' logit for or against an axis."""
DROP = 100.0
"""In logits. The parabola of the widest miss peaks at about 70."""
_PER_MEASURE = {"shift": 1000.0, "turn": 180 / torch.pi}


def sharing(tokens: int) -> Tensor:
    """Return how rows make tokens: a word has its own, and the amounts of an axis a parabola.

    The amounts are the last tokens. A parabola's peak can follow a measure that is read linearly.
    """
    parabolas = [
        torch.stack([torch.ones(len(sizes)), sizes, sizes**2 / 2], 1)
        for _, amounts in design.AMOUNTS.values()
        for sizes in [torch.tensor(amounts) / UNIT]
    ]
    words = torch.eye(tokens - sum(map(len, parabolas)))
    return torch.block_diag(words, *parabolas)  # type: ignore[no-untyped-call,no-any-return]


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

    def forward(self, hidden: Tensor, in_sentence: Tensor) -> Tensor:
        """The schema allows amounts only in the sentence. Elsewhere their steep rows are noise."""
        barred = ~in_sentence[:, None] & self.sharing[:, -3 * len(design.AMOUNTS) :].any(1)
        logits: Tensor = self.rows(hidden) @ self.sharing.T
        return logits.masked_fill(barred, -torch.inf)

    def start_from(self, rows: Tensor) -> None:
        self.rows.start[:] = torch.linalg.pinv(self.sharing) @ rows

    def lower_amounts(self, hidden: Tensor, deciding: Tensor) -> None:
        """Put them far below `true` and `false` where those are said.

        llama.cpp lists the likeliest tokens before the schema bars any, and a score needs both.
        """
        lowered = ridge(hidden, DROP * deciding[:, None].float())
        self.rows.start[-3 * len(design.AMOUNTS) :: 3] -= lowered / GAIN

    def fit_amounts(self, hidden: Tensor, said: Tensor, misses: Tensor) -> None:
        """Set their first weights from the tokens `said` and the tower's `MISSES`."""
        words = self.sharing.shape[1] - 3 * len(design.AMOUNTS)
        axes, wanted = self.sharing[said, words::3] > 0, []
        for axis, name in enumerate(design.AMOUNTS):
            move = name.partition("_")[0]
            amount = misses[:, MISSES.index(name)] * MEASURES[name] * _PER_MEASURE[move] / UNIT
            sharpness = torch.full_like(amount, (UNIT / SPREADS[move]) ** 2)
            lead = torch.where(axes[:, axis], AXIS_LEAD, -AXIS_LEAD)
            wanted.append(torch.stack([lead, sharpness * amount, -sharpness], 1))
        self.rows.start[words:] = ridge(hidden, torch.cat(wanted, 1), 200.0) / GAIN
