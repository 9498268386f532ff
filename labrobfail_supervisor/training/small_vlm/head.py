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
AXIS_LEAD = 8.0
"""The first weights' logit for or against an axis."""
FLATTENING = 100.0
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
        self._counts = [len(amounts) for _, amounts in design.AMOUNTS.values()]
        self._words = count - sum(self._counts)

    @property
    def weight(self) -> Tensor:
        return self._served @ self.rows.weight

    @property
    def _served(self) -> Tensor:
        """A server cannot normalise a parabola. A nearly flat one has the same peak."""
        served = self.sharing.clone()
        for power in (1, 2):
            served[:, self._words + power :: 3] /= FLATTENING
        return served

    def forward(self, hidden: Tensor) -> Tensor:
        """An axis has one logit, which its amounts share out by their parabola."""
        rows = self.rows(hidden)
        words, *axes = (rows @ self.sharing.T).split([self._words, *self._counts], 1)
        leads = GAIN * rows[:, self._words :: 3]
        amounts = [axis.log_softmax(1) + leads[:, [n]] for n, axis in enumerate(axes)]
        return torch.cat([words, *amounts], 1)

    def start_from(self, rows: Tensor) -> None:
        self.rows.start[:] = torch.linalg.pinv(self._served.double()) @ rows.double()

    def fit_amounts(self, hidden: Tensor, said: Tensor, misses: Tensor) -> None:
        """Set their first weights from the tokens `said` and the tower's `MISSES`."""
        axes, wanted = self.sharing[said, self._words :: 3] > 0, []
        for axis, name in enumerate(design.AMOUNTS):
            move = name.partition("_")[0]
            amount = misses[:, MISSES.index(name)] * MEASURES[name] * _PER_MEASURE[move] / UNIT
            sharpness = torch.full_like(amount, (UNIT / SPREADS[move]) ** 2)
            lead = torch.where(axes[:, axis], AXIS_LEAD, -AXIS_LEAD)
            wanted.append(torch.stack([lead, sharpness * amount, -sharpness], 1))
        self.rows.start[self._words :] = ridge(hidden, torch.cat(wanted, 1), 200.0) / GAIN
