"""One request to look before acting, and its answer."""

from labrobfail_supervisor.core.signals import InspectionAnswer, InspectionRequest
from labrobfail_supervisor.core.verdict import State, Verdict

DEFAULT_TIMEOUT_S = 30.0
LONGEST_TIMEOUT_S = 600.0


class Inspection:
    """`tag` marks the observations made for it; only frames captured after `asked_s` are."""

    def __init__(
        self,
        request: InspectionRequest,
        tag: str,
        asked_s: float,
        judges: list[str],
        may_be_blind: bool,
    ) -> None:
        self.request = request
        self.tag = tag
        self.asked_s = asked_s
        self.judges = judges
        self.may_be_blind = may_be_blind
        self._verdicts: dict[str, Verdict] = {}

    def record(self, verdict: Verdict, passes: bool) -> InspectionAnswer | None:
        """Take a judge's confirmed verdict. A minor or overridden failure `passes`."""
        self._verdicts[verdict.detector] = verdict
        if not passes:
            return self.answer(verdict.state, f"{verdict.detector}: {verdict.reason}")
        return self.answer(State.OK) if self._verdicts.keys() >= set(self.judges) else None

    def overdue(self, now_s: float) -> InspectionAnswer | None:
        asked_for_s = self.request.timeout_s
        timeout_s = min(asked_for_s, LONGEST_TIMEOUT_S) if asked_for_s > 0 else DEFAULT_TIMEOUT_S
        if now_s - self.asked_s <= timeout_s:
            return None
        silent = ", ".join(name for name in self.judges if name not in self._verdicts)
        return self.answer(State.UNKNOWN, f"no answer from {silent} within {timeout_s:g} s")

    def answer(self, state: State, reason: str = "") -> InspectionAnswer:
        verdicts = tuple(self._verdicts.values())
        return InspectionAnswer(self.request.request_id, state, reason, verdicts)
