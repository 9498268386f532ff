"""The card of a taught model, which is its `model.json`."""

from typing import Literal

from pydantic import Field

from labrobfail_supervisor.detectors.calibration import Basis
from labrobfail_supervisor.detectors.taught.named_failures import NamedFailure
from labrobfail_supervisor.detectors.taught.pixels.references import View
from labrobfail_supervisor.documents.schema import Section

RELIABLE, USUAL = 0.85, 0.6
_VERBS = (
    (RELIABLE, "catches"),
    (USUAL, "usually catches"),
    (0.25, "often misses"),
    (0, "does not catch"),
)
"""What is said of a kind of failure, from each share of its trials on."""


class SelfTestResult(Section):
    """How often the model caught one kind of failure that was edited into left-out good runs."""

    kind: str
    words: str
    caught: int
    tried: int = Field(gt=0)

    @property
    def share(self) -> float:
        return self.caught / self.tried

    @property
    def sentence(self) -> str:
        verb = next(verb for least, verb in _VERBS if self.share >= least)
        return f"It {verb} {self.words} ({self.caught} of {self.tried})."


class TaughtCard(Basis):
    """Says how a model was taught and calibrated, and how it did in its self-test.

    Attributes:
        ordered: It has learnt a task from videos. Otherwise it knows single pictures.
        threshold: If `ordered`, the calibrated multiple of each channel's scale, which `limits`
            include. Otherwise the multiple of the good pictures' variation.
        limits: For each channel, the reading above which it is an alarm.
        limits_without_signals: What takes their place without the joint states or the steps.
        lone_runs: The good runs that are unlike all the others.
        placed_views: The fixed cameras that were placed by the arm's motion.
        offset_limits_mm: For each step whose target it can measure, the miss that it corrects.
        no_geometry: Why it has placed no camera, if it has not.
        checksum: Ties the card to its arrays.
    """

    NEWEST_FORMAT = 3
    kind: Literal["taught"] = "taught"
    threshold: float = Field(gt=0)
    allowance: float = Field(default=1.0, ge=1)
    lone_runs: int
    pictures: int
    steps: tuple[str, ...] = ()
    views: dict[str, View] = {}
    names: tuple[NamedFailure, ...] = ()
    checksum: int = 0
    backbone: str = ""
    ordered: bool = False
    joints: tuple[str, ...] = ()
    limits: dict[str, float] = {}
    limits_without_signals: dict[str, float] = {}
    placed_views: tuple[str, ...] = ()
    offset_limits_mm: dict[str, float] = {}
    no_geometry: str = ""
    self_test: tuple[SelfTestResult, ...] = ()
    blind: bool = False

    @property
    def blindness(self) -> str:
        """Why it may not grant a permit, or nothing."""
        if not self.blind:
            return ""
        caught, tried = (
            sum(getattr(t, key) for t in self.self_test) for key in ("caught", "tried")
        )
        found = f"it is blind: it caught {caught} of the {tried} failures that it was tested on"
        advice = "runs of one task that are more alike, or have it ignore what varies"
        if not self.ordered and self.distinct_runs < 2:
            advice = "two or more runs"
        return f"{found}; teach it again on {advice}"
