"""Why `reflex` cannot vouch for a step, though it has found nothing wrong with it."""

from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.reflex.checks.aim import rest_pose
from labrobfail_supervisor.detectors.reflex.evidence import Evidence
from labrobfail_supervisor.detectors.reflex.moments import StepAttempt
from labrobfail_supervisor.detectors.reflex.run_tracker import RunTracker
from labrobfail_supervisor.execution.skills import SKILLS
from labrobfail_supervisor.protocol import tolerances
from labrobfail_supervisor.protocol.labware import LabwareKind
from labrobfail_supervisor.protocol.steps import Protocol, Step

UNSEEN_S, GONE_S = 10.0, 0.35
"""How long labware may be out of sight: before a step that can be undone, and in mid-pour."""


class EvidenceWatch:
    """Holds a step that cannot be undone for as long as its evidence is lacking.

    A hold ends the inspection that called for it, so this has to remember the step.

    Attributes:
        holding: The id of the step that is held.
    """

    def __init__(self, protocol: Protocol, tracker: RunTracker) -> None:
        self._protocol, self._tracker = protocol, tracker
        self.holding = self._inspected = ""

    def awaited(self, observation: Observation) -> Step | None:
        """Return the step, if it cannot be undone and the hand stands before it."""
        event = observation.event
        step = self._protocol.step(event.step_id) if event else None
        if not (event and step and step.skill in SKILLS and step.cannot_be_undone):
            return None
        held = step.id == self.holding and observation.paused and not observation.stopped
        return step if observation.inspection_id or event.phase is Phase.INSPECT or held else None

    def lacking(self, observation: Observation, evidence: Evidence) -> str:
        """Return what the frames, which the tracker has just been given, fail to show."""
        event, moment = observation.event, self._tracker.latest
        if event is None or moment is None:
            return ""
        if observation.inspection_id:
            self._inspected = event.step_id
        if step := self.awaited(observation):
            found = moment.unseen_s.get(tolerances.aimed_at(step)) == 0
            lack = evidence.lacking(step, found, observation.by_our_skills)
            holds = observation.inspection_id or self.holding == step.id
        else:
            # A pour takes seconds to begin to flow, and a hold turns it upright.
            step = self._protocol.step(self._inspected) if event.phase is Phase.ACT else None
            poured_into = step.target if step and step.skill == "pour" else ""
            holds = self._inspected == event.step_id and not observation.stopped
            gone = holds and moment.unseen_s.get(poured_into, 0.0) > GONE_S
            gone = gone and not evidence.shows_rim(poured_into)
            lack = f"it has lost sight of {poured_into}" if gone else ""
        self.holding = event.step_id if lack and holds else ""
        return lack


def doubt_of_pose(protocol: Protocol, attempt: StepAttempt | None, observation: Observation) -> str:
    """Return why it cannot vouch for the final pose, or nothing."""
    step = protocol.step(observation.event.step_id) if observation.event else None
    if step is None or attempt is None:
        return "the current step is unknown, as no step of the protocol is announced"
    if step.skill not in SKILLS:
        return f"it does not know the skill '{step.skill}'" if step.irreversible else ""
    if step.skill not in tolerances.MISS_OF_SKILL:
        return ""
    # What is to stand on a pad hides it, and would stand as safely without it.
    name = tolerances.aimed_at(step)
    needed = name and protocol.labware[name].kind is not LabwareKind.PAD
    if needed and attempt.moments[-1].unseen_s[name] > UNSEEN_S:
        return f"it cannot see {name}"
    return "" if rest_pose(attempt) else "it cannot see the hand at rest"
