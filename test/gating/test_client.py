"""What a gate tells its supervisor, and when."""

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.signals import GateKind, Mode, Permit, Phase
from labrobfail_supervisor.gating.client import GateClient


def test_a_supervisor_that_starts_during_a_carry_is_told_the_step_as_the_gate_opens():
    client = GateClient("gate", GateKind.EXECUTOR, Mode.ENFORCE, 0.25)
    client.begin_run(None)

    def announced(time_s, permitted):
        now = Now(time_s, int(time_s * 1e9))
        if permitted:
            client.receive(Permit(now.stamp_ns, allowed=True), now)
        client.update(now, joints_fresh=True, max_hold_s=None)
        assert client.cleared == permitted
        return [
            each.holding for each in client.due_events("place", Phase.APPROACH, "acid", {}, now)
        ]

    assert announced(1.0, permitted=False) == ["acid"]
    assert announced(1.02, permitted=False) == []
    assert announced(1.04, permitted=True) == ["acid"]
    assert announced(1.06, permitted=True) == []
