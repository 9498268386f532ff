"""The order of a device's calls, with lines that only take notes."""

import pytest

from labrobfail_supervisor.core.calls import Device
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.interlock import Demand, Interlock, Reply
from labrobfail_supervisor.execution.presets import with_presets


class Noting:
    def __init__(self, call, driver):
        self.busy, self.reply = False, Reply.NONE
        self._call, self._driver = call, driver

    def make(self, now_s):
        name = self._call.name.split("/")[-1]
        self._driver.calls.append((name, *list(self._call.payload.values())[:1]))
        self.busy = name in self._driver.hung
        self.reply = Reply.NONE if self.busy else self._driver.replies.get(name, Reply.ACCEPTED)

    def withdraw(self):
        self.busy = False


class Driver:
    def __init__(self, preset="", replies=(), hung=(), **device):
        self.calls, self.replies, self.hung, self._now_s = [], dict(replies), hung, 0.0
        [device] = with_presets({"arm": Device(preset=preset, **device)}).values()
        self.interlock = Interlock(device, lambda call: Noting(call, self))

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


def test_an_unanswered_hold_is_released_and_a_refused_release_is_not_passed_over():
    ur = Driver("ur", {"pause": Reply.LOST, "play": Reply.REFUSED})
    ur.under(Demand.HELD)
    assert ur.under(Demand.FREE, 3.0) == [("play",)] * 3
    assert (ur.interlock.free, ur.interlock.stuck) == (False, "dashboard_client/play")


def test_a_ur_plays_on_after_a_hold_but_not_after_a_stop():
    ur = Driver("UR")
    assert ur.under(Demand.FREE) == []
    assert ur.under(Demand.HELD) == [("pause",)]
    assert ur.under(Demand.FREE) == [("play",)]
    assert ("stop",) in ur.under(Demand.STOPPED)
    ur.under(Demand.HELD)
    assert ur.under(Demand.FREE) == [("switch_controller", ["scaled_joint_trajectory_controller"])]


def test_a_program_that_was_not_paused_is_not_played():
    ur = Driver("ur", {"pause": Reply.REFUSED})
    ur.under(Demand.HELD)
    assert (ur.under(Demand.FREE), ur.interlock.free) == ([], True)


def test_an_xarm_is_paused_stopped_and_made_ready():
    xarm = Driver("xarm")
    states = [xarm.under(demand)[0] for demand in (Demand.HELD, Demand.STOPPED, Demand.FREE)]
    assert states == [("set_state", 3), ("set_state", 4), ("set_state", 0)]


def test_a_cancel_is_repeated_though_another_call_hangs():
    arm = Driver("franka", hung=["switch_controller"], names={"controller": "fr3_arm_controller"})
    calls = arm.under(Demand.HELD, 1.0)
    assert calls.count(("switch_controller", ["fr3_arm_controller"])) == 1
    assert calls.count(("cancel_goal",)) > 15
    assert (arm.under(Demand.FREE), arm.interlock.free) == ([], False)


def test_a_call_for_once_is_repeated_until_it_is_accepted():
    hand = Driver(replies={"stop": Reply.REFUSED}, stop=[trigger("stop", repeat_s=0)])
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
