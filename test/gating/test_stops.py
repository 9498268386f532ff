import pytest

from labrobfail_supervisor.core.signals import Source, Stop
from labrobfail_supervisor.gating.stops import ActiveStops, merge


def stop(name, *covers, freeze=False):
    return Stop(0, name, Source.OPERATOR, "rule", f"why {name}", freeze=freeze, covers=covers)


def test_a_merged_stop_names_each_id_once_and_freezes_if_any_does():
    old, new = stop("b", "a", "b", freeze=True), stop("c", "b")
    assert merge(new, old, new) == stop("c", "a", "b", "c", freeze=True)


def test_a_freeze_outlasts_its_own_release_but_not_the_last():
    stops = ActiveStops()
    stops.add(stop("a", freeze=True))
    stops.add(stop("b"))
    assert not stops.release(("a",))
    assert stops.shown == stop("b", "b", freeze=True)
    assert stops.release(("b",))
    stops.add(stop("c"))
    assert stops.shown == stop("c", "c")


@pytest.mark.parametrize("order", ["gsk", "gks", "gsks", "sgk", "skg"])
def test_the_gates_own_stop_is_shown_to_a_supervisor_that_knows_only_the_services(order):
    sent = {"g": stop("gate"), "s": stop("service"), "k": stop("service", "service", "unclean")}
    stops = ActiveStops()
    for letter in order:
        stops.add(sent[letter])
    assert stops.shown.stop_id == "gate"
