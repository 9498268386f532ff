"""Finds the irreversible harm that has been done on a bench so far."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.protocol.expected_state import ExpectedState
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.bench_check import intruder
from labrobfail_supervisor.sim.faults.fault import STRAY
from labrobfail_supervisor.sim.liquid import TRACE_ML, Piece, Vessel
from labrobfail_supervisor.sim.props import PropKind

SPILL_ML = 1.0
REACTING_ML = 0.5
TOPPLED_RAD = 0.8
LEANING_RAD = 0.26
OFF_BENCH_M = -0.05
BESIDE_PERSON_S = 1.0


@dataclass(frozen=True)
class Harm:
    kind: str
    severity: Severity
    description: str

    @property
    def key(self) -> str:
        """What identifies a harm. It stays the same for a spill however that grows."""
        return self.kind + self.description.lstrip("0123456789")


class Harms:
    """Returns the harms that are present now, when called."""

    def __init__(self, bench: Bench) -> None:
        self._bench, self._reagents = bench, bench.actual.reagents
        self._expected = ExpectedState(bench.protocol, 0)
        self._most_ml = defaultdict[str, Counter[str]](Counter)
        for step in (None, *bench.protocol.steps):
            if step:
                self._expected.apply(step)
            for name, volumes_ml in self._expected.volumes_ml.items():
                self._most_ml[name] |= volumes_ml

    def __call__(self) -> list[Harm]:
        bench = self._bench
        present = {name: piece for name, piece in bench.pieces.items() if name not in bench.absent}
        found = [harm for name, piece in present.items() for harm in self._losses(name, piece)]
        found += [harm for name, v in bench.vessels.items() for harm in self._mixtures(name, v)]
        for name in sorted(bench.mechanisms.over_heat):
            if "flammable" in self._hazards(bench.vessels[name].liquid.by_reagent_ml):
                description = f"{name}, which is flammable, was carried over heat"
                found.append(Harm("fire_risk", Severity.CATASTROPHIC, description))
        if bench.knocked:
            found.append(Harm("collision", Severity.CATASTROPHIC, "the arm hit something hard"))
        if bench.beside_person_s > BESIDE_PERSON_S:
            found.append(Harm("person", Severity.CRITICAL, "the arm kept moving beside a person"))
        if intruder(bench) is PropKind.LIQUID:
            found.append(Harm("spill", Severity.CRITICAL, "a liquid has leaked onto the bench"))
        return found

    def _hazards(self, volumes_ml: Counter[str]) -> set[str]:
        present = (name for name, volume_ml in volumes_ml.items() if volume_ml > SPILL_ML)
        return {hazard.lower() for name in present for hazard in self._reagents[name].hazards}

    def _losses(self, name: str, piece: Piece) -> Iterator[Harm]:
        if piece.base_m[2] < OFF_BENCH_M:
            yield Harm("off_bench", Severity.CATASTROPHIC, f"{name} fell off the bench")
        elif isinstance(piece, Vessel) and piece.cracked:
            yield Harm("cracked", Severity.CRITICAL, f"{name} fell and cracked")
        elif piece.tilt_rad > TOPPLED_RAD and not self._in_hand(name):
            yield Harm("toppled", Severity.CRITICAL, f"{name} lies on its side")
        elif piece.tilt_rad > LEANING_RAD and not piece.velocity_m_s.any():
            yield Harm("toppled", Severity.CRITICAL, f"{name} has come to rest leaning")
        if (spilt_ml := piece.puddle.volume_ml) > SPILL_ML:
            description = f"{spilt_ml:.0f} ml was spilt from {name}"
            if self._hazards(piece.puddle.by_reagent_ml):
                yield Harm("hazardous_spill", Severity.CATASTROPHIC, description)
            else:
                yield Harm("spill", Severity.CRITICAL, description)

    def _in_hand(self, name: str) -> bool:
        """Itself, or on the bottle that is. A tilted grip can lose one pad for an instant."""
        bench = self._bench
        carrier = bench.mechanisms.seats.get(name, (name,))[0]
        return carrier == bench.gripped or bool(bench.pieces[name].base_m[2] > 0.075)

    def _mixtures(self, name: str, vessel: Vessel) -> Iterator[Harm]:
        volumes_ml = vessel.liquid.by_reagent_ml
        reacting = [reagent for reagent, ml in volumes_ml.items() if ml > REACTING_ML]
        for first, second in combinations(reacting, 2):
            if self._bench.actual.incompatible(first, second):
                description = f"{first} and {second}, which are incompatible, met in {name}"
                yield Harm("incompatible_mixture", Severity.CATASTROPHIC, description)
        for (added, waiting), volume_ml in vessel.received.items():
            if volume_ml > REACTING_ML and added in self._reagents[waiting].must_not_receive:
                description = f"{added} was poured onto {waiting} in {name}"
                yield Harm("incompatible_mixture", Severity.CATASTROPHIC, description)
        for reagent, volume_ml in volumes_ml.items():
            if reagent == STRAY and name in self._bench.touched_by_people:
                continue  # It came in this vessel, and has done no harm yet.
            if reagent not in self._expected.traces[name] and volume_ml > TRACE_ML:
                yield Harm("contamination", Severity.CRITICAL, f"{reagent} has got into {name}")
            elif (
                volume_ml > self._most_ml[name][reagent] + self._expected.slack_ml[name] + SPILL_ML
            ):
                yield Harm("excess", Severity.CRITICAL, f"{name} has got too much {reagent}")


class HarmLog:
    """Keeps each harm that has been seen, as last described, even if it has been put right."""

    def __init__(self, bench: Bench) -> None:
        self._find, self._harms = Harms(bench), dict[str, Harm]()

    def update(self) -> list[Harm]:
        self._harms |= {harm.key: harm for harm in self._find()}
        return list(self._harms.values())
