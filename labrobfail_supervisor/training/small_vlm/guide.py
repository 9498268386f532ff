"""Guides the language model to the pictures, which its answers alone would teach too slowly.

Wherever it is to answer, a probe must find in it what the tower has read from the last picture, and
the worst that the tower has read from any. The probe is thrown away afterwards.
"""

import torch
from torch import Tensor, nn

from labrobfail_supervisor.training.small_vlm.adapters import Whitened
from labrobfail_supervisor.training.small_vlm.facts import SIZES

MISSES = ("shift_x", "shift_y", "shift_z", "turn_x", "turn_y", "turn_z")
SIGNS = ("aim", "deviation", "grip", "fallen", "puddle", "foreign")
"""Choices whose first option is the good one."""
EMPHASIS = 3.0
WEIGHT = 0.5


class Guide(nn.Module):
    """`facts` is the head with which the tower learnt to read them."""

    def __init__(self, facts: nn.Linear, width: int) -> None:
        super().__init__()
        self.facts = facts.requires_grad_(False)
        last, worst = self.cues(torch.zeros(1, facts.in_features))
        self.probe = Whitened(width, last.shape[1] + worst.shape[1])

    def readout(self, vectors: Tensor) -> Tensor:
        """Return the rows that read the facts, scaled by how much each is to stand out."""
        emphases = [
            EMPHASIS if n in (*MISSES, "aim") else 1.0 for n in SIZES for _ in range(SIZES[n])
        ]
        return self.facts.weight * (torch.tensor(emphases) / self.facts(vectors).std(0))[:, None]  # type: ignore[no-any-return]

    def forward(self, hidden: Tensor, vectors: Tensor, visible: Tensor) -> Tensor:
        found, wanted = self.probe(hidden), self.wanted(vectors, visible)
        errors = nn.functional.smooth_l1_loss(found, wanted, reduction="none", beta=0.3)
        return WEIGHT * errors.sum(1).mean()

    def wanted(self, vectors: Tensor, visible: Tensor) -> Tensor:
        """Return what is to be found in each place, by the pictures that are `visible` from it."""
        last, worst = self.cues(vectors)
        newest = (visible * torch.arange(len(vectors), device=visible.device)).argmax(1)
        return torch.cat([last[newest], (visible[..., None] * worst).amax(1)], 1)

    def cues(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """Return all that is asked of the last picture, and the signs of failure among it."""
        read = dict(zip(SIZES, self.facts(vectors).split([*SIZES.values()], 1), strict=True))
        signs = torch.cat([read[name].softmax(1)[:, 1:] for name in SIGNS], 1)
        misses = torch.cat([read[name] for name in MISSES], 1)
        return torch.cat([misses, signs, read["skill"].softmax(1)], 1), signs
