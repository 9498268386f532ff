"""Learns a cell's geometry from good runs that have joint states and announce their steps."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from labrobfail_supervisor.cameras.geometry import Pinhole
from labrobfail_supervisor.detectors.bench_watch import colour, outlines
from labrobfail_supervisor.detectors.taught.geometry.cell import CellGeometry, FixedView
from labrobfail_supervisor.detectors.taught.pixels.references import View
from labrobfail_supervisor.execution.chain import Chain
from labrobfail_supervisor.teaching.encoding import EncodedRun
from labrobfail_supervisor.teaching.geometry.backdrops import handled_places, learn_backdrops
from labrobfail_supervisor.teaching.geometry.camera_fit import fit_camera
from labrobfail_supervisor.teaching.geometry.centring import centred
from labrobfail_supervisor.teaching.geometry.posed import PosedRun, posed
from labrobfail_supervisor.teaching.geometry.steps import (
    FEWEST_RUNS,
    anchor_m,
    inspections_of,
    learn_step,
)
from labrobfail_supervisor.teaching.geometry.tracks import track_corners
from labrobfail_supervisor.teaching.threads import Track, in_parallel

TRACKED_RUNS, SIDE_PX = 5, 192
BELOW_THE_TIP_M = 0.06
"""The bench is taken to be this far below the lowest place that the tip goes to."""


class NoGeometry(Exception):
    """The runs do not give the cell's geometry. The message says what they lack."""


def learn_geometry(
    runs: Sequence[EncodedRun], views: Mapping[str, View], chain: Chain | None, track: Track
) -> CellGeometry:
    joints = {name for run in runs for each in run.signals for name in each.joints}
    if not joints:
        raise NoGeometry("the runs have no joint states")
    if (chain := chain or Chain.of_franka(joints)) is None:
        raise NoGeometry("it does not know this arm; give --arm")
    if lacking := [name for name in chain.names if name not in joints]:
        raise NoGeometry(f"the runs' joint states have no {lacking[0]}")
    moving = [each for run in runs if len((each := posed(run, chain)).poses) > 2]
    if not (inspections := inspections_of(moving)):
        raise NoGeometry(f"that takes {FEWEST_RUNS} runs that announce their steps and inspections")
    fixed = [name for name, view in views.items() if not view.rides]
    found = in_parallel(partial(_camera, moving), fixed, track, "Placing the cameras")
    if not (cameras := {name: each for name, each in zip(fixed, found, strict=True) if each}):
        raise NoGeometry("no fixed camera shows enough of the hand's motion")
    bench_m = float(np.median([run.tips_m[:, 2].min() for run in moving])) - BELOW_THE_TIP_M
    steps = tuple(
        in_parallel(
            lambda step: learn_step(step, inspections[step], cameras, bench_m),
            list(inspections),
            track,
            "Measuring the inspections",
        )
    )
    anchors_m = np.array([anchor_m(*each) for own in inspections.values() for each in own[:3]])
    placed = []
    for name, camera in cameras.items():
        size = colour.size_for(moving[0].picture(name, 0), SIDE_PX)
        area = outlines.within(
            outlines.bench_points_m(camera, size, bench_m), anchors_m, outlines.WORK_AREA_M
        )
        placed.append(FixedView(name, camera, area & views[name].regions.watched(size), area))
    backdrops = list(
        in_parallel(lambda v: list(learn_backdrops(moving, v)), placed, track, "Learning the bench")
    )
    placed = [
        replace(v, handled=handled_places(own)) for v, own in zip(placed, backdrops, strict=True)
    ]
    return CellGeometry(
        chain, bench_m, tuple(placed), steps, tuple(b for own in backdrops for b in own)
    )


def _camera(runs: Sequence[PosedRun], view: str) -> Pinhole | None:
    height, width = runs[0].picture(view, 0).shape[:2]
    tracks = [each for run in runs[:TRACKED_RUNS] for each in track_corners(run, view)]
    camera = fit_camera(tracks, width / height)
    return camera and centred(camera, runs[:TRACKED_RUNS], view)
