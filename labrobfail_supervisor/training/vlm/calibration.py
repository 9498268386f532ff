"""Finds a tuned model's threshold on the good runs that were held out of its training."""

from collections.abc import Iterable

import numpy as np
import torch

from labrobfail_supervisor.core import conformal
from labrobfail_supervisor.training.small_vlm.model import SmallModel
from labrobfail_supervisor.training.vlm.examples import examples_of
from labrobfail_supervisor.training.vlm.families import Family
from labrobfail_supervisor.training.vlm.model import TunedModel
from labrobfail_supervisor.training.vlm.packing import pack
from labrobfail_supervisor.training.vlm.runs import LabelledRun
from labrobfail_supervisor.training.vlm.windows import live_windows

DIGITS = 6
SAYS_TRUE = 0.5
"""Below this score the model answers `false`, whatever the threshold."""


@torch.no_grad()
def highest_scores(
    model: TunedModel | SmallModel, family: Family, runs: Iterable[LabelledRun]
) -> list[float]:
    """Return each good run's highest score, were the model asked at each of its live keyframes."""
    words = [family.encode(f'{{"failure":{word}')[-1] for word in ("true", "false")]
    true, false = model.columns(torch.tensor(words)).tolist()
    shown, highest = family.prompt_format, []
    for run in runs:
        scores = []
        for window in live_windows(run, shown):
            examples = examples_of([window], shown, 0.0, np.random.default_rng(0))
            logits = model.eval()(pack([e for e in examples if not e.finished], family)).double()
            scores += (logits[:, true] - logits[:, false]).sigmoid().tolist()
        highest.append(max(scores))
    return highest


def threshold_of(scores: list[float], false_alarm_rate: float) -> float | None:
    """Return the threshold, or None if the runs are too few or the model is sure of failures."""
    threshold = round(max(conformal.bound(scores, false_alarm_rate), SAYS_TRUE), DIGITS)
    enough = len(scores) >= conformal.runs_needed(false_alarm_rate)
    return threshold if enough and threshold < 1 else None
