"""Initialises the projector in closed form from a frozen tower's features.

A CPU affords a few hundred steps, too few to find the faint directions in which a failure shows.
Ridge regression finds them at once: one for each type of failure and one for any, in each half of
the picture, as the halves hold different views. They become outputs of the projector, and the
language model has only to learn to read them.

On its own examples a regression looks far surer than it is. That makes the reading easy to learn
at first. Later a group is shown with the directions that were found without it, which teaches how
far to trust them.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import torch

from labrobfail_supervisor.core.taxonomy import FailureType

FOLDS, HALVES = 10, 2
RIDGE = 2.0
"""In units of a picture's mean squared length, once whitened."""
SHRINKAGE = 0.3
"""Whitening adds this share of the median variance to each, so as not to blow up noise."""
_TINY = 1e-9


@dataclass(frozen=True)
class ProbeSample:
    """One labelled picture. `inputs` are the projector's: tokens x patches x channels."""

    inputs: torch.Tensor
    failure: FailureType | None
    group: int


def fit_primer(samples: Iterable[ProbeSample]) -> torch.Tensor:
    """Return (folds + 1) x directions x inputs: without each fold in turn, and then with all.

    A half's directions are to be summed over its tokens. They give 0 for the mean picture.
    """
    halves, targets, groups, total = [], [], [], torch.zeros(())
    for sample in samples:
        halves.append(torch.stack([part.sum(0) for part in sample.inputs.tensor_split(HALVES)]))
        targets.append([sample.failure is not None, *(sample.failure is t for t in FailureType)])
        groups.append(sample.group)
        total = total + sample.inputs
    wanted, folds = torch.tensor(targets).float(), torch.tensor(groups) % FOLDS
    wanted -= wanted.mean(0)
    found = [
        _directions(torch.stack(half), total / len(groups), wanted, folds)
        for half in zip(*halves, strict=True)
    ]
    return torch.cat(found, dim=1)


def _directions(
    sums: torch.Tensor, mean: torch.Tensor, wanted: torch.Tensor, folds: torch.Tensor
) -> torch.Tensor:
    sums -= sums.mean(0)
    patches = sums.flatten(0, 1)
    variances, axes = torch.linalg.eigh(patches.T @ patches / len(patches))
    floor = SHRINKAGE * variances.median().clamp(min=1e-4 * variances.max()) + _TINY
    whitening = axes / (variances.clamp(min=0) + floor).sqrt()
    white = (sums @ whitening).flatten(1)
    # The projector has no bias that could take away each token's mean.
    constant = torch.linalg.qr((mean @ whitening).flatten(1).T).Q
    white -= white @ constant @ constant.T
    kernel = white @ white.T
    unit = kernel.diagonal().mean() + _TINY
    shares = _ridge(kernel / unit, wanted, folds)
    unseen = torch.zeros_like(wanted)
    for fold in range(FOLDS):
        unseen[folds == fold] = kernel[folds == fold] @ shares[fold] / unit
    # A direction that tells nothing about the other folds fades away.
    trust = ((unseen * wanted).sum(0) / (unseen.square().sum(0) + _TINY)).clamp(0, 2)
    in_white = (shares * trust / unit).mT @ white
    directions: torch.Tensor = in_white.unflatten(2, sums.shape[1:]) @ whitening.T
    return directions.flatten(2)


def _ridge(kernel: torch.Tensor, wanted: torch.Tensor, folds: torch.Tensor) -> torch.Tensor:
    """Each sample's share in each direction. One inverse serves all folds."""
    kernel.diagonal().add_(RIDGE)
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(kernel))
    shares, without = inverse @ wanted, []
    for fold in range(FOLDS):
        own = inverse[folds == fold]
        taken = torch.linalg.solve(own[:, folds == fold], shares[folds == fold])
        without.append(shares - own.T @ taken)
    return torch.stack([*without, shares])
