"""The protocols that `reflex` can supervise, so that any other is refused before the arm moves."""

from collections.abc import Collection

import numpy as np

from labrobfail_supervisor.cameras.sim_mounts import Mount, fixed_mounts
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.reflex import landmarks
from labrobfail_supervisor.detectors.reflex.nominal_plan import PlannedStep, plan_protocol
from labrobfail_supervisor.execution.skills import SKILLS
from labrobfail_supervisor.protocol import tolerances
from labrobfail_supervisor.protocol.labware import CONTAINERS, INSTRUMENTS, LabwareKind
from labrobfail_supervisor.protocol.steps import Protocol

WIDTHS_MM = {
    **dict.fromkeys(CONTAINERS, (20, 110)),
    **dict.fromkeys(INSTRUMENTS, (90, 140)),
    LabwareKind.PAD: (25, 200),
    LabwareKind.CAP: (25, 55),
}
HEIGHTS_MM = {
    **dict.fromkeys(CONTAINERS, (20, 200)),
    **dict.fromkeys(INSTRUMENTS, (20, 90)),
    LabwareKind.CAP: (30, 45),
}
LEAST_RECEIVER_MM, PAD_BEYOND_MM = 24, 30
"""For a step that cannot be undone, whose labware must be seen with the hand over it."""
PLAY = 1.04
"""Labware is never quite to size."""


def supervisable_plan(protocol: Protocol, steps: Collection[str] = ()) -> list[PlannedStep]:
    """Return the plan. Raise InputError if one of `steps`, or else any, cannot be judged."""
    plan = plan_protocol(protocol)
    cameras = list(fixed_mounts(protocol).values())
    for step, planned in zip(protocol.steps, plan, strict=True):
        if steps and step.id not in steps:
            continue
        if step.skill in SKILLS:
            problem = _of_labware(planned, cameras)
        else:
            problem = f"it does not know the skill '{step.skill}'" if step.cannot_be_undone else ""
        if problem:
            raise InputError(f"reflex cannot supervise step '{step.id}': {problem}")
    return plan


def _of_labware(planned: PlannedStep, cameras: list[Mount]) -> str:
    if not (name := tolerances.aimed_at(planned.step)):
        return ""
    item = planned.world.protocol.labware[name]
    for ranges_mm, size_m, word in (
        (WIDTHS_MM, item.diameter_m, "wide"),
        (HEIGHTS_MM, item.height_m, "high"),
    ):
        least_mm, most_mm = ranges_mm.get(item.kind, (0, np.inf))
        if not least_mm / PLAY <= 1000 * size_m <= most_mm * PLAY:
            return (
                f"'{name}' is {1000 * size_m:.0f} mm {word}, and it can find a {item.kind} "
                f"only from {least_mm} to {most_mm} mm {word}"
            )
    narrow = item.kind in CONTAINERS and 1000 * item.diameter_m < LEAST_RECEIVER_MM / PLAY
    if narrow and planned.step.cannot_be_undone:
        return f"'{name}' must be {LEAST_RECEIVER_MM} mm wide for it to see that its mouth is clear"
    flat = item.kind in CONTAINERS and item.height_m * PLAY < item.diameter_m / 2
    if flat and planned.step.cannot_be_undone:
        return f"'{name}' must be half as high as it is wide for it to see that its mouth is clear"
    if item.kind is LabwareKind.PAD and planned.step.cannot_be_undone:
        wide_mm = (
            1000 * planned.world.protocol.labware[planned.step.object].diameter_m + PAD_BEYOND_MM
        )
        if 1000 * item.diameter_m < wide_mm / PLAY:
            return f"'{name}' must be {wide_mm:.0f} mm wide to show beneath '{planned.step.object}'"
    points_m = np.array([planned.world.point_m(name, m) for _, m in landmarks.of_labware(item)])
    if not any(camera.shows(points_m).any() for camera in cameras):
        return f"'{name}' is outside the fixed cameras' views; put it 0.42 to 0.59 m from the base"
    return ""
