"""A taught model's card, in sentences."""

from labrobfail_supervisor.detectors.calibration import Basis
from labrobfail_supervisor.detectors.taught.card import TaughtCard


def summary(card: TaughtCard) -> list[str]:
    """What the model has learnt, and how far it can be trusted."""
    steps = f", in the steps {', '.join(card.steps)}" if card.steps else ""
    joints = f" and {len(card.joints)} joints" if card.joints else ""
    what, views = "the task" if card.ordered else "single pictures", ", ".join(card.views)
    runs = "1 run" if card.runs == 1 else f"{card.runs} runs"
    source = f"{runs}: {card.pictures} pictures of {views}{joints}{steps}"
    sentences = [f"It has learnt {what} from {source}."]
    if not card.ordered:
        sentences.append(
            "It knows no order and no progress; that takes two or more videos of the task."
        )
    if card.placed_views:
        sentences.append(f"It has placed {' and '.join(card.placed_views)} by the arm's motion.")
        limits = [f"{mm:.0f} mm in {step}" for step, mm in card.offset_limits_mm.items()]
        sentences.append(
            f"It corrects a miss from {', '.join(limits)}."
            if limits
            else "It measures no step's target."
        )
    elif card.no_geometry:
        sentences.append(f"It measures no miss in metres: {card.no_geometry}.")
    for name in card.names:
        action = f"the action {name.remedy.action}" if name.remedy else "no action"
        sentences.append(f"It names {name.type} ({name.severity}), with {action}.")
    return [
        *sentences,
        trust(card) or f"It is calibrated to a false-alarm rate of {card.false_alarm_rate:g}.",
    ]


def trust(card: TaughtCard) -> str:
    if card.blind:
        return f"It will grant no permit, as {card.blindness}."
    return shortfall(card, card.lone_runs)


def shortfall(basis: Basis, lone_runs: int = 0) -> str:
    if basis.calibrated:
        return ""
    if basis.in_a_row:
        have = f"these {basis.runs} look like frames in a row"
    elif basis.distinct_runs < basis.runs:
        have = f"these {basis.runs} are so alike that they count as {basis.distinct_runs}"
    elif basis.runs >= basis.runs_needed:
        have = f"{lone_runs} of these {basis.runs} are unlike all the others, so add their like"
    else:
        have = f"it has {basis.runs} (a video, or a folder of pictures, is one run)"
    return (
        f"It is not calibrated to a false-alarm rate of {basis.false_alarm_rate:g}. That takes "
        f"{basis.runs_needed} runs, each set up afresh, and {have}."
    )
