"""Guides the language model to the pictures, which its answers alone would teach too slowly.

Wherever it is to answer, a probe must find in it what the tower has read from the last picture, and
the worst that the tower has read from any. Before the last layer, another must find in each picture
where in the run it stands, and whether a failure begins there. Both are thrown away afterwards.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.serving.small.design import PROMPT_FORMAT
from labrobfail_supervisor.training.small_vlm.adapters import Whitened
from labrobfail_supervisor.training.small_vlm.facts import SIZES
from labrobfail_supervisor.training.vlm.examples import Moment

MISSES = ("shift_x", "shift_y", "shift_z", "turn_x", "turn_y", "turn_z")
SIGNS = ("aim", "deviation", "grip", "fallen", "puddle", "foreign")
"""Choices whose first option is the good one."""
EMPHASIS = 3.0
CALM = -3.0
"""Log-odds of a failure below which all are alike."""
WEIGHT = 0.5
MOST_STEPS = 24
_TYPES = (None, *FailureType)
_OPTIONS = (PROMPT_FORMAT.keyframes, MOST_STEPS + 1, len(_TYPES), 2)
_MOMENT_WEIGHTS = (0.3, 1.0, 1.0, 2.0)


def _classes(moment: Moment) -> list[int]:
    step = MOST_STEPS if moment.step is None else min(moment.step, MOST_STEPS)
    return [moment.number, step, _TYPES.index(moment.failure_type), moment.is_onset]


class Guide(nn.Module):
    """`facts` is the head with which the tower learnt to read them."""

    def __init__(self, facts: nn.Linear, width: int) -> None:
        super().__init__()
        self.facts = facts.requires_grad_(False)
        last, worst = self.cues(torch.zeros(1, facts.in_features))
        self.probe = Whitened(width, last.shape[1] + worst.shape[1])
        self.picture_probe = Whitened(width, sum(_OPTIONS))

    def readout(self, vectors: Tensor) -> Tensor:
        """Return the rows that read the facts, scaled by how much each is to stand out."""
        emphases = [
            EMPHASIS if n in (*MISSES, "aim", "wrong") else 1.0
            for n in SIZES
            for _ in range(SIZES[n])
        ]
        return self.facts.weight * (torch.tensor(emphases) / self.facts(vectors).std(0))[:, None]  # type: ignore[no-any-return]

    def finding(self, hidden: Tensor, wanted: Tensor) -> Tensor:
        """Return the loss of finding what is `wanted` in these states."""
        errors = nn.functional.smooth_l1_loss(
            self.probe(hidden), wanted, reduction="none", beta=0.3
        )
        return WEIGHT * errors.sum(1).mean()

    def placing(self, pictures: Tensor, moments: Iterable[Moment]) -> Tensor:
        """Return the loss of telling each picture's moment from the state of its token."""
        truths = torch.tensor(list(map(_classes, moments)), device=pictures.device).T
        found = (4 * self.picture_probe(pictures)).split(_OPTIONS, 1)
        losses = map(nn.functional.cross_entropy, found, truths)
        return torch.stack(list(losses)) @ pictures.new_tensor(_MOMENT_WEIGHTS)

    def wanted(self, vectors: Tensor, visible: Tensor) -> Tensor:
        """Return what is to be found in each place, by the pictures that are `visible` from it."""
        last, worst = self.cues(vectors)
        newest = (visible * torch.arange(len(vectors), device=visible.device)).argmax(1)
        return torch.cat([last[newest], (visible[..., None] * worst).amax(1)], 1)

    def evidence(self, vectors: Tensor) -> Tensor:
        """Return each picture's log-odds that something is wrong in it, as a column."""
        return self._read(vectors)["wrong"].diff()

    def cues(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """Return all that is asked of the last picture, and the signs of failure among it."""
        read = self._read(vectors)
        chances = [read[name].softmax(1)[:, 1:] for name in SIGNS]
        signs = torch.cat([(1 - self.evidence(vectors) / CALM).relu(), *chances], 1)
        misses = torch.cat([read[name] for name in MISSES], 1)
        return torch.cat([misses, signs, read["skill"].softmax(1)], 1), signs

    def _read(self, vectors: Tensor) -> dict[str, Tensor]:
        return dict(zip(SIZES, self.facts(vectors).split([*SIZES.values()], 1), strict=True))
