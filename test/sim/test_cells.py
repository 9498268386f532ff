"""Novel cells, and cells from a user's file."""

from contextlib import closing

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.execution import panda
from labrobfail_supervisor.files import share_directory
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cameras import Cameras
from labrobfail_supervisor.sim.cell import Cell, CellLight, nominal_mounts, read_cell
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.sim.setup import Setup
from labrobfail_supervisor.sim.splits import Split
from labrobfail_supervisor.stepped.labelling import run_labelled

POUR = load_scenario("pour")
CELLS = [Setup(POUR, seed, "misplaced_object", Split.NOVEL_CELLS) for seed in range(30)]


@pytest.mark.parametrize(("name", "most_m"), [("front", 0.15), ("side", 0.15), ("wrist", 0.015)])
def test_cameras_are_moved_nearly_as_far_as_is_documented_and_no_further(name, most_m):
    pairs = [(cell.mounts[name], nominal_mounts(cell.protocol)[name]) for cell in CELLS]
    shifts_m = [np.linalg.norm(own.position_m - usual.position_m) for own, usual in pairs]
    assert 0.85 * most_m < max(shifts_m) <= most_m
    assert len({round(own.view_deg) for own, _ in pairs}) > 8


def test_the_labware_is_off_size_and_the_protocol_does_not_say_so():
    shares = [
        cell.actual.labware[name].height_m / item.height_m
        for cell in CELLS
        for name, item in cell.protocol.labware.items()
    ]
    assert 0.9 <= min(shares) < 0.92
    assert 1.08 < max(shares) <= 1.1


def test_misses_begin_just_past_the_tolerance():
    sizes = [cell.fault.tolerances for cell in CELLS]
    assert 1 < min(sizes) < 1.4
    assert max(sizes) > 3


def test_joint_states_are_noisy_and_off_and_a_good_run_still_succeeds():
    bench = Bench(load_scenario("pick_beaker"), 2, split=Split.NOVEL_CELLS)
    assert run_labelled(bench).failure_type is None
    first, second = (np.array(list(bench.joint_positions.values())) for _ in range(2))
    assert 0 < np.abs(first - second).max() < 0.002
    assert 0.0003 < np.linalg.norm(panda.tip_frame(first)[0] - bench.data.site("tip").xpos) < 0.006


def test_the_runs_of_one_cell_share_it():
    first, second = (
        Setup(POUR, seed, "none", Split.NOVEL_CELLS, cell=Cell(seed=4)) for seed in (1, 2)
    )
    assert first.actual == second.actual
    assert (first.mounts["side"].axes == second.mounts["side"].axes).all()
    assert (first.joint_sensors.offsets == second.joint_sensors.offsets).all()
    assert (first.errors_m["mat"] != second.errors_m["mat"]).all()


def test_the_example_file_sets_the_cameras_and_the_light():
    model = Bench(POUR, 0, cell=read_cell(share_directory() / "config/cell.yaml")).model
    front = model.camera("front")
    assert (front.pos.tolist(), front.fovy[0]) == (pytest.approx([1.1, 0.12, 0.5]), 48)
    ahead = Rotation.from_quat(np.roll(front.quat, -1)).apply([0, 0, -1])
    assert np.cross(ahead, np.array([0.5, 0, 0.08]) - front.pos) == pytest.approx(0, abs=1e-6)
    assert model.light("ceiling").diffuse.tolist() == pytest.approx([0.5, 0.47, 0.4])


def test_shadows_darken_a_part_of_the_picture_and_auto_exposure_evens_out_the_light():
    def front(**light):
        with closing(Cameras(Bench(POUR, 0, cell=Cell(light=CellLight(**light))))) as cameras:
            return cameras.shoot()["front"].astype(float)

    assert 0.02 < (front(shadows=True) < front() - 15).mean() < 0.4
    dim, bright = (front(ambient=ambient, auto_exposure=True).mean() for ambient in (0.2, 0.5))
    assert dim == pytest.approx(bright, rel=0.05)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("cameras: {overhead: {view_deg: 50}}", "unknown camera 'overhead'"),
        ("cameras: {front: {view_deg: 500}}", "view_deg"),
        ("light: {direction: [0, 0, 1]}", "must shine downwards"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(tmp_path, text, words):
    (path := tmp_path / "cell.yaml").write_text(text)
    with pytest.raises(InputError, match=words):
        read_cell(path)
