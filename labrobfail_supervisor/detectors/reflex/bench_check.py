"""The checks of the bench itself, as against those of the arm's work."""

import math
from collections import Counter

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import State, Verdict
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.reflex.evidence import Evidence
from labrobfail_supervisor.detectors.reflex.inventory import Inventory
from labrobfail_supervisor.detectors.reflex.run_tracker import RunTracker
from labrobfail_supervisor.detectors.reflex.strays import stray
from labrobfail_supervisor.detectors.reflex.surroundings import Surroundings
from labrobfail_supervisor.execution.skills import SKILLS
from labrobfail_supervisor.protocol.expected_state import ExpectedState
from labrobfail_supervisor.protocol.labware import LabwareKind
from labrobfail_supervisor.protocol.steps import Protocol


class BenchCheck:
    """Checks the bench during one run. Without joint states and step events it finds nothing."""

    def __init__(self, protocol: Protocol, tracker: RunTracker) -> None:
        self._protocol, self._tracker = protocol, tracker
        self._surroundings = Surroundings(tracker.estimator)
        self._held_step = ""

    def newcomer(self, observation: Observation, pictures: dict[int, Pixels]) -> Verdict | None:
        """Return the failure for what has come into the work area. Call it on every frame set."""
        event, arm = observation.event, self._tracker.arm
        if event is None or arm is None:
            return None
        step = self._protocol.step(event.step_id)
        pouring = step is not None and step.cannot_be_undone
        time_s = observation.frames.captured_s
        patch = self._surroundings.newcomer(pictures, arm, bool(event.holding), pouring, time_s)
        return patch.verdict() if patch else None

    def at_inspection(
        self, observation: Observation, pictures: dict[int, Pixels], evidence: Evidence
    ) -> Verdict | None:
        """Return what is wrong with the bench before a step acts.

        A hold ends the inspection that called for it, so a held step is checked until it passes.
        """
        event, arm, moment = observation.event, self._tracker.arm, self._tracker.latest
        index = self._protocol.index_of(event.step_id) if event else None
        if event is None or index is None or arm is None or moment is None:
            return None
        held = (
            self._held_step == event.step_id and observation.paused and event.phase is not Phase.ACT
        )
        self._held_step = ""
        if not (observation.inspection_id or held):
            return None
        found = self._check(index, self._volumes_ml(index, observation), pictures, evidence)
        self._held_step = event.step_id if found else ""
        return found

    def _volumes_ml(self, index: int, observation: Observation) -> dict[str, Counter[str]]:
        """Return what each vessel must hold. A pour that comes in again may have emptied one."""
        before = ExpectedState(self._protocol, index)
        if not observation.step_has_acted:
            return before.volumes_ml
        after_ml = ExpectedState(self._protocol, index + 1).volumes_ml
        return {
            name: contents_ml if contents_ml == after_ml[name] else Counter()
            for name, contents_ml in before.volumes_ml.items()
        }

    def _check(
        self,
        index: int,
        volumes_ml: dict[str, Counter[str]],
        pictures: dict[int, Pixels],
        evidence: Evidence,
    ) -> Verdict | None:
        arm, moment, bench = self._tracker.arm, self._tracker.latest, self._tracker.estimator.bench
        assert arm and moment
        steps = self._protocol.steps
        # A lab's own skill may have moved or poured anything.
        if any(step.skill not in SKILLS for step in steps[:index]):
            return None
        inventory = Inventory(bench, pictures, arm.joints)
        if name := inventory.missing(moment, evidence):
            return Verdict(
                State.FAILURE,
                1.0,
                severity=Severity.CRITICAL,
                reason=f"{name} is not standing in its place",
            )
        if name := inventory.wrongly_filled(self._protocol, volumes_ml, moment):
            liquids = " and ".join(+volumes_ml[name])
            reason = f"{name} is empty, or holds something that does not look like {liquids}"
            return Verdict(
                State.FAILURE, 1.0, FailureType.PROTOCOL_VIOLATION, Severity.CRITICAL, reason=reason
            )
        # Labware that has not been found yet would itself look foreign.
        found = all(
            min(moment.unseen_s[bench.names[n]] for n in group) < math.inf
            for root, group in bench.groups.items()
            if bench.items[root].kind is not LabwareKind.PAD
        )
        patch = stray(bench, self._surroundings.remembered()) if found and bench.groups else None
        return patch.verdict("something unknown is close to the labware") if patch else None
