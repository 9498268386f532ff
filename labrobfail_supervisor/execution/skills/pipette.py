"""Draw from a `source`, or dispense into a `target`, by squeezing the pipette's bulb."""

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.execution import grasps
from labrobfail_supervisor.execution.moves import Fingers, Move, Reach
from labrobfail_supervisor.execution.skills.dip import Dip
from labrobfail_supervisor.execution.world_model import WorldModel
from labrobfail_supervisor.protocol.labware import LabwareKind
from labrobfail_supervisor.protocol.steps import Step


def pipette(step: Step, world: WorldModel) -> list[Move]:
    if bool(step.source) == bool(step.target):
        raise InputError("a pipette step has either a 'source' to draw from or a 'target' to fill")
    dip = Dip(step, world, LabwareKind.PIPETTE, "source" if step.source else "target")
    tool = world.protocol.labware[step.object]
    volume_ml = step.volume_ml or tool.stroke_ml
    if volume_ml > tool.stroke_ml:
        raise InputError(f"'{step.object}' moves at most its stroke_ml, {tool.stroke_ml:g}")
    stroke_m = (grasps.BULB_SQUEEZED_M - grasps.BULB_HELD_M) * volume_ml / tool.stroke_ml
    squeeze = Fingers(Phase.ACT, grasps.holding_m(tool) - stroke_m)
    relax = Fingers(Phase.ACT, grasps.holding_m(tool))
    enter = Reach(Phase.ACT, dip.in_mouth, speed=0.4)
    if step.target:
        return dip.around([enter, squeeze, relax])
    return dip.around([enter, squeeze, Reach(Phase.ACT, dip.submerged(volume_ml), 0.5), relax])
