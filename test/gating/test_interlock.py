"""The order of a device's calls, with lines that only take notes."""

import pytest

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.gating.calls import Device
from labrobfail_supervisor.gating.interlock import CallReply, Demand, HoldFailure, Interlock
from labrobfail_supervisor.gating.presets import with_presets


class FakeChannel:
    def __init__(self, call, driver):
        self.busy, self.reply = False, CallReply.NONE
        self._call, self._driver = call, driver

    def make(self, now_s):
        name = self._call.name.split("/")[-1]
        self._driver.calls.append((name, *list(self._call.payload.values())[:1]))
        self.busy = name in self._driver.hung
        self.reply = (
            CallReply.NONE if self.busy else self._driver.replies.get(name, CallReply.ACCEPTED)
        )

    def withdraw(self):
        self.busy = False


class Driver:
    def __init__(self, preset="", replies=(), hung=(), **device):
        self.calls, self.replies, self.hung, self._now_s = [], dict(replies), hung, 0.0
        [device] = with_presets({"arm": Device(preset=preset, **device)}).values()
        self.interlock = Interlock(device, lambda call: FakeChannel(call, self))

    def under(self, demand, seconds=0.04):
        self.calls = []
        for _ in range(round(seconds / 0.01)):
            self._now_s += 0.01
            self.interlock.update(demand, self._now_s)
        return self.calls


def trigger(name, **more):
    return {"service": name, "type": "std_srvs/srv/Trigger", **more}


def test_a_heater_is_not_switched_on_at_start_up_or_after_an_abort():
    heater, releases = Driver(hold=[trigger("off")], release=[trigger("on")]), []
    for aborted in (False, False, True, False):
        heater.under(Demand.STOPPED)
        if aborted:
            heater.interlock.abandon()
        releases.append(len(heater.under(Demand.FREE)))
    assert releases == [0, 1, 0, 1]


def pump(**more):
    releases = [trigger("play", after="hold"), trigger("prime", after="stop")]
    calls = {"hold": [trigger("pause")], "stop": [trigger("stop")], "release": releases}
    device = Driver(**calls, **more)
    device.under(Demand.FREE)
    return device


def test_an_unanswered_hold_fails_and_a_refused_release_is_not_passed_over():
    device = pump(replies={"pause": CallReply.LOST, "play": CallReply.REFUSED})
    device.under(Demand.HELD)
    assert device.interlock.failure == HoldFailure("the call pause got no answer", refused=False)
    assert device.under(Demand.FREE, 3.0) == [("play",)] * 3
    assert (device.interlock.free, "play" in device.interlock.stuck) == (False, True)


def test_a_hold_and_a_stop_each_have_their_own_release():
    device = pump()
    assert device.under(Demand.HELD) == [("pause",)]
    assert device.under(Demand.FREE) == [("play",)]
    assert device.under(Demand.STOPPED) == [("stop",)]
    device.under(Demand.HELD)
    assert device.under(Demand.FREE) == [("prime",)]


def test_what_was_not_paused_is_not_played():
    device = pump(replies={"pause": CallReply.REFUSED})
    device.under(Demand.HELD)
    assert (device.under(Demand.FREE), device.interlock.free) == ([], True)


def test_a_cancel_is_repeated_though_another_call_hangs():
    arm = Driver("Franka", hung=["brake"], hold=[trigger("brake")])
    calls = arm.under(Demand.HELD, 1.0)
    assert calls.count(("brake",)) == 1
    assert calls.count(("cancel_goal",)) > 15
    assert (arm.under(Demand.FREE), arm.interlock.free) == ([], False)


def test_a_call_for_once_is_repeated_until_it_is_accepted():
    hand = Driver(replies={"stop": CallReply.REFUSED}, stop=[trigger("stop", repeat_s=0)])
    assert (hand.under(Demand.HELD), len(hand.under(Demand.STOPPED, 1.2))) == ([], 3)
    hand.replies.clear()
    assert len(hand.under(Demand.STOPPED, 3.0)) == 1


@pytest.mark.parametrize(
    ("device", "message"),
    [
        ({"preset": "frank"}, "did you mean 'franka'"),
        ({"preset": "ur", "names": {"dash": "x"}}, "devices.arm.names: unknown name 'dash'"),
        ({}, "give a preset, or calls"),
    ],
)
def test_a_mistake_is_named(device, message):
    with pytest.raises(InputError, match=message):
        with_presets({"arm": Device(**device)})
