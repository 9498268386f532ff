"""Setting any detector's threshold on good runs."""

from collections.abc import Iterable

from labrobfail_supervisor.core import conformal
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.calibration import Calibration
from labrobfail_supervisor.recordings.run import Run
from labrobfail_supervisor.review.replay import review
from labrobfail_supervisor.review.setup import ReviewSetup
from labrobfail_supervisor.teaching.references import visible_frames
from labrobfail_supervisor.teaching.variety import RunFingerprint, Variety


def calibrate(runs: Iterable[Run], setup: ReviewSetup, rate: float) -> Calibration:
    """Return the threshold at which the one detector alarms in about `rate` of good runs."""
    needed = conformal.runs_needed(rate)
    [name], scores, fingerprints, doubts = setup.configs, [], [], []
    for run in runs:
        if not run.complete:
            run.warn("it is a clip from the journal and not a whole run, so it was left out")
            continue
        result = review(run, setup.build_detectors(), setup.protocol, setup.cell)
        if name not in result.highest:
            raise InputError(f"{name} judged nothing in {run.name}: {result.verdict.reason}")
        scores.append(result.highest[name])
        if scores[-1] >= 1:
            doubts.append(f"{run.name}: {result.verdict.reason}")
        fingerprints.append(whole := RunFingerprint())
        for view, frame, _ in visible_frames(run):
            whole.add(view, frame.pixels)
    if not scores:
        raise InputError("the journal's clips are not whole runs; give good runs to calibrate on")
    variety = Variety(fingerprints)
    threshold = conformal.bound(variety.worst_of_each(scores), rate)
    if threshold >= 1:
        raise InputError(
            f"{name} cannot tell, or is certain of a failure, in {len(doubts)} of {len(scores)} "
            f"good runs, and no threshold takes that back. The first is {doubts[0]}"
        )
    return Calibration(detector=name, threshold=threshold, **variety.basis(rate, needed))
