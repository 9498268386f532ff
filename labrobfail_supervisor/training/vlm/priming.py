"""Before the first step with a frozen tower: storing its features, and priming the projector."""

import time
from collections.abc import Callable, Iterator

import torch
from accelerate import Accelerator

from labrobfail_supervisor.training.vlm.model import TunedModel
from labrobfail_supervisor.training.vlm.projector_init import ProbeSample, fit_primer
from labrobfail_supervisor.training.vlm.sampler import GroupSampler
from labrobfail_supervisor.training.vlm.work_folder import WorkFolder

MOST_PICTURES = 10_000
"""The regression's memory grows with the square of their number."""
REPORT_EVERY = 100


def prime(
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
    tuned_model.prime(stored["directions"], torch.cat(some).flatten(0, 1))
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
