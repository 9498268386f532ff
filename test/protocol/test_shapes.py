import numpy as np
import pytest

from labrobfail_supervisor.protocol.labware import CONTAINERS, Labware
from labrobfail_supervisor.protocol.shapes import hollow, outline_m


def test_a_tilted_cylinder_holds_what_geometry_says():
    inside, full_ml = hollow(Labware(diameter_m=0.04, height_m=0.1)), np.pi * 2**2 * 10
    # When the surface runs from the lip to the base's far edge, it halves the cylinder.
    held_ml = [inside.capacity_ml(tilt) for tilt in (0, np.arctan(0.1 / 0.04), np.pi / 2)]
    assert held_ml == pytest.approx([full_ml, full_ml / 2, 0], abs=0.05)
    assert inside.tilt_rad(full_ml / 2) == pytest.approx(np.arctan(0.1 / 0.04), abs=0.002)
    assert inside.level_m(full_ml / 4) == pytest.approx(0.025)


@pytest.mark.parametrize("form", ["standard", "variant"])
@pytest.mark.parametrize("kind", CONTAINERS)
def test_capacity_agrees_with_counting_random_points(kind, form):
    item = Labware(kind=kind, form=form)
    outline = outline_m(item)
    (height_m, lip_m), widest_m = outline[-1], outline[:, 1].max()
    low, high = (-widest_m, -widest_m, 0), (widest_m, widest_m, height_m)
    x, y, z = np.random.default_rng(0).uniform(low, high, (200_000, 3)).T
    within = np.hypot(x, y) < np.interp(z, *outline.T)
    box_ml = 4 * widest_m**2 * height_m * 1e6
    for tilt in np.radians([0, 40, 75, 95]):
        below_lip = (z - height_m) * np.cos(tilt) < (x - lip_m) * np.sin(tilt)
        counted_ml = box_ml * np.mean(within & below_lip)
        assert hollow(item).capacity_ml(tilt) == pytest.approx(counted_ml, abs=0.005 * box_ml)
