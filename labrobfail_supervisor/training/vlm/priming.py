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
    student: TunedModel,
    course: GroupSampler,
    workspace: WorkFolder,
    accelerator: Accelerator,
    report: Callable[[str], None],
) -> float:
    """Gives the seconds that it took, now or in the run that is being resumed."""
    student.to(accelerator.device)
    if accelerator.is_main_process and not workspace.primer.exists():
        began_s = time.monotonic()
        directions = fit_primer(_samples(student, course, report))
        workspace.save_primer(directions, round(time.monotonic() - began_s, 1))
    # Not a barrier, which would time out.
    while not workspace.primer.exists():
        time.sleep(1)
    stored = workspace.read(workspace.primer)
    some = [student.projector_inputs(course.pack(number).jpegs) for number in course.taught[:20]]
    student.prime(stored["directions"], torch.cat(some).flatten(0, 1))
    return float(stored["seconds"])


def _samples(
    student: TunedModel, course: GroupSampler, report: Callable[[str], None]
) -> Iterator[ProbeSample]:
    count, channels = 0, student.model.config.vision_config.hidden_size
    for place, number in enumerate(course.taught):
        if place % REPORT_EVERY == 0:
            report(f"Looking at the pictures of group {place + 1} of {len(course.taught)}")
        # Twins have the same pictures until the onset.
        shown = {
            take.draw(): window.failure_at(index)
            for window in course.windows(number)
            for index, take in enumerate(window.takes)
        }
        inputs = torch.unflatten(student.projector_inputs(list(shown)).cpu(), 2, (-1, channels))
        for picture, failure in zip(inputs, shown.values(), strict=True):
            yield ProbeSample(picture, failure.type if failure else None, number)
        if (count := count + len(shown)) >= MOST_PICTURES:
            return
