"""Initialises the projector in closed form from a frozen tower's features.

A CPU affords a few hundred steps, too few to find the faint directions in which a failure shows.
Ridge regression finds them at once: one for each type of failure and one for any, in each half of
the picture, as the halves hold different views. They become outputs of the projector, and the
language model has only to learn to read them.

On its own examples a regression looks far surer than it is. That makes the reading easy to learn
at first. Later a group is shown with the directions that were found without it, which teaches how
far to trust them.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import torch
from accelerate import Accelerator

from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.training.vlm.model import TunedModel
from labrobfail_supervisor.training.vlm.sampler import GroupSampler
from labrobfail_supervisor.training.vlm.work_folder import WorkFolder

FOLDS, HALVES = 10, 2
RIDGE = 2.0
"""In units of a picture's mean squared length, once whitened."""
SHRINKAGE = 0.3
"""Whitening adds this share of the median variance to each, so as not to blow up noise."""
_TINY = 1e-9
MOST_PICTURES = 10_000
"""The regression's memory grows with the square of their number."""
REPORT_EVERY = 100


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


def init_projector(
    tuned_model: TunedModel,
    sampler: GroupSampler,
    work_folder: WorkFolder,
    accelerator: Accelerator,
    report: Callable[[str], None],
) -> float:
    """Initialise the projector. Return the seconds that it took, now or before a resume."""
    tuned_model.to(accelerator.device)
    if accelerator.is_main_process and not work_folder.primer.exists():
        began_s = time.monotonic()
        directions = fit_primer(_samples(tuned_model, sampler, report))
        work_folder.save_primer(directions, round(time.monotonic() - began_s, 1))
    # Not a barrier, which would time out.
    while not work_folder.primer.exists():
        time.sleep(1)
    stored = work_folder.read(work_folder.primer)
    some = [
        tuned_model.projector_inputs(sampler.pack(number).jpegs)
        for number in sampler.training_groups[:20]
    ]
    tuned_model.init_projector(stored["directions"], torch.cat(some).flatten(0, 1))
    return float(stored["seconds"])


def _samples(
    tuned_model: TunedModel, sampler: GroupSampler, report: Callable[[str], None]
) -> Iterator[ProbeSample]:
    count, channels = 0, tuned_model.model.config.vision_config.hidden_size
    for place, number in enumerate(sampler.training_groups):
        if place % REPORT_EVERY == 0:
            report(
                f"Looking at the pictures of group {place + 1} of {len(sampler.training_groups)}"
            )
        # Twins have the same pictures until the onset.
        shown = {
            clip.draw(): window.failure_at(index)
            for window in sampler.windows(number)
            for index, clip in enumerate(window.clips)
        }
        inputs = torch.unflatten(tuned_model.projector_inputs(list(shown)).cpu(), 2, (-1, channels))
        for picture, failure in zip(inputs, shown.values(), strict=True):
            yield ProbeSample(picture, failure.type if failure else None, number)
        if (count := count + len(shown)) >= MOST_PICTURES:
            return
